"""Baselines for the set classifiers. Each compares a probe with every person's mean embedding."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from facecone.arrays import FaceSet, Matrix, Vector, normalize_l2
from facecone.search.calibration import Calibration
from facecone.search.normalization import EmbeddingNormalizer
from facecone.search.pooling import WeightedEmbeddings

type Baseline = Callable[[WeightedEmbeddings, Matrix], Vector]
"""Maps a probe and the people's means, (n_people, embedding_dim), to scores, (n_people,)."""

_TIE_BREAK_WEIGHT = 1e-3


def score_first_frame(probe: WeightedEmbeddings, means: Matrix) -> Vector:
    """Return the cosine similarity of the probe's first face."""
    return means @ probe[:1].mean


def score_frame_votes(probe: WeightedEmbeddings, means: Matrix) -> Vector:
    """Average each face's vote for its nearest person, weighted so that a weak match scores low."""
    cosines = probe.embeddings @ means.T
    votes = np.where(cosines == cosines.max(axis=1, keepdims=True), cosines.clip(min=0), 0)
    return np.asarray(probe.weights @ (votes + _TIE_BREAK_WEIGHT * cosines) / probe.total_weight)


def score_best_frame(probe: WeightedEmbeddings, means: Matrix) -> Vector:
    """Return the maximum cosine similarity over the probe's faces."""
    return np.asarray((probe.embeddings @ means.T).max(axis=0))


def score_pooled_mean(probe: WeightedEmbeddings, means: Matrix) -> Vector:
    """Return the cosine similarity of the probe's mean."""
    return means @ probe.mean


BASELINES: Mapping[str, Baseline] = {
    "one-frame": score_first_frame,
    "frame-vote": score_frame_votes,
    "best-frame": score_best_frame,
    "pooled-cosine": score_pooled_mean,
}


def compute_baseline_scores(
    baseline: Baseline,
    people: Sequence[FaceSet],
    probes: Sequence[FaceSet],
    calibration: Calibration | None = None,
) -> Matrix:
    """Return scores, shape (n_probes, n_people). A `calibration` centers and weights the faces."""
    normalize = EmbeddingNormalizer(calibration) if calibration else _normalize_unweighted
    means = np.stack([normalize(person).mean for person in people])
    return np.stack([baseline(normalize(probe), means) for probe in probes])


def _normalize_unweighted(faces: FaceSet) -> WeightedEmbeddings:
    return WeightedEmbeddings(normalize_l2(faces.vectors), np.ones(len(faces), np.float32))
