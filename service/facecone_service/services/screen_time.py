"""Sums the time for which each person is visible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.track_search import TrackSearchRepository
from facecone_service.db.serialization import group_rows
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.paging import Page
from facecone_service.schemas.tracks import (
    ScreenTime,
    TrackFilter,
)
from facecone_service.services.rematching import ArchiveStore


@dataclass(frozen=True)
class ScreenTimeService:
    archive: ArchiveStore

    def compute_screen_time(self, gallery: GalleryRecord, filters: TrackFilter) -> Page[ScreenTime]:
        """Return how long each person is visible in the matching tracks, longest first."""
        with self.archive.begin_read(gallery) as uow:
            spans = group_rows(TrackSearchRepository(uow).list_named_spans(filters), "person_id")
            names = PersonRepository(uow).get_names(spans)
        totals = [
            ScreenTime(
                person=name,
                seconds=round(_compute_union_seconds(spans[person_id], filters), 3),
                tracks=len(spans[person_id]),
                sources=len({(span.scan_id, span.camera_id) for span in spans[person_id]}),
            )
            for person_id, name in names.items()
        ]
        return Page(items=sorted(totals, key=lambda total: -total.seconds), next=None)


def _compute_union_seconds(spans: Sequence[Record], filters: TrackFilter) -> float:
    """Sum time-ordered spans, clipped to the filter. Overlaps, such as a reflection, count once."""
    min_time = -math.inf if filters.start is None else filters.start
    max_time = math.inf if filters.end is None else filters.end
    total, counted_until = 0.0, dict[tuple[int, int], float]()
    for span in spans:
        source = span.scan_id, span.camera_id
        start, end = max(span.start, counted_until.get(source, min_time)), min(span.end, max_time)
        if end > start:
            total, counted_until[source] = total + end - start, end
    return total
