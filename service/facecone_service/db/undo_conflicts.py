"""Finds the later changes that an undo would lose or contradict. It only reads."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.row_changes import MUTABLE_COLUMNS, RowChange, get_key
from facecone_service.db.row_reversal import list_inserted_ids, list_row_ids, list_tables
from facecone_service.db.tables import corrections, faces, groups, members, people
from facecone_service.db.unit_of_work import Record

_ROW_NOUNS = {
    "people": "person",
    "groups": "group",
    "faces": "face",
    "corrections": "correction",
    "removals": "removed face",
    "events": "event",
    "members": "the group of track",
    "former_members": "the group of track",
}


def find_conflict(
    uow: GalleryUnitOfWork, entry: Record, changes: Sequence[RowChange]
) -> str | None:
    """Describe why a history entry's `changes` cannot be reverted, or return None if they can."""
    if later_id := HistoryRepository(uow).find_later_track_entry(entry):
        return f"entry {later_id} changed track {entry.track_id} later: undo that first"
    conflicts = (
        *_find_changed_rows(uow, entry.id, changes),
        *_find_missing_owners(uow, changes),
        *_find_added_rows(uow, changes),
        *_find_duplicate_people(uow, changes, entry.details.get("had_namesake", False)),
        *_find_second_confirmations(uow, changes),
    )
    return next(iter(conflicts), None)


def _find_changed_rows(
    uow: GalleryUnitOfWork, entry_id: int, changes: Sequence[RowChange]
) -> Iterator[str]:
    """Compare the rows with `new_values`. A row that was erased, or has expired, is no conflict."""
    for table_name, columns in MUTABLE_COLUMNS.items():
        expected = {
            change.row_id: change.new_values
            for change in changes
            if change.table_name == table_name and change.new_values
        }
        actual = {
            row[0]: row._asdict()
            for table in list_tables(table_name)
            for row in uow.read_rows(get_key(table), expected, get_key(table), *table.c[columns])
        }
        missing_ids = expected.keys() - actual
        changed_ids = {key for key in actual if not expected[key].items() <= actual[key].items()}
        history, noun = HistoryRepository(uow), _ROW_NOUNS[table_name]
        if later := history.find_later_change(entry_id, table_name, missing_ids | changed_ids):
            yield f"entry {later.entry_id} changed {noun} {later.row_id} later: undo that first"
        elif changed_ids:
            yield f"{noun} {min(changed_ids)} has changed since"
        for group_id in expected if table_name == "groups" else ():
            query = select(members.c.track_id).filter_by(group_id=group_id)
            if uow.scalar(query.limit(1)) is None:
                yield f"the tracks of group {group_id} were named, regrouped or deleted since"


def _find_missing_owners(uow: GalleryUnitOfWork, changes: Sequence[RowChange]) -> Iterator[str]:
    for table, column in ((people, "person_id"), (groups, "group_id")):
        owner_ids = {*change.get_ids(column) for change in changes}
        owner_ids -= list_row_ids(changes, table.name)
        owner_ids -= {row.id for row in uow.read_rows(table.c.id, owner_ids, table.c.id)}
        if owner_ids:
            yield f"{_ROW_NOUNS[table.name]} {min(owner_ids)} no longer exists"


def _find_added_rows(uow: GalleryUnitOfWork, changes: Sequence[RowChange]) -> Iterator[str]:
    for person_id in list_inserted_ids(changes, "people"):
        for table in (faces, corrections):
            row_ids = set(uow.scalars(select(table.c.id).filter_by(person_id=person_id)))
            if added_ids := row_ids - list_row_ids(changes, table.name):
                yield (
                    f"it would remove person {person_id}, "
                    f"to whom {table.name} were added since ({len(added_ids)})"
                )


def _find_duplicate_people(
    uow: GalleryUnitOfWork, changes: Sequence[RowChange], had_namesake: bool
) -> Iterator[str]:
    """Find who has taken a restored external id or, if neither person has one, a restored name.

    With `had_namesake`, the name was already shared before the action, so it may be again.
    """
    repository, changed_ids = PersonRepository(uow), list_row_ids(changes, "people")
    for change in changes:
        if change.table_name == "people" and change.old_values:
            current_values = {**row._asdict() for row in repository.find_rows(id=change.row_id)}
            values = current_values | change.old_values
            field = "external_id" if values.get("external_id") else "name"
            if field == "name" and had_namesake:
                continue
            filters = {"external_id": None, field: values.get(field)}
            if other_ids := set(repository.find_ids(**filters)) - changed_ids:
                yield f"person {min(other_ids)} now has the {field} {values[field]!r}"


def _find_second_confirmations(
    uow: GalleryUnitOfWork, changes: Sequence[RowChange]
) -> Iterator[str]:
    """Find the tracks that were confirmed since the confirmation to restore was deleted."""
    track_ids = {
        change.track_id
        for change in changes
        if change.track_id and change.old_values and change.old_values.get("is_person")
    }
    if not track_ids:
        return
    tracks = TrackRepository(uow).find_ended_rows(track_ids)
    inserted_ids = list_inserted_ids(changes, "corrections")
    for track_id, rows in CorrectionRepository(uow).find_by_track(tracks).items():
        for row in rows:
            if row.is_person and row.id not in inserted_ids:
                yield f"track {track_id} was confirmed as person {row.person_id} since"
