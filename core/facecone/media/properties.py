"""The metadata that relates a file's frames to a timeline and to the calendar."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

_TIMECODE = re.compile(r"([01]\d|2[0-3])[:;]([0-5]\d)[:;]([0-5]\d)([:;.,])(\d{2,3})", re.ASCII)
_DROP_FRAME_RATE = Fraction(30000, 1001)


@dataclass(frozen=True)
class MediaProperties:
    """A value that the file does not state is None."""

    frame_rate: Fraction | None = None
    """The nominal frames per second."""
    start_timecode: str | None = None
    """Of the first frame: HH:MM:SS:FF, or HH:MM:SS;FF if it is drop-frame."""
    captured: datetime | None = None
    """Naive if the file gives no UTC offset."""
    timestamp_origin: float = 0.0
    """The container's timestamp, in seconds, at which `Frame.time` is 0."""
    first_frame_time: float = 0.0
    """The first frame's `Frame.time`, which is positive if the audio starts earlier."""


def find_timecode(tag_sets: Iterable[Mapping[str, str]], frame_rate: Fraction | None) -> str | None:
    """Return the first `timecode` tag that is valid at `frame_rate`, in its canonical form."""
    for tags in tag_sets:
        if frame_rate and (match := _TIMECODE.fullmatch(tags.get("timecode", "").strip())):
            hours, minutes, seconds, separator, frames = match.groups()
            is_drop_frame = separator != ":" and frame_rate % _DROP_FRAME_RATE == 0
            if int(frames) < round(frame_rate):
                return f"{hours}:{minutes}:{seconds}{';' if is_drop_frame else ':'}{int(frames):02}"
    return None
