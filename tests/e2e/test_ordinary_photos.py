"""Photos in the formats, orientations and sizes that users have give the expected results."""

import io

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest

from facecone.enrollment.subject import find_subject
from facecone.faces import Model
from facecone.media.formats import page
from tests.support.api_client import assert_success, get_person_name, parse_problem
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

TRANSPOSE_BY_EXIF_ORIENTATION = {
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_90,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_270,
}


@pytest.fixture
def api(api):
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    return api


def encode_image(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def post_identify(api, content, name="photo.jpg"):
    return api.post("identify", files=[("files", (name, content))])


def assert_same_match(response, expected):
    assert get_person_name(assert_success(response)) == get_person_name(expected) == "Ada"
    assert assert_success(response)["score"] == pytest.approx(expected["score"], abs=0.05)


def test_identify_gives_same_match_in_every_exif_orientation(api):
    upright = PIL.Image.fromarray(compose_scene(load_orl_face(1, 6), size=(2600, 1200), scale=6))
    expected = assert_success(post_identify(api, encode_image(upright, "BMP")))
    for tag in range(1, 9):
        exif = PIL.Image.Exif()
        exif[0x0112] = tag
        stored = (
            upright.transpose(TRANSPOSE_BY_EXIF_ORIENTATION[tag])
            if tag in TRANSPOSE_BY_EXIF_ORIENTATION
            else upright
        )
        assert_same_match(
            post_identify(api, encode_image(stored, "JPEG", exif=exif, quality=95)), expected
        )


def test_identify_gives_same_match_for_any_color_mode_depth_and_extension(api):
    pixels = compose_scene(load_orl_face(1, 6))
    image = PIL.Image.fromarray(pixels)
    expected = assert_success(post_identify(api, encode_image(image, "PNG"), "reference.png"))
    transparent = image.convert("RGBA")
    transparent.paste((0, 0, 0, 0), (0, 0, 150, 360))
    files = {
        "gray.JPG": encode_image(image.convert("L"), "JPEG", quality=95),
        "cmyk.jpeg": encode_image(image.convert("CMYK"), "JPEG", quality=95),
        "deep.png": cv2.imencode(".png", pixels.astype(np.uint16) * 257)[1].tobytes(),
        "deep gray.tif": encode_image(
            PIL.Image.fromarray(pixels[..., 0].astype(np.uint16) * 257), "TIFF"
        ),
        "transparent.PNG": encode_image(transparent, "PNG"),
        "wrong.mp4": encode_image(image, "PNG"),
    }
    for name, content in files.items():
        assert_same_match(post_identify(api, content, name), expected)


def test_identify_names_48_megapixel_selfie_and_tight_crop(api):
    selfie = compose_scene(load_orl_face(1, 6), size=(8000, 6000), scale=50)
    tight_crop = cv2.resize(load_orl_face(1, 6)[18:110], (112, 112))
    assert [
        get_person_name(assert_success(post_identify(api, encode_jpeg(image))))
        for image in (selfie, tight_crop)
    ] == ["Ada", "Ada"]


def test_identify_rejects_truncated_jpeg_as_damaged(api):
    content = encode_jpeg(compose_scene(load_orl_face(1, 6), size=(4000, 3000), scale=12))
    assert parse_problem(post_identify(api, content[: len(content) // 2]))[1] == "damaged_media"


def post_scan(api, content):
    return assert_success(api.post("scans", params={"wait": True}, files={"file": ("a", content)}))


def test_scan_names_people_in_later_pages_and_frames(api):
    ada, bo = (PIL.Image.fromarray(compose_scene(load_orl_face(person, 6))) for person in (1, 2))
    blank = PIL.Image.new("RGB", ada.size, "gray")
    for content, expected_names in [
        (encode_image(blank, "TIFF", save_all=True, append_images=[ada, bo]), ["Ada", "Bo"]),
        (b"".join(encode_image(image, "JPEG") for image in [blank] * 3 + [ada] * 12), ["Ada"]),
        (imagecodecs.jpegxl_encode(np.asarray(bo), effort=1), ["Bo"]),
    ]:
        assert list(map(get_person_name, post_scan(api, content)["tracks"])) == expected_names


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_scan_of_reduced_photo_reports_boxes_in_source_pixels(api, monkeypatch, sface, format):
    scene = compose_scene(load_orl_face(1, 6), size=(1200, 800), scale=2)
    monkeypatch.setattr(page, "MAX_DECODED_PIXELS", 500_000)
    content = encode_image(PIL.Image.fromarray(scene), format)
    [(_, face)] = find_subject(sface, [("a", io.BytesIO(content))], is_enrollment=False).faces
    assert face.box == pytest.approx(sface.detect_in_photo(scene)[0].box, abs=16)
    scan = post_scan(api, content)
    assert (scan["width"], scan["height"]) == (1200, 800)
    assert list(map(get_person_name, scan["tracks"])) == ["Ada"]


@pytest.mark.parametrize(
    "allocate",
    [lambda: np.empty(2**60, np.uint8), lambda: cv2.resize(np.zeros((1, 1)), (2**29, 2**29))],
)
def test_identify_answers_429_when_allocation_fails(api, monkeypatch, allocate):
    monkeypatch.setattr(Model, "defer_face", lambda *_, **__: allocate())
    response = post_identify(api, encode_jpeg(load_orl_face(1, 6)))
    assert parse_problem(response) == (429, "overloaded")


def test_scan_finds_200_faces_and_names_only_enrolled_person(api):
    faces = [load_orl_face(3 + index % 38, 1 + index // 38) for index in range(199)]
    faces.insert(87, load_orl_face(1, 6))
    tiles = [np.pad(face, ((30, 30), (30, 30), (0, 0)), constant_values=110) for face in faces]
    group = encode_jpeg(np.vstack([np.hstack(tiles[row : row + 20]) for row in range(0, 200, 20)]))
    assert_success(api.post("scans", params={"wait": True}, files={"file": ("group.jpg", group)}))
    tracks = assert_success(api.get("export", params={"format": "json"}))
    assert len(tracks) == 200
    assert len(api.list_items("tracks", status="known")) == 1
    assert parse_problem(post_identify(api, group))[1] == "several_people"


@pytest.mark.parametrize("scale", [1, 4, 12])
def test_find_subject_in_large_jpeg_agrees_with_full_size_decode(sface, scale):
    content = encode_jpeg(compose_scene(load_orl_face(1, 6), size=(4000, 3000), scale=scale))
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    expected_face = sface.embed_face(image, sface.detect_in_photo(image)[0])
    [(_, face)] = find_subject(sface, [("a.jpg", io.BytesIO(content))], is_enrollment=False).faces
    assert face.box == pytest.approx(expected_face.box, abs=8 * scale)
    assert np.corrcoef(face.embedding, expected_face.embedding)[0, 1] > 0.95
