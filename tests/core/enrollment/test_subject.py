import io
from dataclasses import replace

import cv2
import numpy as np
import pytest

from facecone.enrollment.observation_reader import MAX_PROBE_PHOTOS
from facecone.enrollment.subject import MAX_FACES_PER_CLIP, find_subject
from facecone.errors import InvalidInputError
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face, write_video

BLANK_IMAGE = compose_scene()


def make_files(*contents):
    """Return a named file for each of `contents`, which are bytes, or images to encode."""
    encoded = [data if isinstance(data, bytes) else encode_jpeg(data) for data in contents]
    return [(f"{index}.jpg", io.BytesIO(data)) for index, data in enumerate(encoded)]


def resize_image(image, scale):
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def make_tiny_photo(image):
    return resize_image(compose_scene(image, size=(400, 400)), 0.09)


def list_rejections(subject):
    return [(rejection.file, rejection.code) for rejection in subject.rejected]


def list_face_sides(subject):
    return ["left" if face.box[0] < 280 else "right" for _, face in subject.faces]


@pytest.mark.parametrize(
    ("contents", "is_enrollment", "code"),
    [
        ([], True, "no_files"),
        ([BLANK_IMAGE], True, "no_face"),
        ([BLANK_IMAGE, BLANK_IMAGE], False, "no_face"),
        ([b"some text"], True, "not_media"),
        ([load_orl_face(1, 1), b"some text"], False, "not_media"),
        ([compose_scene(load_orl_face(1, 1), load_orl_face(2, 1))], True, "ambiguous_subject"),
        (
            [compose_scene(load_orl_face(1, 1), load_orl_face(2, 1), load_orl_face(3, 1))],
            True,
            "ambiguous_subject",
        ),
        (
            [
                compose_scene(load_orl_face(1, 1), load_orl_face(2, 1)),
                compose_scene(load_orl_face(2, 2), load_orl_face(1, 2)),
            ],
            True,
            "ambiguous_subject",
        ),
        ([load_orl_face(1, 1), load_orl_face(2, 1)], True, "ambiguous_subject"),
        ([compose_scene(load_orl_face(1, 1), load_orl_face(2, 1))], False, "several_people"),
        (
            [load_orl_face(1, 1), load_orl_face(1, 2), load_orl_face(2, 1), load_orl_face(2, 2)],
            False,
            "several_people",
        ),
    ],
)
def test_find_subject_without_clear_subject_raises_code_and_file_name(
    sface, contents, is_enrollment, code
):
    with pytest.raises(InvalidInputError) as error_info:
        find_subject(sface, make_files(*contents), is_enrollment=is_enrollment)
    assert error_info.value.code == code
    assert ".jpg" in error_info.value.detail or not contents


def test_find_subject_selects_clearly_larger_face(sface):
    photo = compose_scene(resize_image(load_orl_face(1, 1), 0.5), load_orl_face(2, 1))
    assert list_face_sides(find_subject(sface, make_files(photo), is_enrollment=True)) == ["right"]


def test_find_subject_prefers_recurring_face_to_larger_bystanders(sface):
    photos = (
        compose_scene(resize_image(load_orl_face(1, 1), 0.5), load_orl_face(2, 1)),
        compose_scene(load_orl_face(3, 1), resize_image(load_orl_face(1, 3), 0.5)),
    )
    assert list_face_sides(find_subject(sface, make_files(*photos), is_enrollment=True)) == [
        "left",
        "right",
    ]


def test_find_subject_prefers_dominant_face_to_recurring_bystander(sface):
    photos = [
        compose_scene(load_orl_face(1, photo), resize_image(load_orl_face(2, photo), 0.5))
        for photo in (1, 2, 3)
    ]
    assert (
        list_face_sides(find_subject(sface, make_files(*photos), is_enrollment=True))
        == ["left"] * 3
    )


def test_find_subject_rejects_unusable_files_with_their_codes(sface):
    contents = [
        load_orl_face(1, 1),
        b"some text",
        BLANK_IMAGE,
        load_orl_face(2, 1),
        make_tiny_photo(load_orl_face(1, 2)),
        load_orl_face(1, 3),
    ]
    subject = find_subject(sface, make_files(*contents), is_enrollment=True)
    assert [index for index, _ in subject.faces] == [0, 5]
    assert list_rejections(subject) == [
        ("1.jpg", "not_media"),
        ("2.jpg", "no_face"),
        ("3.jpg", "other_person"),
        ("4.jpg", "poor_face"),
    ]


def test_find_subject_rejects_photo_with_blurred_subject_and_sharp_bystander(sface, monkeypatch):
    monkeypatch.setattr("facecone.enrollment.subject.MIN_ENROLLMENT_QUALITY", 0.65)
    photo = compose_scene(
        cv2.GaussianBlur(load_orl_face(1, 2), (0, 0), 3), resize_image(load_orl_face(2, 1), 0.5)
    )
    with pytest.raises(InvalidInputError) as error_info:
        find_subject(sface, make_files(photo), is_enrollment=True)
    assert error_info.value.code == "poor_face"


def test_find_subject_keeps_all_tiny_frames_of_one_person(sface):
    frames = [
        resize_image(compose_scene(load_orl_face(4, photo), size=(260, 260)), 0.14)
        for photo in range(1, 9)
    ]
    assert len(find_subject(sface, make_files(*frames), is_enrollment=False).faces) == 8


def test_find_subject_drops_one_impostor_frame_from_probe(sface):
    subject = find_subject(
        sface,
        make_files(load_orl_face(1, 1), load_orl_face(2, 1), load_orl_face(1, 3)),
        is_enrollment=False,
    )
    assert [index for index, _ in subject.faces] == [0, 2]


class CountingEmbedder:
    def __init__(self, embedder):
        self.embedder, self.side, self.face_count = embedder, embedder.side, 0

    def __call__(self, aligned):
        self.face_count += len(aligned)
        return self.embedder(aligned)


@pytest.mark.parametrize(
    ("frames", "is_enrollment", "expected_face_count"),
    [
        ([load_orl_face(1, 1)], True, 2),
        ([load_orl_face(1, 1)], False, 1),
        ([resize_image(load_orl_face(1, 1), 0.25)], False, 2),
        ([load_orl_face(1, 1)] * MAX_PROBE_PHOTOS * 4, False, MAX_PROBE_PHOTOS),
        (
            [
                compose_scene(load_orl_face(1, photo), resize_image(load_orl_face(2, photo), 0.5))
                for photo in (1, 3)
            ],
            True,
            4,
        ),
    ],
)
def test_find_subject_embeds_expected_number_of_faces(
    sface, frames, is_enrollment, expected_face_count
):
    embedder = CountingEmbedder(sface.embedder)
    find_subject(
        replace(sface, embedder=embedder), make_files(*frames), is_enrollment=is_enrollment
    )
    assert embedder.face_count == expected_face_count


@pytest.mark.parametrize("model_name", ["sface", "classic"])
def test_find_subject_selects_diverse_faces_from_clip(request, model_name, tmp_path):
    frames = [
        compose_scene(
            load_orl_face(2, photo),
            resize_image(load_orl_face(5, 1), 0.5),
            size=(400, 200),
            scale=1,
        )
        for photo in (1, 2, 3, 4)
        for _ in range(6)
    ]
    clip = write_video(tmp_path / "clip.mp4", frames)
    model = request.getfixturevalue(model_name)
    subject = find_subject(model, [("clip.mp4", clip)], is_enrollment=True)
    assert 2 <= len(subject.faces) <= MAX_FACES_PER_CLIP
    assert all(face.box[2] < 200 for _, face in subject.faces)
    assert len(np.unique([face.time for _, face in subject.faces])) == len(subject.faces)


def test_find_subject_uses_photo_to_resolve_clip_of_two_people(sface, tmp_path):
    clip = write_video(
        tmp_path / "clip.mp4", [compose_scene(load_orl_face(1, 1), load_orl_face(2, 1))] * 12
    )
    with pytest.raises(InvalidInputError, match=r"clip\.mp4"):
        find_subject(sface, [("clip.mp4", clip)], is_enrollment=True)
    subject = find_subject(
        sface, [("clip.mp4", clip), *make_files(load_orl_face(2, 3))], is_enrollment=True
    )
    assert {index for index, _ in subject.faces} == {0, 1}
    assert all(face.box[0] > 320 for index, face in subject.faces if index == 0)


def test_find_subject_rejects_clip_with_brief_close_up_of_other_person(sface, tmp_path):
    frames = [compose_scene(load_orl_face(1, 1), scale=0.6)] * 40 + [
        compose_scene(load_orl_face(2, 1), scale=2.5, gray_level=30)
    ] * 10
    clip = write_video(tmp_path / "clip.mp4", frames)
    with pytest.raises(InvalidInputError) as error_info:
        find_subject(sface, [("clip.mp4", clip)], is_enrollment=True)
    assert error_info.value.code == "ambiguous_subject"
