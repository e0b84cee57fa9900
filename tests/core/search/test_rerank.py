import subprocess
import sys

import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.search import Calibration
from facecone.search.pooling import WeightedEmbeddings
from facecone.search.rerank import rerank_candidates, score_with_angles, score_with_forest
from tests.support.synthetic_gallery import make_faces

NO_NEGATIVES = np.empty((0, 128), np.float32)


def make_embeddings(person, count, seed=0):
    return WeightedEmbeddings(
        normalize_l2(make_faces(person, count, seed=seed).vectors), np.ones(count, np.float32)
    )


@pytest.mark.parametrize("person", range(5))
def test_forest_ranks_mate_first_deterministically_for_any_set_size(person):
    candidates = [make_embeddings(n, count).embeddings for n, count in enumerate([1, 2, 3, 8, 40])]
    first, second = (
        score_with_forest(make_embeddings(person, 6, seed=1), candidates, NO_NEGATIVES)
        for _ in range(2)
    )
    assert first.argmax() == person
    assert (first == second).all()


@pytest.mark.parametrize(("probe_size", "candidate_sizes"), [(1, [5, 5]), (5, [5]), (5, [5, 1, 1])])
def test_forest_returns_none_with_too_little_training_data(probe_size, candidate_sizes):
    candidates = [make_embeddings(n, count).embeddings for n, count in enumerate(candidate_sizes)]
    assert (
        score_with_forest(make_embeddings(0, probe_size, seed=1), candidates, NO_NEGATIVES) is None
    )


def make_lit_faces(rng, person_basis, lighting_basis, lighting_weights):
    """Each face mixes a person's own response to each light with one that all people share."""
    rows = lighting_weights @ (person_basis + lighting_basis)
    rows += 0.1 * rng.normal(size=rows.shape)
    return WeightedEmbeddings(normalize_l2(rows.astype(np.float32)), np.ones(len(rows), np.float32))


@pytest.mark.parametrize("rerank", ["epcc", "forest"])
def test_rerank_promotes_mate_whose_span_contains_probe_without_raising_scores(rerank):
    rng = np.random.default_rng(0)
    lighting_basis, *person_bases = rng.normal(size=(21, 6, 128))
    mate, *others = (
        make_lit_faces(rng, basis, lighting_basis, np.eye(6).repeat(2, axis=0))
        for basis in person_bases
    )
    probe = make_lit_faces(rng, person_bases[0], lighting_basis, rng.uniform(size=(4, 6)))
    negatives = np.stack([faces.mean for faces in others[3:]])
    similarities = [0.5, 0.6, 0.55, 0.1]
    scores = rerank_candidates(rerank, probe, [mate, *others[:3]], negatives, similarities)
    assert scores[0] == 0.5 > max(scores[1:])
    assert np.less_equal(scores, similarities).all()


@pytest.mark.parametrize("rerank", ["epcc", "forest"])
def test_rerank_does_not_separate_person_enrolled_twice(rerank):
    candidates = [make_embeddings(0, 8, seed) for seed in (2, 3)]
    probe = make_embeddings(0, 6, seed=1)
    negatives = np.stack([make_embeddings(person, 1).mean for person in range(1, 17)])
    similarities = [float(faces.mean @ probe.mean) for faces in candidates]
    first, second = rerank_candidates(rerank, probe, candidates, negatives, similarities)
    assert abs(first - second) < Calibration.create_generic(128).margin


def test_angles_rank_weak_single_face_mate_above_large_unrelated_set():
    rng = np.random.default_rng(0)
    rows = normalize_l2(rng.normal(size=(25, 128)).astype(np.float32))
    probe = WeightedEmbeddings(rows[:8], np.ones(8, np.float32))
    mate = normalize_l2(0.45 * probe.mean + rows[8:9])
    mate_score, unrelated_score = score_with_angles(probe, [mate, rows[9:]])
    assert mate_score > unrelated_score


def test_rerank_module_does_not_import_scikit_learn():
    code = "import sys, facecone.search.rerank; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
