-- name: species
-- These species, or all of them. One is in use if it labels a recording or a taxonomy lists it.
SELECT id, scientific_name, common_name, code, family, non_bird, renamed,
       (   -- Given EXISTS, the planner may read every label.
           SELECT true FROM birddb.labels WHERE species_id = s.id AND role <> 'background' LIMIT 1
       ) IS NOT NULL AS is_reference
FROM birddb.species s
WHERE %(ids)s::int[] IS NULL OR id = ANY (%(ids)s::int[])
ORDER BY id;

-- name: ids_named
-- The species whose own name has this key, and the one that has it as another name.
SELECT (SELECT id FROM birddb.species WHERE name_key = %(key)s) AS own,
       (SELECT species_id FROM birddb.species_names WHERE name_key = %(key)s) AS other;

-- name: other_names
-- The other names of these species, or of all.
SELECT name_key, name, species_id, source FROM birddb.species_names
WHERE %(ids)s::int[] IS NULL OR species_id IN (SELECT unnest(%(ids)s::int[]))
ORDER BY name_key;

-- name: species_counts
-- How many recordings these species label, or each does, with audio and without.
SELECT s.species_id, count(r.audio_sha256) AS recordings,
       count(*) - count(r.audio_sha256) AS without_audio
FROM birddb.sightings s JOIN birddb.recordings r ON r.id = s.recording_id
WHERE %(ids)s::int[] IS NULL OR s.recording_id = ANY (ARRAY(
    SELECT recording_id FROM birddb.labels WHERE species_id = ANY (%(ids)s::int[])
)) AND s.species_id = ANY (%(ids)s::int[])
GROUP BY s.species_id;

-- name: save_species
-- Add species or update their names. A spelling in the usual case replaces one that is not.
INSERT INTO birddb.species AS s (scientific_name, name_key, common_name)
SELECT * FROM unnest(%s::text[], %s::text[], %s::text[])
ON CONFLICT (name_key) DO UPDATE
SET common_name = coalesce(excluded.common_name, s.common_name),
    scientific_name = CASE WHEN excluded.scientific_name ~ '^[A-Z][a-z]+ [a-z]+$' AND NOT s.renamed
                           THEN excluded.scientific_name ELSE s.scientific_name END
RETURNING name_key, id;

-- name: rename_species
-- Change a species' names. Its labels remember the one that they had.
WITH remembered AS (
    UPDATE birddb.labels l SET given_as = s.scientific_name FROM birddb.species s
    WHERE s.id = %(id)s AND l.species_id = s.id AND l.given_as IS NULL AND s.name_key <> %(key)s
)
UPDATE birddb.species
SET scientific_name = %(name)s, name_key = %(key)s, renamed = %(by_hand)s,
    common_name = coalesce(%(common_name)s, nullif(common_name, scientific_name))
WHERE id = %(id)s;

-- name: describe_species
-- Take over what a taxonomy says. A common name that did not come from one stays.
UPDATE birddb.species s
SET code = t.code, family = t.family, taxon_order = t.taxon_order,
    common_name = CASE WHEN t.is_ours THEN coalesce(s.common_name, t.common_name)
                       ELSE coalesce(t.common_name, s.common_name) END
FROM unnest(%s::int[], %s::text[], %s::text[], %s::text[], %s::text[], %s::bool[])
     AS t (id, common_name, code, family, taxon_order, is_ours)
WHERE s.id = t.id;

-- name: mark_non_bird
-- Say whether a label is a nuisance sound.
UPDATE birddb.species SET non_bird = %s WHERE id = %s;

-- name: add_other_names
-- Give species further names. Only a newer taxonomy or a person takes one from another species.
INSERT INTO birddb.species_names AS n (name_key, name, species_id, source)
SELECT *, %s FROM unnest(%s::text[], %s::text[], %s::int[])
ON CONFLICT (name_key) DO UPDATE
SET name = excluded.name, species_id = excluded.species_id, source = excluded.source
WHERE excluded.source = 'manual' OR (excluded.source <> 'table' AND n.source <> 'manual');

-- name: forget_other_names
-- Let these names lead nowhere.
DELETE FROM birddb.species_names WHERE name_key IN (SELECT unnest(%s::text[]));

-- name: join_labels
-- Where a recording has both species, keep the label of higher rank, with the spans of both.
WITH ranked AS (
    SELECT id, first_value(id) OVER (
        PARTITION BY recording_id
        ORDER BY array_position(ARRAY['primary', 'annotated', 'background'], role), id
    ) AS kept
    FROM birddb.labels WHERE species_id IN (%(source)s, %(target)s)
), moved AS (
    UPDATE birddb.spans SET label_id = kept FROM ranked WHERE label_id = id AND id <> kept
), recounted AS (
    DELETE FROM birddb.span_codes WHERE label_id IN (SELECT kept FROM ranked WHERE id <> kept)
)
SELECT id FROM ranked WHERE id <> kept;

-- name: drop_labels
-- Delete labels that have been joined to others.
DELETE FROM birddb.labels WHERE id = ANY (%s::int[]);

-- name: move_labels
-- Give one species' labels to another, remembering the name that they had.
UPDATE birddb.labels l
SET species_id = %(target)s, given_as = coalesce(l.given_as, s.scientific_name)
FROM birddb.species s
WHERE l.species_id = %(source)s AND s.id = %(source)s;

-- name: move_names
-- Give one species' other names to another.
UPDATE birddb.species_names SET species_id = %(target)s WHERE species_id = %(source)s;

-- name: move_field_records
-- Give one species' detections and decisions to another, for which its runs then listened.
WITH detected AS (
    UPDATE birddb.detections SET species_id = %(target)s WHERE species_id = %(source)s
), decided AS (
    UPDATE birddb.decisions
    SET species_id = CASE species_id WHEN %(source)s THEN %(target)s ELSE species_id END,
        new_species_id = CASE new_species_id WHEN %(source)s THEN %(target)s ELSE new_species_id END
    WHERE %(source)s IN (species_id, new_species_id)
)
INSERT INTO birddb.run_species (run_id, species_id)
SELECT run_id, %(target)s FROM birddb.run_species WHERE species_id = %(source)s
ON CONFLICT DO NOTHING;

-- name: ids_of_species
-- The recordings that have any label of a species.
SELECT recording_id FROM birddb.labels WHERE species_id = %s;

-- name: drop_species
-- Delete a species that has no labels left.
DELETE FROM birddb.species WHERE id = %s;
