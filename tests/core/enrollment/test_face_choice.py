import cv2
import numpy as np
import pytest

import facecone
from facecone.enrollment.subject import find_subject
from facecone.errors import InvalidInputError
from tests.support.samples import compose_scene, load_orl_face, write_video

SMALL_FACE_REGION = (320, 0, 640, 360)


def write_image(path, image):
    cv2.imwrite(str(path), image)
    return path


@pytest.fixture
def photo(tmp_path):
    """A large face of person 1 on the left, and a small face of person 7 on the right."""
    left = compose_scene(load_orl_face(1, 1), size=(320, 360), scale=2.5)
    right = compose_scene(load_orl_face(7, 1), size=(320, 360), scale=1)
    return write_image(tmp_path / "two.jpg", np.hstack([left, right]))


def find_enrollment_subject(model, *paths, **options):
    return find_subject(model, [(path.name, path) for path in paths], is_enrollment=True, **options)


def test_find_subject_warns_with_boxes_of_two_faces(sface, photo):
    subject = find_enrollment_subject(sface, photo)
    large, small = subject.face_choices
    assert (large.file, large.index, large.is_chosen) == ("two.jpg", 0, True)
    assert (small.file, small.index, small.is_chosen) == ("two.jpg", 1, False)
    assert large.box == pytest.approx(subject.faces[0][1].box, abs=0.5)
    [warning] = subject.warnings
    assert f"0: {list(large.box)}, 1: {list(small.box)}" in warning


@pytest.mark.parametrize("options", [{"face_index": 1}, {"face_box": SMALL_FACE_REGION}])
def test_find_subject_enrolls_chosen_face_without_warning(sface, photo, options):
    subject = find_enrollment_subject(sface, photo, **options)
    [(_, face)] = subject.faces
    assert face.box[0] > 320
    assert [choice.is_chosen for choice in subject.face_choices] == [False, True]
    assert subject.warnings == []


def test_find_subject_lists_boxes_of_equally_prominent_faces(sface, tmp_path):
    path = write_image(tmp_path / "a.jpg", compose_scene(load_orl_face(1, 1), load_orl_face(2, 1)))
    with pytest.raises(InvalidInputError, match=r"face_box \(0: \[.*\], 1: \[.*\]\)"):
        find_enrollment_subject(sface, path)
    assert len(find_enrollment_subject(sface, path, face_index=1).faces) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"face_index": 2},
        {"face_index": -1},
        {"face_box": (0, 0, 10, 10)},
        {"face_box": (0, 0, 10)},
        {"face_box": (0, 0, np.nan, 360)},
        {"face_index": 1, "face_box": SMALL_FACE_REGION},
    ],
)
def test_find_subject_rejects_invalid_choice(sface, photo, options):
    with pytest.raises(InvalidInputError) as raised:
        find_enrollment_subject(sface, photo, **options)
    assert raised.value.code == "bad_face_choice"


def test_find_subject_rejects_choice_for_clip_or_several_files(sface, photo, tmp_path):
    clip = write_video(tmp_path / "a.mp4", [cv2.imread(str(photo))] * 3)
    for paths in [clip], [photo, photo]:
        with pytest.raises(InvalidInputError, match="face_index 0 applies"):
            find_enrollment_subject(sface, *paths, face_index=0)


def test_gallery_enrolls_each_face_of_one_photo(sface, photo, tmp_path):
    gallery = facecone.Gallery(sface)
    with pytest.warns(UserWarning, match="has 2 faces"):
        gallery.enroll("Ada", photo)
    gallery.enroll("Bo", photo, face_index=1)
    assert gallery.identify(write_image(tmp_path / "bo.jpg", load_orl_face(7, 1))).name == "Bo"
