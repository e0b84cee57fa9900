"""Uncalibrated 512-dimensional embeddings, whose impostor scores have a deviation of 0.044."""

import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.search import Calibration, parse_vectors
from tests.support.synthetic_gallery import SyntheticGallery, make_faces, make_gallery

DIM = 512


def make_face(person, seed=0, bias=0):
    common = np.random.default_rng(10**6).normal(size=DIM)
    return parse_vectors(make_faces(person, 1, DIM, seed, noise=1.2).vectors + bias * common, DIM)


def enroll_people(size, bias=0):
    people = {person: make_face(person, bias=bias) for person in range(size)}
    return SyntheticGallery(Calibration.create_generic(DIM)).enroll_people(people)


def test_gallery_lowers_generic_threshold_to_its_own_impostor_scores():
    assert enroll_people(1).identify(make_face(0, seed=1)).person is None
    gallery = enroll_people(20)
    assert [gallery.identify(make_face(n, seed=1)).person for n in range(20)] == list(range(20))


@pytest.mark.parametrize("size", [3, 20, 400])
@pytest.mark.parametrize("bias", [0, 1])
def test_gallery_rejects_impostors_who_share_its_bias(size, bias):
    gallery = enroll_people(size, bias)
    impostors = [make_face(person, bias=bias) for person in range(1000, 1100)]
    assert {gallery.identify(faces, rerank="none").person for faces in impostors} == {None}


@pytest.mark.parametrize("size", [3, 20])
def test_duplicate_person_barely_changes_threshold(size):
    thresholds = [
        enroll_people(size).enroll_people({999: faces}).identify(make_face(1, seed=1)).threshold
        for faces in (make_face(999), make_face(0))
    ]
    assert thresholds[1] == pytest.approx(thresholds[0], abs=0.05)


def test_threshold_is_independent_of_enrollment_order_and_deleted_people():
    gallery = enroll_people(0)
    for start in (300, 200, 100, 0):
        gallery.enroll_people({n: make_face(n) for n in range(start, start + 100)})
    gallery.identify(make_face(1))
    for person in range(390, 400):
        gallery.remove_person(person)
    expected = enroll_people(390).identify(make_face(1)).threshold
    assert gallery.identify(make_face(1)).threshold == pytest.approx(expected, abs=1e-6)


def test_estimate_fpir_exceeds_target_only_if_no_threshold_separates_people():
    assert make_gallery(0).searcher.estimate_fpir(0.003, 0) == 0
    assert 0 < enroll_people(400).searcher.estimate_fpir(0.003, 400) <= 0.003 + 1e-9
    rows = normalize_l2(1 + 0.1 * np.random.default_rng(0).normal(size=(50, 1, 128)))
    clones = make_gallery(0).enroll_people({n: parse_vectors(rows[n], 128) for n in range(50)})
    assert clones.searcher.estimate_fpir(0.003, 50) > 0.1
