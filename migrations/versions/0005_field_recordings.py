"""Field recordings and their detections, people's decisions, and the store of audio."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add the tables."""
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("settings", postgresql.JSONB(), nullable=False),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="birddb",
    )
    op.create_table(
        "stored_audio",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", "part"),
        schema="birddb",
    )
    op.create_table(
        "field_recordings",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("root_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("file_bytes", sa.BigInteger(), nullable=False),
        sa.Column("file_modified_ns", sa.BigInteger(), nullable=False),
        sa.Column("file_sha256", sa.LargeBinary(), nullable=False),
        sa.Column("audio_sha256", sa.LargeBinary(), nullable=False),
        sa.Column("duration_s", sa.Double(), nullable=False),
        sa.Column("sample_rate_hz", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text()),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("elevation_m", sa.Double()),
        sa.Column("recorded_on", sa.Date()),
        sa.Column("local_time", sa.Time()),
        sa.Column("utc_offset_min", sa.SmallInteger()),
        sa.Column("site_is_named", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("clock_change_s", sa.Double()),
        sa.Column("clock_change_min", sa.SmallInteger()),
        sa.ForeignKeyConstraint(["root_id"], ["birddb.audio_roots.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("audio_sha256"),
        schema="birddb",
    )
    op.create_index(
        "field_recordings_by_path", "field_recordings", ["root_id", "path"], schema="birddb"
    )
    op.create_index(
        "field_recordings_by_digest", "field_recordings", ["file_sha256"], schema="birddb"
    )
    op.create_table(
        "run_species",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("species_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["birddb.runs.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["species_id"], ["birddb.species.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "species_id"),
        schema="birddb",
    )
    op.create_table(
        "analyses",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("field_recording_id", sa.Integer(), nullable=False),
        sa.Column(
            "finished_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("context", sa.Text(), server_default="", nullable=False),
        sa.Column("remark", sa.Text()),
        sa.Column("is_latest", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.ForeignKeyConstraint(
            ["field_recording_id"], ["birddb.field_recordings.id"], ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["birddb.runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("field_recording_id", "run_id", "context", name="analysed_once"),
        schema="birddb",
    )
    op.create_index(
        "one_latest",
        "analyses",
        ["field_recording_id"],
        unique=True,
        schema="birddb",
        postgresql_where="is_latest",
    )
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer(), sa.Identity(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("field_recording_id", sa.Integer()),
        sa.Column("start_s", sa.Double()),
        sa.Column("end_s", sa.Double()),
        sa.Column("recording_id", sa.Integer()),
        sa.Column("species_id", sa.Integer(), nullable=False),
        sa.Column("new_species_id", sa.Integer()),
        sa.Column("before", postgresql.JSONB()),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column(
            "made_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("undone_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint(
            "action IN ('confirm', 'reject', 'relabel', 'add')", name="action_is_known"
        ),
        sa.ForeignKeyConstraint(["field_recording_id"], ["birddb.field_recordings.id"]),
        sa.ForeignKeyConstraint(["new_species_id"], ["birddb.species.id"]),
        sa.ForeignKeyConstraint(["recording_id"], ["birddb.recordings.id"]),
        sa.ForeignKeyConstraint(["species_id"], ["birddb.species.id"]),
        sa.PrimaryKeyConstraint("id"),
        schema="birddb",
    )
    op.create_index(
        "decisions_by_field_recording",
        "decisions",
        ["field_recording_id", "species_id"],
        schema="birddb",
    )
    op.create_index("decisions_by_recording", "decisions", ["recording_id"], schema="birddb")
    op.create_table(
        "detections",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("species_id", sa.Integer(), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("evidence", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["birddb.analyses.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["species_id"], ["birddb.species.id"]),
        sa.PrimaryKeyConstraint("id"),
        schema="birddb",
    )
    op.create_index(
        "detections_by_analysis",
        "detections",
        ["analysis_id", "start_s"],
        schema="birddb",
    )
    op.create_index("detections_by_species", "detections", ["species_id"], schema="birddb")
    op.create_table(
        "intervals",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["birddb.analyses.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "start_s"),
        schema="birddb",
    )
