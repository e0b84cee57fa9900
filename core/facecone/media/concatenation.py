"""Joins segments of several videos into one video, with a constant frame rate and sound."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from facecone.arrays import Image
from facecone.media.audio import SAMPLE_RATE, AudioFrames
from facecone.media.audio_spans import read_audio_spans
from facecone.media.frame import Frame, Media
from facecone.media.loader import open_media
from facecone.media.video_writer import OutputVideoStream, write_video

_TIME_TOLERANCE = 1e-3
"""Seconds. The times of a segment may be rounded to milliseconds."""


@dataclass(frozen=True)
class VideoSegment:
    """A part of a video, from `start` to `end` in seconds. `end` is exclusive."""

    path: Path
    start: float
    end: float


@dataclass(frozen=True)
class _OutputSegment:
    source: VideoSegment
    frame_indices: range
    """The segment's frames in the output."""


def concatenate_segments(
    segments: Sequence[VideoSegment],
    target: Path,
    size: tuple[int, int],
    frame_rate: Fraction,
    on_progress: Callable[[int, int], None] = lambda seconds, total_seconds: None,
    max_duration: float | None = None,
) -> list[str]:
    """Encode `segments` to `target`, letterboxed to `size`, and return the decoders' warnings.

    Each segment lasts a whole number of output frames. Its audio is cut at the same boundaries,
    measured from the start of the output, so rounding errors do not accumulate.

    Args:
        segments: Consecutive ones of the same file must be in time order, and must not overlap.
        on_progress: Called with the encoded and the total duration, in seconds.
        max_duration: The seconds after which the output is truncated.
    """
    output_segments = list(_assign_frames(segments, frame_rate, max_duration))
    duration, warnings = float(output_segments[-1].frame_indices.stop / frame_rate), list[str]()
    frames = _read_video(output_segments, size, frame_rate, warnings)
    write_video(
        target,
        [OutputVideoStream(size, frames, lambda: duration, frame_rate)],
        [_read_audio(output_segments, frame_rate)],
        lambda time: on_progress(int(time), int(duration) + 1),
    )
    return warnings


def _assign_frames(
    segments: Sequence[VideoSegment], frame_rate: Fraction, max_duration: float | None
) -> Iterator[_OutputSegment]:
    max_count = max(1, (max_duration or math.inf) * frame_rate + _TIME_TOLERANCE)
    start_index = 0
    for segment in segments:
        frame_count = max(1, round((segment.end - segment.start) * frame_rate))
        stop_index = int(min(start_index + frame_count, max_count))
        if stop_index > start_index:
            yield _OutputSegment(segment, range(start_index, stop_index))
        start_index = stop_index


def _read_video(
    segments: list[_OutputSegment], size: tuple[int, int], frame_rate: Fraction, warnings: list[str]
) -> Iterator[tuple[float, Image]]:
    black_image = np.zeros((size[1], size[0], 3), np.uint8)
    for path, file_segments in groupby(segments, lambda segment: segment.source.path):
        with open_media(path) as media:
            for segment in file_segments:
                frames = _sample_frames(media, segment.source, float(1 / frame_rate))
                for index, frame in zip(segment.frame_indices, frames, strict=False):
                    yield float(index / frame_rate), frame.image if frame else black_image
            warnings += media.warnings


def _sample_frames(media: Media, segment: VideoSegment, interval: float) -> Iterator[Frame | None]:
    """Yield the segment's frame at every `interval`, endlessly. None means that it has no frame."""
    frames = media.read_frames(max(0.0, segment.start - _TIME_TOLERANCE))
    frame, next_frame = next(frames, None), next(frames, None)
    time = segment.start
    while True:
        while frame and next_frame and next_frame.time < segment.end - _TIME_TOLERANCE:
            if next_frame.time > time + min(interval, next_frame.time - frame.time) / 2:
                break
            frame, next_frame = next_frame, next(frames, None)
        yield frame
        time += interval


def _read_audio(segments: list[_OutputSegment], frame_rate: Fraction) -> AudioFrames:
    def count_samples(frame_indices: range) -> int:
        samples_per_frame = SAMPLE_RATE / frame_rate
        start, stop = frame_indices.start, frame_indices.stop
        return round(stop * samples_per_frame) - round(start * samples_per_frame)

    pts = 0
    for path, file_segments in groupby(segments, lambda segment: segment.source.path):
        spans = [(s.source.start, count_samples(s.frame_indices)) for s in file_segments]
        for samples in read_audio_spans(path, spans):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = pts
            yield pts / SAMPLE_RATE, frame
            pts += frame.samples
