"""Estimates a gallery's impostor distribution from its own embeddings, without labels.

Two enrolled people are an impostor pair. So, with few exceptions, are an enrolled person and a
member of a source's cohort. The estimate is shrunk toward the calibration, which is its prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facecone.arrays import Matrix, Vector
from facecone.search.calibration import Calibration, ImpostorDistribution

PRIOR_PAIR_COUNT = 200
"""The weight, in impostor pairs, of a fitted calibration."""
GENERIC_PRIOR_PAIR_COUNT = 6
PRIOR_PERSON_COUNT = 16
"""The weight, in enrolled people, of the prior that a probe's mean impostor score is typical."""
SAME_CAMERA_OFFSET = 1.2
"""The minimum mean of same-camera impostor scores under a generic calibration, in deviations."""
OUTLIER_Z_SCORE = 3.5
"""A pair with a higher score is taken for a duplicate, a twin or a mated pair, and is ignored."""
_MAD_TO_DEVIATION = 1.4826
_MIN_PAIR_COUNT = 3
"""Among fewer pairs, the median cannot reveal a duplicate."""


@dataclass(frozen=True)
class ScoreMoments:
    """The statistics of `pair_count` impostor scores."""

    mean: float = 0.0
    variance: float = 0.0
    """The variance around each probe's own estimated mean."""
    pair_count: int = 0

    @classmethod
    def from_scores(cls, scores: Matrix) -> Self:
        """Measure `scores`, of shape (n_probes, n_people), without their outliers."""
        if scores.size < _MIN_PAIR_COUNT:
            return cls()
        offsets = scores - np.median(scores)
        is_inlier = offsets <= OUTLIER_Z_SCORE * _MAD_TO_DEVIATION * np.median(np.abs(offsets))
        mean = float(scores[is_inlier].mean())
        offsets = (scores - mean) * is_inlier
        other_sums = offsets.sum(axis=1, keepdims=True) - offsets
        residuals = offsets - other_sums / (scores.shape[1] - 1 + PRIOR_PERSON_COUNT)
        return cls(mean, float(np.mean(residuals[is_inlier] ** 2)), int(is_inlier.sum()))

    @classmethod
    def from_people(cls, means: Matrix) -> Self:
        """Measure all pairs of `means`, which has one unit vector per person."""
        count = len(means)
        if count < _MIN_PAIR_COUNT:
            return cls()
        scores = (means @ means.T)[~np.eye(count, dtype=bool)].reshape(count, count - 1)
        moments = cls.from_scores(scores)
        return replace(moments, pair_count=moments.pair_count // 2)


def update_calibration(
    calibration: Calibration, moments: ScoreMoments, probe_scores: Vector | None = None
) -> Calibration:
    """Return `calibration` with its impostor distributions moved toward the measured `moments`.

    A gallery has too few pairs to show the upper tail, so the tail keeps its calibrated shape.

    Args:
        probe_scores: One probe's similarities to enrolled people other than its best candidate.
            They shift the cross-camera mean (T-norm), as some probes resemble everybody.
    """
    prior_count = GENERIC_PRIOR_PAIR_COUNT if calibration.is_generic else PRIOR_PAIR_COUNT
    weight = moments.pair_count / (moments.pair_count + prior_count)

    def shrink_value(prior: float, measured: float) -> float:
        return prior + weight * (measured - prior)

    prior, tail, same_camera = calibration.get_bulk(), calibration.crowd, calibration.neighbours
    mean = shrink_value(prior.mean, moments.mean)
    deviation = shrink_value(prior.deviation**2, moments.variance) ** 0.5
    if probe_scores is not None:
        offsets = np.minimum(probe_scores - mean, OUTLIER_Z_SCORE * deviation)
        mean += float(offsets.sum()) / (len(offsets) + PRIOR_PERSON_COUNT)
    if calibration.bulk is None:  # a high `crowd` may reflect footage that the gallery cannot show
        mean, deviation = max(mean, prior.mean), max(deviation, prior.deviation)
    scale = deviation / prior.deviation
    tail = ImpostorDistribution(
        mean=mean + scale * (tail.mean - prior.mean), deviation=scale * tail.deviation
    )
    if calibration.is_generic:
        same_camera = ImpostorDistribution(
            mean=shrink_value(same_camera.mean, max(SAME_CAMERA_OFFSET * deviation, mean)),
            deviation=tail.deviation,
        )
    bulk = ImpostorDistribution(mean=mean, deviation=deviation)
    return calibration.model_copy(update={"bulk": bulk, "crowd": tail, "neighbours": same_camera})
