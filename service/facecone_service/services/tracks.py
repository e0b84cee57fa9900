"""Queries over stored tracks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from facecone.errors import ConflictError, NotFoundError
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.track_search import TrackSearchRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import decode_boxes
from facecone_service.schemas.paging import Page
from facecone_service.schemas.tracks import (
    Track,
    TrackDetail,
    TrackFilter,
    TrackQuery,
)
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.results import build_tracks


@dataclass(frozen=True)
class TrackService:
    archive: ArchiveStore

    def list_tracks(self, gallery: GalleryRecord, query: TrackQuery) -> Page[Track]:
        with self.archive.begin_read(gallery) as uow:
            rows, cursor = TrackSearchRepository(uow).read_page(query)
            return Page(items=build_tracks(uow, rows), next=cursor)

    def iterate_tracks(self, gallery: GalleryRecord, filters: TrackFilter) -> Iterator[Track]:
        """Yield the matching tracks by scan and time. No transaction stays open between them."""
        with self.archive.begin_read(gallery) as uow:
            track_ids = TrackSearchRepository(uow).list_ids(filters)
        for batch in batched(track_ids, 1_000):
            with self.archive.store.begin_read(gallery) as uow:
                tracks = build_tracks(uow, TrackSearchRepository(uow).find_rows(batch))
            yield from tracks

    def get_track(self, gallery: GalleryRecord, track_id: int) -> TrackDetail:
        with self.archive.begin_read(gallery) as uow:
            try:
                boxes = decode_boxes(TrackRepository(uow).get_ended_row(track_id).boxes)
            except ConflictError as error:  # clients poll an open track until its 404 ends
                raise NotFoundError("unknown_track", error.detail) from None
            [track] = build_tracks(uow, TrackSearchRepository(uow).find_rows([track_id]))
            faces = FaceRepository(uow).find_rows("track_id", [track_id])
        face_ids = [str(face.id) for face in sorted(faces, key=lambda face: face.time)]
        return TrackDetail(**dict(track), boxes=boxes.round(3).tolist(), face_ids=face_ids)

    def get_boxes(self, gallery: GalleryRecord, track_id: int) -> NDArray[np.float64]:
        with self.archive.store.begin_read(gallery) as uow:
            return decode_boxes(TrackRepository(uow).get_ended_row(track_id).boxes)
