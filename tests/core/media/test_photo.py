import io
import struct
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from PIL.ExifTags import Base as ExifTag

from facecone.errors import InputTooLargeError, InvalidInputError
from facecone.media import open_media, read_image

BGR_IMAGE = np.zeros((32, 48, 3), np.uint8)
BGR_IMAGE[:16, :16], BGR_IMAGE[16:, :16], BGR_IMAGE[:, 32:] = (
    (255, 0, 0),
    (255, 255, 255),
    (0, 0, 200),
)
PIL_IMAGE = PIL.Image.fromarray(BGR_IMAGE[..., ::-1])


def encode_image(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file


def compute_mean_error(image, expected):
    assert image.shape == expected.shape
    return np.abs(image.astype(int) - expected).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM"])
def test_open_media_returns_photo_as_one_bgr_frame_at_time_zero(format):
    with open_media(encode_image(PIL_IMAGE, format)) as media:
        (frame,) = media.read_frames()
    assert (media.is_photo, media.size, media.duration, frame.time) == (True, (48, 32), None, 0)
    assert compute_mean_error(frame.image, BGR_IMAGE) < 8


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_read_image_applies_every_exif_orientation(format, orientation):
    tagged_image = PIL_IMAGE.copy()
    tagged_image.getexif()[ExifTag.Orientation] = orientation
    expected = np.asarray(PIL.ImageOps.exif_transpose(tagged_image))[..., ::-1]
    assert (
        compute_mean_error(
            read_image(encode_image(PIL_IMAGE, format, exif=tagged_image.getexif())), expected
        )
        < 8
    )


def test_read_image_converts_cmyk_to_bgr():
    assert (
        compute_mean_error(read_image(encode_image(PIL_IMAGE.convert("CMYK"), "JPEG")), BGR_IMAGE)
        < 8
    )


@pytest.mark.parametrize(
    ("dtype", "max_level", "format"),
    [("u1", 255, "JPEG"), ("u2", 65535, "PNG"), ("u2", 4095, "TIFF")],
)
def test_read_image_preserves_gray_levels_at_any_bit_depth(dtype, max_level, format):
    ramp = np.tile(np.linspace(0, 1, 64), (8, 1))
    image = read_image(encode_image(PIL.Image.fromarray((ramp * max_level).astype(dtype)), format))
    assert compute_mean_error(image, np.dstack([ramp * 255] * 3)) < 2


def test_read_image_renders_transparent_pixels_white():
    transparent_image = PIL_IMAGE.copy()
    transparent_image.putalpha(0)
    assert (read_image(encode_image(transparent_image, "PNG")) == 255).all()


def test_open_media_ignores_auxiliary_image_of_mpo():
    media = open_media(
        encode_image(PIL_IMAGE, "MPO", save_all=True, append_images=[PIL_IMAGE.rotate(180)])
    )
    assert media.is_photo
    assert compute_mean_error(next(media.read_frames()).image, BGR_IMAGE) < 8


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_open_media_treats_animation_as_video(format):
    later_frames = [PIL_IMAGE.rotate(180), PIL_IMAGE]
    with open_media(
        encode_image(PIL_IMAGE, format, save_all=True, append_images=later_frames, duration=500)
    ) as media:
        assert not media.is_photo
        assert [frame.time for frame in media.read_frames()] == [0, 0.5, 1]


def test_open_media_ignores_file_extension(tmp_path):
    (path := tmp_path / "photo.MP4").write_bytes(encode_image(PIL_IMAGE, "PNG").getvalue())
    assert open_media(path).is_photo


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 40_000])
def test_open_media_rejects_too_many_pixels_from_header(side):
    data = bytearray(encode_image(PIL_IMAGE, "PNG").getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputTooLargeError, match="huge") as error_info:
        open_media(io.BytesIO(data), "huge")
    assert error_info.value.code == "too_many_pixels"


@pytest.mark.parametrize("read_file", [open_media, read_image])
@pytest.mark.parametrize("content", [b"", b"Just some notes.\n" * 50, None])
def test_non_media_file_raises_not_media_with_file_name(tmp_path, read_file, content):
    if content is not None:
        (tmp_path / "ada.jpg").write_bytes(content)
    with pytest.raises(InvalidInputError, match=r"ada\.jpg") as error_info:
        read_file(tmp_path / "ada.jpg")
    assert error_info.value.code == "not_media"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "BMP"])
def test_open_media_rejects_truncated_photo_as_damaged(format):
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    data = encode_image(PIL.Image.fromarray(noise), format).getvalue()
    with pytest.raises(InvalidInputError) as error_info:
        open_media(io.BytesIO(data[: len(data) // 2]))
    assert error_info.value.code == "damaged_media"


@pytest.mark.parametrize(
    ("format", "min_side", "expected_width"),
    [("JPEG", 1, 6), ("JPEG", 12, 12), ("JPEG", 13, 24), ("JPEG", 25, 48), ("PNG", 1, 48)],
)
def test_decode_image_reduces_jpeg_but_keeps_min_side(format, min_side, expected_width):
    photo = open_media(encode_image(PIL_IMAGE, format))
    assert photo.decode_image(min_side).shape == (expected_width * 2 // 3, expected_width, 3)
    assert photo.decode_image().shape == BGR_IMAGE.shape


def test_open_media_rejects_truncated_large_jpeg_from_reduced_decode():
    data = encode_image(PIL_IMAGE.resize((3000, 2000)), "JPEG").getvalue()
    with pytest.raises(InvalidInputError) as error_info:
        open_media(io.BytesIO(data[: len(data) * 9 // 10]))
    assert error_info.value.code == "damaged_media"
