"""The tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Create the tables, and the library's one row."""
    op.create_table(
        "audio_roots",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        schema="birddb",
    )
    op.create_table(
        "indexes",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("method", sa.Text()),
        sa.Column("parameters", postgresql.JSONB(), nullable=False),
        sa.Column("descriptor_version", sa.Integer(), nullable=False),
        sa.Column("format_version", sa.Integer(), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.Column("fitted_for", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), server_default="0", nullable=False),
        sa.Column("search_arrays", sa.LargeBinary()),
        sa.Column("bucketed_codes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("segments", sa.Integer(), server_default="0", nullable=False),
        sa.Column("calibration", postgresql.JSONB()),
        sa.Column("calibrated_at_edit", sa.BigInteger()),
        sa.Column("unpruned_arrays", sa.LargeBinary()),
        sa.Column("unpruned_state", postgresql.JSONB()),
        sa.Column(
            "built_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("method"),
        schema="birddb",
    )
    op.create_table(
        "library",
        sa.Column("only_row", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("edits", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("default_method", sa.Text(), server_default="texture", nullable=False),
        sa.CheckConstraint("only_row", name="library_has_one_row"),
        sa.PrimaryKeyConstraint("only_row"),
        schema="birddb",
    )
    op.create_table(
        "species",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("scientific_name", sa.Text(), nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("common_name", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name_key"),
        schema="birddb",
    )
    op.create_table(
        "buckets",
        sa.Column("index_id", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("prefix", sa.Integer(), nullable=False),
        sa.Column("segment", sa.Integer(), nullable=False),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["index_id"], ["birddb.indexes.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("index_id", "generation", "prefix", "segment"),
        schema="birddb",
    )
    op.create_table(
        "recordings",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("root_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("file_bytes", sa.BigInteger(), nullable=False),
        sa.Column("file_modified_ns", sa.BigInteger(), nullable=False),
        sa.Column("file_sha256", sa.LargeBinary(), nullable=False),
        sa.Column("audio_sha256", sa.LargeBinary(), nullable=False),
        sa.Column("duration_s", sa.Double(), nullable=False),
        sa.Column("sample_rate_hz", sa.Integer(), nullable=False),
        sa.Column("channels", sa.SmallInteger(), nullable=False),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("elevation_m", sa.Double()),
        sa.Column("recorded_on", sa.Date()),
        sa.Column("local_time", sa.Time()),
        sa.Column("utc_offset_min", sa.SmallInteger()),
        sa.Column("sound_type", sa.Text()),
        sa.Column("recordist", sa.Text()),
        sa.Column("licence", sa.Text()),
        sa.Column("original", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.Column(
            "x",
            sa.Double(),
            sa.Computed("cos(radians(latitude)) * cos(radians(longitude))", persisted=True),
            nullable=True,
        ),
        sa.Column(
            "y",
            sa.Double(),
            sa.Computed("cos(radians(latitude)) * sin(radians(longitude))", persisted=True),
            nullable=True,
        ),
        sa.Column("z", sa.Double(), sa.Computed("sin(radians(latitude))", persisted=True)),
        sa.Column(
            "added_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("removed_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="place_is_whole"),
        sa.CheckConstraint(
            "abs(latitude) <= 90 AND abs(longitude) <= 180", name="place_is_on_earth"
        ),
        sa.ForeignKeyConstraint(["root_id"], ["birddb.audio_roots.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("audio_sha256"),
        schema="birddb",
    )
    op.create_index("recordings_by_path", "recordings", ["root_id", "path"], schema="birddb")
    op.create_index("recordings_by_size", "recordings", ["file_bytes"], schema="birddb")
    op.create_table(
        "codes",
        sa.Column("index_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("kept", sa.Integer(), nullable=False),
        sa.Column("support", sa.LargeBinary()),
        sa.Column("pruned_for", sa.LargeBinary()),
        sa.Column("generation", sa.Integer()),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["index_id"], ["birddb.indexes.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["recording_id"], ["birddb.recordings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("index_id", "recording_id"),
        schema="birddb",
    )
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("species_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.CheckConstraint("role IN ('primary', 'background')", name="role_is_known"),
        sa.ForeignKeyConstraint(["recording_id"], ["birddb.recordings.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["species_id"], ["birddb.species.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("recording_id", "species_id", name="one_label_a_species"),
        schema="birddb",
    )
    op.create_index("labels_by_species", "labels", ["species_id"], schema="birddb")
    op.create_index(
        "one_primary",
        "labels",
        ["recording_id"],
        unique=True,
        schema="birddb",
        postgresql_where="role = 'primary'",
    )
    op.execute("INSERT INTO birddb.library DEFAULT VALUES")
    # Codes do not compress, and trying to slows every read and write.
    op.execute("ALTER TABLE birddb.buckets ALTER entries SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE birddb.codes ALTER entries SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE birddb.indexes ALTER arrays SET STORAGE EXTERNAL")
