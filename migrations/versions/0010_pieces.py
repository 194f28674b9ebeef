"""Blobs in pieces that fit a page, and what pruning found in a table of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

# Four to a page, so that they pack as well as TOAST did. The next rebuild fills whole pages.
PIECES = """
(SELECT entries || '' AS whole OFFSET 0) w,
generate_series(0, (octet_length(whole) + 1975) / 1976 - 1) AS piece,
substring(whole FROM piece * 1976 + 1 FOR 1976) AS part
"""

CODES = f"""
INSERT INTO birddb.code_pieces
SELECT index_id, recording_id, piece, part FROM birddb.codes, LATERAL {PIECES};
INSERT INTO birddb.supports
SELECT index_id, recording_id, support, pruned_for FROM birddb.codes WHERE support IS NOT NULL;
ALTER TABLE birddb.codes DROP entries, DROP support, DROP pruned_for;
CLUSTER birddb.codes USING codes_pkey;
ALTER TABLE birddb.codes SET WITHOUT CLUSTER;

CREATE FUNCTION birddb.with_codes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM birddb.code_pieces WHERE (index_id, recording_id) IN (
        SELECT index_id, recording_id FROM changed
    );
    DELETE FROM birddb.supports WHERE (index_id, recording_id) IN (
        SELECT index_id, recording_id FROM changed
    );
    RETURN NULL;
END $$;
COMMENT ON FUNCTION birddb.with_codes IS 'Internal: deletes what belongs to deleted codes.';
CREATE TRIGGER with_delete AFTER DELETE ON birddb.codes
REFERENCING OLD TABLE AS changed EXECUTE FUNCTION birddb.with_codes()
"""

# The table stays itself, with its grants. A bucket's segment is a sliver if it is one piece.
BUCKETS = f"""
CREATE UNLOGGED TABLE birddb.cut_buckets (LIKE birddb.buckets, piece int, sliver boolean)
WITH (toast_tuple_target = 8160);
INSERT INTO birddb.cut_buckets
SELECT index_id, generation, prefix, segment, part, piece, part = whole
FROM birddb.buckets, LATERAL {PIECES};
TRUNCATE birddb.buckets;
ALTER TABLE birddb.buckets
    DROP CONSTRAINT buckets_pkey, ADD piece int, ADD sliver boolean,
    ADD PRIMARY KEY (index_id, generation, sliver, prefix, segment, piece),
    SET (toast_tuple_target = 8160);
INSERT INTO birddb.buckets TABLE birddb.cut_buckets;
DROP TABLE birddb.cut_buckets;
ANALYZE birddb.buckets, birddb.codes, birddb.code_pieces, birddb.supports
"""


def _keys(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer, primary_key=True) for name in names]


def upgrade() -> None:
    """Move the blobs, whose bytes stay as they are."""
    op.create_table(
        "code_pieces",
        *_keys("index_id", "recording_id", "piece"),
        sa.Column("entries", sa.LargeBinary, nullable=False),
        schema="birddb",
    )
    op.create_table(
        "supports",
        *_keys("index_id", "recording_id"),
        sa.Column("support", sa.LargeBinary, nullable=False),
        sa.Column("pruned_for", sa.LargeBinary),
        schema="birddb",
    )
    op.execute(
        "ALTER TABLE birddb.code_pieces"
        " ALTER entries SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)"
    )
    op.execute(CODES)
    op.execute(BUCKETS)
