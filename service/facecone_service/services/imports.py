"""Imports people in bulk, from vectors that were computed elsewhere with the gallery's model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.galleries import update_gallery
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository, make_vector_trajectory
from facecone_service.db.serialization import group_rows
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.imports import Import, ImportReport
from facecone_service.services.identification import check_model_name
from facecone_service.services.import_batches import (
    ImportItem,
    PendingPerson,
    PersonKey,
    argsort_by_person,
    build_batches,
    make_person_key,
)

type _Batch = dict[PersonKey, PendingPerson]


@dataclass(frozen=True)
class ImportService:
    store: GalleryStore

    def import_request(self, gallery: GalleryRecord, request: Import) -> ImportReport:
        check_model_name(gallery, request.model)
        items = [ImportItem(index, **dict(person)) for index, person in enumerate(request.people)]
        order = argsort_by_person(make_person_key(item.name, item.external_id) for item in items)
        return self.import_items(
            gallery, (items[index] for index in order), request.erased == "restore"
        )

    def import_items(
        self, gallery: GalleryRecord, items: Iterable[ImportItem], restore_erased: bool = False
    ) -> ImportReport:
        """Add new people and faces, one batch per transaction. This is idempotent.

        A person's items must be adjacent. They are imported together, or not at all.
        People who were erased are rejected, unless `restore_erased`.
        """
        report = ImportReport()
        embedding_dim = self.store.get_index(gallery).calibration.embedding_dim
        for batch in build_batches(items, embedding_dim, report):
            with self.store.begin_write(gallery) as uow:
                if TombstoneRepository(uow).has_kind("person_faces"):
                    _apply_tombstones(uow, batch, report, restore_erased)
                _store_batch(uow, batch, report)
        report.rejected.sort(key=lambda item: item.position)
        return report


def _apply_tombstones(
    uow: GalleryUnitOfWork, batch: _Batch, report: ImportReport, restore_erased: bool
) -> None:
    """Remove the erased people from `batch`, or with `restore_erased` allow their vectors again."""
    keys = [key for key, person in batch.items() for _ in person.embeddings]
    trajectories = [*map(make_vector_trajectory, person.embeddings) for person in batch.values()]
    if restore_erased:
        TombstoneRepository(uow).allow_faces(trajectories)
    matches = TombstoneRepository(uow).find_matches("person_faces", trajectories)
    for key in set(compress(keys, matches)):
        for position in batch.pop(key).positions:
            report.reject_item(
                position, "erased_person", "This person was erased: set erased to restore"
            )


def _store_batch(uow: GalleryUnitOfWork, batch: _Batch, report: ImportReport) -> None:
    rows_by_key = _find_stored_people(uow, batch)
    existing_people = _resolve_existing(rows_by_key, batch, report)
    for person_id, embedding in FaceRepository(uow).list_embeddings(existing_people):
        existing_people[person_id][1].embeddings.pop(embedding, None)
    edited_ids = _update_fields(uow, existing_people.values())
    new_people = [person.columns for key, person in batch.items() if key not in rows_by_key]
    inserted_rows = PersonRepository(uow).insert_people(new_people) if new_people else ()
    created_people = {
        row.id: batch[make_person_key(row.name, row.external_id)] for row in inserted_rows
    }
    extended_people = {
        key: person for key, (_, person) in existing_people.items() if person.embeddings
    }
    if people := created_people | extended_people:
        owner_ids = [person_id for person_id, person in people.items() for _ in person.embeddings]
        embeddings = [*person.embeddings for person in people.values()]
        FaceRepository(uow).insert_embeddings(owner_ids, embeddings)
        update_gallery(uow, fell_back=False)  # vectors have no crops, so the model must not change
        uow.record_person_changes(list(people))
    updated_count = len(edited_ids | set(extended_people))
    if created_people or updated_count:
        record_action(uow, "import", f"{len(created_people)} created, {updated_count} updated")
    report.created += len(created_people)
    report.updated += updated_count
    report.unchanged += len(existing_people) - updated_count


def _find_stored_people(uow: GalleryUnitOfWork, batch: _Batch) -> dict[PersonKey, list[Record]]:
    rows_by_key: dict[PersonKey, list[Record]] = {}
    for column in {column for column, _ in batch}:
        values = [value for key_column, value in batch if key_column == column]
        rows = PersonRepository(uow).find_by_values(column, values)
        rows_by_key |= {(column, value): same for value, same in group_rows(rows, column).items()}
    return rows_by_key


def _resolve_existing(
    rows_by_key: dict[PersonKey, list[Record]], batch: _Batch, report: ImportReport
) -> dict[int, tuple[Record, PendingPerson]]:
    """Pair each unambiguous stored person with their new data, by id. Reject the ambiguous."""
    existing_people: dict[int, tuple[Record, PendingPerson]] = {}
    for key, rows in sorted(rows_by_key.items()):  # an external id takes precedence over a name
        row, *namesakes = [row for row in rows if not row.external_id] or rows
        if namesakes:
            detail = f"Several people are named {key[1]!r}: give an external_id"
            for position in batch[key].positions:
                report.reject_item(position, "namesakes", detail)
        else:
            existing_people.setdefault(row.id, (row, batch[key]))[1].embeddings |= batch[
                key
            ].embeddings
    return existing_people


def _update_fields(
    uow: GalleryUnitOfWork, pairs: Iterable[tuple[Record, PendingPerson]]
) -> set[int]:
    """Overwrite names and metadata with the imported ones, and return the ids that changed."""
    updates = []
    for row, person in pairs:
        metadata = person.columns["metadata"] or row.metadata
        if (person.columns["name"], metadata) != (row.name, row.metadata):
            values = {"person_id": row.id, "external_id": row.external_id, "metadata": metadata}
            updates.append(person.columns | values)
    if updates:
        PersonRepository(uow).update_people(updates)
    return {values["person_id"] for values in updates}
