"""Writes a proxy: a copy that browsers display with the times and the aspect of the tracks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from facecone.arrays import Image
from facecone.errors import UnavailableError
from facecone.media.audio import AudioFrames, read_audio_streams
from facecone.media.frame import Media
from facecone.media.loader import open_media
from facecone.media.remux import RemuxError, remux_video
from facecone.media.video import Video
from facecone.media.video_writer import (
    OutputVideoStream,
    letterbox_image,
    write_photo,
    write_video,
)

MAX_VIDEO_SIDE = 1280
MAX_PHOTO_SIDE = 4096
_CRF = 24


def write_proxy(
    source: Path,
    name: str,
    target: Path,
    allow_remux: bool = True,
    on_progress: Callable[[int, int], None] = lambda seconds, total_seconds: None,
) -> list[str]:
    """Write a JPEG of a photo, or an MP4 of a video's first streams. Return decoder warnings.

    Args:
        name: The name of `source` in messages.
        allow_remux: Whether a suitable H.264 stream is copied instead of transcoded.
        on_progress: Called with a video's written and total duration, in seconds.
    """
    with open_media(source, name) as media:
        if media.is_photo:
            size = _fit_size(media.size, MAX_PHOTO_SIDE)
            write_photo(target, letterbox_image(media.decode_image(max(size)), size)[0])
            return media.warnings

        def report_time(time: float) -> None:
            on_progress(int(time), int(media.duration or time) + 1)

        def open_audio() -> list[AudioFrames]:
            return read_audio_streams(source)[:1] if isinstance(media, Video) else []

        if allow_remux and isinstance(media, Video):
            first_frame_time = next(media.read_frames()).time
            with suppress(RemuxError, UnavailableError):  # the muxer may reject the packets too
                remux_video(source, target, first_frame_time, open_audio(), report_time)
                return media.warnings
        video = OutputVideoStream.from_media(media, _read_images(media), crf=_CRF)
        width, height = _fit_size(media.size, MAX_VIDEO_SIDE)
        size = width + width % 2, height + height % 2
        write_video(target, [replace(video, size=size)], open_audio(), report_time)
        return media.warnings


def _read_images(media: Media) -> Iterator[tuple[float, Image]]:
    """A first frame that follows other streams is also shown from time 0."""
    first_frame = next(frames := media.read_frames())
    if first_frame.time > 0:
        yield 0.0, first_frame.image
    yield from ((frame.time, frame.image) for frame in chain([first_frame], frames))


def _fit_size(size: tuple[int, int], max_side: int) -> tuple[int, int]:
    scale = min(1, max_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
