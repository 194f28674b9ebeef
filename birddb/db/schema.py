"""The tables as they are today. `migrations/` builds them, and a test holds the two together."""

import datetime as dt

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

SCHEMA = "birddb"
VERSION_TABLE = "birddb_version"

metadata = sa.MetaData(schema=SCHEMA)


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, sa.Identity(), primary_key=True)


def _part_of(table: str, name: str, *, key: bool = True) -> sa.Column[int]:
    owner = sa.ForeignKey(f"{SCHEMA}.{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, owner, nullable=False, primary_key=key)


def _keys(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer, primary_key=True) for name in names]


def _now(name: str) -> sa.Column[dt.datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())


def _unit_vector(name: str, expression: str) -> sa.Column[float]:
    return sa.Column(name, sa.Double, sa.Computed(expression, persisted=True))


sa.Table(
    "library",
    metadata,
    sa.Column("only_row", sa.Boolean, primary_key=True, server_default=sa.true()),
    sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("edits", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("default_method", sa.Text, nullable=False, server_default="texture"),
    sa.CheckConstraint("only_row", name="library_has_one_row"),
)

sa.Table(
    "species",
    metadata,
    _id(),
    sa.Column("scientific_name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),
    sa.Column("common_name", sa.Text),
    sa.Column("code", sa.Text),
    sa.Column("family", sa.Text),
    sa.Column("taxon_order", sa.Text),
    sa.Column("non_bird", sa.Boolean, nullable=False, server_default=sa.false()),
    # Whether a person chose its name, which no taxonomy then changes.
    sa.Column("renamed", sa.Boolean, nullable=False, server_default=sa.false()),
)

sa.Table(
    "species_names",
    metadata,
    sa.Column("name_key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    _part_of("species", "species_id", key=False),
    sa.Column("source", sa.Text, nullable=False),  # See `species.NameSource`.
    sa.Index("names_by_species", "species_id"),
)

sa.Table(
    "audio_roots",
    metadata,
    _id(),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("path", sa.Text, nullable=False),
)

sa.Table(
    "recordings",
    metadata,
    _id(),
    sa.Column("root_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.audio_roots.id"), nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("catalogue_id", sa.Text),
    # These seven are null in a record that has no audio.
    sa.Column("file_bytes", sa.BigInteger),
    sa.Column("file_modified_ns", sa.BigInteger),
    sa.Column("file_sha256", sa.LargeBinary),
    sa.Column("audio_sha256", sa.LargeBinary, unique=True),
    sa.Column("duration_s", sa.Double),
    sa.Column("sample_rate_hz", sa.Integer),
    sa.Column("channels", sa.SmallInteger),
    sa.Column("latitude", sa.Double),
    sa.Column("longitude", sa.Double),
    sa.Column("elevation_m", sa.Double),
    sa.Column("recorded_on", sa.Date),
    sa.Column("local_time", sa.Time),
    sa.Column("utc_offset_min", sa.SmallInteger),
    sa.Column("sound_type", sa.Text),
    sa.Column("recordist", sa.Text),
    sa.Column("licence", sa.Text),
    sa.Column("original", JSONB, nullable=False, server_default="{}"),
    _unit_vector("x", "cos(radians(latitude)) * cos(radians(longitude))"),
    _unit_vector("y", "cos(radians(latitude)) * sin(radians(longitude))"),
    _unit_vector("z", "sin(radians(latitude))"),
    _now("added_at"),
    sa.Column("removed_at", sa.DateTime(timezone=True)),
    sa.CheckConstraint("abs(latitude) <= 90 AND abs(longitude) <= 180", name="place_is_on_earth"),
    sa.CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="place_is_whole"),
    sa.Index("recordings_by_path", "root_id", "path"),
    sa.Index("recordings_by_size", "file_bytes", postgresql_where="file_bytes IS NOT NULL"),
    sa.Index(
        "recordings_by_catalogue", "catalogue_id", postgresql_where="catalogue_id IS NOT NULL"
    ),
    sa.Index(
        "recordings_with_audio",
        "id",
        postgresql_where="audio_sha256 IS NOT NULL",
    ),
    sa.Index("removed_recordings", "id", postgresql_where="removed_at IS NOT NULL"),
)

sa.Table(
    "labels",
    metadata,
    _id(),
    _part_of("recordings", "recording_id", key=False),
    sa.Column("species_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.species.id"), nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("given_as", sa.Text),  # The name that it came under, if that is not the species' own.
    sa.CheckConstraint("role IN ('primary', 'annotated', 'background')", name="role_is_known"),
    sa.UniqueConstraint("recording_id", "species_id", name="one_label_a_species"),
    sa.Index("one_primary", "recording_id", unique=True, postgresql_where="role = 'primary'"),
    sa.Index("labels_by_species", "species_id"),
)

# A primary or annotated label that has spans holds for those seconds alone.
sa.Table(
    "spans",
    metadata,
    _part_of("labels", "label_id", key=False),
    sa.Column("start_s", sa.Double, nullable=False),
    sa.Column("end_s", sa.Double, nullable=False),
    sa.Index("spans_by_label", "label_id"),
)

# A narrow copy of the `reference_recordings` view, which the context prior scans for every query.
sa.Table(
    "sightings",
    metadata,
    sa.Column("recording_id", sa.Integer, primary_key=True),
    sa.Column("species_id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Double) for name in ("x", "y", "z", "elevation_m", "hour")),
)

sa.Table(
    "indexes",
    metadata,
    _id(),
    sa.Column("method", sa.Text, unique=True),  # Null until the build that writes it commits.
    sa.Column("parameters", JSONB, nullable=False),
    sa.Column("descriptor_version", sa.Integer, nullable=False),
    sa.Column("format_version", sa.Integer, nullable=False),
    sa.Column("arrays", sa.LargeBinary, nullable=False),
    sa.Column("fitted_for", sa.Integer, nullable=False),
    sa.Column("generation", sa.Integer, nullable=False, server_default="0"),
    sa.Column("search_arrays", sa.LargeBinary),
    sa.Column("bucketed_codes", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("segments", sa.Integer, nullable=False, server_default="0"),
    sa.Column("foils", sa.LargeBinary),
    sa.Column("calibration", JSONB),
    sa.Column("calibrated_at_edit", sa.BigInteger),
    sa.Column("unpruned_arrays", sa.LargeBinary),
    sa.Column("unpruned_state", JSONB),
    _now("built_at"),
)

sa.Table(
    "codes",
    metadata,
    _part_of("indexes", "index_id"),
    _part_of("recordings", "recording_id"),
    sa.Column("count", sa.Integer, nullable=False),
    sa.Column("kept", sa.Integer, nullable=False),
    sa.Column("bucketed", sa.Boolean, nullable=False, server_default=sa.true()),
)

# The rows of these two go with those of `codes`, by a trigger: a foreign key would run a query for
# each. See `pieces.py` for how blobs are cut.
sa.Table(
    "code_pieces",
    metadata,
    *_keys("index_id", "recording_id", "piece"),
    sa.Column("entries", sa.LargeBinary, nullable=False),
)

sa.Table(
    "supports",
    metadata,
    *_keys("index_id", "recording_id"),
    sa.Column("support", sa.LargeBinary, nullable=False),
    sa.Column("pruned_for", sa.LargeBinary),
)

sa.Table(
    "span_codes",
    metadata,
    _part_of("labels", "label_id"),
    _part_of("indexes", "index_id"),
    sa.Column("count", sa.Integer, nullable=False),
)

# What an index holds of each 1,024 recordings. A trigger deletes a row that stops being true, every
# write ends by adding those that are missing, and the view `index_pages` does without them.
sa.Table(
    "summaries",
    metadata,
    _part_of("indexes", "index_id"),
    sa.Column("page", sa.Integer, primary_key=True),
    *(
        sa.Column(name, sa.BigInteger, nullable=False)
        for name in ("recordings", "codes", "pruned_codes", "behind", "dead_codes", "unbucketed")
    ),
    sa.Column("census", sa.LargeBinary, nullable=False),
)

sa.Table(
    "buckets",
    metadata,
    _part_of("indexes", "index_id"),
    sa.Column("generation", sa.Integer, primary_key=True),
    sa.Column("sliver", sa.Boolean, primary_key=True),  # Short and uncut, so it can be merged.
    *_keys("prefix", "segment", "piece"),
    sa.Column("entries", sa.LargeBinary, nullable=False),
)

# Audio that has no other home: uploads and confirmed clips. See `store.py`.
sa.Table(
    "stored_audio",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# What `detect` has listened to. These are never searched.
sa.Table(
    "field_recordings",
    metadata,
    _id(),
    sa.Column("root_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.audio_roots.id"), nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("file_bytes", sa.BigInteger, nullable=False),
    sa.Column("file_modified_ns", sa.BigInteger, nullable=False),
    sa.Column("file_sha256", sa.LargeBinary, nullable=False),
    sa.Column("audio_sha256", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("duration_s", sa.Double, nullable=False),
    sa.Column("sample_rate_hz", sa.Integer, nullable=False),
    sa.Column("site", sa.Text),
    sa.Column("latitude", sa.Double),
    sa.Column("longitude", sa.Double),
    sa.Column("elevation_m", sa.Double),
    sa.Column("recorded_on", sa.Date),
    sa.Column("local_time", sa.Time),
    sa.Column("utc_offset_min", sa.SmallInteger),
    sa.Column("site_is_named", sa.Boolean, nullable=False, server_default=sa.false()),
    # Where in the file summer time starts or ends, and how far the clock moves then.
    sa.Column("clock_change_s", sa.Double),
    sa.Column("clock_change_min", sa.SmallInteger),
    sa.Index("field_recordings_by_path", "root_id", "path"),
    sa.Index("field_recordings_by_digest", "file_sha256"),
    sa.Index(
        "field_recordings_in_order",
        *("recorded_on", "local_time", "root_id", "path", "id"),
        postgresql_ops={"path": 'COLLATE "C"'},
    ),
)

sa.Table(
    "runs",
    metadata,
    _id(),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("settings", JSONB, nullable=False),
    _now("started_at"),
)

# The species that a run could report. Only these can be absent from what it analysed.
sa.Table("run_species", metadata, _part_of("runs", "run_id"), _part_of("species", "species_id"))

# One run's pass over one field recording.
sa.Table(
    "analyses",
    metadata,
    _id(),
    _part_of("runs", "run_id", key=False),
    _part_of("field_recordings", "field_recording_id", key=False),
    _now("finished_at"),
    sa.Column("context", sa.Text, nullable=False, server_default=""),  # What counted, as a key.
    sa.Column("remark", sa.Text),
    sa.Column("is_latest", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.UniqueConstraint("field_recording_id", "run_id", "context", name="analysed_once"),
    sa.Index("one_latest", "field_recording_id", unique=True, postgresql_where="is_latest"),
)

sa.Table(
    "intervals",
    metadata,
    _part_of("analyses", "analysis_id"),
    sa.Column("start_s", sa.Double, primary_key=True),
    sa.Column("end_s", sa.Double, nullable=False),
)

sa.Table(
    "detections",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    _part_of("analyses", "analysis_id", key=False),
    sa.Column("species_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.species.id"), nullable=False),
    sa.Column("start_s", sa.Double, nullable=False),
    sa.Column("end_s", sa.Double, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
    sa.Column("evidence", JSONB, nullable=False),
    sa.Index("detections_by_analysis", "analysis_id", "start_s"),
    sa.Index("detections_by_species", "species_id"),
    sa.Index("detections_by_confidence", "confidence"),
)

# What people have decided. A review names seconds and a species, so that it outlasts any run.
sa.Table(
    "decisions",
    metadata,
    _id(),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("field_recording_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.field_recordings.id")),
    sa.Column("start_s", sa.Double),
    sa.Column("end_s", sa.Double),
    sa.Column("recording_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.recordings.id")),
    sa.Column("species_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.species.id"), nullable=False),
    sa.Column("new_species_id", sa.Integer, sa.ForeignKey(f"{SCHEMA}.species.id")),
    sa.Column("before", JSONB),  # What undoing needs.
    sa.Column("made_by", sa.Text, nullable=False),
    _now("made_at"),
    sa.Column("undone_at", sa.DateTime(timezone=True)),
    sa.CheckConstraint("action IN ('confirm', 'reject', 'relabel', 'add')", name="action_is_known"),
    sa.Index("decisions_by_field_recording", "field_recording_id", "species_id"),
    sa.Index("decisions_by_recording", "recording_id"),
)
