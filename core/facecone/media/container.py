"""Opens an untrusted video file, and selects its video streams."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from types import SimpleNamespace
from typing import BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from facecone.errors import InvalidInputError
from facecone.media.frame import MAX_PIXELS, build_too_many_pixels_error

# Playlists are excluded: they make FFmpeg read any file or address that they name.
_VIDEO_FORMATS = (
    "mov,matroska,avi,asf,flv,live_flv,mpegts,mpeg,mxf,ogg,nut,rm,wtv,dv,dhav,ivf,yuv4mpegpipe,"
    "mpjpeg,gif,apng,webp_anim,h263,h264,hevc,vvc,m4v,mpegvideo,vc1,obu,av1"
)
# Allowed only so that the error can say that the file has no video.
_AUDIO_FORMATS = "mp3,wav,flac,aac,ac3,aiff,amr,caf"
_PROBE_PACKET_COUNT = 500
"""Video packets within which a stream must have two, to rank before larger streams."""


def open_container(file: BinaryIO, name: str) -> InputContainer:
    """Open `file` in one of the allowed formats, or raise `damaged_media` or `not_media`."""
    file.seek(0)
    is_mp4 = file.read(8).endswith(b"ftyp")
    file.seek(0)
    # Hide the file's name, whose extension would bias FFmpeg's format detection.
    unnamed_file = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    try:
        return av.open(
            cast(BinaryIO, unnamed_file),
            "r",
            container_options={"format_whitelist": f"{_VIDEO_FORMATS},{_AUDIO_FORMATS}"},
        )
    except (av.FFmpegError, OSError, ValueError) as error:
        if is_mp4 or isinstance(error, av.EOFError):
            detail = f"{name} is damaged or truncated: its index cannot be read"
            raise InvalidInputError("damaged_media", detail) from error
        detail = f"{name} is not a photo or a video in a known format (playlists are not read)"
        raise InvalidInputError("not_media", detail) from error


def select_video_stream(
    container: InputContainer, name: str, index: int | None = None
) -> av.VideoStream:
    """Configure and return the stream at `index` or, by default, the largest decodable one."""
    streams = [s for s in _list_video_streams(container, name) if index in (None, s.index)]
    stream = max(streams, key=_count_pixels)
    if _count_pixels(stream) > MAX_PIXELS:
        raise build_too_many_pixels_error(name)
    stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
    stream.cctx.thread_count = 1
    return stream


def rank_video_streams(container: InputContainer, name: str) -> list[int]:
    """Return the indices of the decodable streams, largest first, but still images last.

    If there are several, this consumes packets, because few containers state frame counts.
    """
    streams = _list_video_streams(container, name)
    packet_counts = Counter({stream.index: 0 for stream in streams})
    if len(streams) > 1:
        with suppress(av.FFmpegError, OSError, IndexError):
            for packet in islice(container.demux(*streams), _PROBE_PACKET_COUNT):
                packet_counts[packet.stream_index] += packet.size > 0
                if min(packet_counts.values()) > 1:
                    break
    streams.sort(key=lambda s: (min(packet_counts[s.index], 2), _count_pixels(s)), reverse=True)
    return [stream.index for stream in streams]


def get_duration(container: InputContainer) -> float | None:
    """Return the duration in seconds, or None if the container does not state it."""
    ticks, start = container.duration or 0, container.start_time or 0
    # Matroska states the end time instead of the duration.
    if container.format.name.startswith("matroska") and 0 < start < ticks:
        ticks -= start
    return ticks / av.time_base if ticks > 0 else None


def get_declared_rate(stream: av.VideoStream, has_timestamps: bool) -> Fraction | None:
    """Return FFmpeg's guess, unless it is the field rate, as for a raw stream near 12.5 fps."""
    rate, codec_rate = stream.guessed_rate, stream.cctx.framerate
    if not has_timestamps and codec_rate and rate == 2 * codec_rate:
        rate = codec_rate
    return Fraction(rate.numerator, rate.denominator) if rate else None


def list_tags(container: InputContainer, stream: av.VideoStream) -> list[dict[str, str]]:
    """Return the tags of `stream`, the container and its data streams, with lower-case keys."""
    tag_sets = stream.metadata, container.metadata, *(s.metadata for s in container.streams.data)
    return [{key.lower(): value for key, value in tags.items()} for tags in tag_sets]


def _list_video_streams(container: InputContainer, name: str) -> list[av.VideoStream]:
    """Return the decodable streams other than cover art, or raise if there is none."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams and container.streams.audio:
        raise InvalidInputError("no_video", f"{name} has audio but no video")
    if not streams:
        detail = f"{name} is damaged or truncated: it has no streams"
        raise InvalidInputError("damaged_media", detail)
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise InvalidInputError("not_media", f"{name} holds video in an unknown codec")
    return decodable


def _count_pixels(stream: av.VideoStream) -> int:
    return stream.cctx.width * stream.cctx.height
