-- At how many of the sites that listened for it was each species detected, and where was it not?
SELECT scientific_name, count(*) AS sites, count(*) FILTER (WHERE detections > 0) AS detected_at,
       array_agg(site ORDER BY site) FILTER (WHERE detections = 0) AS absent_from
FROM birddb.detections_by_site
WHERE effort_h > 0
GROUP BY scientific_name
ORDER BY scientific_name;
