"""Reverts recorded row changes."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, product

from sqlalchemy import Table, select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.row_changes import MUTABLE_COLUMNS, RowChange, decode_row, get_key
from facecone_service.db.tables import corrections, events, former_members, members, metadata
from facecone_service.db.unit_of_work import BATCH_SIZE, UnitOfWork


def list_tables(table_name: str) -> list[Table]:
    """Return the tables that may hold a recorded row. Matching moves a membership between two."""
    if table_name in (members.name, former_members.name):
        return [members, former_members]
    return [metadata.tables[table_name]]


def list_row_ids(changes: Sequence[RowChange], *table_names: str) -> set[int]:
    return {change.row_id for change in changes if change.table_name in table_names}


def list_inserted_ids(changes: Sequence[RowChange], table_name: str) -> set[int]:
    return list_row_ids([change for change in changes if change.old_values is None], table_name)


def revert_changes(uow: GalleryUnitOfWork, changes: Sequence[RowChange]) -> None:
    """Restore the old rows, and schedule the rematching and clustering that this requires.

    Check the changes first, with `db/undo_conflicts.py`. A row that no longer exists is skipped.
    """
    for table_name in MUTABLE_COLUMNS:
        table_changes = [change for change in changes if change.table_name == table_name]
        _revert_updates(uow, table_name, table_changes)  # first, as this may free an external id
        table = metadata.tables[table_name]
        old_rows = [change.old_values for change in table_changes if change.new_values is None]
        uow.insert_rows(table, [decode_row(table, values or {}) for values in old_rows])
    correction_ids = list_row_ids(changes, "corrections")
    MatchRepository(uow).mark_stale(
        list(uow.read_rows(corrections.c.id, correction_ids, *corrections.c))
    )
    _delete_inserted_rows(uow, changes)
    face_changes = [change for change in changes if change.table_name == "faces"]
    if face_changes or correction_ids:
        uow.record_person_changes(sorted({*change.get_ids("person_id") for change in face_changes}))


def _revert_updates(uow: UnitOfWork, table_name: str, changes: Sequence[RowChange]) -> None:
    ids_by_values = defaultdict(list)
    for change in changes:
        if change.old_values and change.new_values:
            ids_by_values[json.dumps(change.old_values)].append(change.row_id)
    for (values, row_ids), table in product(ids_by_values.items(), list_tables(table_name)):
        for batch in batched(row_ids, BATCH_SIZE):
            uow.update_rows(table, get_key(table).in_(batch), **json.loads(values))


def _delete_inserted_rows(uow: GalleryUnitOfWork, changes: Sequence[RowChange]) -> None:
    """Delete the rows, and detach the events and tracks that have referred to them since."""
    for person_id in list_inserted_ids(changes, "people"):
        uow.update_rows(events, events.c.person_id == person_id, person_id=None, score=None)
        uow.purge_on_commit(person_id)
    is_member = members.c.group_id.in_(list_inserted_ids(changes, "groups"))
    ungrouped_ids = uow.scalars(select(members.c.track_id).where(is_member)).all()
    for table_name in reversed(MUTABLE_COLUMNS):
        table = metadata.tables[table_name]
        for batch in batched(list_inserted_ids(changes, table_name), BATCH_SIZE):
            uow.delete_rows(table, get_key(table).in_(batch))
    for batch in batched(ungrouped_ids, BATCH_SIZE):
        MatchRepository(uow).queue_for_clustering(batch)
