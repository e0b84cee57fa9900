from io import BytesIO

import numpy as np
import pytest

import facecone
from facecone.arrays import normalize_l2
from facecone.errors import InvalidInputError
from facecone.faces.detectors.scrfd import ScrfdDetector
from tests.support.api_client import write_clip
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


@pytest.fixture(scope="module")
def scrfd(insightface_dir):
    return facecone.load_model("scrfd", insightface_dir, accept_non_commercial=True)


def track_file(model, file):
    with facecone.open_media(file) as media:
        return sorted(facecone.track(model, media), key=lambda track: track.start)


def test_scrfd_agrees_with_yunet_on_position_and_confidence(scrfd, sface):
    image = compose_scene(load_orl_face(1, 1), load_orl_face(5, 1), size=(650, 370))
    actual, expected = (
        sorted(model.detect_faces(image), key=lambda face: face.center[0])
        for model in (scrfd, sface)
    )
    assert len(actual) == 2
    for face, expected_face in zip(actual, expected, strict=True):
        assert face.box == pytest.approx(expected_face.box, abs=0.15 * face.size)
        assert face.landmarks == pytest.approx(expected_face.landmarks, abs=0.1 * face.size)
        assert face.confidence == pytest.approx(expected_face.confidence, abs=0.06)
    assert scrfd.detect_in_photo(compose_scene()) == []


def test_scrfd_tracks_each_appearance(scrfd, tmp_path):
    tracks = track_file(scrfd, write_clip(tmp_path / "a.mp4", (2,), (5, 7), numbers=(6,)))
    spans = [time for track in tracks for time in (track.start, track.end)]
    assert spans == pytest.approx([0, 2, 2, 4, 2, 4], abs=0.11)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_photo_search_with_scrfd_finds_rotated_face(scrfd, quarter_turns):
    image = compose_scene(load_orl_face(2, 1))
    (upright,), (rotated,) = (
        track_file(scrfd, BytesIO(encode_jpeg(np.rot90(image, turns).copy())))
        for turns in (0, quarter_turns)
    )
    embeddings = [normalize_l2(track.faces[0].embedding) for track in (upright, rotated)]
    assert np.dot(*embeddings) > 0.85


def test_scrfd_rejects_network_with_other_outputs():
    with pytest.raises(InvalidInputError, match="12 outputs; SCRFD has 9"):
        ScrfdDetector(type("Session", (), {"output_count": 12})())
