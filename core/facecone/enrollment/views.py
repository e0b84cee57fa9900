"""Classifies faces by head pose, to tell which views of a person are not enrolled."""

from collections.abc import Iterable
from typing import Literal, get_args

from facecone.arrays import Matrix
from facecone.faces.quality import measure_nose_offset

View = Literal["frontal", "left", "right"]
"""The direction in which a face is turned, as seen in the image."""
MIN_TURNED_NOSE_OFFSET = 0.2
"""95% of frontal mugshots are below this, and 95% of those turned by 45 degrees are above it."""


def classify_view(landmarks: Matrix) -> View:
    """Return the view of a face from its (5, 2) `landmarks`."""
    nose_offset = measure_nose_offset(landmarks)
    if abs(nose_offset) < MIN_TURNED_NOSE_OFFSET:
        return "frontal"
    return "right" if nose_offset > 0 else "left"


def list_missing_views(face_landmarks: Iterable[Matrix]) -> list[View]:
    """Return the views that none of the faces has. With no face, nothing is known to be missing."""
    present_views = set(map(classify_view, face_landmarks))
    return [view for view in get_args(View) if present_views and view not in present_views]
