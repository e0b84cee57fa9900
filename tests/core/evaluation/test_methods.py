from collections import Counter

import numpy as np
import pytest

from facecone.arrays import FaceSet
from facecone.evaluation.baselines import BASELINES, compute_baseline_scores
from facecone.evaluation.methods import MAX_FULL_SEARCH_PEOPLE, MAX_RANK, METHODS
from facecone.evaluation.trials import split_into_folds, trials_of
from facecone.search import Calibration

EMBEDDING_DIM = 64


def make_face_set(vectors):
    return FaceSet(np.array(vectors, np.float32), np.ones(len(vectors), np.float32))


def make_people_and_probes(count, offset=0):
    rng = np.random.default_rng(0)
    centers = rng.normal(offset, size=(count, EMBEDDING_DIM))
    return [
        [make_face_set(rng.normal(c, 0.3, (8, EMBEDDING_DIM))) for c in centers] for _ in range(2)
    ]


@pytest.mark.parametrize(
    ("baseline", "expected_id"),
    [("one-frame", 0), ("frame-vote", 1), ("best-frame", 2), ("pooled-cosine", 3)],
)
def test_baselines_rank_different_people_first_on_ambiguous_probe(baseline, expected_id):
    people = [make_face_set([row]) for row in np.eye(4)]
    probe = make_face_set([[5, 0, 0, 4], [0, 5, 0, 4], [0, 5, 0, 4], [0, 0, 9, 1]])
    assert compute_baseline_scores(BASELINES[baseline], people, [probe]).argmax() == expected_id


@pytest.mark.parametrize("name", METHODS)
def test_method_ranks_mate_first_for_separable_people(name):
    # The fractional kernel is meant for features that are never negative.
    people, probes = make_people_and_probes(4, offset=4 * (name == "kpa-fractional"))
    scores = METHODS[name](people, probes[::-1], Calibration.create_generic(EMBEDDING_DIM))
    assert scores.argmax(axis=1).tolist() == [3, 2, 1, 0]


def test_classifier_scores_only_shortlist_in_large_gallery():
    people, probes = make_people_and_probes(MAX_FULL_SEARCH_PEOPLE + 1)
    scores = METHODS["ahisd"](people, probes[-2:], Calibration.create_generic(EMBEDDING_DIM))
    assert np.isfinite(scores).sum(axis=1).tolist() == [MAX_RANK, MAX_RANK]
    assert scores.argmax(axis=1).tolist() == [MAX_FULL_SEARCH_PEOPLE - 1, MAX_FULL_SEARCH_PEOPLE]


@pytest.mark.parametrize("count", [3, 5, 12])
def test_split_into_folds_uses_each_probe_once_as_mated_and_once_as_impostor(count):
    people, probes = (
        list(zip("abcdefghijkl", s, strict=False)) for s in make_people_and_probes(count)
    )
    trials = split_into_folds(dict(people), probes)
    roles = Counter((name, name in trial.people) for trial in trials for name, _ in trial.probes)
    assert roles == {(name, is_mated): 1 for name, _ in probes for is_mated in (True, False)}


def test_trials_of_enrolls_first_set_and_never_probes_with_enrolled_set():
    first, second = (dict(zip("abc", sets, strict=True)) for sets in make_people_and_probes(3))
    for trial in trials_of([*first.items(), *second.items()]):
        assert trial.people.items() < first.items()
        assert not any(probe in trial.people.values() for _, probe in trial.probes)
