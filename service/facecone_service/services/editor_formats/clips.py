"""The clips of a timeline, in whole frames of source timecode. Every out point is exclusive."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from timecode.timecode import Timecode

from facecone_service.schemas.appearances import Appearance
from facecone_service.schemas.export import ClipLayout
from facecone_service.services.export_sources import SourceVideo
from facecone_service.source_file import format_path

TIMELINE_NAME = "facecone"
_DURATION_TOLERANCE = Fraction(1, 1_000)
"""Seconds. Containers round their durations."""


@dataclass(frozen=True)
class TimecodeRate:
    """Converts between timecodes and frame numbers, which count from 00:00:00:00."""

    frame_rate: Fraction
    is_drop_frame: bool

    @property
    def frames_per_day(self) -> int:
        return self.parse_timecode("24:00:00:00")

    def parse_timecode(self, text: str) -> int:
        return self._create_timecode(text).frame_number

    def format_timecode(self, frame_number: int) -> str:
        """The hours do not wrap at 24."""
        timecode = self._create_timecode()
        return timecode.tc_to_string(*timecode.frames_to_tc(frame_number + 1, skip_rollover=True))

    def _create_timecode(self, text: str | None = None) -> Timecode:
        rate = self.frame_rate if self.is_drop_frame else max(1, round(self.frame_rate))
        return Timecode(rate, text, force_non_drop_frame=not self.is_drop_frame)


@dataclass(frozen=True)
class MediaReference:
    name: str
    url: str
    size: tuple[int, int]
    rate: TimecodeRate
    frames: range
    """The frame numbers of the whole file."""


@dataclass(frozen=True)
class NamedRange:
    name: str
    frames: range

    @classmethod
    def from_appearance(
        cls, appearance: Appearance, frame_rate: Fraction, first_frame_time: float, first_frame: int
    ) -> Self:
        """An appearance starts with its first frame, and ends where its last frame does."""
        start, stop = (
            first_frame + max(0, round(Fraction(time - first_frame_time) * frame_rate))
            for time in (appearance.start, appearance.end)
        )
        name = ", ".join(person.name for person in appearance.people)
        return cls(name, range(start, max(stop, start + 1)))


@dataclass(frozen=True)
class TimelineClip:
    name: str
    frames: range
    media: MediaReference
    markers: tuple[NamedRange, ...] = ()


def build_clips(videos: Iterable[SourceVideo], layout: ClipLayout) -> Iterator[TimelineClip]:
    """Yield a clip for each appearance, or for each video. Each scan must have a `frame_rate`."""
    for video in videos:
        media, ranges = _convert_to_frames(video)
        if layout == "markers":
            yield TimelineClip(media.name, media.frames, media, tuple(ranges))
        else:
            yield from (TimelineClip(span.name, span.frames, media) for span in ranges)


def _convert_to_frames(video: SourceVideo) -> tuple[MediaReference, list[NamedRange]]:
    scan, path = video.scan, video.find_path()
    start_timecode = scan.start_timecode or "00:00:00:00"
    rate = TimecodeRate(Fraction(scan.frame_rate), ";" in start_timecode)
    first_frame, first_frame_time = rate.parse_timecode(start_timecode), scan.first_frame_time or 0
    ranges = [
        NamedRange.from_appearance(appearance, rate.frame_rate, first_frame_time, first_frame)
        for appearance in video.appearances
    ]
    duration = Fraction((scan.duration or 0) - first_frame_time) + _DURATION_TOLERANCE
    stop = first_frame + math.floor(duration * rate.frame_rate)
    frames = range(first_frame, max(stop, *(span.frames.stop for span in ranges)))
    size = scan.width, scan.height
    return MediaReference(format_path(path.name), path.as_uri(), size, rate, frames), ranges
