"""Users' corrections of tracks, which override the model.

A correction belongs to a trajectory in some content, so it applies to every scan of that content.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from facecone.search import confirm_decision
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import group_rows
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.history import HistoryAction
from facecone_service.schemas.tracks import Correction
from facecone_service.services.history_recording import ActionRecorder
from facecone_service.services.matching import match_tracks, store_decisions
from facecone_service.services.people import remove_faces
from facecone_service.text import parse_id


@dataclass(frozen=True)
class CorrectionService:
    store: GalleryStore

    def correct_track(self, gallery: GalleryRecord, track_id: int, correction: Correction) -> None:
        """Confirm or reject a person. One who is no longer the track loses its enrolled faces."""
        action: HistoryAction = "confirm_track" if correction.is_person else "reject_track"
        recorder = ActionRecorder(self.store, gallery, action, track_id)
        with recorder.begin_write() as uow:
            track = TrackRepository(uow).get_ended_row(track_id)
            person_id = PersonRepository(uow).get_row(parse_id(correction.person_id, "person")).id
            replaced_ids = _record_corrections(uow, [track], person_id, correction.is_person)
            _rematch_track(uow, track)
            remove_track_faces(uow, track, replaced_ids if correction.is_person else {person_id})
            recorder.describe_action(person_id=person_id)

    def clear_corrections(self, gallery: GalleryRecord, track_id: int) -> None:
        with ActionRecorder(
            self.store, gallery, "clear_corrections", track_id
        ).begin_write() as uow:
            track = TrackRepository(uow).get_ended_row(track_id)
            corrections = CorrectionRepository(uow)
            [rows] = corrections.find_by_track([track]).values()
            corrections.delete_corrections([row.id for row in rows])
            _rematch_track(uow, track)


def confirm_tracks(uow: GalleryUnitOfWork, track_ids: Sequence[int], person_id: int) -> set[int]:
    """Confirm tracks, and return the people whose confirmation this replaces.

    It runs no search, so it may follow changes to people in the transaction.
    """
    tracks = TrackRepository(uow).find_ended_rows(track_ids)
    replaced_ids = _record_corrections(uow, tracks, person_id, True)
    decisions = MatchRepository(uow).get_decisions(track_ids)
    store_decisions(uow, {key: confirm_decision(decisions[key], person_id) for key in decisions})
    return replaced_ids


def remove_track_faces(uow: GalleryUnitOfWork, track: Record, person_ids: Collection[int]) -> None:
    """Remove the faces that these people were given from the track, even if they have no other."""
    for person_id, faces in group_rows(
        FaceRepository(uow).find_on_track(track), "person_id"
    ).items():
        if person_id in person_ids:
            remove_faces(uow, person_id, [face.id for face in faces])


def _rematch_track(uow: GalleryUnitOfWork, track: Record) -> None:
    record_action(uow, "correct", track.id)
    concurrent_rows = TrackRepository(uow).find_concurrent_rows(track)
    match_tracks(uow, [row.id for row in concurrent_rows if row.ended])


def _record_corrections(
    uow: GalleryUnitOfWork, tracks: Sequence[Record], person_id: int, is_person: bool
) -> set[int]:
    """Insert a correction for each track, and return the people whose confirmation it replaces."""
    corrections = CorrectionRepository(uow)
    replaced = {
        row.id: row.person_id
        for rows in corrections.find_by_track(tracks).values()
        for row in rows
        if row.person_id == person_id or (is_person and row.is_person)
    }
    corrections.delete_corrections(replaced)
    corrections.insert_corrections(tracks, person_id, is_person)
    return set(replaced.values()) - {person_id}
