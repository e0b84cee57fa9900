"""Exports appearances in the formats of video editors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from facecone.errors import InvalidInputError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.schemas.appearances import Appearance, AppearanceFilter
from facecone_service.schemas.export import ExportQuery
from facecone_service.services.appearances import AppearanceService
from facecone_service.services.editor_formats.clips import build_clips
from facecone_service.services.editor_formats.edl import format_edl
from facecone_service.services.editor_formats.fcpxml import format_fcpxml
from facecone_service.services.editor_formats.otio import format_otio
from facecone_service.services.editor_formats.srt import format_srt
from facecone_service.services.export_sources import (
    SourceVideo,
    build_no_appearances_error,
    describe_skipped_scans,
    group_by_video,
)

_TIMELINE_FORMATTERS = {"edl": format_edl, "fcpxml": format_fcpxml, "otio": format_otio}
_RATE_TOLERANCE = 4e-4
"""Relative. It lets 23.98 select 24000/1001, but not 24."""


@dataclass(frozen=True)
class AppearanceExporter:
    store: GalleryStore
    appearances: AppearanceService

    def format_document(self, gallery: GalleryRecord, query: ExportQuery) -> tuple[str, list[str]]:
        """Return the document, and warnings about skipped sources, in ASCII.

        Raises:
            InvalidInputError: `no_appearances`, or one of the errors of `format_edl`.
        """
        appearances = self._iterate_appearances(gallery, query)
        videos, warnings = group_by_video(self.store, gallery, appearances)
        if query.format != "srt":
            warnings += describe_skipped_scans(
                [video.scan for video in videos if not video.scan.frame_rate],
                "no frame rate is stored. For a video, run facecone scan on it again",
            )
            videos = [video for video in videos if video.scan.frame_rate]
        if not videos:
            raise build_no_appearances_error(warnings)
        if query.format == "srt":
            return format_srt(videos[0].appearances), warnings
        if query.frame_rate:
            videos = _select_frame_rate(videos, query.frame_rate)
        clips = list(build_clips(videos, query.layout))
        return _TIMELINE_FORMATTERS[query.format](clips), warnings

    def _iterate_appearances(
        self, gallery: GalleryRecord, query: ExportQuery
    ) -> Iterator[Appearance]:
        """Each person of `any` and `person_id` has their own appearances, rather than a union."""
        filters = AppearanceFilter(**query.model_dump(include=set(AppearanceFilter.model_fields)))
        for person_ids in [[person_id] for person_id in query.selected_person_ids] or [[]]:
            person_filters = filters.model_copy(update={"any": person_ids})
            yield from self.appearances.iterate_appearances(gallery, person_filters)


def _select_frame_rate(videos: list[SourceVideo], frame_rate: float) -> list[SourceVideo]:
    selected_videos = [
        video
        for video in videos
        if math.isclose(Fraction(video.scan.frame_rate), frame_rate, rel_tol=_RATE_TOLERANCE)
    ]
    if not selected_videos:
        detail = f"No video with matching appearances has the frame rate {frame_rate:g}"
        raise InvalidInputError("no_appearances", detail)
    return selected_videos
