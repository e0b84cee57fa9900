"""Fits a calibration to labeled face sets."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice

import numpy as np

from facecone.arrays import FaceSet, normalize_l2
from facecone.errors import InvalidInputError
from facecone.search import impostor_scores
from facecone.search.calibration import SAME_CAMERA_PEOPLE, Calibration, ImpostorDistribution
from facecone.search.decision import DEFAULT_FALSE_NAME_RATE
from facecone.search.impostor_scores import LabeledSets
from facecone.search.normalization import EmbeddingNormalizer
from facecone.search.segment import SAMPLE_SIZE
from facecone.search.self_calibration import ScoreMoments, update_calibration
from facecone.search.vectors import validate_face_set

MIN_PEOPLE = 5
"""The minimum number of people with two or more sets."""
MIN_PEOPLE_FOR_CENTERING = 30
MAX_SAME_CAMERA_PEOPLE = 100
"""The maximum number of people that every set is fully scored against. It bounds the run time."""
REFERENCE_GALLERY_SIZE = 1000
"""The number of people at which two cross-camera distributions are compared."""


def fit_calibration(sets: LabeledSets, base: Calibration) -> Calibration:
    """Return `base` with its impostor distributions fitted to `sets`, pairs of (name, faces).

    A threshold increases fully to the measured value. It decreases only as far as the number of
    impostor pairs supports an estimate at the default FPIR.

    Raises:
        InvalidInputError: `no_face`, `wrong_width` or `too_little_footage`.
    """
    _validate_sets(sets, base.embedding_dim)
    people = dict(sorted(sets, key=lambda labeled_set: len(labeled_set[1])))
    calibration = _fit_center(base, people)
    if base.is_generic:
        means = np.stack(
            [EmbeddingNormalizer(calibration)(faces).mean for faces in people.values()]
        )
        base = update_calibration(base, ScoreMoments.from_people(means[:SAMPLE_SIZE]))
    subset = dict(islice(people.items(), MAX_SAME_CAMERA_PEOPLE))
    cross_scores = impostor_scores.compute_cross_camera_scores(calibration, people, sets)
    same_scores = list(impostor_scores.compute_same_camera_scores(calibration, subset, sets))
    cross_camera = impostor_scores.fit_cross_camera_distribution(cross_scores)
    same_camera = impostor_scores.fit_same_camera_distribution([same_scores])
    cross_pairs, same_pairs = (len(gallery) * (len(people) - 1) / 2 for gallery in (people, subset))
    cross_camera = _update_prior(base.crowd, cross_camera, cross_pairs, REFERENCE_GALLERY_SIZE)
    same_camera = _update_prior(base.neighbours, same_camera, same_pairs, SAME_CAMERA_PEOPLE)
    # The gallery measures its own mean impostor score, which must not be counted twice.
    bulk = base.get_bulk()
    bulk = bulk.model_copy(update={"mean": max(bulk.mean, round(float(cross_scores.mean()), 4))})
    distributions = {"bulk": bulk, "crowd": cross_camera, "neighbours": same_camera}
    return calibration.model_copy(update={**distributions, "is_generic": False})


def _validate_sets(sets: LabeledSets, embedding_dim: int) -> None:
    for name, faces in sets:
        validate_face_set(faces, embedding_dim, f"A set of {name!r}")
    person_count = sum(count > 1 for count in Counter(name for name, _ in sets).values())
    if person_count < MIN_PEOPLE:
        raise InvalidInputError(
            "too_little_footage",
            f"Calibration requires at least {MIN_PEOPLE} people with two or more clips or sets of "
            f"frames each; the dataset has {person_count}",
        )


def _fit_center(base: Calibration, people: Mapping[str, FaceSet]) -> Calibration:
    """Set the mean embedding of an uncentered model, given enough people to estimate it."""
    is_centered = any(any(norm_bin.centre) for norm_bin in base.grades)
    if is_centered or len(people) < MIN_PEOPLE_FOR_CENTERING:
        return base
    person_means = [normalize_l2(faces.vectors).mean(axis=0) for faces in people.values()]
    update = {"centre": tuple(np.mean(person_means, axis=0).astype(float).round(4).tolist())}
    norm_bins = tuple(norm_bin.model_copy(update=update) for norm_bin in base.grades)
    return base.model_copy(update={"grades": norm_bins})


def _update_prior(
    prior: ImpostorDistribution, sample: ImpostorDistribution, pair_count: float, person_count: int
) -> ImpostorDistribution:
    """Shift `prior` toward `sample`, which was measured on `pair_count` impostor pairs.

    For a decrease, the prior's weight is the number of pairs per expected false positive among
    `person_count` people. Keeping the deviation keeps the threshold's growth with gallery size.
    """
    fpir = DEFAULT_FALSE_NAME_RATE
    old, new = (scores.compute_threshold(fpir, person_count) for scores in (prior, sample))
    weight = 1 if new > old else pair_count / (pair_count + person_count / fpir)
    return prior.model_copy(update={"mean": round(prior.mean + weight * (new - old), 4)})
