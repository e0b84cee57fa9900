"""Computes impostor (non-mated) scores, and fits distributions to their upper tail."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from facecone.arrays import FaceSet, Vector
from facecone.search.calibration import SAME_CAMERA_PEOPLE, Calibration, ImpostorDistribution
from facecone.search.decision import DEFAULT_FALSE_NAME_RATE
from facecone.search.normalization import EmbeddingNormalizer
from facecone.search.probe import Probe

type LabeledSets = Sequence[tuple[str, FaceSet]]
"""Pairs of (person's name, face set)."""

SAFETY_MARGIN = 0.03
"""Added to the same-camera threshold, because it is measured on few cameras and people."""
_TAIL_PROBABILITIES = np.logspace(-3, -4.7, 8)
_MIN_DEVIATION = 1e-3


def compute_cross_camera_scores(
    calibration: Calibration, people: Mapping[str, FaceSet], probes: LabeledSets
) -> Vector:
    """Return the cosine similarity of the means of every non-mated (probe, person) pair."""
    normalize = EmbeddingNormalizer(calibration)
    person_means = np.stack([normalize(faces).mean for faces in people.values()])
    probe_means = np.stack([normalize(faces).mean for _, faces in probes])
    is_non_mated = np.not_equal.outer([name for name, _ in probes], list(people))
    return np.asarray((probe_means @ person_means.T)[is_non_mated])


def fit_bulk_distribution(scores: Vector) -> ImpostorDistribution:
    return _make_distribution(float(scores.mean()), float(scores.std()))


def fit_cross_camera_distribution(scores: Vector) -> ImpostorDistribution:
    """Fit a line to the top quantiles or, if `scores` are too few for those, use their moments."""
    if len(scores) * _TAIL_PROBABILITIES[-1] < 1:
        return fit_bulk_distribution(scores)
    z_scores = [-NormalDist().inv_cdf(probability) for probability in _TAIL_PROBABILITIES]
    deviation, mean = np.polyfit(z_scores, np.quantile(scores, 1 - _TAIL_PROBABILITIES), 1)
    return _make_distribution(mean, deviation)


def compute_same_camera_scores(
    calibration: Calibration, people: Mapping[str, FaceSet], probes: LabeledSets
) -> Iterator[float]:
    """Yield score / reliability for non-mated pairs, with one, three or all faces on each side."""
    normalize = EmbeddingNormalizer(calibration)
    gallery = [
        (name, person, person.estimate_reliability(calibration.steadiness))
        for name, faces in people.items()
        for subset in _sample_subsets(faces)
        for person in [normalize(subset).remove_duplicates()]
    ]
    for probe_name, faces in probes:
        for subset in _sample_subsets(faces):
            probe = Probe.from_faces(normalize(subset), calibration)
            for name, person, reliability in gallery:
                if name != probe_name:
                    score = probe.score_person(person, calibration)
                    yield score / (probe.reliability * reliability)


def fit_same_camera_distribution(
    camera_scores: Sequence[Sequence[float]], safety_margin: float = SAFETY_MARGIN
) -> ImpostorDistribution:
    """Fit a distribution that meets the default FPIR on the camera with the highest scores."""
    pair_rate = DEFAULT_FALSE_NAME_RATE / SAME_CAMERA_PEOPLE
    deviation = float(np.concatenate(camera_scores).std())
    quantile = max(float(np.quantile(scores, 1 - pair_rate)) for scores in camera_scores)
    mean = quantile + safety_margin + deviation * NormalDist().inv_cdf(pair_rate)
    return _make_distribution(mean, deviation)


def _make_distribution(mean: float, deviation: float) -> ImpostorDistribution:
    deviation = max(round(deviation, 4), _MIN_DEVIATION)
    return ImpostorDistribution(mean=round(mean, 4), deviation=deviation)


def _sample_subsets(faces: FaceSet) -> list[FaceSet]:
    """Return the middle face, up to three evenly spaced faces, and all faces."""
    selections = [len(faces) // 2], slice(None, None, -(-len(faces) // 3))
    return [*(FaceSet(faces.vectors[rows], faces.quality[rows]) for rows in selections), faces]
