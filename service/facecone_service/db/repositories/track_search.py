"""Filtered queries over tracks, joined with their matches, sources and groups."""

from collections.abc import Sequence

from sqlalchemy import case, exists, select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.repositories.faces import select_best_face
from facecone_service.db.repositories.review_order import EVIDENCE_RANK, build_sort_key
from facecone_service.db.repositories.source_filters import (
    SOURCE_NAME,
    match_capture_date,
    match_name,
    match_scan_name,
)
from facecone_service.db.tables import (
    cameras,
    faces,
    groups,
    matches,
    members,
    scans,
    summaries,
    tracks,
)
from facecone_service.db.unit_of_work import Record, SelectQuery
from facecone_service.schemas.tracks import TrackFilter, TrackQuery
from facecone_service.text import parse_id

_CAPTURED = case((tracks.c.camera_id.is_(None), scans.c.captured), else_=tracks.c.start)
_BEST_FACE = select_best_face(faces.c.track_id == tracks.c.id)
_MATCHED_TRACKS = select(tracks, matches, SOURCE_NAME, members.c.group_id, _BEST_FACE).select_from(
    tracks.join(matches)
    .outerjoin(scans)
    .outerjoin(members)
    .outerjoin(cameras, cameras.c.id == tracks.c.camera_id)
)
_NEEDS_REVIEW = (
    matches.c.status == "unclear",
    2 * matches.c.decision["score"].as_float() >= matches.c.decision["threshold"].as_float(),
    ~exists().where(groups.c.id == members.c.group_id, groups.c.ignored),
)


class TrackSearchRepository(Repository):
    def read_page(self, query: TrackQuery) -> tuple[Sequence[Record], str | None]:
        rows = self._select_rows(query)
        if query.needs_review:
            rows = rows.where(*_NEEDS_REVIEW)
        if query.order == "newest":
            return self._uow.read_page(rows, tracks.c.id, query, descending=True)
        rows = rows.outerjoin(summaries, summaries.c.track_id == tracks.c.id)
        key = build_sort_key(EVIDENCE_RANK, tracks.c.id)
        keys = rows.with_only_columns(tracks.c.id, key)
        key_rows, cursor = self._uow.read_page(keys, key, query, descending=True)
        return self.find_rows([row.id for row in key_rows]), cursor

    def find_rows(self, track_ids: Sequence[int]) -> list[Record]:
        """Return the rows of those of `track_ids` that still exist, in the same order."""
        query = _MATCHED_TRACKS.where(tracks.c.id.in_(track_ids))
        rows = {row.id: row for row in self._uow.execute(query)}
        return [rows[track_id] for track_id in track_ids if track_id in rows]

    def list_scan_rows(self, scan_id: int, after_track_id: int = 0) -> Sequence[Record]:
        query = _MATCHED_TRACKS.where(tracks.c.scan_id == scan_id, tracks.c.id > after_track_id)
        return self._uow.execute(query.order_by(*tracks.c["start", "id"])).all()

    def list_ids(self, filters: TrackFilter) -> Sequence[int]:
        """Return the ids of the matching tracks, ordered by scan and start time."""
        query = self._select_rows(filters).with_only_columns(tracks.c.id)
        return self._uow.scalars(query.order_by(*tracks.c["scan_id", "start", "id"])).all()

    def list_named_spans(self, filters: TrackFilter) -> Sequence[Record]:
        """Return the person, source and times of the matching named tracks, in that order."""
        columns = matches.c.person_id, *tracks.c["scan_id", "camera_id", "start", "end"]
        query = self._select_rows(filters).with_only_columns(*columns).order_by(*columns)
        return self._uow.execute(query.where(matches.c.person_id.is_not(None))).all()

    def _select_rows(self, filters: TrackFilter) -> SelectQuery:
        ids = {
            "person": (filters.person_id, matches.c.person_id),
            "scan": (filters.scan_id, tracks.c.scan_id),
            "camera": (filters.camera_id, tracks.c.camera_id),
            "group": (filters.group_id, members.c.group_id),
        }
        terms = [column == parse_id(value, kind) for kind, (value, column) in ids.items() if value]
        gallery_id = tracks.c.gallery_id + 0 if terms else tracks.c.gallery_id
        terms.append(gallery_id == self._gallery_id)
        if not filters.scan_id:
            terms.append(tracks.c.archived.is_(True))
        if filters.source_kind:
            terms.append(tracks.c.camera_id.is_(None) == (filters.source_kind == "file"))
        if filters.source:
            is_named_camera = match_name(cameras.c.name, filters.source)
            terms.append(match_scan_name(self._gallery_id, filters.source) | is_named_camera)
        terms += match_capture_date(_CAPTURED, filters)
        if filters.status:
            terms.append(matches.c.status == filters.status)
        if filters.confirmed is not None:
            terms.append((matches.c.reason == "confirmed") == filters.confirmed)
        if filters.start is not None:
            terms.append(tracks.c.end >= filters.start)
        if filters.end is not None:
            terms.append(tracks.c.start <= filters.end)
        if filters.since:
            terms.append(tracks.c.recorded >= filters.since.timestamp())
        if filters.until:
            terms.append(tracks.c.recorded <= filters.until.timestamp())
        return _MATCHED_TRACKS.where(*terms)
