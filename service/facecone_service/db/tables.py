"""The tables, in three groups: users' decisions, observations, and derived data."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
    true,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
_Id = BigInteger().with_variant(Integer, "sqlite")


def _define_entity_table(name: str, *parts: Any) -> Table:
    """Define a table whose ids are never reused."""
    return Table(
        name, metadata, Column("id", _Id, primary_key=True), *parts, sqlite_autoincrement=True
    )


def _require_column(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _reference_owner(name: str, table: str, nullable: bool = False, **options: Any) -> Column[Any]:
    """Define a foreign key to the owning row; deleting that row cascades."""
    owner = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, _Id, owner, nullable=nullable, **options)


def _index_non_null(*columns: str, unique: bool = False) -> Index:
    """Define an index of the rows whose last column is not null."""
    return _index_where(f"{columns[-1]} IS NOT NULL", *columns, unique=unique)


def _index_where(where: str, *columns: str, unique: bool = False) -> Index:
    """Describe a partial index, which a migration creates in both databases.

    `postgresql_where` is omitted, as it would import that dialect in every process.
    """
    return Index(None, *columns, unique=unique, sqlite_where=text(where))


# Users' decisions

flags = Table("flags", metadata, Column("name", Text, primary_key=True))

galleries = _define_entity_table(
    "galleries",
    _require_column("name", Text, unique=True),
    _require_column("false_name_rate", Double),
    _require_column("model", Text),
    _require_column("fell_back", Boolean),  # sface was unavailable
    Column("calibration", Text),  # overrides the model's
    _require_column("weights", Text),  # the embedding fingerprint
    _require_column("stamp", Text),  # the version of the templates and matches
    _require_column("epoch", Text),  # changes to invalidate indexes and caches
    _require_column("revision", BigInteger, default=0),
    _require_column("matched_revision", BigInteger, default=0),  # of the stored matches
    Column("target_model", Text),  # the model of a requested change that has not completed
    Column("target_model_error", JSON(none_as_null=True)),  # why that change failed
)

people = _define_entity_table(
    "people",
    _reference_owner("gallery_id", "galleries"),
    _require_column("name", Text),
    _require_column("folded_name", Text),
    Column("external_id", Text),
    Column("metadata", JSON(none_as_null=True)),
    Index(None, "gallery_id", "id"),
    Index(None, "gallery_id", "name"),
    Index(None, "gallery_id", "folded_name"),
    _index_non_null("gallery_id", "external_id", unique=True),
)

corrections = _define_entity_table(
    "corrections",
    _reference_owner("person_id", "people", index=True),
    _require_column("is_person", Boolean),
    _require_column("source_hash", Text),
    _require_column("boxes", LargeBinary),
    Column("expires", Double),
    Column("start", Double),
    Column("end", Double),
    _index_non_null("expires"),
    Index(None, "source_hash", "end", "start"),
)

tombstones = _define_entity_table(
    "tombstones",
    Column("gallery_id", _Id),  # no foreign key, as a tombstone outlives its gallery
    _require_column("kind", Text),
    _require_column("entity_id", _Id),
    Column("source_hash", Text, index=True),
    Column("boxes", LargeBinary),
)

removals = _define_entity_table(  # removed faces, which a repeated enrollment must skip
    "removals",
    _reference_owner("person_id", "people", index=True),
    _require_column("source_hash", Text),
)

groups = _define_entity_table(
    "groups",
    _reference_owner("gallery_id", "galleries", index=True),
    _require_column("ignored", Boolean, default=False),
    _require_column("curated", Boolean, default=False),  # merged or split by a user
)

members = Table(
    "members",
    metadata,
    _reference_owner("track_id", "tracks", primary_key=True),
    _reference_owner("group_id", "groups", index=True),
)

former_members = Table(  # named or unarchived tracks, which may return to their groups
    "former_members",
    metadata,
    _reference_owner("track_id", "tracks", primary_key=True),
    _reference_owner("group_id", "groups", index=True),
)

history = _define_entity_table(
    "history",
    _reference_owner("gallery_id", "galleries", index=True),
    _reference_owner("track_id", "tracks", nullable=True),  # of an action on one track
    _require_column("time", Double),
    _require_column("actor", Text),
    _require_column("action", Text),
    _require_column("details", JSON),
    Column("undone", Double),
    _index_non_null("track_id"),
)

history_changes = _define_entity_table(  # one for each row that an action changed
    "history_changes",
    _reference_owner("entry_id", "history", index=True),
    _reference_owner("track_id", "tracks", nullable=True),  # that the row describes
    _require_column("table_name", Text),
    _require_column("row_id", _Id, index=True),
    Column("old_values", JSON(none_as_null=True)),  # null for an insertion
    Column("new_values", JSON(none_as_null=True)),  # null for a deletion
    _index_non_null("track_id"),
)

history_people = Table(  # whose erasure deletes an entry
    "history_people",
    metadata,
    _reference_owner("entry_id", "history", primary_key=True),
    Column("person_id", _Id, primary_key=True, index=True),  # outlives a merged person
)

cameras = _define_entity_table(
    "cameras",
    _reference_owner("gallery_id", "galleries", index=True),
    _require_column("name", Text),
    _require_column("url", Text),
    _require_column("options", JSON),
    Column("health", JSON(none_as_null=True)),  # written by the camera's worker
    Column("picture_wanted", Double),
    Column("picture_time", Double),
    Column("picture", LargeBinary),
)

libraries = _define_entity_table(
    "libraries",
    _reference_owner("gallery_id", "galleries", index=True),
    _require_column("directory", LargeBinary),  # without symbolic links
    _require_column("requires_root", Boolean),  # added through the API
    _require_column("created", Double),
    Column("sync_requested", Double),
    Column("synced", Double),
    Column("error", Text),  # why it is offline
    _require_column("warnings", JSON, default=list),
)

webhooks = _define_entity_table(
    "webhooks",
    _reference_owner("gallery_id", "galleries", index=True),
    _require_column("url", Text),
    _require_column("secret", Text),
    _require_column("kinds", JSON),
    _require_column("position", BigInteger),  # the last delivered event
    Column("error", Text),
    _require_column("enabled", Boolean, server_default=true()),
    Column("retry_at", Double),  # the Unix time that the receiver's Retry-After asked for
)

keys = _define_entity_table(
    "keys",
    _require_column("name", Text),
    _require_column("hash", Text, unique=True),
    _require_column("scope", Text),
    _reference_owner("gallery_id", "galleries", nullable=True),
    _require_column("created", Double),
    Column("revoked", Double),
)

audit = _define_entity_table(
    "audit",
    _require_column("time", Double),
    _require_column("actor", Text),
    _require_column("action", Text),
    Column("gallery", Text),  # by name, as the record outlives the gallery
    Column("subject", Text),
)

# Observations

scans = _define_entity_table(
    "scans",
    _reference_owner("gallery_id", "galleries"),
    _require_column("source", Text),
    _require_column("source_hash", Text),
    Column("upload", Text),  # the file's name in the uploads directory, until it is scanned
    _require_column("created", Double),
    _require_column("archived", Boolean, default=True),
    Column("key_id", _Id),  # of the key that uploaded it
    Column("duration", Double),
    _require_column("width", Integer),
    _require_column("height", Integer),
    _require_column("state", Text, default="queued", index=True),
    _require_column("progress", Double, default=0),
    Column("checkpoint", Double),  # the time at which tracking resumes
    Column("runner", Text),  # unused, as is heartbeat: see the table leases
    _require_column("heartbeat", Double, default=0),
    _require_column("attempts", Integer, default=0),
    Column("error", Text),
    _require_column("warnings", JSON, default=list),
    Column("frame_rate", Text),  # a fraction, such as 30000/1001
    Column("start_timecode", Text),
    Column("captured", Double),
    Column("capture_offset", Integer),  # the seconds that the camera's clock was ahead of UTC
    Column("timestamp_origin", Double),  # null until the file's properties have been read
    Column("first_frame_time", Double),
    Column("kept_upload", Text),  # the file's name in the uploads directory, for playback
    _index_non_null("kept_upload"),
    Index(None, "gallery_id", "source_hash"),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("gallery_id", _Id, primary_key=True),
    Column("key_id", _Id, primary_key=True),  # of the caller's API key
    Column("value", Text, primary_key=True),
    _reference_owner("scan_id", "scans", index=True),
    _require_column("is_reused", Boolean),  # the scan existed before the request
)

source_paths = Table(
    "source_paths",
    metadata,
    _reference_owner("gallery_id", "galleries", primary_key=True),
    Column("path", Text, primary_key=True),
    _require_column("source_hash", Text, index=True),
    Column("raw_path", LargeBinary),  # the file system's bytes, as `path` is normalized text
)

library_files = _define_entity_table(  # a file that changes gets a new row
    "library_files",
    _reference_owner("gallery_id", "galleries"),
    _reference_owner("library_id", "libraries"),
    _require_column("path", LargeBinary),
    _require_column("size", BigInteger),
    _require_column("mtime", Double),
    _require_column("state", Text, default="pending"),  # or done, failed, skipped
    _require_column("offline", Boolean, default=False),
    _require_column("due", Double),  # the Unix time from which it may be scanned
    Column("source_hash", Text, index=True),
    Column("error", Text),
    Index(None, "library_id", "path", unique=True),
    Index(None, "library_id", "state", "offline", "id"),
)

tracks = _define_entity_table(
    "tracks",
    _reference_owner("gallery_id", "galleries"),
    _reference_owner("scan_id", "scans", nullable=True, index=True),
    _reference_owner("camera_id", "cameras", nullable=True),
    _require_column("source_hash", Text, index=True),
    _require_column("recorded", Double),
    _require_column("archived", Boolean),  # false in a duplicate scan
    _require_column("start", Double),
    _require_column("end", Double),
    _require_column("ended", Boolean),  # false while the track is open
    _require_column("boxes", LargeBinary),
    Column("expires", Double),
    _index_non_null("expires"),
    _index_where("camera_id IS NOT NULL", "camera_id", "end"),
    Index(None, "gallery_id", "id"),
)

faces = _define_entity_table(
    "faces",
    _reference_owner("person_id", "people", nullable=True),
    _reference_owner("track_id", "tracks", nullable=True),
    Column("embedding", LargeBinary),  # null if the gallery's model cannot use the crop
    Column("quality", Double),  # this and the rest are null for an imported vector
    Column("time", Double),
    Column("box", LargeBinary),
    Column("landmarks", LargeBinary),
    Column("source_hash", Text),
    Column("crop", LargeBinary),
    _index_non_null("person_id"),
    _index_non_null("track_id"),
    _index_where("person_id IS NOT NULL AND source_hash IS NOT NULL", "source_hash"),
)

events = _define_entity_table(
    "events",
    _reference_owner("gallery_id", "galleries"),
    _reference_owner("camera_id", "cameras", nullable=True, index=True),
    _reference_owner("track_id", "tracks", nullable=True, index=True),
    _reference_owner("scan_id", "scans", nullable=True),  # instead of a camera, track and box
    _require_column("kind", Text),
    _require_column("time", Double),
    Column("person_id", _Id),
    Column("score", Double),
    Column("box", JSON),
    Column("snapshot", LargeBinary),
    Column("frame_size", JSON(none_as_null=True)),  # of the frame that the snapshot reduces
    Index(None, "gallery_id", "kind", "id"),
    Index(None, "gallery_id", "time", "id"),
    _index_non_null("scan_id"),
    Index(None, "gallery_id", "id"),
    _index_non_null("person_id"),
)

# Derived data

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    _require_column("holder", Text),
    _require_column("expires", Double),
)

cursors = Table(
    "cursors",
    metadata,
    _reference_owner("gallery_id", "galleries", primary_key=True),
    Column("reader", Text, primary_key=True),
    _require_column("position", BigInteger),  # the last delivered event
)

changes = Table(
    "changes",
    metadata,
    _reference_owner("gallery_id", "galleries", primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    _require_column("people", LargeBinary),
)

templates = Table(
    "templates",
    metadata,
    _reference_owner("person_id", "people", primary_key=True),
    _require_column("revision", BigInteger),  # of the last change to the person's faces
    _require_column("template", LargeBinary),
)

matches = Table(
    "matches",
    metadata,
    _reference_owner("track_id", "tracks", primary_key=True),
    _require_column("decision", JSON),  # on this track alone
    Column("claim", _Id),  # the person in that decision
    Column("favourite", _Id),  # its first candidate
    _require_column("status", Text),  # this and the rest: after conflicts are resolved
    Column("person_id", _Id),
    _require_column("reason", Text),
    _require_column("to_group", Boolean, default=False, index=True),
    Column("span_source", _Id),  # this and the next two: copied from the track, for the last index
    Column("span_start", BigInteger),  # in milliseconds
    Column("span_end", BigInteger),
    Column("stale", Boolean),  # true if a correction changed since the decision
    _index_non_null("stale"),
    _index_non_null("claim"),
    _index_non_null("favourite"),
    _index_where("reason = 'close_candidates'", "reason"),
    _index_non_null("person_id"),
    _index_where(
        "person_id IS NOT NULL", "person_id", "span_source", "span_start", "span_end", "track_id"
    ),
)

summaries = Table(
    "summaries",
    metadata,
    _reference_owner("track_id", "tracks", primary_key=True),
    _require_column("mean", LargeBinary),
    _require_column("evidence", Double),
)

staged_faces = Table(
    "staged_faces",
    metadata,
    _reference_owner("face_id", "faces", primary_key=True),
    Column("weights", Text, primary_key=True),
    Column("embedding", LargeBinary),
    Column("quality", Double),
)

renders = _define_entity_table(
    "renders",
    _reference_owner("gallery_id", "galleries", index=True),
    _require_column("kind", Text),
    _require_column("options", JSON),
    _require_column("person_ids", JSON),  # the people that the options name
    _require_column("actor", Text),  # who requested it, for the audit log
    _require_column("suffix", Text),  # of the output file
    _require_column("created", Double),
    _require_column("used", Double),  # when it ended or, for a proxy, was last requested
    _require_column("state", Text, default="queued", index=True),
    _require_column("progress", Double, default=0),
    _require_column("attempts", Integer, default=0),
    _require_column("warnings", JSON, default=list),
    Column("error", JSON(none_as_null=True)),
    Column("size", BigInteger),  # of the output file, in bytes
)

render_sources = Table(
    "render_sources",
    metadata,
    _reference_owner("render_id", "renders", primary_key=True),
    Column("source_hash", Text, primary_key=True, index=True),
)

UNCOPIED_TABLES = (renders, render_sources)
"""Their rows describe files in the data directory, which a backup does not hold."""
