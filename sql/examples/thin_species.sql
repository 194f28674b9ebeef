-- Which species most need more references? Those with the fewest recordists come first.
SELECT scientific_name, count(*) AS recordings, count(DISTINCT recordist) AS recordists,
       round(sum(duration_s)::numeric / 60, 1) AS minutes
FROM birddb.recordings_view
GROUP BY scientific_name
ORDER BY recordists, recordings, scientific_name;
