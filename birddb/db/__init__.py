"""The schema, the embedded server, and every read and write. Nothing else speaks SQL."""
