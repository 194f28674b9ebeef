-- name: class_ids
-- Each species' usual ClassId. A relabelled recording keeps that of the species it was taken for.
SELECT s.scientific_name, mode() WITHIN GROUP (ORDER BY r.original ->> 'ClassId') AS class_id
FROM birddb.recordings r
JOIN birddb.labels l ON l.recording_id = r.id AND l.role = 'primary' AND l.source <> 'manual'
JOIN birddb.species s ON s.id = l.species_id
WHERE r.original ? 'ClassId'
GROUP BY s.scientific_name;
