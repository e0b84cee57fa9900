"""Lists users' recorded actions, and undoes them."""

from dataclasses import dataclass

from facecone.errors import ConflictError
from facecone_service.db.gallery_store import GalleryRecord, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.row_reversal import list_inserted_ids, revert_changes
from facecone_service.db.undo_conflicts import find_conflict
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.history import HistoryAction, HistoryDetails, HistoryEntry
from facecone_service.schemas.paging import Page, Paging
from facecone_service.services.rematching import ArchiveStore

_DESCRIPTIONS: dict[HistoryAction, str] = {
    "name_group": "Named group {group_id} as {person_name}",
    "ignore_group": "Ignored group {group_id}",
    "unignore_group": "Stopped ignoring group {group_id}",
    "merge_groups": "Merged group {other_group_id} into group {group_id}",
    "split_group": "Split group {other_group_id} from group {group_id}",
    "name_track": "Named track {track_id} as {person_name}",
    "confirm_track": "Confirmed track {track_id} as {person_name}",
    "reject_track": "Ruled out {person_name} for track {track_id}",
    "clear_corrections": "Cleared the corrections of track {track_id}",
    "enroll_track": "Enrolled faces of track {track_id} for {person_name}",
    "rename_person": "Renamed {other_name} to {person_name}",
    "edit_person": "Edited {person_name}",
    "merge_people": "Merged {other_name} into {person_name}",
    "split_person": "Split {other_name} from {person_name}",
}
_ID_FIELD_BY_NAME_FIELD = {"person_name": "person_id", "other_name": "other_person_id"}


@dataclass(frozen=True)
class HistoryService:
    archive: ArchiveStore

    def list_entries(self, gallery: GalleryRecord, paging: Paging) -> Page[HistoryEntry]:
        """List the entries, newest first."""
        with self.archive.begin_read(gallery) as uow:
            history, entries = HistoryRepository(uow), []
            rows, cursor = history.read_page(paging, descending=True)
            for row in rows:
                changes = history.read_changes(row.id)
                conflict = None if row.undone else find_conflict(uow, row, changes)
                entries.append(_build_entry(uow, row, row.details, conflict))
            return Page(items=entries, next=cursor)

    def undo_entry(self, gallery: GalleryRecord, entry_id: int | None = None) -> HistoryEntry:
        """Revert an entry, by default the newest that is not undone, and return it.

        Raises:
            ConflictError: `nothing_to_undo`, `already_undone` or `undo_conflict`.
        """
        with self.archive.begin_write(gallery) as uow:
            history = HistoryRepository(uow)
            if entry_id is None and (entry_id := history.find_latest_id()) is None:
                raise ConflictError("nothing_to_undo", "The history has no entry to undo")
            if (row := history.get_row(entry_id)).undone:
                raise ConflictError("already_undone", f"History entry {entry_id} is already undone")
            changes = history.read_changes(entry_id)
            if conflict := find_conflict(uow, row, changes):
                detail = f"History entry {entry_id} cannot be undone: {conflict}"
                raise ConflictError("undo_conflict", detail)
            revert_changes(uow, changes)
            history.delete_obsolete_entries(entry_id, list_inserted_ids(changes, "people"))
            # A person whom an undo removes cannot be erased afterwards, so no name is kept.
            id_fields = row.details.keys() - _ID_FIELD_BY_NAME_FIELD
            history.mark_undone(entry_id, {name: row.details[name] for name in id_fields})
            record_action(uow, "undo", entry_id)
            return _build_entry(uow, history.get_row(entry_id), row.details, None)


def _build_entry(
    uow: GalleryUnitOfWork, row: Record, details: dict[str, int | str], conflict: str | None
) -> HistoryEntry:
    """Describe an entry. A name that `details` lacks is the person's current one, if any."""
    fields = HistoryDetails.model_validate(details).model_dump() | {"track_id": row.track_id}
    labels = {}
    for name_field, id_field in _ID_FIELD_BY_NAME_FIELD.items():
        has_namesake = row.action == "merge_people" and bool(details.get("had_namesake"))
        if fields[id_field]:
            for person in PersonRepository(uow).get_names([int(fields[id_field])]).values():
                fields[name_field] = fields[name_field] or person.name
                has_namesake |= person.has_namesake
        labels[name_field] = fields[name_field] or f"person {fields[id_field]}"
        if has_namesake and fields[name_field]:
            labels[name_field] += f" (id {fields[id_field]})"
    has_lost_names = row.action == "rename_person" and not fields["other_name"]
    template = "Renamed {person_name}" if has_lost_names else _DESCRIPTIONS[row.action]
    return HistoryEntry(
        **row._asdict() | fields,
        description=template.format_map(fields | labels),
        can_undo=not (row.undone or conflict),
        conflict=conflict,
    )
