"""Distances between affine and convex hulls (Cevikalp and Triggs, 2010)."""

import numpy as np
from scipy.optimize import nnls

from facecone.sets.base import SetClassifier, check_positive, merge_by_class
from facecone.sets.subspaces import Doubles, Indices, compute_basis

type AffineHull = tuple[Doubles, Doubles]
"""The mean, shape (n_features,), and an orthonormal basis, shape (rank, n_features)."""

_CONSTRAINT_WEIGHT = 1e4
"""The penalty that makes each hull's coefficients sum to 1, relative to the data's extent."""


class AHISD(SetClassifier):
    """The affine hull image set distance (Cevikalp and Triggs, 2010). A score is its negative.

    Args:
        dimensions: The maximum number of principal directions of a hull.

    Attributes:
        hulls_: The `AffineHull` of each class.
    """

    def __init__(self, *, dimensions: int = 16) -> None:
        self.dimensions = dimensions

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(dimensions=self.dimensions)
        self.hulls_ = [self._fit_hull(rows) for rows in merge_by_class(sets, class_indices)]

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        probes = map(self._fit_hull, sets)
        return -np.array([[_compute_affine_distance(a, b) for b in self.hulls_] for a in probes])

    def _fit_hull(self, rows: Doubles) -> AffineHull:
        mean = rows.mean(axis=0)
        # Two hulls that together span the whole space always intersect.
        max_rank = (rows.shape[1] - 1) // 2
        return mean, compute_basis(rows - mean, min(self.dimensions, max_rank))


class CHISD(SetClassifier):
    """The convex hull image set distance (Cevikalp and Triggs, 2010). A score is its negative.

    Attributes:
        sets_: The merged rows of each class.
    """

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        self.sets_ = merge_by_class(sets, class_indices)

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        return -np.array([[_compute_convex_distance(a, b) for b in self.sets_] for a in sets])


def _compute_affine_distance(left: AffineHull, right: AffineHull) -> float:
    """Return min over v of ||(mean_l - mean_r) - [basis_l, basis_r] v||."""
    offset, basis = left[0] - right[0], np.concatenate([left[1], right[1]]).T
    return float(np.linalg.norm(offset - basis @ np.linalg.lstsq(basis, offset)[0]))


def _compute_convex_distance(left: Doubles, right: Doubles) -> float:
    """Return min ||a @ left - b @ right|| over non-negative a and b that each sum to 1."""
    points = np.concatenate([left - left[0], left[0] - right]).T
    sum_constraints = np.eye(2).repeat([len(left), len(right)], axis=1)
    weight = _CONSTRAINT_WEIGHT * np.abs(points).max()
    targets = np.concatenate([np.zeros(len(points)), [weight, weight]])
    system = np.concatenate([points, weight * sum_constraints])
    coefficients = nnls(system, targets, maxiter=30 * system.shape[1])[0]
    return float(np.linalg.norm(points @ coefficients))
