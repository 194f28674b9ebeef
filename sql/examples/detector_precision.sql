-- How often is the detector right, by species and confidence? Use it to choose thresholds.
SELECT detected_as, floor(confidence * 10) / 10 AS confidence_from, count(*) AS reviewed,
       round(100 * avg((review = 'confirmed')::int)) AS percent_right
FROM birddb.detections_view
WHERE review IS NOT NULL AND NOT missed
GROUP BY 1, 2
ORDER BY 1, 2;
