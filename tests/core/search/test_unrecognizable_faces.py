import io
from itertools import permutations

import numpy as np
import pytest

from facecone.arrays import FaceSet
from facecone.enrollment.subject import find_subject
from facecone.errors import InvalidInputError
from facecone.faces import make_face_set
from facecone.gallery import calibration_of
from facecone.search import Calibration, Searcher
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.unrecognizable_faces import DEGRADATIONS, embed_degraded_face


@pytest.fixture(scope="module")
def calibration(sface):
    return calibration_of(sface.card)


@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_unrecognizable_faces_match_nobody(sface, calibration, kind):
    people = [make_face_set([embed_degraded_face(sface, person, kind)]) for person in range(1, 17)]

    def count_false_positives(calibration):
        # The gallery is empty, because self-calibration on these faces would also reject them.
        searcher = Searcher(calibration)
        decisions = [searcher.compare_sets(*pair, 0.003) for pair in permutations(people, 2)]
        return sum(decision.status == "known" for decision in decisions)

    assert count_false_positives(calibration.model_copy(update={"unrecognizable": None})) > 0
    assert count_false_positives(calibration) == 0


def test_unrecognizable_face_does_not_change_score_of_other_faces(sface, calibration):
    enrolled, probe = (
        sface.embed_face(image, sface.detect_in_photo(image)[0])
        for image in (load_orl_face(1, 1), load_orl_face(1, 3))
    )
    noisy = embed_degraded_face(sface, 2, "noisy")
    searcher = Searcher(calibration)
    expected = searcher.compare_sets(make_face_set([probe]), make_face_set([enrolled]), 0.003)
    face_sets = make_face_set([noisy, probe]), make_face_set([noisy, enrolled])
    actual = searcher.compare_sets(*face_sets, 0.003)
    assert (actual.status, actual.faces_used) == ("known", 1)
    assert actual.score == pytest.approx(expected.score, abs=1e-5)


def test_unrecognizable_gallery_face_scores_zero_against_recognizable_probe(sface, calibration):
    person = make_face_set([embed_degraded_face(sface, 1, "noisy")])
    offset = np.random.default_rng(0).normal(size=128).astype(np.float32)
    probe = FaceSet(person.vectors + offset, person.quality)
    searcher = Searcher.from_people(calibration, [person])
    assert searcher.pool_probe(probe).is_recognizable.all()
    assert searcher.identify(probe).score == 0


@pytest.mark.parametrize(("kind", "person"), [("blurred", 4), ("occluded", 6)])
def test_find_subject_refuses_to_enroll_unrecognizable_face(sface, kind, person):
    photo = io.BytesIO(encode_jpeg(DEGRADATIONS[kind](load_orl_face(person, 1))))
    with pytest.raises(InvalidInputError, match=r"a\.jpg shows an unrecognizable face") as raised:
        find_subject(sface, [("a.jpg", photo)], is_enrollment=True)
    assert raised.value.code == "poor_face"


def test_calibration_file_keeps_unrecognizable_regions(calibration, tmp_path):
    calibration.save(tmp_path / "copy.json")
    assert Calibration.load(tmp_path / "copy.json").unrecognizable == calibration.unrecognizable
