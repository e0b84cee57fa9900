"""Distances between the nearest points of regularized affine hulls: SANP, RNP and CRNP."""

import numpy as np
from scipy.linalg import block_diag
from sklearn.linear_model import Lasso, ridge_regression
from sklearn.preprocessing import normalize

from facecone.sets.base import SetClassifier, check_positive, merge_by_class
from facecone.sets.hulls import AffineHull
from facecone.sets.subspaces import Doubles, Indices, compute_basis

_EPSILON = 1e-12


class SANP(SetClassifier):
    """Sparse approximated nearest points (Hu, Mian and Owens, 2012). A score is -distance.

    For sets X and Y, it finds points p and q of their affine hulls, and coefficients a and b, that
    minimize `E + lambda_X |a|_1 + lambda_Y |b|_1`, where
    `E = |p - q|^2 + gamma (|p - a X|^2 + |q - b Y|^2)`. The distance is E.

    Args:
        approximation_weight: gamma.
        sparsity: lambda_X, as a fraction of the value at which X's mean gets no coefficients.
        scale_by_size: Whether to multiply the distance by the sum of the hulls' dimensions, as
            published. This favors the classes with the fewest rows.

    Attributes:
        sets_: The merged rows of each class.
        hulls_: The `AffineHull` of each class.
    """

    def __init__(
        self,
        *,
        approximation_weight: float = 0.01,
        sparsity: float = 0.1,
        scale_by_size: bool = True,
    ) -> None:
        self.approximation_weight = approximation_weight
        self.sparsity = sparsity
        self.scale_by_size = scale_by_size

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(approximation_weight=self.approximation_weight, sparsity=self.sparsity)
        self.sets_ = merge_by_class(sets, class_indices)
        self.hulls_ = list(map(_fit_hull, self.sets_))

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        classes = list(zip(self.sets_, self.hulls_, strict=True))
        probes = ((rows, _fit_hull(rows)) for rows in sets)
        return -np.array([[self._compute_distance(*a, *b) for b in classes] for a in probes])

    def _compute_distance(
        self, left: Doubles, left_hull: AffineHull, right: Doubles, right_hull: AffineHull
    ) -> float:
        (left_mean, left_basis), (right_mean, right_basis) = left_hull, right_hull
        gamma, root = self.approximation_weight, self.approximation_weight**0.5
        # E = |target - v @ directions - (a, b) @ samples|^2, where v holds the hull coordinates.
        target = np.concatenate([right_mean - left_mean, root * left_mean, root * right_mean])
        directions = np.hstack(
            [np.vstack([left_basis, -right_basis]), -root * block_diag(left_basis, right_basis)]
        )
        samples = np.hstack(
            [np.zeros((len(left) + len(right), left.shape[1])), root * block_diag(left, right)]
        )
        # v is unpenalized, so projecting out `directions` leaves a lasso in (a, b).
        system = np.vstack([target, samples])
        system -= np.linalg.solve(directions @ directions.T, directions @ system.T).T @ directions
        max_products = [np.abs(left @ left_mean).max(), np.abs(right @ right_mean).max()]
        lambdas = 2 * gamma * self.sparsity * np.maximum(max_products, _EPSILON)
        target, design = system[0], system[1:].T / lambdas.repeat([len(left), len(right)])
        lasso = Lasso(
            0.5 / len(target), fit_intercept=False, precompute=True, max_iter=100_000, tol=1e-6
        )
        residual = target - design @ lasso.fit(design, target).coef_
        return float(residual @ residual) * (max(len(directions), 1) if self.scale_by_size else 1)


class RNP(SetClassifier):
    """Regularized nearest points (Yang, Zhu, Van Gool and Zhang, 2013). A score is -distance.

    For the L2-normalized rows Q of a probe and X of a class, it minimizes
    `|a Q - b X|^2 + (1 - sum a)^2 + (1 - sum b)^2 + lambda_Q |a|^2 + lambda_X |b|^2`.
    The distance is the first term.

    Args:
        probe_penalty: lambda_Q.
        class_penalty: lambda_X.
        scale_by_size: Whether to multiply the distance by the sum of the nuclear norms of Q and X,
            as published. This favors the classes with the fewest rows.

    Attributes:
        sets_: The merged and normalized rows of each class.
        nuclear_norms_: Their nuclear norms, shape (n_classes,).
    """

    def __init__(
        self, *, probe_penalty: float = 0.1, class_penalty: float = 1e-3, scale_by_size: bool = True
    ) -> None:
        self.probe_penalty = probe_penalty
        self.class_penalty = class_penalty
        self.scale_by_size = scale_by_size

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(probe_penalty=self.probe_penalty, class_penalty=self.class_penalty)
        self.sets_: list[Doubles] = list(map(normalize, merge_by_class(sets, class_indices)))
        self.nuclear_norms_ = np.array([np.linalg.norm(rows, "nuc") for rows in self.sets_])

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        probes = list(map(normalize, sets))
        distances = np.stack([self._compute_distances(probe) for probe in probes])
        if self.scale_by_size:
            distances *= self.nuclear_norms_ + [[np.linalg.norm(rows, "nuc")] for rows in probes]
        return -distances

    def _compute_distances(self, probe: Doubles) -> Doubles:
        solutions = ((rows, *self._find_nearest_points(probe, rows)) for rows in self.sets_)
        return np.array([np.sum((point - b @ rows) ** 2) for rows, point, b in solutions])

    def _find_nearest_points(self, probe: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
        """Return the probe's point a Q, shape (n_features,), and b, shape (n_rows,)."""
        sizes = [len(probe), len(rows)]
        scales = np.repeat([self.probe_penalty, self.class_penalty], sizes) ** -0.5
        design = np.vstack([np.vstack([probe, -rows]).T, np.eye(2).repeat(sizes, axis=1)])
        target = np.repeat([0.0, 1.0], [probe.shape[1], 2])
        coefficients = scales * ridge_regression(design * scales, target, 1.0, solver="cholesky")
        return coefficients[: len(probe)] @ probe, coefficients[len(probe) :]


class CRNP(RNP):
    """Collaboratively regularized nearest points (Wu, Minoh and Mukunoki, 2013).

    It solves the problem of `RNP` once per probe, with all classes' rows as X. The distance to
    class i is `|a Q - b_i X_i|^2 / |b_i|^2`. The parameters and attributes are those of `RNP`.
    """

    def __init__(
        self, *, probe_penalty: float = 1.0, class_penalty: float = 1.0, scale_by_size: bool = True
    ) -> None:
        super().__init__(
            probe_penalty=probe_penalty, class_penalty=class_penalty, scale_by_size=scale_by_size
        )

    def _compute_distances(self, probe: Doubles) -> Doubles:
        point, coefficients = self._find_nearest_points(probe, np.concatenate(self.sets_))
        by_class = np.split(coefficients, np.cumsum([len(rows) for rows in self.sets_])[:-1])
        points = np.stack([b @ rows for b, rows in zip(by_class, self.sets_, strict=True)])
        energies = np.maximum([b @ b for b in by_class], _EPSILON)
        return np.asarray(np.sum((point - points) ** 2, axis=1) / energies)


def _fit_hull(rows: Doubles) -> AffineHull:
    mean = rows.mean(axis=0)
    return mean, compute_basis(rows - mean)
