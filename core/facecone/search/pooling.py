"""Pools a set of weighted embeddings: mean, duplicate removal and outlier removal."""

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Matrix, Vector, normalize_l2

MAX_POOLED_FACES = 256
NEAREST_FACE_COUNT = 3
DUPLICATE_SIMILARITY = 0.97
"""Faces with at least this cosine similarity count as one observation."""
UNRECOGNIZABLE_WEIGHT = 2.0**-24
"""The weight of a face that carries no identity. It is positive, so every set has a mean."""
_MIN_PAIR_SIMILARITY = 0.3


@dataclass(frozen=True, eq=False)
class WeightedEmbeddings:
    """Centered, L2-normalized embeddings (n_faces, embedding_dim) and their weights (n_faces,)."""

    embeddings: Matrix
    weights: Vector

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: slice | list[int] | np.ndarray) -> WeightedEmbeddings:
        return WeightedEmbeddings(self.embeddings[rows], self.weights[rows])

    @cached_property
    def mean(self) -> Vector:
        """The weighted mean, normalized again because noise shortens a mean of unit vectors."""
        return normalize_l2(self.weights @ self.embeddings)

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def is_recognizable(self) -> NDArray[np.bool_]:
        """Whether each face carries an identity, shape (n_faces,)."""
        return self.weights > UNRECOGNIZABLE_WEIGHT

    def estimate_reliability(self, prior_similarity: float) -> float:
        """Return the expected cosine between `mean` and the population mean (Spearman-Brown).

        That is sqrt(r / (r + (1 - r) / n)). n is the effective number of faces, and r is their mean
        pairwise cosine, to which `prior_similarity` contributes as one more face.
        """
        fractions = self.weights / self.total_weight
        mean, inverse_n = fractions @ self.embeddings, float(fractions @ fractions)
        r = max(float(mean @ mean) - inverse_n + inverse_n * prior_similarity, _MIN_PAIR_SIMILARITY)
        return math.sqrt(r / (r + (1 - r) * inverse_n))

    def select_nearest(self, embedding: Vector) -> WeightedEmbeddings:
        """Return the `NEAREST_FACE_COUNT` faces most similar to `embedding`."""
        if len(self) <= NEAREST_FACE_COUNT:
            return self
        return self[np.argsort(self.embeddings @ embedding)[-NEAREST_FACE_COUNT:]]

    def remove_duplicates(self) -> WeightedEmbeddings:
        """Apply non-maximum suppression by weight. The result is independent of the input order.

        Unrecognizable faces are removed too, unless there is no other: then one remains.
        """
        if len(self) == 1:
            return self
        pending_rows = np.lexsort((self.embeddings[:, 0], -self.weights))
        pending_rows = pending_rows[: max(np.count_nonzero(self.is_recognizable), 1)]
        selected_rows: list[int] = []
        while len(pending_rows) and len(selected_rows) < MAX_POOLED_FACES:
            best_row, pending_rows = pending_rows[0], pending_rows[1:]
            selected_rows.append(best_row)
            similarities = self.embeddings @ self.embeddings[best_row]
            pending_rows = pending_rows[similarities[pending_rows] < DUPLICATE_SIMILARITY]
        return self[selected_rows]

    def remove_outliers(self, min_similarity: float) -> WeightedEmbeddings:
        """Return the highest-weight consensus set: faces above `min_similarity` to one face."""
        is_similar = self.embeddings @ self.embeddings.T > min_similarity
        np.fill_diagonal(is_similar, True)
        is_inlier = is_similar[np.argmax(is_similar @ self.weights)]
        # The similarity of two poor faces is noisy, so faces near the inliers' mean are kept too.
        return self[is_inlier | (self.embeddings @ self[is_inlier].mean > min_similarity)]


def compute_row_slices(sets: Iterable[Sized]) -> Iterator[slice]:
    """Return the slice of each set in the concatenation of `sets`."""
    return starmap(slice, pairwise(accumulate(map(len, sets), initial=0)))
