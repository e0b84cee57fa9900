"""One-class EPCC: a tight cone around one set (Cevikalp and Yavuz, equation 5)."""

import numpy as np

from facecone.arrays import Matrix, Vector
from facecone.sets.cone import Cone, augment_features

_MIN_GAMMA = 0.01
_MAX_WEIGHT_RATIO = 0.99


def fit_one_class(
    positives: Matrix,
    negatives: Matrix | None = None,
    *,
    center: Vector | None = None,
    l2_penalty: float = 1.0,
    tightness: float = 0.1,
    shrinkage: float = 0.0,
    prior_spread: float = 0.0,
    prior_count: float = 0.0,
    steps: int = 600,
) -> Cone:
    """Minimize equation 5 by projected subgradient descent, subject to |w| < gamma.

    A feature's spread is its mean |x - c|.

    Args:
        positives: Shape (n_positives, n_features).
        negatives: Optional, shape (n_negatives, n_features).
        center: The cone's vertex c, shape (n_features,); by default the mean of `positives`.
        l2_penalty: The paper's lambda, which regularizes w.
        tightness: The paper's s, in units of the spread. About this fraction of `positives` ends
            outside the cone. Above 1, the problem is unbounded.
        shrinkage: The strength of a penalty that moves gamma toward 1 / (n_features * spread).
            The objective is linear in gamma, so a few rows do not determine it.
        prior_spread: The prior value of the spread.
        prior_count: The weight of `prior_spread`, as a number of rows.
        steps: The number of iterations.
    """
    count, dim = positives.shape
    center = positives.mean(axis=0) if center is None else center
    offsets = positives - center
    spread = (np.abs(offsets).sum(axis=0) + prior_count * prior_spread) / (count + prior_count)
    scale = dim * np.maximum(spread, 1e-3 * spread.mean() or 1e-6)

    # theta = (w, gamma) * scale, so gamma starts at 1 and one step size suits all data.
    x_positive = augment_features(offsets / scale)
    x_negative = None if negatives is None else augment_features((negatives - center) / scale)
    initial_theta = np.arange(2, dtype=np.float32).repeat(dim)
    quadratic_term = np.concatenate([dim * l2_penalty / scale**2, np.full_like(scale, shrinkage)])
    linear_term = initial_theta * (tightness * x_positive.mean(axis=0) + shrinkage / dim)

    theta, weighted_sum = initial_theta, np.zeros_like(initial_theta)
    for step in range(1, steps + 1):
        gradient = (x_positive @ theta > 1) @ x_positive / count - linear_term
        if x_negative is not None:
            gradient -= (x_negative @ theta < 2) @ x_negative / len(x_negative)
        step_size = step**-0.5 / (1 + shrinkage)
        theta = (theta - step_size * dim * gradient) / (1 + step_size * quadratic_term)
        _project_to_bounded_cone(theta)
        weighted_sum += step * theta
    weights, gamma = weighted_sum.reshape(2, dim) / (scale * steps * (steps + 1) / 2)
    return Cone(center, weights, gamma, 1.0)


def _project_to_bounded_cone(theta: Vector) -> None:
    """Clip `theta` = (w, gamma) in place to |w| < gamma, which bounds the region f(x) < 0."""
    weights, gamma = theta.reshape(2, -1)
    np.maximum(gamma, _MIN_GAMMA, out=gamma)
    limit = _MAX_WEIGHT_RATIO * gamma
    np.maximum(np.minimum(weights, limit), -limit, out=weights)
