"""The frame rate, timecode and capture time of videos and photos."""

import io
import struct
from datetime import datetime
from fractions import Fraction

import av
import imagecodecs
import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as ExifTag

from facecone.media import open_media
from facecone.media.capture_time import parse_capture_time
from facecone.media.properties import MediaProperties, find_timecode
from tests.support.tagged_media import write_tagged_video

NTSC = Fraction(30000, 1001)


def read_properties(source):
    with open_media(source) as media:
        return media.read_properties()


def encode_photo(image_format, tags):
    exif = PIL.Image.Exif()
    exif[IFD.Exif] = tags
    image = PIL.Image.new("RGB", (32, 32))
    if image_format == "JXL":
        content = imagecodecs.jpegxl_encode(np.asarray(image), usecontainer=True)
        payload = bytes(4) + exif.tobytes().removeprefix(b"Exif\0\0")
        return io.BytesIO(content + struct.pack(">I4s", 8 + len(payload), b"Exif") + payload)
    image.save(file := io.BytesIO(), image_format, exif=exif.tobytes())
    return file


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "flv", "ts", "avi", "h264"])
@pytest.mark.parametrize("rate", ["24000/1001", "24", "25/2", "30000/1001", "60000/1001"])
def test_frame_rate_is_exact_in_every_container(tmp_path, suffix, rate):
    path = write_tagged_video(tmp_path / f"clip.{suffix}", Fraction(rate))
    with open_media(path) as media:
        assert media.read_properties().frame_rate == Fraction(rate)
        times = [frame.time for frame in media.read_frames()]
    assert times[10] - times[0] == pytest.approx(10 / Fraction(rate), abs=0.001)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_frame_rate_is_typical_rate_without_pauses(tmp_path, suffix):
    frame_indices = [index + 40 * (index > 20) for index in range(50) if index % 7]
    path = write_tagged_video(tmp_path / f"clip.{suffix}", 30, frame_indices)
    assert read_properties(path).frame_rate == 30


@pytest.mark.parametrize("suffix", ["mov", "mp4", "mxf", "mkv"])
@pytest.mark.parametrize(("rate", "timecode"), [(25, "09:59:58:24"), (NTSC, "01:02:03;04")])
def test_container_gives_timecode_and_capture_time(tmp_path, suffix, rate, timecode):
    tags = {"timecode": timecode, "creation_time": "2020-05-01T10:00:00Z"}
    properties = read_properties(write_tagged_video(tmp_path / f"clip.{suffix}", rate, **tags))
    assert (properties.frame_rate, properties.start_timecode) == (rate, timecode)
    assert properties.captured.isoformat() == "2020-05-01T10:00:00+00:00"


def test_apple_creation_date_precedes_time_of_export(tmp_path):
    tags = {"com.apple.quicktime.creationdate": "2019-03-04T23:30:00-0700"}
    path = write_tagged_video(tmp_path / "a.mov", creation_time="2020-05-01T10:00:00Z", **tags)
    assert read_properties(path).captured.isoformat() == "2019-03-04T23:30:00-07:00"


def test_untagged_files_have_no_timecode_or_capture_time(tmp_path):
    assert read_properties(write_tagged_video(tmp_path / "a.mp4")) == MediaProperties(25)
    assert read_properties(encode_photo("JPEG", {})) == MediaProperties()


def test_origin_and_first_frame_time_relate_frame_times_to_timestamps(tmp_path):
    path = write_tagged_video(tmp_path / "a.mkv", 25, range(250, 260), audio_start=9.5)
    with av.open(str(path)) as container:
        timestamps = [frame.time for frame in container.decode(video=0)]
    with open_media(path) as media:
        properties = media.read_properties()
        times = [frame.time for frame in media.read_frames()]
    assert (properties.timestamp_origin, properties.first_frame_time) == (9.5, 0.5)
    assert [time + properties.timestamp_origin for time in times] == pytest.approx(timestamps)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "JXL"])
def test_photo_gives_exif_time_with_its_offset(image_format):
    tags = {ExifTag.DateTimeOriginal: "1965:07:08 23:30:00", ExifTag.OffsetTimeOriginal: "+05:30"}
    properties = read_properties(encode_photo(image_format, tags))
    assert properties.captured.isoformat() == "1965-07-08T23:30:00+05:30"
    assert properties.frame_rate is None


@pytest.mark.parametrize("offset", ["", "   :  ", "+99:00", "5"])
def test_photo_without_valid_offset_has_naive_time(offset):
    tags = {ExifTag.DateTimeOriginal: "2020:07:08 23:30:00", ExifTag.OffsetTimeOriginal: offset}
    assert read_properties(encode_photo("JPEG", tags)).captured == datetime(2020, 7, 8, 23, 30)


def test_photo_with_damaged_exif_has_no_capture_time():
    PIL.Image.new("RGB", (32, 32)).save(file := io.BytesIO(), "PNG", exif=b"Exif\0\0garbage")
    assert read_properties(file).captured is None


@pytest.mark.parametrize(
    "text",
    [
        *("1904-01-01T00:00:00Z", "1970-01-01T00:03:12Z", "1969-12-31T16:00:00-08:00"),
        *("2001-01-01T00:00:00Z", "0000:00:00 00:00:00", "0001-01-01T00:00:00+14:00"),
        *("2020:02:30 10:00:00", "9999-12-31T23:59:59Z", "    :  :     :  :  ", "2020", b"2020"),
    ],
)
def test_placeholder_or_malformed_capture_time_is_none(text):
    assert parse_capture_time(text) is None


@pytest.mark.parametrize(
    ("tag", "rate", "expected_timecode"),
    [
        ("01:00:00.02", NTSC, "01:00:00;02"),
        ("01:00:00:02", NTSC, "01:00:00:02"),
        ("01;00;00;59", 2 * NTSC, "01:00:00;59"),
        ("01:00:00;02", 25, "01:00:00:02"),
        ("01:00:00:25", 25, None),
        ("24:00:00:00", 25, None),
        ("01:00:00:00\nTITLE", 25, None),
    ],
)
def test_timecode_is_normalized_and_validated(tag, rate, expected_timecode):
    assert find_timecode([{}, {"timecode": tag}], Fraction(rate)) == expected_timecode
