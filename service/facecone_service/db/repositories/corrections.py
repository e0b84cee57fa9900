"""Users' corrections. Each belongs to a trajectory in some content, and not to a track's row."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import corrections, people
from facecone_service.db.trajectories import join_trajectories
from facecone_service.db.unit_of_work import Record


class CorrectionRepository(Repository):
    def find_by_track(self, tracks: Sequence[Record]) -> dict[int, list[Record]]:
        """Return the corrections that apply to each track, oldest first."""
        query = (
            select(corrections)
            .join(people)
            .where(
                people.c.gallery_id + 0 == self._gallery_id,
                corrections.c.source_hash.in_({track.source_hash for track in tracks}),
                corrections.c.end >= min((track.start for track in tracks), default=0),
                corrections.c.start <= max((track.end for track in tracks), default=0),
            )
        )
        rows = join_trajectories(tracks, sorted(self._uow.execute(query), key=lambda row: row.id))
        return {track.id: track_rows for track, track_rows in zip(tracks, rows, strict=True)}

    def insert_corrections(self, tracks: Sequence[Record], person_id: int, is_person: bool) -> None:
        decision = {"person_id": person_id, "is_person": is_person}
        columns = "source_hash", "boxes", "expires", "start", "end"
        rows = [{name: getattr(track, name) for name in columns} | decision for track in tracks]
        self._uow.insert_rows(corrections, rows)

    def delete_corrections(self, correction_ids: Collection[int]) -> None:
        self._uow.delete_rows(corrections, corrections.c.id.in_(correction_ids))

    def delete_expired(self) -> None:
        self._uow.delete_rows(corrections, corrections.c.expires < time.time())
