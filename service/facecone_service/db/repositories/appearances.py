"""Reads the spans of named tracks from the index on `matches`, without reading the tracks."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, bindparam, cast, func, select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.repositories.faces import select_best_face
from facecone_service.db.repositories.source_filters import (
    SOURCE_NAME,
    match_capture_date,
    match_name,
    match_scan_name,
)
from facecone_service.db.tables import cameras, faces, matches, scans, tracks
from facecone_service.db.unit_of_work import Condition, Record
from facecone_service.schemas.tracks import SourceFilter
from facecone_service.text import parse_id

_SPAN_COLUMNS = matches.c["track_id", "person_id", "span_source", "span_start", "span_end"]
_PACKED_SPANS = select(
    *(func.aggregate_strings(cast(column, Text), ",") for column in _SPAN_COLUMNS)
).select_from(matches)
"""One comma-separated string for each column, which is much faster to fetch than rows."""


class AppearanceRepository(Repository):
    """A source id is a scan's id, or a camera's id negated."""

    def list_source_ids(
        self, filters: SourceFilter, required_people: Collection[Collection[int]]
    ) -> list[int]:
        """Return the matching sources. A scan must show somebody of each of `required_people`."""
        scan_terms = match_capture_date(scans.c.captured, filters) + [
            scans.c.id.in_(select(matches.c.span_source).where(matches.c.person_id.in_(person_ids)))
            for person_ids in required_people
        ]
        camera_terms: list[Condition] = []
        if filters.source:
            scan_terms.append(match_scan_name(self._gallery_id, filters.source))
            camera_terms.append(match_name(cameras.c.name, filters.source))
        if filters.scan_id:
            scan_terms.append(scans.c.id == parse_id(filters.scan_id, "scan"))
        else:
            scan_terms.append(scans.c.archived.is_(True))
        if filters.camera_id:
            camera_terms.append(cameras.c.id == parse_id(filters.camera_id, "camera"))
        source_ids: list[int] = []
        if not filters.camera_id and filters.source_kind != "camera":
            query = select(scans.c.id).where(scans.c.gallery_id + 0 == self._gallery_id)
            source_ids += self._uow.scalars(query.where(*scan_terms)).all()
        if not filters.scan_id and filters.source_kind != "file":
            query = select(-cameras.c.id).where(cameras.c.gallery_id == self._gallery_id)
            source_ids += self._uow.scalars(query.where(*camera_terms)).all()
        return sorted(source_ids)

    def read_spans(
        self, source_ids: Sequence[int], person_ids: Collection[int] | None
    ) -> NDArray[np.int64]:
        """Return rows of track id, person id, source id, start and end (ms). None is everybody."""
        if person_ids is None:
            camera_ids = [-source_id for source_id in source_ids if source_id < 0]
            in_sources = tracks.c.scan_id.in_(source_ids) | tracks.c.camera_id.in_(camera_ids)
            is_named = (matches.c.person_id + 0).is_not(None)
            query = _PACKED_SPANS.join(tracks).where(in_sources, is_named)
        else:
            in_batch = matches.c.span_source.in_(bindparam("ids", source_ids, expanding=True))
            query = _PACKED_SPANS.where(matches.c.person_id.in_(person_ids), in_batch)
        texts = self._uow.execute(query).one()
        return np.column_stack([np.fromstring(text or "", np.int64, sep=",") for text in texts])

    def describe_tracks(self, track_ids: Sequence[int]) -> dict[int, Record]:
        """Return each existing track's source and best face, by track id."""
        best_face = select_best_face(faces.c.track_id == tracks.c.id)
        columns = *tracks.c["id", "scan_id", "camera_id"], best_face, SOURCE_NAME
        query = select(*columns, *scans.c["captured", "capture_offset"]).select_from(
            tracks.outerjoin(scans).outerjoin(cameras, cameras.c.id == tracks.c.camera_id)
        )
        return {row.id: row for row in self._uow.execute(query.where(tracks.c.id.in_(track_ids)))}
