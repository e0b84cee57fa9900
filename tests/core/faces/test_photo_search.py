"""The photo search finds faces at any angle, and of any size relative to the photo."""

import io
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.faces.detectors.pyramid import MAX_UNTILED_PIXELS, detect_small_faces
from facecone.faces.detectors.tiles import MAX_TILE_SIZE
from facecone.faces.face import Detection
from facecone.faces.photo_search import embed_photo_face, search_photo
from facecone.media import open_photo
from facecone.tracking import track_photo
from tests.support.samples import compose_scene, load_orl_face


def open_image(image, suffix=".bmp"):
    return open_photo(io.BytesIO(cv2.imencode(suffix, image)[1].tobytes()))


def find_faces(model, image, suffix=".bmp"):
    return [track.faces[0] for track in track_photo(model, open_image(image, suffix))]


def compute_similarity(left_face, right_face):
    return normalize_l2(left_face.embedding) @ normalize_l2(right_face.embedding)


def get_center(face):
    return (face.box[:2] + face.box[2:]) / 2


def paste_face(image, person, scale, left, top):
    face = cv2.resize(load_orl_face(person, 1), None, fx=scale, fy=scale)
    image[top : top + face.shape[0], left : left + face.shape[1]] = face


def rotate_image(image, angle):
    """Return `image` rotated about its center, and the 2 x 3 transform."""
    height, width = image.shape[:2]
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    return cv2.warpAffine(image, transform, (width, height), borderValue=(110,) * 3), transform


@pytest.mark.parametrize(("person", "angle"), [*enumerate([45, 90, 117, 180, 200, 270, 310], 1)])
def test_rotated_face_has_upright_embedding_and_crop_and_source_box(sface, person, angle):
    image = compose_scene(size=(500, 500))
    paste_face(image, person, 1.3, 100, 130)
    [expected] = find_faces(sface, image)
    rotated_image, transform = rotate_image(image, angle)
    [face] = find_faces(sface, rotated_image)
    assert compute_similarity(face, expected) > 0.8
    assert get_center(face) == pytest.approx(transform @ [*get_center(expected), 1], abs=10)
    assert compute_similarity(sface.reembed_face(face), expected) > 0.8


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_large_photo_yields_all_faces(sface, quarter_turns):
    image = compose_scene(size=(2600, 900))
    for person, scale, left in [(1, 5, 200), (2, 1.5, 1200), (3, 0.45, 2000)]:
        paste_face(image, person, scale, left, 150)
    expected_faces = find_faces(sface, image, ".jpg")
    faces = find_faces(sface, np.rot90(image, quarter_turns), ".jpg")
    assert len(faces) == len(expected_faces) == 3
    assert min(map(compute_similarity, faces, expected_faces, strict=True)) > 0.7


def test_upside_down_face_beside_upright_face_is_corrected(sface):
    upright_faces = load_orl_face(1, 1), load_orl_face(2, 1)
    expected_faces = find_faces(sface, compose_scene(*upright_faces))
    faces = find_faces(sface, compose_scene(upright_faces[0], upright_faces[1][::-1, ::-1].copy()))
    faces, expected_faces = (
        sorted(f, key=lambda face: face.box[0]) for f in (faces, expected_faces)
    )
    assert len(faces) == 2
    assert min(map(compute_similarity, faces, expected_faces, strict=True)) > 0.8


def test_upright_photo_needs_no_additional_inference(sface):
    image = compose_scene(load_orl_face(1, 1))
    model = replace(sface, detector=Mock(wraps=sface.detector))
    [detection] = model.detect_in_photo(image)
    expected_call_count = model.detector.call_count
    model.detector.reset_mock()
    [stage] = search_photo(model, open_image(image))
    assert model.detector.call_count == expected_call_count
    face = embed_photo_face(model, *stage.detections)
    np.testing.assert_array_equal(face.embedding, sface.embed_face(image, detection).embedding)


def test_photo_without_face_yields_no_face_at_any_angle(sface):
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    assert find_faces(sface, cv2.resize(noise, (400, 400), interpolation=cv2.INTER_CUBIC)) == []


@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_small_face_beside_large_face_is_found(sface, suffix):
    image = compose_scene(size=(4000, 1200))
    paste_face(image, 1, 8, 300, 100)
    paste_face(image, 3, 0.33, 3100, 600)
    _, small_face = find_faces(sface, image, suffix)
    [expected] = find_faces(sface, image[400:800, 2900:3300], suffix)
    assert get_center(small_face) == pytest.approx(np.add(get_center(expected), [2900, 400]), abs=3)


def test_panorama_yields_each_face_once_as_in_crop(sface):
    image = compose_scene(size=(12000, 300))
    lefts = range(100, 11900, 590)
    for index, left in enumerate(lefts):
        paste_face(image, 3 + index % 3, 0.5, left, 120)
    faces = sorted(find_faces(sface, image), key=lambda face: face.box[0])
    assert len(faces) == len(lefts)
    for face, left in zip(faces[::4], lefts[::4], strict=True):
        [expected] = find_faces(sface, image[:, left - 100 : left + 200])
        assert compute_similarity(face, expected) > 0.75


def test_search_photo_bounds_detector_input(sface):
    model = replace(sface, detector=Mock(return_value=[]))
    assert find_faces(model, compose_scene(size=(4000, 3000))) == []
    shapes = [call.args[0].shape[:2] for call in model.detector.call_args_list]
    assert np.prod(shapes, axis=1).max() <= MAX_UNTILED_PIXELS


@pytest.mark.parametrize("size", [20, 170, 500])
def test_detect_small_faces_bounds_input_and_returns_whole_objects_once(size):
    """The mock detects white squares, including the parts that a tile's edge cuts off."""
    shapes = []

    def detect_squares(tile):
        shapes.append(tile.shape[:2])
        contours, _ = cv2.findContours(
            tile[..., 0].copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        boxes = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, contours)]
        return [Detection(np.array(box, np.float32), np.zeros((5, 2)), 0.9) for box in boxes]

    image = np.zeros((1500, 9000, 3), np.uint8)
    lefts = range(0, 9000 - size, size + 13)
    for left in lefts:
        image[600 : 600 + size, left : left + size] = 255
    boxes = sorted(face.box.tolist() for face in detect_small_faces(detect_squares, image))
    expected_boxes = [[left, 600, left + size, 600 + size] for left in lefts]
    assert np.array(boxes) == pytest.approx(np.array(expected_boxes), abs=4)
    assert np.max(shapes) <= MAX_TILE_SIZE
    assert np.prod(shapes, axis=1).sum() < 1.5 * image[..., 0].size
