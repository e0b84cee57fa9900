"""The history of users' actions, with the row changes that each made.

Foreign keys delete what it holds about a track. What it holds about a person outlives a merge, so
erasure deletes that through `history_people`.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from itertools import batched

from sqlalchemy import Select, bindparam, case, insert, literal, select, update

from facecone_service import limits
from facecone_service.db.repositories.audit import current_actor
from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.row_changes import RowChange
from facecone_service.db.tables import history, history_changes, history_people
from facecone_service.db.unit_of_work import BATCH_SIZE, Condition, Record

_ENTRIES_WITH_FACES = select(history_changes.c.entry_id).where(
    history_changes.c.table_name == "faces", history_changes.c.new_values.is_(None)
)
"""The entries that hold a deleted face's crop and embedding."""


class HistoryRepository(EntityRepository):
    table, kind = history, "history_entry"

    def insert_entry(self, action: str, details: Mapping[str, object], track_id: int | None) -> int:
        """Insert an entry, and delete the oldest ones that exceed the limit."""
        values = {"action": action, "details": details, "track_id": track_id}
        entry_id = self.insert_row(**values, time=time.time(), actor=current_actor.get())
        excess_ids = select(history.c.id).where(*self._match_values({})).correlate(None)
        excess_ids = excess_ids.order_by(history.c.id.desc()).offset(limits.MAX_HISTORY_ENTRIES)
        self._delete_entries(history.c.id.in_(excess_ids))
        return entry_id

    def insert_changes(
        self, entry_id: int, changes: Sequence[RowChange], person_ids: set[int]
    ) -> None:
        """Add changes to an entry, and link it to the people whom they concern."""
        rows = [change._asdict() | {"entry_id": entry_id} for change in changes]
        self._uow.insert_rows(history_changes, rows)
        query = select(history_people.c.person_id).filter_by(entry_id=entry_id)
        new_ids = person_ids - set(self._uow.scalars(query))
        links = [{"entry_id": entry_id, "person_id": person_id} for person_id in new_ids]
        self._uow.insert_rows(history_people, links)

    def read_changes(self, entry_id: int) -> list[RowChange]:
        query = select(*history_changes.c[RowChange._fields]).filter_by(entry_id=entry_id)
        return [RowChange(*row) for row in self._uow.execute(query)]

    def find_latest_id(self) -> int | None:
        """Return the newest entry that is not undone."""
        return max(self.find_ids(undone=None), default=None)

    def find_later_track_entry(self, entry: Record) -> int | None:
        """Return the newest later entry about the same track that is not undone."""
        entry_ids = self.find_ids(track_id=entry.track_id, undone=None) if entry.track_id else ()
        return max((other_id for other_id in entry_ids if other_id > entry.id), default=None)

    def find_later_change(
        self, entry_id: int, table_name: str, row_ids: Collection[int]
    ) -> Record | None:
        """Return the newest change that a later entry made to one of these rows."""
        columns = history_changes.c["entry_id", "row_id", "table_name"]
        rows = self._uow.read_rows(history_changes.c.row_id, row_ids, *columns)
        later_rows = (row for row in rows if row.entry_id > entry_id)
        return max((row for row in later_rows if row.table_name == table_name), default=None)

    def mark_undone(self, entry_id: int, details: Mapping[str, object]) -> None:
        self.update_row(entry_id, undone=time.time(), details=details)
        self._uow.delete_rows(history_changes, history_changes.c.entry_id == entry_id)

    def copy_links(self, source_person_id: int, target_person_id: int) -> None:
        """Make the erasure of the target also delete the source's entries."""
        query = select(history_people.c.entry_id, literal(target_person_id))
        query = query.where(
            history_people.c.person_id == source_person_id,
            history_people.c.entry_id.not_in(_select_entry_ids([target_person_id])),
        )
        self._uow.execute(insert(history_people).from_select(["entry_id", "person_id"], query))

    def replace_tracks(self, new_id_by_old_id: Mapping[int, int]) -> None:
        """Make the history refer to the tracks that replace these, in another scan."""
        old_id, new_id = (bindparam(name, type_=history.c.id.type) for name in ("old_id", "new_id"))
        is_membership = history_changes.c.table_name.in_(
            map(literal, ("members", "former_members"))
        )
        row_id = case((is_membership, new_id), else_=history_changes.c.row_id)
        if rows := [{"old_id": old, "new_id": new} for old, new in new_id_by_old_id.items()]:
            for table, values in ((history, {}), (history_changes, {"row_id": row_id})):
                statement = update(table).where(table.c.track_id == old_id)
                self._uow.execute(statement.values(track_id=new_id, **values), rows)

    def delete_person_entries(self, person_ids: Collection[int]) -> None:
        for batch in batched(person_ids, BATCH_SIZE):
            self._delete_entries(history.c.id.in_(_select_entry_ids(batch)))

    def delete_obsolete_entries(self, entry_id: int, person_ids: Collection[int]) -> None:
        """Delete the later entries about the people that the undo of `entry_id` removes."""
        is_linked = history.c.id.in_(_select_entry_ids(person_ids))
        self._delete_entries(is_linked, history.c.id > entry_id, history.c.undone.is_(None))

    def delete_face_entries(
        self, person_ids: Collection[int] | None = None, face_ids: Collection[int] = ()
    ) -> None:
        """Delete the entries that could restore a face of these people, or one of `face_ids`.

        Without `person_ids`, delete every entry that could restore a face.
        """
        has_faces = history.c.id.in_(_ENTRIES_WITH_FACES)
        if person_ids is None:
            self._delete_entries(has_faces)
        for batch in batched(person_ids or (), BATCH_SIZE):
            self._delete_entries(history.c.id.in_(_select_entry_ids(batch)), has_faces)
        for batch in batched(face_ids, BATCH_SIZE):
            entry_ids = _ENTRIES_WITH_FACES.where(history_changes.c.row_id.in_(batch))
            self._delete_entries(history.c.id.in_(entry_ids))

    def _delete_entries(self, *conditions: Condition) -> None:
        self._uow.delete_rows(history, *self._match_values({}), *conditions)


def _select_entry_ids(person_ids: Collection[int]) -> Select[int]:
    query = select(history_people.c.entry_id).where(history_people.c.person_id.in_(person_ids))
    return query.correlate(None)
