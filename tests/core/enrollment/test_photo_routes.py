"""`find_subject` and `track_photo` share one photo search."""

import io
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from facecone.enrollment.subject import find_subject
from facecone.faces.photo_search import MIRROR_QUALITY_THRESHOLD
from facecone.media import open_photo
from facecone.tracking import track_photo
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def encode_photo(size, scale):
    return encode_jpeg(compose_scene(load_orl_face(1, 6), size=size, scale=scale))


def find_probe_faces(model, *contents):
    files = [("a.jpg", io.BytesIO(content)) for content in contents]
    return [face for _, face in find_subject(model, files, is_enrollment=False).faces]


@pytest.mark.parametrize(
    ("size", "scale"), [((160, 120), 0.35), *(((2800, 2100), scale) for scale in (0.7, 3.5, 9))]
)
def test_face_is_bit_identical_in_probe_of_one_or_two_photos_and_in_track(sface, size, scale):
    content = encode_photo(size, scale)
    [track] = track_photo(sface, open_photo(io.BytesIO(content)))
    [expected] = track.faces
    faces = find_probe_faces(sface, content) + find_probe_faces(sface, content, content)
    assert len(faces) == 3
    for face in faces:
        np.testing.assert_array_equal(face.embedding, expected.embedding)
        np.testing.assert_array_equal(face.box, expected.box)
        assert (face.quality, face.crop) == (expected.quality, expected.crop)


def test_track_photo_adds_mirror_image_to_poor_face(sface):
    photo = open_photo(io.BytesIO(encode_photo((160, 120), 0.35)))
    [detection] = sface.detect_in_photo(photo.decode_image())
    expected = sface.embed_face(photo.decode_image(), detection, mirror=True)
    assert expected.quality < MIRROR_QUALITY_THRESHOLD
    [track] = track_photo(sface, photo)
    np.testing.assert_array_equal(track.faces[0].embedding, expected.embedding)


def test_track_photo_orders_faces_of_all_stages_by_size_in_source_pixels(sface):
    image = compose_scene(size=(4000, 3000))
    tiles = [(100, 1.5), (600, 12), (2400, 4)]
    for person, (left, scale) in enumerate(tiles, 1):
        face = cv2.resize(load_orl_face(person, 1), None, fx=scale, fy=scale)
        image[800 : 800 + face.shape[0], left : left + face.shape[1]] = face
    photo = open_photo(io.BytesIO(encode_jpeg(image)))
    boxes = [track.faces[0].box for track in track_photo(sface, photo)]
    expected_centers = [left + 46 * scale for left, scale in (tiles[1], tiles[2], tiles[0])]
    assert [(box[0] + box[2]) / 2 for box in boxes] == pytest.approx(expected_centers, abs=60)
    [largest] = track_photo(sface, photo, max_faces=1)
    np.testing.assert_array_equal(largest.faces[0].box, boxes[0])


@pytest.mark.parametrize("is_enrollment", [False, True])
def test_find_subject_decodes_and_detects_once_in_large_portrait(sface, monkeypatch, is_enrollment):
    files = [("a.jpg", io.BytesIO(encode_photo((4000, 3000), 12)))]
    model = replace(sface, detector=Mock(wraps=sface.detector))
    monkeypatch.setattr(cv2, "imdecode", Mock(wraps=cv2.imdecode))
    find_subject(model, files, is_enrollment=is_enrollment)
    assert (cv2.imdecode.call_count, model.detector.call_count) == (1, 1)
