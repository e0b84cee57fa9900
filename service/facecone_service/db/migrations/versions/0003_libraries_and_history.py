"""Libraries, the properties of scanned files, and the history of users' decisions."""

import sqlalchemy as sa
from alembic import op

from facecone_service.text import fold_text

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_file_properties()
    _add_idempotency_keys()
    _add_scan_events()
    _add_event_search()
    _add_libraries()
    _add_renders()
    _index_match_spans()
    _refold_names()
    _add_history()


def _add_file_properties() -> None:
    op.add_column("scans", sa.Column("frame_rate", sa.Text(), nullable=True))
    op.add_column("scans", sa.Column("start_timecode", sa.Text(), nullable=True))
    op.add_column("scans", sa.Column("captured", sa.Double(), nullable=True))
    op.add_column("scans", sa.Column("capture_offset", sa.Integer(), nullable=True))
    op.add_column("scans", sa.Column("timestamp_origin", sa.Double(), nullable=True))
    op.add_column("scans", sa.Column("first_frame_time", sa.Double(), nullable=True))
    op.add_column("scans", sa.Column("kept_upload", sa.Text(), nullable=True))
    _index_non_null("scans", "kept_upload")


def _add_idempotency_keys() -> None:
    scan = sa.ForeignKey("scans.id", ondelete="CASCADE", name=op.f("fk_idempotency_keys_scan_id"))
    op.create_table(
        "idempotency_keys",
        sa.Column("gallery_id", ID, nullable=False),
        sa.Column("key_id", ID, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("scan_id", ID, scan, nullable=False),
        sa.Column("is_reused", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("gallery_id", "key_id", "value", name=op.f("pk_idempotency_keys")),
    )
    op.create_index(op.f("ix_idempotency_keys_scan_id"), "idempotency_keys", ["scan_id"])


def _add_scan_events() -> None:
    """SQLite copies the table. Its sequence must survive, as readers store the last id they saw."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        op.execute("UPDATE sqlite_sequence SET name = 'saved_events' WHERE name = 'events'")
    with op.batch_alter_table("events", table_kwargs={"sqlite_autoincrement": True}) as events:
        for column in ("camera_id", "track_id", "box"):
            events.alter_column(column, nullable=True)
        events.add_column(sa.Column("scan_id", ID, nullable=True))
        name = op.f("fk_events_scan_id")
        events.create_foreign_key(name, "scans", ["scan_id"], ["id"], ondelete="CASCADE")
    if is_sqlite:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'events'")
        op.execute("UPDATE sqlite_sequence SET name = 'events' WHERE name = 'saved_events'")
    _index_non_null("events", "scan_id")


def _add_event_search() -> None:
    """Earlier snapshots get the frame size that their camera last reported."""
    for column in ("kind", "time"):
        name = op.f(f"ix_events_gallery_id_{column}_id")
        op.create_index(name, "events", ["gallery_id", column, "id"])
    op.add_column("events", sa.Column("frame_size", sa.JSON(none_as_null=True), nullable=True))
    cameras = sa.table("cameras", sa.column("id"), sa.column("health", sa.JSON()))
    events = sa.table(
        "events", sa.column("camera_id"), sa.column("snapshot"), sa.column("frame_size", sa.JSON())
    )
    for camera_id, health in op.get_bind().execute(sa.select(cameras)).all():
        if health and health.get("width"):
            conditions = events.c.camera_id == camera_id, events.c.snapshot.is_not(None)
            size = [health["width"], health["height"]]
            op.execute(events.update().where(*conditions).values(frame_size=size))


def _index_non_null(table: str, column: str) -> None:
    name, where = op.f(f"ix_{table}_{column}"), sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where)


def _add_libraries() -> None:
    op.add_column("source_paths", sa.Column("raw_path", sa.LargeBinary(), nullable=True))
    op.create_table(
        "libraries",
        sa.Column("id", ID, nullable=False),
        sa.Column(
            "gallery_id",
            ID,
            sa.ForeignKey("galleries.id", ondelete="CASCADE", name=op.f("fk_libraries_gallery_id")),
            nullable=False,
        ),
        sa.Column("directory", sa.LargeBinary(), nullable=False),
        sa.Column("requires_root", sa.Boolean(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("sync_requested", sa.Double(), nullable=True),
        sa.Column("synced", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_libraries")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_libraries_gallery_id"), "libraries", ["gallery_id"])
    op.create_table(
        "library_files",
        sa.Column("id", ID, nullable=False),
        sa.Column(
            "gallery_id",
            ID,
            sa.ForeignKey(
                "galleries.id", ondelete="CASCADE", name=op.f("fk_library_files_gallery_id")
            ),
            nullable=False,
        ),
        sa.Column(
            "library_id",
            ID,
            sa.ForeignKey(
                "libraries.id", ondelete="CASCADE", name=op.f("fk_library_files_library_id")
            ),
            nullable=False,
        ),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("mtime", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("offline", sa.Boolean(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("source_hash", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_library_files")),
        sqlite_autoincrement=True,
    )
    for columns in (
        ["source_hash"],
        ["library_id", "path"],
        ["library_id", "state", "offline", "id"],
    ):
        name = op.f(f"ix_library_files_{'_'.join(columns)}")
        op.create_index(name, "library_files", columns, unique="path" in columns)


def _add_renders() -> None:
    op.create_table(
        "renders",
        sa.Column("id", ID, nullable=False),
        sa.Column("gallery_id", ID, nullable=False),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("kind", "actor", "suffix", "state")
        ),
        *(
            sa.Column(name, sa.JSON(), nullable=False)
            for name in ("options", "person_ids", "warnings")
        ),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("created", "used", "progress")),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["gallery_id"], ["galleries.id"], name=op.f("fk_renders_gallery_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_renders")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "render_sources",
        sa.Column("render_id", ID, nullable=False),
        sa.Column("source_hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["render_id"],
            ["renders.id"],
            name=op.f("fk_render_sources_render_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("render_id", "source_hash", name=op.f("pk_render_sources")),
    )
    for table, column in (
        ("renders", "gallery_id"),
        ("renders", "state"),
        ("render_sources", "source_hash"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])


def _index_match_spans() -> None:
    op.add_column("matches", sa.Column("span_source", ID, nullable=True))
    op.add_column("matches", sa.Column("span_start", sa.BigInteger(), nullable=True))
    op.add_column("matches", sa.Column("span_end", sa.BigInteger(), nullable=True))
    op.execute(
        "UPDATE matches SET (span_source, span_start, span_end) = "
        '(SELECT coalesce(scan_id, -camera_id, 0), round(start * 1000), round("end" * 1000) '
        "FROM tracks WHERE id = track_id)"
    )
    columns = ["person_id", "span_source", "span_start", "span_end", "track_id"]
    is_named = sa.text("person_id IS NOT NULL")
    name = f"ix_matches_{'_'.join(columns)}"
    op.create_index(name, "matches", columns, sqlite_where=is_named, postgresql_where=is_named)


def _refold_names() -> None:
    """Recompute and index `folded_name`. The history, which also stores it, starts empty."""
    people = sa.table("people", *map(sa.column, ("id", "name", "folded_name")))
    connection = op.get_bind()
    changes = [
        {"person_id": row.id, "folded_name": folded_name}
        for row in connection.execute(sa.select(people))
        if (folded_name := fold_text(row.name)) != row.folded_name
    ]
    if changes:
        connection.execute(people.update().where(people.c.id == sa.bindparam("person_id")), changes)
    columns = ["gallery_id", "folded_name"]
    op.create_index(op.f("ix_people_gallery_id_folded_name"), "people", columns)


def _add_history() -> None:
    op.add_column("matches", sa.Column("stale", sa.Boolean(), nullable=True))
    op.create_table(
        "former_members",
        _reference_owner("former_members", "track_id", "tracks"),
        _reference_owner("former_members", "group_id", "groups"),
        sa.PrimaryKeyConstraint("track_id", name=op.f("pk_former_members")),
    )
    op.create_table(
        "history",
        sa.Column("id", ID, nullable=False),
        _reference_owner("history", "gallery_id", "galleries"),
        _reference_owner("history", "track_id", "tracks", nullable=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("undone", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_history")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "history_changes",
        sa.Column("id", ID, nullable=False),
        _reference_owner("history_changes", "entry_id", "history"),
        _reference_owner("history_changes", "track_id", "tracks", nullable=True),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("row_id", ID, nullable=False),
        sa.Column("old_values", sa.JSON(), nullable=True),
        sa.Column("new_values", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_history_changes")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "history_people",
        _reference_owner("history_people", "entry_id", "history"),
        sa.Column("person_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("entry_id", "person_id", name=op.f("pk_history_people")),
    )
    for table, column, is_partial in (
        ("matches", "stale", True),
        ("former_members", "group_id", False),
        ("history", "gallery_id", False),
        ("history", "track_id", True),
        ("history_changes", "entry_id", False),
        ("history_changes", "row_id", False),
        ("history_changes", "track_id", True),
        ("history_people", "person_id", False),
    ):
        where = sa.text(f"{column} IS NOT NULL") if is_partial else None
        name = op.f(f"ix_{table}_{column}")
        op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where)


def _reference_owner(table: str, column: str, owner: str, nullable: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(f"{owner}.id", ondelete="CASCADE", name=op.f(f"fk_{table}_{column}"))
    return sa.Column(column, ID, key, nullable=nullable)
