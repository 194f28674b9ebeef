-- Which species have been recorded within 200 km of 18.15 N, 66.99 W?
SELECT s.scientific_name, round(n.distance_km) AS distance_km
FROM birddb.nearest_records(18.15, -66.99) n
JOIN birddb.species s ON s.id = n.species_id
WHERE n.distance_km <= 200
ORDER BY n.distance_km;
