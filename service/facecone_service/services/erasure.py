"""Erases people and tracks, so that nothing of them can be read back."""

from collections.abc import Sequence
from dataclasses import dataclass

from facecone.errors import ConflictError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.events import EventRepository
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.renders import RenderRepository
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import group_rows, read_track_faces
from facecone_service.schemas.people import ErasureScope
from facecone_service.schemas.scans import UNFINISHED_STATES
from facecone_service.schemas.tracks import TrackPolicy
from facecone_service.services.matching import create_source_pipelines, match_tracks
from facecone_service.services.people import erase_faces
from facecone_service.services.rematching import ArchiveStore


@dataclass(frozen=True)
class ErasureService:
    store: GalleryStore
    archive: ArchiveStore

    def get_scope(self, gallery: GalleryRecord, person_id: int) -> ErasureScope:
        with self.archive.begin_read(gallery) as uow:
            return _find_scope(uow, person_id)[0]

    def erase_person(
        self,
        gallery: GalleryRecord,
        person_id: int,
        track_policy: TrackPolicy | None = None,
        unclear_policy: TrackPolicy = "keep",
    ) -> ErasureScope | None:
        """Erase a person, and erase or unname their tracks.

        Returns:
            What may still show the person although their tracks were to be erased, or None.

        Raises:
            ConflictError: `person_has_tracks`, if they have tracks and `track_policy` is None.
        """
        with self.archive.begin_write(gallery) as uow:
            scope, named_ids = _find_scope(uow, person_id)
            if scope.track_count and track_policy is None:
                raise ConflictError(
                    "person_has_tracks",
                    f"{scope.track_count} stored tracks carry this name: add ?tracks=erase to "
                    "erase them too, or ?tracks=keep to unname them. Add &unclear=erase for the "
                    f"{len(scope.unclear_track_ids)} unclear tracks that may be this person",
                )
            RenderRepository(uow).delete_by_person(person_id)
            if track_policy == "erase":
                _erase_tracks(uow, [*named_ids, *_find_open_tracks(uow, person_id)])
            if unclear_policy == "erase":
                _erase_tracks(uow, list(map(int, scope.unclear_track_ids)))
                scope.unclear_track_ids = []
            EventRepository(uow).anonymize_events(person_id)
            claiming_ids = MatchRepository(uow).find_track_ids("claim", [person_id])
            match_tracks(uow, claiming_ids, excluded_person_ids=[person_id])
            TombstoneRepository(uow).record_person(person_id)
            HistoryRepository(uow).delete_person_entries([person_id])
            PersonRepository(uow).delete_row(person_id)
            uow.record_person_changes([person_id])
            uow.purge_on_commit(person_id)
            record_action(uow, "delete", person_id)
        has_remainder = (
            scope.unclear_track_ids or scope.unfinished_scan_ids or scope.kept_upload_scan_ids
        )
        return (
            scope.model_copy(update={"track_count": 0})
            if track_policy == "erase" and has_remainder
            else None
        )

    def erase_track(self, gallery: GalleryRecord, track_id: int) -> None:
        """Erase a track, its copies in other scans, and the enrolled faces that came from it.

        Raises:
            ConflictError: `last_face`, if a person has no other face.
        """
        with self.store.begin_write(gallery) as uow:
            tracks = TrackRepository(uow)
            track = tracks.get_row(track_id)
            [copies] = tracks.find_on_trajectories([track])
            duplicate_ids = [other.id for other in copies if other.scan_id != track.scan_id]
            _erase_tracks(uow, [track_id, *duplicate_ids])
            RenderRepository(uow).delete_by_contents([track.source_hash], include_proxy=False)
            for person_id, faces in group_rows(
                FaceRepository(uow).find_on_track(track), "person_id"
            ).items():
                erase_faces(uow, person_id, [face.id for face in faces])
            uow.purge_on_commit()
            record_action(uow, "delete_track", track_id)


def _find_scope(uow: GalleryUnitOfWork, person_id: int) -> tuple[ErasureScope, Sequence[int]]:
    """Return the scope, and the ids of the tracks that carry the person's name."""
    PersonRepository(uow).get_row(person_id)
    matches, scans = MatchRepository(uow), ScanRepository(uow)
    named_ids = matches.find_track_ids("person_id", [person_id])
    scope = ErasureScope(
        track_count=len(named_ids),
        unclear_track_ids=sorted(matches.find_unclear_track_ids(person_id)),
        unfinished_scan_ids=sorted(*scans.find_ids(state=state) for state in UNFINISHED_STATES),
        kept_upload_scan_ids=scans.find_kept_upload_ids(person_id),
    )
    return scope, named_ids


def _erase_tracks(uow: GalleryUnitOfWork, track_ids: Sequence[int]) -> None:
    TombstoneRepository(uow).record_tracks(track_ids)
    TrackRepository(uow).delete_tracks(track_ids)


def _find_open_tracks(uow: GalleryUnitOfWork, person_id: int) -> list[int]:
    """Return the person's open camera tracks, which have no stored match yet.

    Each is identified with and without its camera's cohort, as a camera's worker starts with none.
    """
    tracks = TrackRepository(uow).find_open_camera_rows()
    gallery_pipeline, source_pipelines = uow.create_pipeline(), create_source_pipelines(uow, tracks)
    return [
        track_id
        for track_id, faces in read_track_faces(uow, [track.id for track in tracks]).items()
        if any(
            pipeline.identify_faces(faces).person == person_id
            for pipeline in (gallery_pipeline, source_pipelines[track_id])
        )
    ]
