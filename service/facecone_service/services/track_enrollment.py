"""Enrolls faces from stored tracks, which only a user's action does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

from facecone.arrays import FaceSet
from facecone.enrollment.subject import MIN_ENROLLMENT_QUALITY, select_diverse_faces
from facecone.errors import ConflictError, InvalidInputError
from facecone.faces import Face, make_face_set
from facecone.search.normalization import EmbeddingNormalizer
from facecone_service.db.gallery_store import GalleryRecord, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import decode_face, read_person_faces
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.groups import Naming
from facecone_service.schemas.people import Person
from facecone_service.services.corrections import confirm_tracks, remove_track_faces
from facecone_service.services.history_recording import ActionRecorder
from facecone_service.services.models import ModelLoader
from facecone_service.services.people import store_faces
from facecone_service.services.person_fields import build_person_columns, insert_person
from facecone_service.services.rematching import ArchiveStore
from facecone_service.text import parse_id

MAX_FACES_PER_TRACK = 4
MAX_ENROLLED_FACES = 16
"""From several tracks at once."""

type SourcedFace = tuple[Face, Record]
"""A face that was embedded for enrollment, and its row among its track's faces."""


@dataclass(frozen=True)
class TrackEnrollmentService:
    archive: ArchiveStore
    models: ModelLoader

    def enroll_track(self, gallery: GalleryRecord, track_id: int) -> Person:
        """Give a confirmed track's person its good faces that differ most from those they have.

        A track contributes once.

        Raises:
            ConflictError: `not_confirmed`, if no user has confirmed who the track shows.
            InvalidInputError: `poor_face`, if the track has no good face that is new.
        """
        with self.archive.store.begin_read(gallery) as uow:
            person_id = _get_confirmed_person_id(uow, track_id)
            known_faces = read_person_faces(uow, [person_id]).get(person_id)
            rows = FaceRepository(uow).find_rows("track_id", [track_id])
        if not (faces := self.select_faces(gallery, rows, MAX_FACES_PER_TRACK, known_faces)):
            detail = f"The faces of track {track_id} are too poor to enroll, or already enrolled"
            raise InvalidInputError("poor_face", detail)
        recorder = ActionRecorder(self.archive.store, gallery, "enroll_track", track_id)
        with recorder.begin_write() as uow:
            person_id = _get_confirmed_person_id(uow, track_id)
            _store_faces_once(uow, person_id, TrackRepository(uow).get_row(track_id), faces)
            recorder.describe_action(person_id=person_id)
            return PersonRepository(uow).get_person(person_id)

    def name_track(self, gallery: GalleryRecord, track_id: int, naming: Naming) -> Person:
        """Confirm a track as a new or an existing person, and enroll its best faces.

        Raises:
            InvalidInputError: `poor_face`, if a new person would have no face.
        """
        with self.archive.store.begin_read(gallery) as uow:
            TrackRepository(uow).get_ended_row(track_id)
            rows = FaceRepository(uow).find_rows("track_id", [track_id])
        faces = self.select_faces(gallery, rows, MAX_FACES_PER_TRACK)
        recorder = ActionRecorder(self.archive.store, gallery, "name_track", track_id)
        with recorder.begin_write() as uow:
            track = TrackRepository(uow).get_ended_row(track_id)
            person_id = resolve_naming(uow, naming, faces, f"track {track_id}")
            remove_track_faces(uow, track, confirm_tracks(uow, [track_id], person_id))
            _store_faces_once(uow, person_id, track, faces)
            MatchRepository(uow).mark_stale([track])  # for its copies in other scans
            uow.record_person_changes([])
            record_action(uow, "correct", track_id)
            recorder.describe_action(person_id=person_id)
            return PersonRepository(uow).get_person(person_id)

    def select_faces(
        self,
        gallery: GalleryRecord,
        rows: Sequence[Record],
        limit: int,
        known_faces: FaceSet | None = None,
    ) -> list[SourcedFace]:
        """Return up to `limit` usable faces that differ from each other and from `known_faces`."""
        rows_by_face = {
            decode_face(row): row
            for row in rows
            if row.embedding and row.quality >= MIN_ENROLLMENT_QUALITY
        }
        if not rows_by_face:
            return []
        normalize = EmbeddingNormalizer(self.archive.store.get_index(gallery).calibration)
        is_recognizable = normalize(make_face_set(list(rows_by_face))).is_recognizable
        candidates = list(compress(rows_by_face, is_recognizable))
        model, sourced_faces = self.models.load_gallery_model(gallery), []
        for face in select_diverse_faces(candidates, limit, known_faces) if candidates else ():
            row = rows_by_face[face]
            with suppress(InvalidInputError):
                face = model.reembed_face(face, is_enrollment=True)
            sourced_faces.append((face, row))
        return sourced_faces


def resolve_naming(
    uow: GalleryUnitOfWork, naming: Naming, faces: Sequence[SourcedFace], subject: str
) -> int:
    """Return the id of the named person. Insert a new one, who needs `faces`, from `subject`."""
    if naming.person_id is not None:
        return int(PersonRepository(uow).get_row(parse_id(naming.person_id, "person")).id)
    if not faces:
        detail = f"The faces of {subject} are too small, blurred or turned to enroll"
        raise InvalidInputError("poor_face", detail)
    columns = build_person_columns(naming.name or "", naming.external_id)
    return insert_person(uow, columns, naming.allow_namesake)


def store_track_faces(uow: GalleryUnitOfWork, person_id: int, faces: Sequence[SourcedFace]) -> None:
    store_faces(uow, person_id, ((face, row.source_hash) for face, row in faces))


def _store_faces_once(
    uow: GalleryUnitOfWork, person_id: int, track: Record, faces: Sequence[SourcedFace]
) -> None:
    if all(row.person_id != person_id for row in FaceRepository(uow).find_on_track(track)):
        store_track_faces(uow, person_id, faces)


def _get_confirmed_person_id(uow: GalleryUnitOfWork, track_id: int) -> int:
    track = TrackRepository(uow).get_ended_row(track_id)
    for correction in CorrectionRepository(uow).find_by_track([track])[track_id]:
        if correction.is_person:
            return int(correction.person_id)
    detail = f"Track {track_id} is not confirmed: record who it shows before you enroll its faces"
    raise ConflictError("not_confirmed", detail)
