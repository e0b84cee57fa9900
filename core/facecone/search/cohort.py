"""Source normalization: removes from a probe what other people's tracks from its source share.

A source is a camera or a file. Its optics, angle and lighting add a bias to every embedding, which
raises impostor scores and hides identity.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from facecone.arrays import Matrix, Vector, normalize_l2
from facecone.search.pooling import WeightedEmbeddings

MIN_COHORT_SIZE = 6
"""With fewer other people, a probe is not normalized."""
MAX_COHORT_SIZE = 64
SAME_PERSON_SIMILARITY = 0.4
"""Pooled embeddings with at least this cosine similarity count as one person's."""
PRIOR_TRACK_COUNT = 3
"""The weight, in tracks, of the prior that a source has no bias."""
RIDGE = 2.5
"""Regularizes the cohort's scatter matrix. A higher value removes less of each direction."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """One pooled embedding for each person who was recently seen in a source."""

    embeddings: Matrix
    """Unit vectors, oldest first, of shape (n_people, embedding_dim)."""

    @classmethod
    def create_empty(cls, embedding_dim: int) -> Self:
        return cls(np.empty((0, embedding_dim), np.float32))

    def __len__(self) -> int:
        return len(self.embeddings)

    def add_tracks(self, means: Iterable[Vector]) -> Cohort:
        """Return the cohort with these pooled embeddings, each replacing those of its person.

        A person who is always in view therefore has the same weight as one who passed once.
        """
        embeddings = np.vstack([self.embeddings, *means])
        is_other_person = embeddings[len(self) :] @ embeddings.T < SAME_PERSON_SIMILARITY
        member_rows = list(range(len(self)))
        for row, is_other in enumerate(is_other_person.tolist(), len(self)):
            other_rows = [member_row for member_row in member_rows if is_other[member_row]]
            member_rows = [*other_rows[1 - MAX_COHORT_SIZE :], row]
        return Cohort(embeddings[member_rows])

    def exclude_people(self, *means: Vector) -> Cohort:
        """Return the cohort without the people whose pooled embeddings are `means`."""
        similarities = self.embeddings @ np.stack(means).T
        return Cohort(self.embeddings[(similarities < SAME_PERSON_SIMILARITY).all(axis=1)])


class SourceNormalizer:
    """Maps x to unit((I + R'R / RIDGE)^-1 (x - m)), for a cohort's mean m and residuals R.

    This is the linear discriminant that separates x from the cohort (exemplar LDA). The cohort
    must exclude the probe's person, or their identity would be removed too.
    """

    def __init__(self, cohort: Cohort) -> None:
        self.residual_bias = PRIOR_TRACK_COUNT / (PRIOR_TRACK_COUNT + len(cohort))
        """The fraction of the source's bias that remains after normalization."""
        self._mean = cohort.embeddings.mean(axis=0) * (1 - self.residual_bias)
        self._residuals = residuals = cohort.embeddings - self._mean
        # The Woodbury identity reduces the inverse to the size of the cohort.
        gram_matrix = residuals @ residuals.T + RIDGE * np.eye(len(cohort), dtype=np.float32)
        self._dual_rows = np.linalg.inv(gram_matrix) @ residuals

    def __call__(self, faces: WeightedEmbeddings) -> WeightedEmbeddings:
        offsets = faces.embeddings - self._mean
        offsets -= offsets @ self._residuals.T @ self._dual_rows
        return WeightedEmbeddings(normalize_l2(offsets), faces.weights)

    def normalize_cohort(self) -> Matrix:
        """Return each member as the others would normalize it, shape (n_people, embedding_dim)."""
        return normalize_l2(self._dual_rows)
