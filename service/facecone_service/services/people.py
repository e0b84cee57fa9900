"""Reads, edits and merges enrolled people, and adds and erases their faces."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from facecone.errors import ConflictError, InvalidInputError
from facecone.faces import Face
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.serialization import read_person_faces
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.analysis import COMPARISON_STATUSES
from facecone_service.schemas.paging import Page, Paging
from facecone_service.schemas.people import (
    FaceInfo,
    PeopleQuery,
    Person,
    PersonChange,
    PersonComparison,
)
from facecone_service.services.history_recording import ActionRecorder
from facecone_service.services.person_fields import (
    build_person_columns,
    check_person_unique,
    find_person_id,
)


@dataclass(frozen=True)
class PersonService:
    store: GalleryStore

    def get_person(self, gallery: GalleryRecord, person_id: int) -> Person:
        with self.store.begin_read(gallery) as uow:
            return PersonRepository(uow).get_person(person_id)

    def find_person_id(self, gallery: GalleryRecord, name: str) -> int | None:
        with self.store.begin_read(gallery) as uow:
            return find_person_id(uow, name)

    def list_people(self, gallery: GalleryRecord, query: PeopleQuery) -> Page[Person]:
        with self.store.begin_read(gallery) as uow:
            return PersonRepository(uow).list_people(query)

    def update_person(self, gallery: GalleryRecord, person_id: int, change: PersonChange) -> Person:
        recorder = ActionRecorder(self.store, gallery, "edit_person")
        with recorder.begin_write() as uow:
            old_person = PersonRepository(uow).get_row(person_id)
            person = _update_person(uow, person_id, change)
            recorder.describe_action(person_id=person_id, had_namesake=old_person.has_namesake)
            if person.name != old_person.name:
                recorder.action = "rename_person"
                recorder.describe_action(other_name=old_person.name)
            return person

    def compare_people(
        self, gallery: GalleryRecord, person_id: int, other_id: int
    ) -> PersonComparison:
        """Verify the other person's enrolled faces against this person's."""
        with self.store.begin_read(gallery) as uow:
            for row_id in (person_id, other_id):
                PersonRepository(uow).get_row(row_id)
            faces = read_person_faces(uow, [person_id, other_id])
            if not faces.keys() >= {person_id, other_id}:
                return PersonComparison(status="unclear", score=None)
            decision = uow.create_pipeline().verify_faces(faces[other_id], person_id)
        return PersonComparison(status=COMPARISON_STATUSES[decision.status], score=decision.score)

    def merge_people(self, gallery: GalleryRecord, person_id: int, other_id: int) -> Person:
        """Move the other person's faces, corrections and missing fields to this one."""
        if person_id == other_id:
            raise InvalidInputError("same_person", f"other_id {other_id} is the person's own id")
        recorder = ActionRecorder(self.store, gallery, "merge_people")
        with recorder.begin_write() as uow:
            people = PersonRepository(uow)
            target, source = people.get_person(person_id), people.get_person(other_id)
            recorder.describe_action(
                person_id=person_id, other_person_id=other_id, other_name=source.name
            )
            recorder.describe_action(had_namesake=target.has_namesake or source.has_namesake)
            people.merge_people(person_id, other_id)
            HistoryRepository(uow).copy_links(other_id, person_id)
            uow.record_person_changes([person_id, other_id])
            uow.purge_on_commit(other_id)
            record_action(uow, "merge", f"{other_id} into {person_id}")
            external_id = target.external_id or source.external_id
            metadata = source.metadata | target.metadata
            change = PersonChange(external_id=external_id, metadata=metadata)
            return _update_person(uow, person_id, change)

    def list_faces(self, gallery: GalleryRecord, person_id: int, paging: Paging) -> Page[FaceInfo]:
        with self.store.begin_read(gallery) as uow:
            PersonRepository(uow).get_row(person_id)
            return FaceRepository(uow).list_faces(person_id, paging)

    def get_crop(self, gallery: GalleryRecord, face_id: int) -> bytes:
        """Return the JPEG of a person's or a track's face."""
        with self.store.begin_read(gallery) as uow:
            return FaceRepository(uow).get_crop(face_id)

    def remove_face(self, gallery: GalleryRecord, person_id: int, face_id: int) -> None:
        with self.store.begin_write(gallery) as uow:
            PersonRepository(uow).get_row(person_id)
            if face_id not in FaceRepository(uow).list_ids(person_id):
                raise UnknownIdError("face", face_id)
            erase_faces(uow, person_id, [face_id])


def store_faces(
    uow: GalleryUnitOfWork, person_id: int, hashed_faces: Iterable[tuple[Face, str]]
) -> None:
    """Enroll pairs of a face and its source hash."""
    FaceRepository(uow).insert_faces(hashed_faces, person_id=person_id)
    uow.record_person_changes([person_id])
    record_action(uow, "enroll", person_id)


def remove_faces(uow: GalleryUnitOfWork, person_id: int, face_ids: Collection[int]) -> None:
    """Delete some or all of a person's faces."""
    FaceRepository(uow).remove_faces(person_id, face_ids)
    uow.record_person_changes([person_id])
    record_action(uow, "remove_face", person_id)


def erase_faces(uow: GalleryUnitOfWork, person_id: int, face_ids: Collection[int]) -> None:
    """Remove a person's faces, so that neither an undo nor a restore brings them back.

    Raises:
        ConflictError: `last_face`, if the person would have no embedded face left.
    """
    remove_faces(uow, person_id, face_ids)
    if not read_person_faces(uow, [person_id]):
        name = PersonRepository(uow).get_row(person_id).name
        detail = f"That would leave {name} no face: add another, or rename or delete the person"
        raise ConflictError("last_face", detail)
    TombstoneRepository(uow).record_ids("faces", face_ids)
    HistoryRepository(uow).delete_face_entries([person_id])  # they may hold a copy
    uow.purge_on_commit(person_id)


def _update_person(uow: GalleryUnitOfWork, person_id: int, change: PersonChange) -> Person:
    people = PersonRepository(uow)
    current_fields = people.get_person(person_id).model_dump(include=set(PersonChange.model_fields))
    changed_fields = change.model_dump(exclude_unset=True, exclude={"allow_namesake"})
    columns = build_person_columns(**current_fields | changed_fields)
    if (columns["name"], columns["external_id"]) != (
        current_fields["name"],
        current_fields["external_id"],
    ):
        check_person_unique(uow, columns, person_id, change.allow_namesake)
    people.update_row(person_id, **columns)
    return people.get_person(person_id)
