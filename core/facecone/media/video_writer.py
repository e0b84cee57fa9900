"""Encodes frames and audio as H.264 and AAC. The output has no metadata of any source."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
from av.container import OutputContainer

from facecone.arrays import Image
from facecone.errors import InvalidInputError, UnavailableError
from facecone.media.audio import SAMPLE_RATE, AudioFrames
from facecone.media.frame import Media

PHOTO_SUFFIXES = ".jpg", ".jpeg", ".png"
_CONTAINER_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
VIDEO_SUFFIXES = tuple(_CONTAINER_FORMATS)
_TIME_BASE = Fraction(1, 90_000)
_BT601_COLORSPACE = 6
"""The matrix with which OpenCV converts from BGR. In untagged HD video, players assume another."""

type TimedPackets = Iterator[tuple[float, list["av.Packet[Any]"]]]
"""Encoded packets, with the timestamp in seconds of the encoder's latest input."""


@dataclass(frozen=True)
class OutputVideoStream:
    """The frames and the encoder options of one video stream."""

    size: tuple[int, int]
    """Width and height. An odd side is padded by one pixel."""
    frames: Iterable[tuple[float, Image]]
    """(seconds, BGR image) in time order. An image of another size is letterboxed."""
    get_end_time: Callable[[], float | None] = lambda: None
    """Called after the last frame, for the time in seconds until which that is displayed."""
    frame_rate: Fraction = Fraction(25)
    """The nominal rate. Each frame keeps its own timestamp."""
    preset: str = "veryfast"
    crf: int = 20

    @classmethod
    def from_media(
        cls, media: Media, frames: Iterable[tuple[float, Image]], **options: Any
    ) -> OutputVideoStream:
        """Describe a copy of `media`, which keeps its size and, if undamaged, its duration."""
        return cls(
            media.size, frames, lambda: None if media.warnings else media.duration, **options
        )


def write_video(
    target: Path,
    video_streams: Iterable[OutputVideoStream],
    audio_streams: Iterable[AudioFrames] = (),
    on_progress: Callable[[float], None] = lambda seconds: None,
) -> None:
    """Encode the streams to `target`, whose suffix must be one of `VIDEO_SUFFIXES`.

    Args:
        audio_streams: Each in the format of `read_audio_frames`.
        on_progress: Called with the encoded duration, in seconds.

    Raises:
        UnavailableError: `export_failed`, if encoding fails.
    """

    def add_video_streams(output: OutputContainer) -> list[TimedPackets]:
        return [_encode_video(_add_video_stream(output, video), video) for video in video_streams]

    write_streams(target, add_video_streams, audio_streams, on_progress)


def write_streams(
    target: Path,
    add_video_streams: Callable[[OutputContainer], list[TimedPackets]],
    audio_streams: Iterable[AudioFrames],
    on_progress: Callable[[float], None],
) -> None:
    """Do as `write_video`, with the streams and the packets that `add_video_streams` provides."""
    format_name = _CONTAINER_FORMATS[target.suffix.lower()]
    options = {} if format_name == "matroska" else {"movflags": "faststart"}
    try:
        with av.open(str(target.absolute()), "w", format_name, container_options=options) as output:
            encoders = add_video_streams(output)
            for frames in audio_streams:
                audio_stream = output.add_stream("aac", SAMPLE_RATE, layout="stereo")
                encoders.append(_encode_audio(audio_stream, frames))
            for time, packets in heapq.merge(*encoders, key=lambda timed: timed[0]):
                output.mux(packets)
                on_progress(time)
    except av.FFmpegError as error:
        detail = f"{target.name} was not written: {error.strerror}"
        raise UnavailableError("export_failed", detail) from error


def write_photo(target: Path, image: Image) -> None:
    """Encode `image` to `target`, whose suffix must be one of `PHOTO_SUFFIXES`."""
    target.write_bytes(cv2.imencode(target.suffix.lower(), image)[1].data)


def check_output_suffix(target: Path, media: Media, source_name: str) -> None:
    """Raise `bad_format` unless the suffix of `target` suits a copy of `media`."""
    suffixes = PHOTO_SUFFIXES if media.is_photo else VIDEO_SUFFIXES
    if (suffix := target.suffix.lower()) not in suffixes:
        detail = f"The copy of {source_name} must end in one of {', '.join(suffixes)}"
        raise InvalidInputError("bad_format", f"{detail}, not {suffix!r}")


def letterbox_image(image: Image, size: tuple[int, int]) -> tuple[Image, float, tuple[int, int]]:
    """Fit `image` into `size` with black bars. Return the copy, its scale and its (x, y) offset."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    interpolation = cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    resized_image = cv2.resize(image, (width, height), interpolation=interpolation)
    canvas[top : top + height, left : left + width] = resized_image
    return canvas, scale, (left, top)


def _add_video_stream(container: OutputContainer, video: OutputVideoStream) -> av.VideoStream:
    # With B-frames, an MP4 of variable frame rate reports a wrong duration.
    options = {"preset": video.preset, "crf": str(video.crf), "bf": "0"}
    stream = container.add_stream("libx264", video.frame_rate, options=options)
    # H.264 with 4:2:0 chroma, which every player supports, requires even dimensions.
    stream.cctx.width, stream.cctx.height = (side + side % 2 for side in video.size)
    stream.time_base = stream.cctx.time_base = _TIME_BASE
    stream.cctx.thread_type = "FRAME"  # unlike slice threads, these overlap with the caller
    stream.cctx.colorspace = _BT601_COLORSPACE
    return stream


def _encode_video(stream: av.VideoStream, video: OutputVideoStream) -> TimedPackets:
    pts = -1
    right, bottom = (side % 2 for side in video.size)
    for time, image in video.frames:
        if image.shape[1::-1] != video.size:
            image, _, _ = letterbox_image(image, video.size)
        if right or bottom:
            image = np.pad(image, [(0, bottom), (0, right), (0, 0)], "edge")
        planes = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420))  # faster than FFmpeg
        video_frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        pts = max(pts + 1, round(time / _TIME_BASE))
        video_frame.pts, video_frame.time_base = pts, _TIME_BASE
        yield time, stream.encode(video_frame)
    flushed_packets = stream.encode()
    remaining_ticks = (video.get_end_time() or 0) / _TIME_BASE - pts
    if flushed_packets and remaining_ticks >= 1:
        flushed_packets[-1].duration = round(remaining_ticks)
    yield float(pts * _TIME_BASE), flushed_packets


def _encode_audio(stream: av.AudioStream, frames: AudioFrames) -> TimedPackets:
    time = 0.0
    for time, audio_frame in frames:
        yield time, stream.encode(audio_frame)
    yield time, stream.encode()
