"""A face in one image: its detection, and its embedded form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facecone.arrays import FaceSet, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Detection:
    """A detected face, in the pixel coordinates of the detector's input image."""

    box: Vector
    """(x0, y0, x1, y1)."""
    landmarks: Matrix
    """Shape (5, 2): the eyes, the tip of the nose and the corners of the mouth."""
    confidence: float

    @property
    def center(self) -> Vector:
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def size(self) -> float:
        """The square root of the box's area, in pixels."""
        x0, y0, x1, y1 = self.box.tolist()
        return math.sqrt(abs((x1 - x0) * (y1 - y0)))

    def contains(self, point: Vector) -> bool:
        """Return whether `point`, (x, y), is inside the box or on its edge."""
        return bool((self.box[:2] <= point).all() and (point <= self.box[2:]).all())


@dataclass(frozen=True, eq=False)
class Face:
    """An embedded face, with the data needed to match, display and re-embed it."""

    embedding: Vector
    """Shape (embedding_dim,), not L2-normalized."""
    quality: float
    """In [0, 1]."""
    crop: bytes
    """A JPEG of the face with a margin around it."""
    landmarks: Matrix
    """Shape (5, 2), in the crop's pixel coordinates."""
    box: Vector
    """(x0, y0, x1, y1), in the pixel coordinates of the upright source image."""
    time: float = 0.0
    """Seconds from the start of the video; 0 in a photo."""
    confidence: float = 1.0
    """The detection confidence, in [0, 1]. It is not stored."""


def make_face_set(faces: Sequence[Face]) -> FaceSet:
    """Stack the embeddings and qualities of `faces`, which must not be empty."""
    return FaceSet(
        np.stack([face.embedding for face in faces]),
        np.array([face.quality for face in faces], np.float32),
    )
