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
        sa.ForeignKeyConstraint(["root_id"], ["birddb.audio_roots.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("audio_sha256"),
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
        sa.ForeignKeyConstraint(
            ["field_recording_id"], ["birddb.field_recordings.id"], ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["birddb.runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("field_recording_id", "run_id", name="one_analysis_a_run"),
        schema="birddb",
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
    op.create_table(
        "intervals",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["birddb.analyses.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "start_s"),
        schema="birddb",
    )
