"""Selects the frame that an event's snapshot shows."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facecone.media import Frame
from facecone.media.snapshot import encode_snapshot
from facecone.tracking import Track, TrackerConfig

_KEYFRAME_INTERVAL = TrackerConfig().keyframe_interval
_KEYFRAME_COUNT = 3
"""The tracker reports a face one keyframe late at most, and holds these frames itself."""


@dataclass(frozen=True)
class Snapshot:
    jpeg: bytes
    time: float
    box: list[float]
    """The track's box at `time`, in the frame's pixels."""
    quality: float
    """That of the face in this frame, or 0 if none was embedded there."""
    frame_size: tuple[int, int] | None = None
    """The frame's width and height, or None if `jpeg` is only the face's crop."""


@dataclass
class _Keyframe:
    frame: Frame

    @cached_property
    def jpeg(self) -> bytes:
        return encode_snapshot(self.frame.image)


class SnapshotSelector:
    """Keeps one camera's last keyframes, and one JPEG for each open track."""

    def __init__(self) -> None:
        self._keyframes: deque[_Keyframe] = deque(maxlen=_KEYFRAME_COUNT)
        self._snapshots: dict[int, Snapshot] = {}

    def add_frame(self, frame: Frame) -> None:
        """Keep `frame` if the tracker analyzes it."""
        keyframes = self._keyframes
        if not keyframes or not 0 <= frame.time - keyframes[-1].frame.time < _KEYFRAME_INTERVAL:
            keyframes.append(_Keyframe(frame))

    def select_snapshot(self, track: Track) -> Snapshot:
        """Return the track's best frame so far. Call it for every report of the track."""
        best = self._snapshots.pop(track.id, None)
        if best and best.time > track.end:  # an identity switch gave that frame to another track
            best = None
        qualities = {track.end: 0.0} | {face.time: face.quality for face in track.faces}
        for keyframe in self._keyframes:
            quality = qualities.get(time := keyframe.frame.time)
            if quality is not None and (best is None or quality > best.quality):
                box = _interpolate_box(track, time)
                best = Snapshot(keyframe.jpeg, time, box, quality, keyframe.frame.size)
        if best is None:
            face = max(track.faces, key=lambda face: face.quality)
            return Snapshot(face.crop, face.time, face.box.tolist(), face.quality)
        if not track.ended:
            self._snapshots[track.id] = best
        return best


def _interpolate_box(track: Track, time: float) -> list[float]:
    times, *edges = track.boxes.T
    return [float(np.interp(time, times, edge)) for edge in edges]
