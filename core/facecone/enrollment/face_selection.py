"""Selects a high-quality, diverse subset of one person's faces."""

from collections.abc import Sequence

import numpy as np

from facecone.arrays import FaceSet, normalize_l2
from facecone.faces import Face, make_face_set

_MIN_DISTANCE = 0.01
"""A face within this cosine distance of a selected face is a duplicate."""


def select_diverse_faces(
    faces: Sequence[Face], limit: int, known: FaceSet | None = None
) -> list[Face]:
    """Select up to `limit` faces, and return them in order of time.

    Greedy: each step maximizes quality x sqrt(cosine distance to the nearest selected face).
    The faces in `known` count as selected.
    """
    face_set = make_face_set(faces)
    embeddings = normalize_l2(face_set.vectors)
    distances = np.ones(len(faces))
    if known is not None:
        distances = (1 - embeddings @ normalize_l2(known.vectors).T).min(axis=1).clip(min=0)
    selected_faces: list[Face] = []
    while len(selected_faces) < limit and distances.max() > _MIN_DISTANCE:
        gains = (face_set.quality + 0.01) * np.sqrt(distances) * (distances > _MIN_DISTANCE)
        best_index = int(np.argmax(gains))
        selected_faces.append(faces[best_index])
        distances = np.minimum(distances, 1 - embeddings @ embeddings[best_index]).clip(min=0)
    return sorted(selected_faces, key=lambda face: face.time)
