"""Reorders the top candidates by their principal angles and a classifier fitted per probe."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np

from facecone.arrays import Matrix, Vector, normalize_l2
from facecone.search.pooling import WeightedEmbeddings
from facecone.sets.binary import fit_binary
from facecone.sets.manifolds import ForestParameters, fit_forest
from facecone.sets.subspaces import Kernel

Rerank = Literal["epcc", "forest", "none"]

type Classifier = Callable[[WeightedEmbeddings, Sequence[Matrix], Matrix], Vector | None]
"""Maps (probe, each candidate's faces, negatives of shape (n, embedding_dim)) to one score per
candidate, in about 0..1, or to None if there is too little training data."""

MAX_PROBE_FACES = 32
MAX_CANDIDATE_FACES = 16
RIDGE = 0.2
"""Damps the directions of a set's span along which its faces hardly vary."""
CHANCE_FACTOR = 3.0
"""The squared cosine between a probe and an unrelated span, over rank / embedding_dim."""
MAX_CHANCE = 0.5

MIN_NEGATIVES = 8
CLASS_COST = 4.0
"""The SVM's C, summed over a class. It is low because a probe has fewer faces than dimensions."""

FOREST_KERNELS = (Kernel("linear"), Kernel("gaussian", 1), Kernel("polynomial", 2))
FOREST_PARAMETERS = ForestParameters(
    tree_count=24, dimensions=MAX_CANDIDATE_FACES, sample_count=4, sample_size=2
)


def rerank_candidates(
    rerank: Rerank,
    probe: WeightedEmbeddings,
    candidates: Sequence[WeightedEmbeddings],
    negatives: Matrix,
    similarities: Sequence[float],
) -> list[float] | None:
    """Return the candidates' final scores, or None if the reranker does not apply.

    The fused score is a weighted mean of the similarity, the cosine of the smallest principal angle
    and the classifier's score. Its best candidate keeps their similarity, and those with a higher
    similarity move below them. No score rises, because a classifier has a best candidate even for
    an impostor. No gap widens, so that two look-alikes stay within the decision's margin.
    """
    if rerank not in RERANKERS or not candidates:
        return None
    classify, classifier_weight = RERANKERS[rerank]
    candidate_sets = [
        faces.embeddings[np.argsort(-faces.embeddings @ probe.mean)[:MAX_CANDIDATE_FACES]]
        for faces in candidates
    ]
    classifier_scores = classify(probe, candidate_sets, negatives)
    if classifier_scores is None:
        return None
    terms = [similarities, score_with_angles(probe, candidate_sets), classifier_scores]
    fused_scores = np.average(np.array(terms), axis=0, weights=[1, 1, classifier_weight])
    best_index = int(fused_scores.argmax())
    leads = np.subtract(similarities, similarities[best_index]).clip(min=0)
    penalties = leads + np.minimum(leads, fused_scores[best_index] - fused_scores)
    return list(map(float, np.subtract(similarities, penalties)))


def score_with_angles(probe: WeightedEmbeddings, candidate_sets: Sequence[Matrix]) -> Vector:
    """Return the cosine of the smallest principal angle with each set, corrected for chance.

    A span of many faces is near every probe. Uncorrected, it would outrank a mate with one face.
    """
    bases = _compute_damped_bases(candidate_sets)
    (probe_basis,) = _compute_damped_bases([probe.embeddings[:MAX_PROBE_FACES]])
    cosines = np.linalg.svdvals(bases @ probe_basis.T)[:, 0]
    ranks = np.square(bases).sum(axis=(1, 2))
    chance = np.minimum(CHANCE_FACTOR * ranks / bases.shape[2], MAX_CHANCE)
    return np.asarray(np.sqrt((cosines**2 - chance).clip(min=0) / (1 - chance)))


def score_with_epcc(
    probe: WeightedEmbeddings, candidate_sets: Sequence[Matrix], negatives: Matrix
) -> Vector | None:
    """Fit a binary EPCC, and evaluate it at the point of each set's span nearest to the probe.

    That point combines the enrolled poses and lightings into the probe's own. `negatives` must
    exclude the candidates, which hold the mate.
    """
    if len(negatives) < MIN_NEGATIVES:
        return None
    positives = probe.embeddings[:MAX_PROBE_FACES]
    cone = fit_binary(
        positives,
        negatives,
        center=probe.mean,
        positive_cost=CLASS_COST / len(positives),
        negative_cost=CLASS_COST / len(negatives),
    )
    negative_mean = float(cone(negatives).mean())
    value_range = negative_mean + cone.bias
    if value_range < 1e-6:
        return None
    bases = _compute_damped_bases(candidate_sets)
    nearest_points = normalize_l2(np.vecmat(bases @ probe.mean, bases))
    return (negative_mean - cone(nearest_points)) / value_range


def score_with_forest(
    probe: WeightedEmbeddings, candidate_sets: Sequence[Matrix], negatives: Matrix
) -> Vector | None:
    """Score with a forest fitted to the candidates, so that enrollment needs no retraining."""
    if len(probe) < 2 or sum(len(rows) > 1 for rows in candidate_sets) < 2:
        return None
    probe_set, *class_sets = (
        rows[:MAX_CANDIDATE_FACES].astype(np.float64)
        for rows in (probe.embeddings, *candidate_sets)
    )
    forest = fit_forest(class_sets, FOREST_KERNELS, FOREST_PARAMETERS, np.random.default_rng(0))
    return np.asarray(forest.score_sets([probe_set])[0], np.float32)


def _compute_damped_bases(sets: Sequence[Matrix]) -> Matrix:
    """Return B for each set X, such that B^T B = X^T (X X^T + RIDGE I)^-1 X.

    B^T B is the ridge projection onto X's span. The result has shape (n_sets, max_rows,
    embedding_dim), and is padded with zero rows.
    """
    rows = np.zeros((len(sets), max(map(len, sets)), sets[0].shape[1]), np.float32)
    for padded_rows, set_rows in zip(rows, sets, strict=True):
        padded_rows[: len(set_rows)] = set_rows
    grams = rows @ rows.mT + RIDGE * np.eye(rows.shape[1], dtype=np.float32)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(grams)) @ rows, np.float32)


RERANKERS: Mapping[Rerank, tuple[Classifier, float]] = {
    "epcc": (score_with_epcc, 0.6),
    "forest": (score_with_forest, 0.1),
}
"""Each classifier and its weight in the fused score, in which the other two terms have 1 each."""
