"""An index for seeking by byte offset in MPEG-TS, raw H.264 and other formats that have none."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import av

from facecone.media.timestamps import TimestampNormalizer

_MAX_LEADING_SECONDS = 0.5
"""Seconds of frames that an open GOP may store after its keyframe, but display before it."""
_MAX_DELAY_SECONDS = 2.0
"""Seconds from decoding to display above which a packet's timestamps are inconsistent."""


@dataclass(frozen=True)
class Keyframe:
    """The packet of a codec keyframe."""

    time: float
    """Seconds from the start of the video. Without timestamps, it excludes the leading frames."""
    position: int
    """The byte offset in the file."""


@dataclass(frozen=True)
class KeyframeIndex:
    """The keyframes of one stream after its first frame, in order."""

    keyframes: list[Keyframe]
    duration: float | None
    """Seconds, or None if the packets cannot be timed."""

    def find_keyframe(self, time: float) -> Keyframe | None:
        """Return the last keyframe that is certainly displayed before `time`, if any."""
        count = bisect_right(self.keyframes, time - _MAX_LEADING_SECONDS, key=lambda k: k.time)
        return self.keyframes[count - 1] if count else None


def build_keyframe_index(
    packets: Iterable[av.Packet[av.VideoStream]],
    normalizer: TimestampNormalizer,
    is_timed: bool,
    is_interlaced: bool,
) -> KeyframeIndex:
    """Index the `packets` of one stream without decoding them, up to any that is unreadable.

    Unless the stream `is_timed`, packets are timed by counting them, so each must be one frame.
    If the stream `is_interlaced`, a packet of unknown duration may be a field.
    """
    keyframes, time = [], 0.0
    with suppress(av.FFmpegError, OSError, IndexError):
        for packet in (packet for packet in packets if packet.size):
            pts, dts, tick = packet.pts, packet.dts, float(packet.time_base or 0)
            packet_duration = (packet.duration or 0) * tick
            packet_duration = packet_duration or (0 if is_interlaced else normalizer.step)
            if not is_timed and not math.isclose(packet_duration, normalizer.step, rel_tol=0.1):
                return KeyframeIndex([], None)
            # Only the decoding timestamps are monotonic.
            time = normalizer.normalize(None if dts is None else dts * tick)
            delay = 0.0 if pts is None or dts is None else (pts - dts) * tick
            if packet.is_keyframe and packet.pos and time > 0 and 0 <= delay < _MAX_DELAY_SECONDS:
                keyframes.append(Keyframe(time + delay, packet.pos))
    return KeyframeIndex(keyframes, time + normalizer.step)
