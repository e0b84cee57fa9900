"""Finds the time ranges in which people are visible, alone or together."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice

from facecone_service.db.gallery_store import GalleryRecord, GalleryUnitOfWork
from facecone_service.db.repositories.appearances import AppearanceRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.schemas.appearances import Appearance, AppearanceFilter, AppearanceQuery
from facecone_service.schemas.dates import to_timestamp
from facecone_service.schemas.paging import Page
from facecone_service.services.file_properties import decode_capture_time
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.timeline import PresenceCondition, RangeKey, Timeline, TimeRange
from facecone_service.text import parse_id

MIN_SOURCE_BATCH, MAX_SOURCE_BATCH = 64, 2_048
"""Sources per query. The count doubles, so that a page reads little more than it needs."""


@dataclass(frozen=True)
class AppearanceService:
    """Results are ordered by source (cameras, then scans by id), and then by start."""

    archive: ArchiveStore

    def list_appearances(self, gallery: GalleryRecord, query: AppearanceQuery) -> Page[Appearance]:
        after = RangeKey(*map(int, query.after.split("_"))) if query.after else None
        ranges = list(islice(self._iterate_ranges(gallery, query, after), query.limit + 1))
        cursor = "_".join(map(str, ranges[-2].key)) if len(ranges) > query.limit else None
        return Page(items=self._build_appearances(gallery, ranges[: query.limit]), next=cursor)

    def iterate_appearances(
        self, gallery: GalleryRecord, filters: AppearanceFilter
    ) -> Iterator[Appearance]:
        """Yield every matching appearance. No transaction stays open between them."""
        for ranges in batched(self._iterate_ranges(gallery, filters), 1_000):
            yield from self._build_appearances(gallery, ranges)

    def _iterate_ranges(
        self, gallery: GalleryRecord, filters: AppearanceFilter, after: RangeKey | None = None
    ) -> Iterator[TimeRange]:
        with self.archive.begin_read(gallery) as uow:
            condition = _resolve_condition(uow, filters)
            required_people = [*([key] for key in condition.all_ids), condition.any_ids]
            source_ids = AppearanceRepository(uow).list_source_ids(
                filters, list(filter(None, required_people))
            )
        selected_ids = condition.selected_ids
        person_ids = [*selected_ids, *condition.none_ids] if selected_ids else None
        offset = bisect_left(source_ids, after.source_id) if after else 0
        batch_size = MIN_SOURCE_BATCH
        while batch := source_ids[offset : offset + batch_size]:
            with self.archive.store.begin_read(gallery) as uow:
                tracks = AppearanceRepository(uow).read_spans(batch, person_ids)
            for time_range in Timeline(tracks, condition).iterate_ranges(after):
                if time_range.key.source_id > 0 or _overlaps_capture_period(time_range, filters):
                    yield time_range
            offset, batch_size = offset + batch_size, min(2 * batch_size, MAX_SOURCE_BATCH)

    def _build_appearances(
        self, gallery: GalleryRecord, ranges: Sequence[TimeRange]
    ) -> list[Appearance]:
        """Add sources, names and faces, omitting a range whose track or people were just erased."""
        with self.archive.store.begin_read(gallery) as uow:
            rows = AppearanceRepository(uow).describe_tracks([span.track_id for span in ranges])
            names = PersonRepository(uow).get_names(*span.person_ids for span in ranges)
        return [
            Appearance(
                source=row.source,
                scan_id=row.scan_id,
                camera_id=row.camera_id,
                captured=span.start if row.camera_id else decode_capture_time(row),
                start=span.start,
                end=span.end,
                people=[names[person_id] for person_id in span.person_ids],
                track_id=row.id,
                face_id=row.face_id,
            )
            for span in ranges
            if (row := rows.get(span.track_id)) and names.keys() >= set(span.person_ids)
        ]


def _resolve_condition(uow: GalleryUnitOfWork, filters: AppearanceFilter) -> PresenceCondition:
    """Raises `unknown_person` for an id that is not in the gallery."""
    people = PersonRepository(uow)
    all_ids, any_ids, none_ids = (
        [people.get_row(parse_id(public_id, "person")).id for public_id in public_ids]
        for public_ids in (filters.all, filters.any, filters.none)
    )
    return PresenceCondition(all_ids, any_ids, none_ids, filters.max_gap)


def _overlaps_capture_period(camera_range: TimeRange, filters: AppearanceFilter) -> bool:
    since, until = filters.captured_since, filters.captured_until
    return (since is None or camera_range.end >= to_timestamp(since)) and (
        until is None or camera_range.start <= to_timestamp(until)
    )
