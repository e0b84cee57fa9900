"""The built-in calibrations on ORL: photos 1-5 are enrolled, and 6-10 are the probe."""

import pytest

from facecone.arrays import normalize_l2
from facecone.faces import make_face_set
from facecone.search import Calibration, parse_vectors
from tests.support.samples import load_orl_face
from tests.support.synthetic_gallery import SyntheticGallery, concatenate_faces

PERSON_IDS = range(1, 11)


def embed_photos(model, person, photos, mirror):
    images = [load_orl_face(person, photo) for photo in photos]
    detections = [(image, face) for image in images for face in model.detect_in_photo(image)[:1]]
    return make_face_set(
        [model.embed_face(image, face, mirror=mirror) for image, face in detections]
    )


@pytest.fixture(scope="module", params=["sface", "classic"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def gallery(model):
    people = {
        person: embed_photos(model, person, range(1, 6), mirror=True) for person in PERSON_IDS
    }
    return SyntheticGallery(Calibration.load(model.card.calibration)).enroll_people(people)


@pytest.fixture(scope="module")
def probes(model):
    return {
        person: embed_photos(model, person, range(6, 11), mirror=False) for person in PERSON_IDS
    }


@pytest.mark.parametrize("input_kind", ["images", "raw vectors", "unit vectors"])
def test_identify_matches_same_camera_probes_without_misidentification(
    model, gallery, probes, input_kind
):
    matched_ids = {}
    for person, faces in probes.items():
        vectors = normalize_l2(faces.vectors) if input_kind == "unit vectors" else faces.vectors
        probe = faces if input_kind == "images" else parse_vectors(vectors, model.card.width)
        matched_ids[person] = gallery.identify(probe).person
    assert all(match in (person, None) for person, match in matched_ids.items())
    assert sum(map(bool, matched_ids.values())) >= {"sface": 10, "classic": 5}[model.card.name]


def test_identify_and_verify_reject_same_camera_impostors(gallery, probes):
    for person, faces in probes.items():
        assert gallery.identify(faces, excluded_ids=[person]).person is None
        other_ids = [other_id for other_id in PERSON_IDS if other_id != person]
        assert not any(gallery.searcher.verify(faces, other_id).person for other_id in other_ids)


def test_verify_rejects_impostor_probe_with_one_enrolled_photo(model, gallery, probes):
    enrolled_face = parse_vectors(gallery.people[1].vectors[:1], model.card.width)
    for person in PERSON_IDS[1:]:
        probe = concatenate_faces(enrolled_face, probes[person])
        assert gallery.searcher.verify(probe, 1).person is None
