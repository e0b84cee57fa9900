"""Renders people's appearances across files as one video."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from facecone.errors import InvalidInputError, NotFoundError
from facecone.media.concatenation import VideoSegment, concatenate_segments
from facecone.media.video_writer import VIDEO_SUFFIXES
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.audit import record_action
from facecone_service.schemas.export import ReelOptions
from facecone_service.services.appearances import AppearanceService
from facecone_service.services.export_sources import (
    SourceVideo,
    build_no_appearances_error,
    group_by_video,
)
from facecone_service.services.originals import OriginalService
from facecone_service.services.spans import merge_spans

_MAX_DEFAULT_SIDES = 1920, 1080
"""The longer and the shorter side, in pixels."""
_MIN_FRAME_RATE, _MAX_FRAME_RATE = 10, 60
_FALLBACK_FRAME_RATE = Fraction(30)

type _SourceSegments = list[tuple[SourceVideo, VideoSegment]]


@dataclass(frozen=True)
class ReelService:
    store: GalleryStore
    appearances: AppearanceService
    originals: OriginalService

    def write_reel(
        self,
        gallery: GalleryRecord,
        options: ReelOptions,
        output_path: Path,
        on_progress: Callable[[int, int], None] = lambda seconds, total_seconds: None,
        any_path: bool = False,
    ) -> list[str]:
        """Write the reel to `output_path`, which must be a new file, and return warnings.

        Args:
            on_progress: Called with the encoded and the total duration, in seconds.
            any_path: As in `OriginalService.locate_file`.

        Raises:
            InvalidInputError: `bad_format` for the path's suffix; `no_appearances`.
            NotFoundError: `original_unavailable`, if every original is; `unknown_person`.
        """
        if output_path.suffix.lower() not in VIDEO_SUFFIXES:
            detail = f"{output_path.name} must end in one of {', '.join(VIDEO_SUFFIXES)}"
            raise InvalidInputError("bad_format", detail)
        appearances = self.appearances.iterate_appearances(gallery, options)
        videos, warnings = group_by_video(self.store, gallery, appearances)
        if not videos:
            raise build_no_appearances_error(warnings)
        source_segments, offline_warnings = self._list_segments(gallery, videos, options, any_path)
        if not source_segments:
            detail = f"Every original of the reel is unavailable. {offline_warnings[0]}"
            raise NotFoundError("original_unavailable", detail)
        with self.store.begin_write(gallery) as uow:
            record_action(uow, "export", options.scan_id)
        size, frame_rate = _select_output_format(source_segments)
        if options.width and options.height:
            size = options.width, options.height
        segments = [segment for _, segment in source_segments]
        decoder_warnings = concatenate_segments(
            segments, output_path, size, frame_rate, on_progress, options.max_duration
        )
        return [*warnings, *offline_warnings, *decoder_warnings]

    def _list_segments(
        self,
        gallery: GalleryRecord,
        videos: list[SourceVideo],
        options: ReelOptions,
        any_path: bool,
    ) -> tuple[_SourceSegments, list[str]]:
        """Return the segments up to `max_duration`, and a warning for each unavailable original."""
        segments: _SourceSegments = []
        warnings, remaining_duration = list[str](), options.max_duration or math.inf
        for video in videos:
            if remaining_duration <= 0:
                break
            try:
                path = self.originals.locate_file(gallery, video.scan.id, any_path)
            except NotFoundError as error:
                warnings.append(error.detail)
                continue
            for start, end in _pad_appearances(video, options.padding):
                if remaining_duration > 0:
                    segments.append((video, VideoSegment(path, start, end)))
                    remaining_duration -= end - start
        return segments, warnings


def _pad_appearances(video: SourceVideo, padding: float) -> list[list[float]]:
    """Return disjoint [start, end] spans, whose padding stays within the video."""
    spans = np.array([(appearance.start, appearance.end) for appearance in video.appearances])
    end_time = max(video.scan.duration or 0, spans.max())
    padded_spans = np.clip(spans + np.array([-padding, padding]), 0, end_time)
    merged_spans: list[list[float]] = merge_spans(padded_spans).tolist()
    return merged_spans


def _select_output_format(segments: _SourceSegments) -> tuple[tuple[int, int], Fraction]:
    """Return the size and the frame rate that last longest in the reel, within their limits."""
    durations: dict[tuple[int, int, str | None], float] = defaultdict(float)
    for video, segment in segments:
        scan = video.scan
        durations[scan.width, scan.height, scan.frame_rate] += segment.end - segment.start
    width, height, source_rate = max(durations, key=durations.__getitem__)
    max_long_side, max_short_side = _MAX_DEFAULT_SIDES
    scale = min(1, max_long_side / max(width, height), max_short_side / min(width, height))
    size = 2 * max(1, round(width * scale / 2)), 2 * max(1, round(height * scale / 2))
    frame_rate = Fraction(source_rate or 0)
    if frame_rate < _MIN_FRAME_RATE:
        return size, _FALLBACK_FRAME_RATE
    return size, frame_rate / math.ceil(frame_rate / _MAX_FRAME_RATE)
