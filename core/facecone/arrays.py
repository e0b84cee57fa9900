"""The array types that pipeline stages exchange, and L2 normalization."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.float32]
type Matrix = NDArray[np.float32]
type Image = NDArray[np.uint8]
"""An upright BGR image of shape (height, width, 3)."""


@dataclass(frozen=True, eq=False)
class FaceSet:
    """The input of a search: the embeddings of one track, or of one person's enrolled faces."""

    vectors: Matrix
    """Unnormalized embeddings, of shape (n_faces, embedding_dim)."""
    quality: Vector
    """Shape (n_faces,), in [0, 1]; NaN for an imported embedding, whose quality is unknown."""

    def __len__(self) -> int:
        return len(self.vectors)


def normalize_l2(vectors: Matrix) -> Matrix:
    """Scale a vector, or each row of a matrix, to unit L2 norm. A zero vector stays zero."""
    norms = np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-20)
    normalized: Matrix = vectors / norms[..., None]
    return normalized
