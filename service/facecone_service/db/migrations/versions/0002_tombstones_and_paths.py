"""Tombstones, the paths of scanned files, corrections' time ranges, and webhook state."""

import struct

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
DELETIONS = {
    "delete": "people",
    "delete_track": "tracks",
    "delete_camera": "cameras",
    "delete_webhook": "webhooks",
}
"""The audit log's actions whose subject is the id of a deleted row, with that row's table."""


def upgrade() -> None:
    op.create_table(
        "tombstones",
        sa.Column("id", ID, nullable=False),
        sa.Column("gallery_id", ID, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("entity_id", ID, nullable=False),
        sa.Column("source_hash", sa.Text(), nullable=True),
        sa.Column("boxes", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tombstones")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tombstones_source_hash"), "tombstones", ["source_hash"])
    for action, table in DELETIONS.items():
        op.execute(
            f"INSERT INTO tombstones (kind, entity_id) SELECT DISTINCT '{table}', "
            f"CAST(subject AS BIGINT) FROM audit WHERE action = '{action}' "
            f"AND subject NOT IN (SELECT CAST(id AS TEXT) FROM {table})"
        )

    op.create_table(
        "source_paths",
        sa.Column("gallery_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("source_hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["gallery_id"],
            ["galleries.id"],
            name=op.f("fk_source_paths_gallery_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("gallery_id", "path", name=op.f("pk_source_paths")),
    )
    op.create_index(op.f("ix_source_paths_source_hash"), "source_paths", ["source_hash"])

    where = sa.text("person_id IS NOT NULL AND source_hash IS NOT NULL")
    name = op.f("ix_faces_source_hash")
    op.create_index(name, "faces", ["source_hash"], sqlite_where=where, postgresql_where=where)

    op.add_column("corrections", sa.Column("start", sa.Double(), nullable=True))
    op.add_column("corrections", sa.Column("end", sa.Double(), nullable=True))
    connection = op.get_bind()
    rows = [
        {"id": row_id, "start": _read_time(boxes, 0), "end": _read_time(boxes, -40)}
        for row_id, boxes in connection.exec_driver_sql("SELECT id, boxes FROM corrections")
    ]
    if rows:
        statement = 'UPDATE corrections SET start = :start, "end" = :end WHERE id = :id'
        connection.execute(sa.text(statement), rows)
    op.drop_index(op.f("ix_corrections_source_hash"), "corrections")
    columns = ["source_hash", "end", "start"]
    op.create_index(op.f("ix_corrections_source_hash_end_start"), "corrections", columns)

    op.add_column(
        "webhooks", sa.Column("enabled", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.add_column("webhooks", sa.Column("retry_at", sa.Double(), nullable=True))

    op.add_column("galleries", sa.Column("target_model", sa.Text(), nullable=True))
    op.add_column("galleries", sa.Column("target_model_error", sa.JSON(none_as_null=True)))


def _read_time(boxes: bytes, offset: int) -> float:
    """`boxes` holds rows of five little-endian doubles, of which the first is the time."""
    return float(struct.unpack_from("<d", boxes, offset)[0])
