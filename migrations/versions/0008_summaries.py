"""Summaries of each index, by pages of recordings, so that no call has to read every row."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

COUNTS = "recordings", "codes", "pruned_codes", "behind", "dead_codes", "unbucketed"

# A flag in place of a generation's number, so that a rebuild need not rewrite every row.
BUCKETED = """
ALTER TABLE birddb.codes ADD bucketed boolean NOT NULL DEFAULT true;
UPDATE birddb.codes c SET bucketed = false
FROM birddb.indexes i WHERE i.id = c.index_id AND c.generation IS DISTINCT FROM i.generation;
ALTER TABLE birddb.codes DROP generation
"""

SUMMARY = """
CREATE FUNCTION birddb.summary_of(of_index int, of_page int)
RETURNS SETOF birddb.summaries LANGUAGE sql STABLE ROWS 1 SET jit = off
BEGIN ATOMIC
    WITH held AS MATERIALIZED (
        SELECT r.id, r.removed_at IS NULL AS is_live, c.count, c.kept, c.bucketed
        FROM birddb.recordings r
        LEFT JOIN birddb.codes c ON c.recording_id = r.id AND c.index_id = of_index
                                AND c.recording_id BETWEEN of_page * 1024 AND of_page * 1024 + 1023
        WHERE r.audio_sha256 IS NOT NULL AND r.id BETWEEN of_page * 1024 AND of_page * 1024 + 1023
    )
    SELECT of_index, of_page,
           count(*) FILTER (WHERE is_live AND count > 0),
           coalesce(sum(kept) FILTER (WHERE is_live), 0),
           coalesce(sum(count - kept) FILTER (WHERE is_live), 0),
           count(*) FILTER (WHERE is_live AND count IS NULL),
           coalesce(sum(kept) FILTER (WHERE NOT is_live AND bucketed), 0),
           count(*) FILTER (WHERE is_live AND count > 0 AND NOT bucketed),
           (
               SELECT coalesce(string_agg(
                   int4send(h.id) || int4send(l.species_id) || int4send(coalesce(l.count, h.kept))
                   || int4send(l.id) || int4send((l.role = 'primary')::int)
                   || int4send((l.count IS NULL)::int), '' ORDER BY h.id, l.species_id
               ), '')
               FROM held h, LATERAL (
                   SELECT l.*, (
                       SELECT count FROM birddb.span_codes
                       WHERE label_id = l.id AND index_id = of_index
                   ) AS count
                   FROM birddb.labels l WHERE l.recording_id = h.id AND l.role <> 'background'
                   OFFSET 0
               ) l
               WHERE h.is_live AND h.count > 0 AND coalesce(
                   l.count > 0, (SELECT 1 FROM birddb.spans WHERE label_id = l.id LIMIT 1) IS NULL
               )
           )
    FROM held;
END;

CREATE VIEW birddb.unsummarised AS
SELECT i.id AS index_id, page, i.method
FROM birddb.indexes i, unnest(ARRAY(SELECT generate_series(
    0, (SELECT max(id) / 1024 FROM birddb.recordings WHERE audio_sha256 IS NOT NULL)
))) AS page
WHERE NOT EXISTS (SELECT FROM birddb.summaries s WHERE (s.index_id, s.page) = (i.id, page.page));

CREATE VIEW birddb.index_pages AS
TABLE birddb.summaries
UNION ALL
SELECT u.index_id, s.page, s.recordings, s.codes, s.pruned_codes, s.behind, s.dead_codes,
       s.unbucketed, s.census
FROM birddb.unsummarised u, birddb.summary_of(u.index_id, u.page) s;

COMMENT ON FUNCTION birddb.summary_of IS 'Internal: what an index holds of 1,024 recordings.';
COMMENT ON VIEW birddb.unsummarised IS 'Internal: the pages that have no summary.';
COMMENT ON VIEW birddb.index_pages IS 'Internal: each summary, worked out if it is not stored.'
"""

# For each table that summaries rest on, those that its changed rows make untrue.
OUTDATED = {
    "recordings": "page IN (SELECT id / 1024 FROM changed)",
    "labels": "page IN (SELECT recording_id / 1024 FROM changed)",
    "codes": "(index_id, page) IN (SELECT index_id, recording_id / 1024 FROM changed)",
    "span_codes": "(index_id, page) IN (SELECT index_id, recording_id / 1024"
    " FROM changed JOIN birddb.labels ON id = label_id)",
}


def upgrade() -> None:
    """Add the table, and the triggers that delete a summary when it stops being true."""
    op.execute(BUCKETED)
    owner = sa.ForeignKey("birddb.indexes.id", ondelete="CASCADE")
    op.create_table(
        "summaries",
        sa.Column("index_id", sa.Integer, owner, primary_key=True),
        sa.Column("page", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in COUNTS),
        sa.Column("census", sa.LargeBinary, nullable=False),
        schema="birddb",
    )
    op.execute("ALTER TABLE birddb.summaries ALTER census SET STORAGE EXTERNAL")
    op.execute(SUMMARY)
    for table, outdated in OUTDATED.items():
        op.execute(
            f"CREATE FUNCTION birddb.after_{table}() RETURNS trigger LANGUAGE plpgsql AS"
            f" 'BEGIN DELETE FROM birddb.summaries WHERE {outdated}; RETURN NULL; END';"
            f"COMMENT ON FUNCTION birddb.after_{table} IS 'Internal: outdates summaries.'"
        )
        for event, rows in (("insert", "NEW"), ("update", "NEW"), ("delete", "OLD")):
            op.execute(
                f"CREATE TRIGGER after_{event} AFTER {event} ON birddb.{table}"
                f" REFERENCING {rows} TABLE AS changed EXECUTE FUNCTION birddb.after_{table}()"
            )
