"""The extended polyhedral conic function (Cevikalp and Yavuz, section 2.2)."""

from dataclasses import dataclass

import numpy as np

from facecone.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Cone:
    """f(x) = w . (x - c) + gamma . |x - c| - b, which is negative inside the cone.

    `center` (c), `weights` (w) and `gamma` have shape (n_features,); `bias` is b.
    """

    center: Vector
    weights: Vector
    gamma: Vector
    bias: float

    def __call__(self, rows: Matrix) -> Vector:
        """Evaluate f on `rows`, shape (n_rows, n_features). The result has shape (n_rows,)."""
        offsets = rows - self.center
        return np.asarray(offsets @ self.weights + np.abs(offsets) @ self.gamma - self.bias)

    def compute_terms(self, rows: Matrix) -> Matrix:
        """Return each feature's term of f(x) + b, shape (n_rows, n_features)."""
        offsets = rows - self.center
        return np.asarray(offsets * self.weights + np.abs(offsets) * self.gamma)


def augment_features(offsets: Matrix) -> Matrix:
    """Map x - c to (x - c, |x - c|), shape (n_rows, 2 * n_features), in which f is linear."""
    return np.concatenate([offsets, np.abs(offsets)], axis=1)
