"""Records the rows that a transaction changes, so that `db/row_reversal.py` can revert them."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, LargeBinary, Table, delete, insert, select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.serialization import decode_floats, encode_boxes
from facecone_service.db.tables import metadata
from facecone_service.db.trajectories import TimedTrajectory
from facecone_service.db.unit_of_work import Condition, Record

type ColumnValues = dict[str, Any]

MUTABLE_COLUMNS = {
    "people": ("name", "folded_name", "external_id", "metadata"),
    "groups": ("ignored", "curated"),
    "faces": ("person_id",),
    "corrections": ("person_id",),
    "removals": ("person_id",),
    "events": ("person_id",),
    "members": ("group_id",),
    "former_members": ("group_id",),
}
"""The recorded tables, parents first, with the columns that users' actions update."""


class RowChange(NamedTuple):
    """An update has only the changed columns; an insertion, the mutable ones; a deletion, all."""

    table_name: str
    row_id: int
    track_id: int | None
    """The track that the row describes. The change is deleted with it."""
    old_values: ColumnValues | None
    new_values: ColumnValues | None

    def get_ids(self, column: str) -> set[int]:
        """Return the old and the new value of a column that refers to another row."""
        both_values = filter(None, (self.old_values, self.new_values))
        return {values[column] for values in both_values if values.get(column)}

    def decode_trajectory(self) -> TimedTrajectory | None:
        """Return where a deleted correction or face lies in its content. Others have none."""
        if not (self.old_values and self.old_values.get("source_hash")):
            return None
        row = decode_row(metadata.tables[self.table_name], self.old_values)
        if self.table_name == "faces":
            boxes = encode_boxes([row["time"], *decode_floats(row["box"])])
            row |= {"boxes": boxes, "start": row["time"], "end": row["time"]}
        return TimedTrajectory(*(row[name] for name in TimedTrajectory._fields))


class RecordingUnitOfWork(GalleryUnitOfWork):
    """Takes part in `parent`'s transaction, and appends its writes to `changes`.

    It sees `insert_rows`, `update_rows` and `delete_rows`, but neither `execute` nor a cascade.
    """

    def __init__(self, parent: GalleryUnitOfWork) -> None:
        super().__init__(parent, parent.gallery, parent._store)
        self._parent = parent
        self.changes: list[RowChange] = []

    def purge_on_commit(self, *person_ids: int) -> None:
        self._parent.purge_on_commit(*person_ids)

    def insert_rows(self, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
        if rows and table.name in MUTABLE_COLUMNS:
            self._insert_recorded(table, rows)
        else:
            super().insert_rows(table, rows)

    def insert_row(self, table: Table, **values: object) -> int:
        if table.name in MUTABLE_COLUMNS:
            return self._insert_recorded(table, [values])
        return super().insert_row(table, **values)

    def update_rows(self, table: Table, *conditions: Condition, **values: object) -> None:
        if table.name in MUTABLE_COLUMNS:
            for row in self.execute(select(*_list_columns(table)).where(*conditions)):
                # Unlike ==, repr tells 1 from true in a person's metadata.
                names = [name for name in values if repr(getattr(row, name)) != repr(values[name])]
                if names:
                    new_values = {name: values[name] for name in names}
                    self._record_change(table, row, _get_values(row, names), new_values)
        super().update_rows(table, *conditions, **values)

    def delete_rows(self, table: Table, *conditions: Condition) -> int:
        if table.name not in MUTABLE_COLUMNS:
            return super().delete_rows(table, *conditions)
        rows = self.execute(delete(table).where(*conditions).returning(table)).all()
        for row in rows:
            self._record_change(table, row, _encode_row(row), None)
        return len(rows)

    def _insert_recorded(self, table: Table, rows: Sequence[Mapping[str, object]]) -> int:
        """Insert rows, and return the id of one of them."""
        for row in self.execute(insert(table).returning(*_list_columns(table)), rows).all():
            self._record_change(table, row, None, _get_values(row, MUTABLE_COLUMNS[table.name]))
        return self.changes[-1].row_id

    def _record_change(
        self,
        table: Table,
        row: Record,
        old_values: ColumnValues | None,
        new_values: ColumnValues | None,
    ) -> None:
        row_id, track_id = getattr(row, get_key(table).name), getattr(row, "track_id", None)
        self.changes.append(RowChange(table.name, row_id, track_id, old_values, new_values))


def get_key(table: Table) -> Column[Any]:
    [key] = table.primary_key
    return key


def decode_row(table: Table, values: ColumnValues) -> ColumnValues:
    """Convert a deletion's `old_values` back to a row."""
    return values | {
        name: base64.b64decode(value)
        for name, value in values.items()
        if value is not None and isinstance(table.c[name].type, LargeBinary)
    }


def _encode_row(row: Record) -> ColumnValues:
    return {
        name: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for name, value in row._asdict().items()
    }


def _list_columns(table: Table) -> list[Column[Any]]:
    names = {get_key(table).name, "track_id", *MUTABLE_COLUMNS[table.name]}
    return [column for column in table.c if column.name in names]


def _get_values(row: Record, names: Sequence[str]) -> ColumnValues:
    return {name: getattr(row, name) for name in names}
