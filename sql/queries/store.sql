-- name: next_part
-- The part of a stored file that follows this one.
SELECT part, content FROM birddb.stored_audio WHERE name = %s AND part > %s ORDER BY part LIMIT 1;

-- name: store_holds
-- A row if the store has this file.
SELECT true AS held FROM birddb.stored_audio WHERE name = %s LIMIT 1;

-- name: stored_names
-- The files that the store has.
SELECT DISTINCT name FROM birddb.stored_audio;

-- name: clear_stored_audio
-- Make way for a sound copy of a file.
DELETE FROM birddb.stored_audio WHERE name = %s;

-- name: copy_stored_audio
-- Store a file's parts.
COPY birddb.stored_audio (name, part, content) FROM STDIN (FORMAT BINARY);
