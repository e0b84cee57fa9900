import io
import struct

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from facecone.errors import InvalidInputError
from facecone.media import open_media, read_image
from facecone.media.formats import page
from tests.core.media.test_photo import BGR_IMAGE, PIL_IMAGE, compute_mean_error, encode_image

RGB = np.asarray(PIL_IMAGE)
GRAY = np.asarray(PIL_IMAGE.convert("L"))
GRAY_AS_BGR = np.dstack([GRAY] * 3)
NOISE = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))


def encode_tiff(*pages, **file_options):
    """Each page is an array and the options of `TiffWriter.write`."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **file_options) as writer:
        for array, options in pages:
            writer.write(array, metadata=None, **options)
    return file


def read_all_frames(file):
    with open_media(file) as media:
        return list(media.read_frames()), media.warnings


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}]
)
def test_jpeg_without_eoi_marker_decodes_unless_data_is_missing(options):
    data = encode_image(NOISE, "JPEG", **options).getvalue()
    assert np.array_equal(read_image(io.BytesIO(data[:-2])), read_image(io.BytesIO(data)))
    for length in (len(data) // 3, len(data) - 200):
        with pytest.raises(InvalidInputError, match="truncated"):
            open_media(io.BytesIO(data[:length]))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"XX" + bytes(26), b"II*\0", b"MM\0*\xff\xff\xff\xff"])
def test_photo_with_unreadable_exif_is_decoded(format, exif):
    file = encode_image(PIL_IMAGE, format, dpi=(72, 72), exif=b"Exif\0\0" + exif)
    assert compute_mean_error(read_image(file), BGR_IMAGE) < 8


@pytest.mark.parametrize(
    ("array", "options", "expected"),
    [
        (RGB.astype("u2") * 257, {"compression": "lzw", "predictor": True}, BGR_IMAGE),
        (RGB.astype("u4") << 24, {}, BGR_IMAGE),
        (RGB.astype("f2") / 255, {}, BGR_IMAGE),
        (RGB.astype("f4") / 255, {"compression": "zstd", "tile": (16, 16)}, BGR_IMAGE),
        (np.moveaxis(RGB, 2, 0) / 255, {"planarconfig": "separate"}, BGR_IMAGE),
        (RGB, {"compression": "jpeg"}, BGR_IMAGE),
        (np.dstack([RGB, np.zeros_like(GRAY)]), {"extrasamples": [0]}, BGR_IMAGE),
        (np.dstack([RGB / 255, GRAY * 0.0]), {"extrasamples": [2]}, np.full_like(RGB, 255)),
        (
            np.dstack([255 - RGB, 0 * GRAY]).astype("u2") * 257,
            {"photometric": "separated"},
            BGR_IMAGE,
        ),
        (GRAY.astype("i2") * 100 - 12_000, {"photometric": "minisblack"}, GRAY_AS_BGR),
        (65535 - GRAY.astype("u2") * 257, {"photometric": "miniswhite"}, GRAY_AS_BGR),
        (GRAY // 17, {"photometric": "minisblack", "bitspersample": 4}, GRAY_AS_BGR),
    ],
)
def test_tiff_decodes_in_every_sample_type_and_layout(array, options, expected):
    file = encode_tiff((array, {"photometric": "rgb"} | options), bigtiff=True, byteorder=">")
    assert compute_mean_error(read_image(file), expected) < 8


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", "packbits"), ("LA", "raw"), ("LAB", "raw"), ("YCbCr", "tiff_lzw")],
)
def test_tiff_decodes_in_every_color_space(mode, compression):
    image = PIL_IMAGE.convert(mode)
    expected = np.asarray(image.convert("RGB"))[..., ::-1]
    file = encode_image(image, "TIFF", compression=compression)
    assert compute_mean_error(read_image(file), expected) < 8


@pytest.mark.parametrize("subifds", [0, 1])
def test_tiff_thumbnail_is_not_a_page(subifds):
    file = encode_tiff((RGB[::4, ::4], {"subfiletype": 1, "subifds": subifds}), (RGB, {}))
    with open_media(file) as media:
        assert media.is_photo
        assert np.array_equal(media.decode_image(), BGR_IMAGE)


def test_dng_is_developed_from_its_sensor_data():
    rgb = RGB.repeat(4, 0).repeat(4, 1).astype("u2") * 257
    mosaic = rgb[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    dng_tags = [(50706, "B", 4, (1, 4, 0, 0)), (50728, "2I", 3, (1, 1) * 3)]
    cfa_tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = encode_tiff(
        (RGB, {"subfiletype": 1, "subifds": 1, "extratags": dng_tags}),
        (mosaic, {"photometric": "cfa", "extratags": cfa_tags}),
    )
    assert compute_mean_error(read_image(file)[2::4, 2::4], BGR_IMAGE) < 12


@pytest.mark.parametrize("format", ["TIFF", "HEIF"])
def test_every_page_is_a_frame_of_one_second(format):
    pages = [PIL_IMAGE.rotate(90, expand=True), PIL_IMAGE.rotate(180)]
    frames, _ = read_all_frames(encode_image(PIL_IMAGE, format, save_all=True, append_images=pages))
    assert [frame.time for frame in frames] == [0, 1, 2]
    for frame, expected in zip(frames, [PIL_IMAGE, *pages], strict=True):
        assert compute_mean_error(frame.image, np.asarray(expected)[..., ::-1]) < 8


def test_stereo_mpo_has_both_views():
    data = encode_image(PIL_IMAGE, "MPO", save_all=True, append_images=[NOISE]).getvalue()
    second_entry = data.index(struct.pack("<L", 0x030000), data.index(b"MPF") + 50) + 16
    data = data[:second_entry] + struct.pack("<L", 0x020002) + data[second_entry + 4 :]
    assert [frame.size for frame in read_all_frames(io.BytesIO(data))[0]] == [(48, 32), (96, 96)]


@pytest.mark.parametrize("padding", [b"", b"\0\0\0"])
def test_raw_mjpeg_yields_every_intact_frame(padding):
    images = [NOISE.rotate(90 * index) for index in range(4)]
    jpegs = [encode_image(image, "JPEG").getvalue() for image in images]
    frames, [warning] = read_all_frames(io.BytesIO(padding.join(jpegs)[:-1000]))
    assert "truncated" in warning
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert np.array_equal(frames[2].image, read_image(io.BytesIO(jpegs[2])))


def test_jpeg_with_appended_preview_is_a_photo():
    data = encode_image(NOISE, "JPEG").getvalue() + encode_image(PIL_IMAGE, "JPEG").getvalue()
    with open_media(io.BytesIO(data)) as media:
        assert (media.is_photo, media.size) == (True, NOISE.size)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB, [BGR_IMAGE]),
        (GRAY.astype("u2") * 257, [GRAY_AS_BGR]),
        (np.dstack([RGB, 0 * GRAY]), [np.full_like(RGB, 255)]),
        (np.stack([RGB, RGB[::-1]]), [BGR_IMAGE, BGR_IMAGE[::-1]]),
    ],
)
@pytest.mark.parametrize("has_container", [False, True])
def test_jpeg_xl_yields_every_frame(array, expected, has_container):
    data = imagecodecs.jpegxl_encode(array, lossless=True, usecontainer=has_container)
    frames, _ = read_all_frames(io.BytesIO(data))
    assert compute_mean_error(np.stack([frame.image for frame in frames]), np.stack(expected)) < 1


@pytest.mark.parametrize(
    "data",
    [imagecodecs.jpegxl_encode(np.asarray(NOISE)), encode_image(NOISE, "TIFF").getvalue()],
    ids=["JPEG XL", "TIFF"],
)
@pytest.mark.parametrize("length", [14, 100, 3000])
def test_truncated_file_is_damaged(data, length):
    with pytest.raises(InvalidInputError) as error_info:
        open_media(io.BytesIO(data[:length]))
    assert error_info.value.code == "damaged_media"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_photo_above_decoded_pixel_limit_is_reduced_but_keeps_its_size(format, monkeypatch):
    monkeypatch.setattr(page, "MAX_DECODED_PIXELS", 48 * 32 - 1)
    with open_media(encode_image(PIL_IMAGE, format)) as photo:
        assert compute_mean_error(photo.decode_image(), BGR_IMAGE[::2, ::2]) < 8
        assert photo.size == next(photo.read_frames()).size == (48, 32)
