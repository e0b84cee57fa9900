"""The tracker's result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facecone.faces import Face


@dataclass(frozen=True, eq=False)
class Track:
    """One appearance of one person: an immutable snapshot."""

    id: int
    """Unique within one tracker, or one pass over a file."""
    start: float
    """Seconds from the start of the video to when the face was first seen."""
    end: float
    """When the face was last seen: in a recording, just before its last frame ends.

    In an open track, an identity switch can move it back.
    """
    boxes: NDArray[np.float64]
    """Shape (n_boxes, 5): time in seconds, and x0, y0, x1, y1 in pixels. Interpolate the rows."""
    faces: list[Face]
    """A few faces, selected for quality and diversity, in order of time."""
    ended: bool = False
    """Whether this snapshot is final."""
    stream_index: int = 0
    """The container's index of the video stream that shows the face."""
