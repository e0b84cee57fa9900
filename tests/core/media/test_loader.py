import io
import traceback

import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import Base as ExifTag

from facecone import FaceconeError, open_media
from tests.support.mock_cameras import serve_mjpeg_camera

BGR = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)


def decode_source(source):
    with open_media(source) as media:
        assert media.is_photo
        return media.decode_image()


def test_every_kind_of_source_gives_same_pixels(tmp_path):
    image = PIL.Image.fromarray(BGR[..., ::-1])
    image.save(path := tmp_path / "a.png")
    content = path.read_bytes()
    for source in (
        *(path, str(path), content, bytearray(content), memoryview(content), io.BytesIO(content)),
        *(image, PIL.Image.open(io.BytesIO(content)), BGR, np.asfortranarray(BGR)),
    ):
        np.testing.assert_array_equal(decode_source(source), BGR)


def test_gray_and_alpha_arrays_are_converted_to_bgr():
    for gray in BGR[..., 0], BGR[..., :1], PIL.Image.fromarray(BGR[..., 0]):
        np.testing.assert_array_equal(decode_source(gray), BGR[..., [0, 0, 0]])
    bgra = np.dstack([BGR, np.full((24, 32), 255, np.uint8)])
    bgra[0, :, 3] = 0
    image = decode_source(bgra)
    assert (image[0] == 255).all()
    np.testing.assert_array_equal(image[1:], BGR[1:])


def test_pillow_image_is_made_upright_and_left_unchanged():
    exif = PIL.Image.Exif()
    exif[ExifTag.Orientation] = 6
    PIL.Image.fromarray(np.rot90(BGR[..., ::-1])).save(file := io.BytesIO(), "PNG", exif=exif)
    image = PIL.Image.open(file)
    np.testing.assert_array_equal(decode_source(image), BGR)
    assert image.size == (24, 32)


def test_stack_of_frames_is_video_at_frame_rate():
    with open_media(np.stack([BGR] * 3), frame_rate=2) as media:
        assert (media.is_photo, media.size, media.duration) == (False, (32, 24), 1.5)
        assert [frame.time for frame in media.read_frames(0.5)] == [0.5, 1]


@pytest.mark.parametrize(
    ("source", "expected_code", "expected_text"),
    [
        (BGR / 255, "bad_array", "uint8.*float64"),
        (BGR.transpose(2, 0, 1), "bad_array", r"shape \(3, 24, 32\)"),
        (BGR.ravel(), "bad_array", "shape"),
        (BGR[:0], "bad_array", "shape"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "too_many_pixels", "million"),
        (None, "bad_source", "NoneType"),
        ([BGR], "bad_source", "list"),
        (io.StringIO("a"), "bad_source", "StringIO"),
        (b"", "not_media", "empty"),
        ("missing.mp4", "not_media", "missing.mp4 cannot be read"),
    ],
)
def test_invalid_source_raises_clear_error(source, expected_code, expected_text):
    with pytest.raises(FaceconeError, match=expected_text) as caught:
        open_media(source)
    assert caught.value.code == expected_code


def test_stream_errors_omit_password():
    with serve_mjpeg_camera(BGR) as camera:
        camera.response = 401, {}, b""
        for scheme in "http://", "ftp://", " http://":
            url = camera.url.replace("http://", f"{scheme}user:{'hunter'}2@")
            with pytest.raises(FaceconeError) as caught:
                open_media(url)
            assert "hunter2" not in "".join(traceback.format_exception(caught.value))
