"""Decides whether browsers display a file with the times and the geometry of its tracks."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import PIL
from av.container import InputContainer

from facecone.errors import InvalidInputError
from facecone.media.container import open_container
from facecone.media.decoded_frame import get_orientation
from facecone.media.formats.page import translate_errors
from facecone.media.formats.pillow import open_header, read_orientation
from facecone.media.loader import open_media
from facecone.media.orientation import Orientation

_UNKNOWN_TYPE = "application/octet-stream"
_TYPES_BY_FORMAT = {
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "PNG": "image/png",
    "WEBP": "image/webp",
    "GIF": "image/gif",
    "AVIF": "image/avif",
    "HEIF": "image/heif",
    "mov": "video/mp4",
    "matroska": "video/x-matroska",
    "avi": "video/x-msvideo",
    "mpegts": "video/mp2t",
}
_BROWSER_IMAGE_TYPES = {"image/jpeg", "image/png", "image/webp", "image/gif"}
_BROWSER_CODECS = {
    "video/mp4": {"h264", "aac", "mp3"},
    "video/webm": {"vp8", "vp9", "opus", "vorbis"},
}
"""What Chromium, Firefox and Safari all decode."""
_BROWSER_H264_PROFILES = {"Constrained Baseline", "Baseline", "Main", "High"}
_MAX_VIDEO_SIDE = 4096
_MAX_IMAGE_PIXELS = 65_000_000
_MAX_START_OFFSET_SECONDS = 0.01


@dataclass(frozen=True)
class BrowserSupport:
    media_type: str
    """From the content, and never a type that a browser executes."""
    is_photo: bool
    is_playable: bool


def probe_browser_support(path: Path, name: str) -> BrowserSupport:
    """Read the headers and the first frame. Raises what `open_media` does."""
    with open_media(path, name) as media:
        is_photo = media.is_photo
    with path.open("rb") as file:
        if image_support := _probe_image(file, name, is_photo):
            return image_support
        if is_photo:
            return BrowserSupport(_UNKNOWN_TYPE, is_photo, is_playable=False)
        return _probe_video(file, name)


def is_browser_frame(frame: av.VideoFrame, stream: av.VideoStream) -> bool:
    """Return whether the frame is progressive 8-bit 4:2:0 with square pixels."""
    return (
        frame.format.name in ("yuv420p", "yuvj420p")
        and not frame.interlaced_frame
        and (stream.sample_aspect_ratio or 1) == 1
        and (stream.cctx.codec.canonical_name != "h264" or stream.profile in _BROWSER_H264_PROFILES)
    )


def _probe_image(file: BinaryIO, name: str, is_photo: bool) -> BrowserSupport | None:
    with translate_errors(name):
        try:
            header = open_header(file)
        except PIL.UnidentifiedImageError:
            return None
        media_type = _TYPES_BY_FORMAT.get(header.format or "", _UNKNOWN_TYPE)
        is_playable = (
            is_photo
            and media_type in _BROWSER_IMAGE_TYPES
            and header.width * header.height <= _MAX_IMAGE_PIXELS
            # Browsers agree on the EXIF orientation only in a JPEG.
            and (media_type == "image/jpeg" or read_orientation(header) == Orientation())
        )
    return BrowserSupport(media_type, is_photo, is_playable)


def _probe_video(file: BinaryIO, name: str) -> BrowserSupport:
    file.seek(0)
    is_webm = b"\x42\x82\x84webm" in file.read(64)  # the EBML element DocType
    try:
        container = open_container(file, name)
    except InvalidInputError:  # an image sequence that FFmpeg does not read
        return BrowserSupport(_UNKNOWN_TYPE, is_photo=False, is_playable=False)
    with container:
        format_name = container.format.name.partition(",")[0]
        media_type = _TYPES_BY_FORMAT.get(format_name, _UNKNOWN_TYPE)
        if format_name == "matroska" and is_webm:
            media_type = "video/webm"
        return BrowserSupport(media_type, False, _is_playable_video(container, media_type))


def _is_playable_video(container: InputContainer, media_type: str) -> bool:
    streams = container.streams
    codecs = {
        stream.codec_context and stream.codec_context.codec.canonical_name
        for stream in (*streams.video, *streams.audio)
    }
    if len(streams.video) != 1 or not codecs <= _BROWSER_CODECS.get(media_type, set()):
        return False
    # A track's time 0 is the container's start. Browsers disagree on any other start than 0.
    if abs(container.start_time or 0) / av.time_base > _MAX_START_OFFSET_SECONDS:
        return False
    stream = streams.video[0]
    if not container.duration or max(stream.cctx.width, stream.cctx.height) > _MAX_VIDEO_SIDE:
        return False
    try:
        frame = next(container.decode(stream))
    except av.FFmpegError, StopIteration:
        return False
    return (
        frame.pts == stream.start_time
        and is_browser_frame(frame, stream)
        and _is_applied_by_browsers(get_orientation(frame), media_type)
    )


def _is_applied_by_browsers(orientation: Orientation, media_type: str) -> bool:
    """Browsers apply an MP4's rotation, but not all of them its reflection."""
    is_reflected = orientation.transpose ^ orientation.flip_x ^ orientation.flip_y
    return orientation == Orientation() or (media_type == "video/mp4" and not is_reflected)
