"""Tracks as they were observed: their times, boxes and faces."""

import time
from collections.abc import Collection, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import delete, func, select, update

from facecone.errors import ConflictError
from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.serialization import decode_boxes, decode_face, encode_boxes, group_rows
from facecone_service.db.tables import faces, tracks
from facecone_service.db.trajectories import TimedTrajectory, join_trajectories
from facecone_service.db.unit_of_work import BATCH_SIZE, Condition, Record
from facecone_service.errors import UnknownIdError
lazy from facecone.tracking import Track

SOURCE_ID = func.coalesce(tracks.c.scan_id, -tracks.c.camera_id, 0).label("source_id")
"""One number for each scan and each camera."""


class TrackRepository(EntityRepository):
    table, kind = tracks, "track"

    def get_ended_row(self, track_id: int) -> Record:
        """Return the row of an ended track. An open camera track raises `track_open`."""
        row = self.get_row(track_id)
        if row.ended:
            return row
        if row.camera_id is None:  # a scan's checkpoint, which no response has shown
            raise UnknownIdError("track", track_id)
        detail = f"Track {track_id} is still open: try again after the face has left the camera"
        raise ConflictError("track_open", detail)

    def find_ended_rows(self, track_ids: Collection[int]) -> Sequence[Record]:
        return self._read_rows(tracks.c.id.in_(track_ids), tracks.c.ended)

    def find_concurrent_rows(self, track: Record) -> Sequence[Record]:
        """Return the tracks, `track` included, that overlap it in time in the same content."""
        overlaps = (tracks.c.start <= track.end) & (tracks.c.end >= track.start)
        return self._read_rows(tracks.c.source_hash == track.source_hash, overlaps)

    def find_on_trajectories(
        self, trajectories: Sequence[TimedTrajectory | Record]
    ) -> list[list[Record]]:
        """Return the tracks, in every scan of the content, that lie on each trajectory."""
        start = min((trajectory.start for trajectory in trajectories), default=0)
        end = max((trajectory.end for trajectory in trajectories), default=0)
        overlaps = (tracks.c.start <= end) & (tracks.c.end >= start)
        batches = batched({trajectory.source_hash for trajectory in trajectories}, BATCH_SIZE)
        rows = (*self._read_rows(tracks.c.source_hash.in_(batch), overlaps) for batch in batches)
        return join_trajectories(trajectories, rows)

    def find_open_camera_rows(self) -> Sequence[Record]:
        return self._read_rows(tracks.c.camera_id.is_not(None), ~tracks.c.ended)

    def find_expired_ids(self) -> Sequence[int]:
        query = select(tracks.c.id).where(tracks.c.expires < time.time()).limit(BATCH_SIZE)
        return self._uow.scalars(query.where(tracks.c.gallery_id + 0 == self._gallery_id)).all()

    def load_open_tracks(self, scan_id: int) -> list[Track]:
        """Return the tracks that were open at the scan's checkpoint, in their stored order."""
        rows = self._read_rows(tracks.c.scan_id == scan_id, ~tracks.c.ended)
        face_rows = FaceRepository(self._uow).find_rows("track_id", [row.id for row in rows])
        faces_by_track = group_rows((row for row in face_rows if row.embedding), "track_id")
        return [
            Track(row.id, row.start, row.end, decode_boxes(row.boxes), track_faces)
            for row in sorted(rows, key=lambda row: row.id)
            if (track_faces := list(map(decode_face, faces_by_track[row.id])))
        ]

    def insert_track(self, track: Track, source_hash: str, **values: Any) -> int:
        """Insert a track with its faces. `values` are the columns that describe its source."""
        track_id = self.insert_row(**_encode_track(track), source_hash=source_hash, **values)
        self._insert_faces(track_id, track, source_hash)
        return track_id

    def update_open_track(self, track_id: int, track: Track) -> bool:
        """Overwrite an open track. Return False if it has been deleted or closed."""
        statement = update(tracks).filter_by(id=track_id, ended=False).values(_encode_track(track))
        if source_hash := self._uow.scalar(statement.returning(tracks.c.source_hash)):
            self._uow.execute(delete(faces).filter_by(track_id=track_id))
            self._insert_faces(track_id, track, source_hash)
        return bool(source_hash)

    def close_open_tracks(self, camera_id: int) -> Sequence[Record]:
        statement = update(tracks).where(tracks.c.camera_id == camera_id, ~tracks.c.ended)
        return self._uow.execute(statement.values(ended=True).returning(tracks)).all()

    def delete_open_tracks(self, scan_id: int) -> None:
        self._uow.delete_rows(tracks, tracks.c.scan_id == scan_id, ~tracks.c.ended)

    def delete_tracks(self, track_ids: Sequence[int]) -> None:
        for batch in batched(track_ids, BATCH_SIZE):
            self._uow.delete_rows(tracks, tracks.c.id.in_(batch))

    def _read_rows(self, *conditions: Condition) -> Sequence[Record]:
        query = select(tracks).where(*conditions, tracks.c.gallery_id + 0 == self._gallery_id)
        return self._uow.execute(query).all()

    def _insert_faces(self, track_id: int, track: Track, source_hash: str) -> None:
        sourced_faces = ((face, source_hash) for face in track.faces)
        FaceRepository(self._uow).insert_faces(sourced_faces, track_id=track_id)


def _encode_track(track: Track) -> dict[str, Any]:
    times = {"start": float(track.start), "end": float(track.end)}
    return times | {"ended": track.ended, "boxes": encode_boxes(track.boxes)}
