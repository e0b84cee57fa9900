"""The threshold for embeddings of unknown origin, which the gallery alone determines.

Nothing is assumed about the mean or the spread of impostor scores: some models give two strangers
a cosine similarity of 0.9. The probe's scores against other enrolled people are measured instead
(T-norm), after Fisher's transformation, which makes bounded similarities nearly normal.
"""

import math

import numpy as np
lazy from scipy.special import ndtri, stdtrit

from facecone.arrays import Vector
from facecone.search.decision import Threshold

MIN_EMBEDDING_DIM, MAX_EMBEDDING_DIM = 16, 4096
"""Below the minimum, similarities are too far from normal for the threshold to hold."""
MIN_GALLERY_SIZE = 10
"""In a smaller gallery, every probe is `unclear`."""
TAIL_FACTOR = 1.4
"""The upper tail of real faces' impostor scores is this much wider than their bulk."""
_MAX_SIMILARITY = 1 - 1e-6


def estimate_threshold(
    probe_scores: Vector, person_scores: Vector, gallery_mean: float, pair_rate: float
) -> Threshold:
    """Return the upper prediction bound of an impostor's score.

    Args:
        probe_scores: The probe's similarities to enrolled people other than its best candidate.
        person_scores: That candidate's similarities to the same people. If they exceed
            `gallery_mean`, the candidate resembles everybody, and the threshold rises (Z-norm).
        gallery_mean: The mean similarity of two enrolled people.
        pair_rate: The probability with which one impostor score may exceed the threshold.
    """
    if (count := len(probe_scores)) < MIN_GALLERY_SIZE - 1:
        return Threshold(1.0, math.inf)
    scores = _transform_scores(probe_scores)
    means = _transform_scores(np.array([person_scores.mean(), gallery_mean]))
    mean = float(scores.mean()) + max(float(means[0] - means[1]), 0)
    deviation = TAIL_FACTOR * float(scores.std(ddof=1))
    pair_rate = max(pair_rate, 1e-15)
    bound = math.tanh(mean - deviation * math.sqrt(1 + 1 / count) * stdtrit(count - 1, pair_rate))
    return Threshold(bound, bound - math.tanh(mean - deviation * ndtri(pair_rate)))


def _transform_scores(scores: Vector) -> Vector:
    transformed: Vector = np.arctanh(np.clip(scores, -_MAX_SIMILARITY, _MAX_SIMILARITY))
    return transformed
