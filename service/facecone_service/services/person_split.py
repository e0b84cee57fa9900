"""Moves some of a person's faces and confirmed tracks to a new person."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from facecone.errors import InvalidInputError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.people import Person, PersonSplit
from facecone_service.services.history_recording import ActionRecorder
from facecone_service.services.person_fields import build_person_columns, insert_person
from facecone_service.services.track_enrollment import (
    MAX_ENROLLED_FACES,
    TrackEnrollmentService,
    store_track_faces,
)
from facecone_service.text import parse_id


@dataclass(frozen=True)
class PersonSplitService:
    store: GalleryStore
    track_enrollment: TrackEnrollmentService

    def split_person(self, gallery: GalleryRecord, person_id: int, split: PersonSplit) -> Person:
        """Return the new person. A track takes along its events, and the faces enrolled from it.

        If that moves no face, the tracks' best faces are enrolled.

        Raises:
            InvalidInputError: `bad_split` or `poor_face`.
        """
        columns = build_person_columns(split.name, split.external_id)
        track_ids = {parse_id(track_id, "track") for track_id in split.track_ids}
        face_ids = {parse_id(face_id, "face") for face_id in split.face_ids}
        with self.store.begin_read(gallery) as uow:
            _, moved_ids = _find_moved_rows(uow, person_id, face_ids, track_ids)
            rows = () if moved_ids else FaceRepository(uow).find_rows("track_id", track_ids)
        new_faces = self.track_enrollment.select_faces(gallery, rows, MAX_ENROLLED_FACES)
        recorder = ActionRecorder(self.store, gallery, "split_person")
        with recorder.begin_write() as uow:
            confirmations, moved_ids = _find_moved_rows(uow, person_id, face_ids, track_ids)
            if not (moved_ids or new_faces):
                detail = (
                    "The faces of these tracks are too poor to enroll: move an enrolled face too"
                )
                raise InvalidInputError("poor_face", detail)
            people = PersonRepository(uow)
            new_id = insert_person(uow, columns, split.allow_namesake)
            correction_ids = [row.id for row in confirmations]
            people.split_person(person_id, new_id, moved_ids, correction_ids, track_ids)
            store_track_faces(uow, new_id, new_faces)
            MatchRepository(uow).mark_stale(confirmations)
            uow.record_person_changes([person_id])
            HistoryRepository(uow).copy_links(person_id, new_id)
            record_action(uow, "split", f"{new_id} from {person_id}")
            recorder.describe_action(person_id=person_id, track_count=len(track_ids))
            recorder.describe_action(other_person_id=new_id, other_name=columns["name"])
            return people.get_person(new_id)


def _find_moved_rows(
    uow: GalleryUnitOfWork, person_id: int, face_ids: set[int], track_ids: Collection[int]
) -> tuple[Sequence[Record], set[int]]:
    """Validate a split, and return the tracks' confirmations and the ids of all faces to move."""
    PersonRepository(uow).get_row(person_id)
    if not (face_ids or track_ids):
        raise InvalidInputError("bad_split", "face_ids and track_ids are both empty")
    faces = FaceRepository(uow)
    owned_ids = faces.list_ids(person_id)
    if foreign_ids := face_ids - owned_ids:
        detail = f"face_ids contains {min(foreign_ids)}, which is not a face of person {person_id}"
        raise InvalidInputError("bad_split", detail)
    tracks = TrackRepository(uow).find_ended_rows(track_ids)
    corrections, confirmations = CorrectionRepository(uow).find_by_track(tracks), []
    for track_id in track_ids:
        rows = [row for row in corrections.get(track_id, ()) if row.person_id == person_id]
        if not (rows := [row for row in rows if row.is_person]):
            detail = f"track_ids contains {track_id}, which is not confirmed as person {person_id}"
            raise InvalidInputError("bad_split", detail)
        confirmations += rows
    enrolled_ids = {face.id for track in tracks for face in faces.find_on_track(track)}
    moved_ids = face_ids | (enrolled_ids & owned_ids)
    if moved_ids and moved_ids == owned_ids:
        detail = f"That would leave person {person_id} no face: rename the person instead"
        raise InvalidInputError("bad_split", detail)
    return confirmations, moved_ids
