"""Copies an H.264 stream into an MP4 without encoding it, on the timeline of its frames."""

from collections.abc import Callable, Iterable
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer

from facecone.media.audio import AudioFrames
from facecone.media.browser_support import is_browser_frame
from facecone.media.container import open_container
from facecone.media.decoded_frame import get_orientation
from facecone.media.orientation import Orientation
from facecone.media.video_writer import TimedPackets, write_streams

MAX_REMUX_SIDE = 1920
_FORMATS = {"mov", "matroska", "mpegts", "flv"}
"""The containers whose packets have presentation timestamps."""
_MAX_REORDERED_FRAMES = 16
_MAX_GAP_SECONDS = 10.0
"""A longer gap may be a discontinuity, which a track's times omit."""


class RemuxError(Exception):
    """The stream must be transcoded instead."""


def remux_video(
    source: Path,
    target: Path,
    first_frame_time: float,
    audio_streams: Iterable[AudioFrames],
    on_progress: Callable[[float], None],
) -> None:
    """Write the video of `source`, with its first frame at `first_frame_time` seconds.

    Raises:
        RemuxError: If browsers would not play the copy with the times and the geometry of the
            decoded frames. A part of `target` may have been written.
    """
    with source.open("rb") as file, open_container(file, source.name) as container:
        codecs = [stream.codec_context and stream.cctx.name for stream in container.streams.video]
        if codecs != ["h264"] or container.format.name.partition(",")[0] not in _FORMATS:
            raise RemuxError

        def add_video_streams(output: OutputContainer) -> list[TimedPackets]:
            output_stream = output.add_stream_from_template(container.streams.video[0])
            return [_copy_packets(container, output_stream, first_frame_time)]

        write_streams(target, add_video_streams, audio_streams, on_progress)


def _copy_packets(
    container: InputContainer, output_stream: av.VideoStream, first_frame_time: float
) -> TimedPackets:
    stream = container.streams.video[0]
    time_base, first_pts, last_dts = float(stream.time_base or 0), None, None
    size = stream.cctx.width, stream.cctx.height
    for packet in container.demux(stream):
        if not packet.size:
            continue
        if packet.pts is None or packet.is_corrupt or packet.is_discard:
            raise RemuxError
        if packet.is_keyframe or first_pts is None:
            _check_keyframe(packet, stream, size)
        first_pts = packet.pts if first_pts is None else first_pts
        if packet.dts is None:  # Matroska has none for the frames that the decoder delays
            packet.dts = first_pts - _MAX_REORDERED_FRAMES if last_dts is None else last_dts + 1
        is_continuous = (
            last_dts is None or 0 < (packet.dts - last_dts) * time_base <= _MAX_GAP_SECONDS
        )
        if not is_continuous or packet.pts < max(first_pts, packet.dts):
            raise RemuxError
        last_dts, offset = packet.dts, round(first_frame_time / time_base) - first_pts
        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
        packet.stream = output_stream
        yield max(packet.dts * time_base, 0.0), [packet]


def _check_keyframe(
    packet: av.Packet[av.VideoStream], stream: av.VideoStream, size: tuple[int, int]
) -> None:
    """Decode the keyframe alone, as a stream's size and format can change at any keyframe."""
    frames = [*stream.cctx.decode(packet), *stream.cctx.decode(None)] if packet.is_keyframe else []
    stream.cctx.flush_buffers()
    if not (
        len(frames) == 1
        and (frames[0].width, frames[0].height) == size
        and max(size) <= MAX_REMUX_SIDE
        and is_browser_frame(frames[0], stream)
        and get_orientation(frames[0]) == Orientation()
    ):
        raise RemuxError
