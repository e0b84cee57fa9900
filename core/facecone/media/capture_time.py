"""Reads when a photo or a video was captured, from EXIF data or container tags."""

import io
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import BinaryIO

import PIL.Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as ExifTag

from facecone.errors import InvalidInputError
from facecone.media.formats import JPEG_XL_SIGNATURES, TIFF_SIGNATURES
from facecone.media.formats.page import translate_errors
from facecone.media.formats.pillow import open_header

_CONTAINER_TAGS = (
    "com.apple.quicktime.creationdate",
    "date_recorded",
    "creation_time",
    "date",
    "modification_date",  # FFmpeg's name for an MXF file's date
)
"""In order of preference. An edit resets `creation_time`, but keeps the tags before it."""
_EXIF_TAGS = (
    (ExifTag.DateTimeOriginal, ExifTag.OffsetTimeOriginal),
    (ExifTag.DateTimeDigitized, ExifTag.OffsetTimeDigitized),
)
_DATE = re.compile(r"(\d{4})[-:/](\d\d)[-:/](\d\d)(.*)")
_EPOCHS = [datetime(year, 1, 1, tzinfo=UTC) for year in (1904, 1970)]
"""A clock that was never set counts from one of these."""
_DEFAULT_TIMES = [datetime(year, 1, 1, tzinfo=UTC) for year in (1900, 1980, 2000, 2001)]
_MIN_YEAR = 1826
_MAX_ZONE_OFFSET = timedelta(days=1)
_MAX_BOX_COUNT = 32
_MAX_EXIF_BYTES = 1 << 20


def find_container_time(tags: Mapping[str, str]) -> datetime | None:
    """Return the first valid capture time in `tags`, whose keys are in lower case."""
    return next(filter(None, (parse_capture_time(tags.get(key)) for key in _CONTAINER_TAGS)), None)


def read_exif_time(file: BinaryIO) -> datetime | None:
    """Return an image file's capture time, or None if its EXIF data is missing or damaged."""
    with suppress(InvalidInputError), translate_errors("the EXIF data"):
        exif = _read_exif(file)
        tags = {**exif, **exif.get_ifd(IFD.Exif)}
        for time_tag, offset_tag in _EXIF_TAGS:
            if local_time := parse_capture_time(tags.get(time_tag)):
                offset = str(tags.get(offset_tag, "")).strip("\0 ")
                zoned_time = parse_capture_time(local_time.isoformat() + offset)
                return zoned_time if zoned_time and zoned_time.tzinfo else local_time
    return None


def parse_capture_time(text: object) -> datetime | None:
    """Parse an ISO 8601 or EXIF time, which is naive if `text` gives no UTC offset.

    Return None for a malformed value, an epoch placeholder, and a time in the future.
    """
    if not isinstance(text, str) or not (match := _DATE.fullmatch(text.strip("\0 "))):
        return None
    try:
        time = datetime.fromisoformat(match.expand(r"\1-\2-\3\4"))
    except ValueError:
        return None
    clock_time = time.replace(tzinfo=UTC)
    is_placeholder = clock_time in _DEFAULT_TIMES or any(
        abs(clock_time - epoch) < _MAX_ZONE_OFFSET for epoch in _EPOCHS
    )
    is_possible = time.year >= _MIN_YEAR and clock_time < datetime.now(UTC) + _MAX_ZONE_OFFSET
    return time if is_possible and not is_placeholder else None


def _read_exif(file: BinaryIO) -> PIL.Image.Exif:
    file.seek(0)
    signature, exif = file.read(12), PIL.Image.Exif()
    file.seek(0)
    if signature.startswith(TIFF_SIGNATURES):  # including camera raw, which Pillow cannot open
        exif.load_from_fp(file)
    elif signature.startswith(JPEG_XL_SIGNATURES):
        exif.load(_read_exif_box(file))
    else:
        exif = open_header(file).getexif()
    return exif


def _read_exif_box(file: BinaryIO) -> bytes:
    """Return the TIFF data in a JPEG XL container's uncompressed `Exif` box, if it has one."""
    for _ in range(_MAX_BOX_COUNT):
        box_size, box_type = struct.unpack(">I4s", file.read(8))
        if box_size < 8:
            break
        if box_type == b"Exif":
            payload = file.read(min(box_size - 8, _MAX_EXIF_BYTES))
            return payload[4 + int.from_bytes(payload[:4]) :]
        file.seek(box_size - 8, io.SEEK_CUR)
    return b""
