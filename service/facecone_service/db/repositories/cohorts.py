"""Selects the stored tracks that form a source's cohort. No statistics of a source are stored."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import select

from facecone.pipeline import MAX_COHORT_TRACKS, select_cohort_tracks
from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import summaries, tracks
from facecone_service.db.unit_of_work import Record

_TRACK_MEANS = select(*summaries.c["track_id", "mean"]).join(tracks).limit(MAX_COHORT_TRACKS)


class CohortRepository(Repository):
    def find_scan_rows(self, scan_id: int) -> Sequence[Record]:
        """Return the tracks that `Pipeline.identify_tracks` selects, in the same order."""
        query = _TRACK_MEANS.where(tracks.c.scan_id == scan_id)
        query = query.order_by(tracks.c.end, tracks.c.start, summaries.c.mean)
        return select_cohort_tracks(self._uow.execute(query).all())

    def find_camera_rows(self, camera_id: int, until: float) -> Sequence[Record]:
        """Return the camera's last tracks that ended by the time `until`, oldest first."""
        query = _TRACK_MEANS.where(tracks.c.camera_id == camera_id, tracks.c.end <= until)
        return self._uow.execute(query.order_by(tracks.c.end.desc())).all()[::-1]

    def find_unpooled_ids(self, track_ids: Collection[int]) -> set[int]:
        """Return those of `track_ids` that have no pooled embedding yet."""
        query = select(summaries.c.track_id).where(summaries.c.track_id.in_(track_ids))
        return set(track_ids) - set(self._uow.scalars(query))

    def find_dependent_ids(self, track_ids: set[int]) -> Iterator[int]:
        """Yield the pooled tracks of each scan whose cohort includes one of `track_ids`."""
        query = select(tracks.c.scan_id).where(tracks.c.id.in_(track_ids)).distinct()
        for scan_id in filter(None, self._uow.scalars(query).all()):
            if any(row.track_id in track_ids for row in self.find_scan_rows(scan_id)):
                query = select(summaries.c.track_id).join(tracks).filter_by(scan_id=scan_id)
                yield from self._uow.scalars(query).all()
