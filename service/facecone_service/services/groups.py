"""Lists, names, merges and splits groups of unnamed tracks."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from facecone.clustering import TimeSpans
from facecone.enrollment.subject import MIN_ENROLLMENT_QUALITY
from facecone.errors import ConflictError, InvalidInputError
from facecone_service.db.database import split_write_batches
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.groups import GroupRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.schemas.groups import Group, GroupChange, GroupQuery, Naming
from facecone_service.schemas.history import HistoryAction
from facecone_service.schemas.paging import Page
from facecone_service.schemas.people import Person
from facecone_service.services.clustering import update_groups
from facecone_service.services.corrections import confirm_tracks
from facecone_service.services.history_recording import ActionRecorder
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.track_enrollment import (
    MAX_ENROLLED_FACES,
    SourcedFace,
    TrackEnrollmentService,
    resolve_naming,
    store_track_faces,
)

CONFIRM_BATCH_SIZE = 500
MAX_CANDIDATE_FACES = 500
"""How many of a group's best faces are considered for enrollment."""


@dataclass(frozen=True)
class GroupService:
    store: GalleryStore
    archive: ArchiveStore
    track_enrollment: TrackEnrollmentService

    def list_groups(self, gallery: GalleryRecord, query: GroupQuery) -> Page[Group]:
        with self._begin_read(gallery) as uow:
            return GroupRepository(uow).list_groups(query)

    def get_group(self, gallery: GalleryRecord, group_id: int) -> Group:
        with self._begin_read(gallery) as uow:
            return GroupRepository(uow).get_group(group_id)

    def update_group(self, gallery: GalleryRecord, group_id: int, change: GroupChange) -> Group:
        action: HistoryAction = "ignore_group" if change.ignored else "unignore_group"
        recorder = ActionRecorder(self.store, gallery, action, details={"group_id": group_id})
        with recorder.begin_write() as uow:
            GroupRepository(uow).update_row(group_id, **change.model_dump())
            return GroupRepository(uow).get_group(group_id)

    def name_group(self, gallery: GalleryRecord, group_id: int, naming: Naming) -> Person:
        """Enroll the group's best and most diverse faces, and confirm its tracks as that person.

        A large group is confirmed in several transactions. If that is interrupted, the group keeps
        its remaining tracks, and can be named again with the person's id.
        """
        faces = self._select_faces(gallery, group_id)
        recorder = ActionRecorder(self.store, gallery, "name_group", details={"group_id": group_id})
        with self.archive.locks[gallery.id]:  # no rematch of tracks that are about to be confirmed
            person_id, remaining_ids = _enroll_group(recorder, group_id, naming, faces)
            for batch in split_write_batches(remaining_ids, CONFIRM_BATCH_SIZE):
                with recorder.begin_write() as uow:
                    confirm_tracks(uow, batch, PersonRepository(uow).get_row(person_id).id)
        with self.store.begin_read(gallery) as uow:
            return PersonRepository(uow).get_person(person_id)

    def merge_groups(self, gallery: GalleryRecord, group_id: int, other_id: int) -> Group:
        """Move the other group's tracks to this one. Raises `shared_frame` if two co-occur."""
        if group_id == other_id:
            raise InvalidInputError("same_group", f"other_id {other_id} is the group's own id")
        recorder = ActionRecorder(self.store, gallery, "merge_groups")
        recorder.describe_action(group_id=group_id, other_group_id=other_id)
        with recorder.begin_write() as uow:
            groups = GroupRepository(uow)
            groups.get_track_ids(group_id)
            groups.get_track_ids(other_id)
            ids, *spans = map(np.array, zip(*groups.list_spans([group_id, other_id]), strict=True))
            for first_id, second_id in ids[TimeSpans(*spans).find_cooccurring_pairs()].T:
                detail = f"Tracks {first_id} and {second_id} share a frame, so they are two people"
                raise ConflictError("shared_frame", detail)
            groups.merge_groups(group_id, [other_id])
            groups.update_row(group_id, curated=True)
            return groups.get_group(group_id)

    def split_group(self, gallery: GalleryRecord, group_id: int, track_ids: Sequence[int]) -> Group:
        """Move these tracks to a new group, which clustering never merges back, and return it."""
        recorder = ActionRecorder(self.store, gallery, "split_group")
        with recorder.begin_write() as uow:
            groups = GroupRepository(uow)
            member_ids, moved_ids = set(groups.get_track_ids(group_id)), set(track_ids)
            if unknown_ids := moved_ids - member_ids:
                detail = f"track_ids contains {min(unknown_ids)}, which is not in group {group_id}"
                raise InvalidInputError("bad_split", detail)
            if not moved_ids or moved_ids == member_ids:
                raise InvalidInputError("bad_split", "track_ids must leave a track in each group")
            groups.update_row(group_id, curated=True)
            groups.move_tracks(moved_ids, new_id := groups.insert_row(curated=True))
            recorder.describe_action(
                group_id=group_id, other_group_id=new_id, track_count=len(moved_ids)
            )
            return groups.get_group(new_id)

    def _begin_read(self, gallery: GalleryRecord) -> AbstractContextManager[GalleryUnitOfWork]:
        """Begin a read in which both the matches and the groups are up to date."""
        with self.archive.locks[gallery.id]:
            self.archive.rematch_tracks(gallery)
            update_groups(self.store, gallery)
        return self.store.begin_read(gallery)

    def _select_faces(self, gallery: GalleryRecord, group_id: int) -> list[SourcedFace]:
        with self.archive.begin_read(gallery) as uow:
            groups = GroupRepository(uow)
            groups.get_track_ids(group_id)
            ids = groups.find_usable_face_ids(group_id, MAX_CANDIDATE_FACES, MIN_ENROLLMENT_QUALITY)
            rows = FaceRepository(uow).find_rows("id", ids)
        return self.track_enrollment.select_faces(gallery, rows, MAX_ENROLLED_FACES)


def _enroll_group(
    recorder: ActionRecorder, group_id: int, naming: Naming, faces: list[SourcedFace]
) -> tuple[int, Sequence[int]]:
    """Store the faces and confirm one batch. Return the person's id and the other tracks."""
    with recorder.begin_write() as uow:
        track_ids = GroupRepository(uow).get_track_ids(group_id)
        if not {row.track_id for _, row in faces} <= set(track_ids):
            raise ConflictError("group_changed", f"Group {group_id} has changed: try again")
        person_id = resolve_naming(uow, naming, faces, f"group {group_id}")
        store_track_faces(uow, person_id, faces)
        confirm_tracks(uow, track_ids[:CONFIRM_BATCH_SIZE], person_id)
        recorder.describe_action(person_id=person_id, track_count=len(track_ids))
    return person_id, track_ids[CONFIRM_BATCH_SIZE:]
