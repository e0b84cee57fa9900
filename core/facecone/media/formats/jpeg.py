"""JPEG photos, multi-picture files (MPO), and raw Motion JPEG."""

import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, cast

import cv2
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile
from PIL.MpoImagePlugin import MpoImageFile

from facecone.arrays import Image
from facecone.media.formats.page import DEFAULT_FRAME_DURATION, ImagePage
from facecone.media.formats.pillow import read_orientation

_FLAGS_BY_REDUCTION = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
MAX_REDUCTION = max(_FLAGS_BY_REDUCTION)
_EOI_MARKER = b"\xff\xd9"
_FILLER = bytes(range(1, 255))
"""Arbitrary entropy-coded data, without the byte that starts a marker."""
_MAX_FRAME_PADDING = 4096
_FRAME_BOUNDARY = re.compile(rb"\xff\xd9[\0\r\n\xff]{0,%d}(?=\xff\xd8\xff)" % _MAX_FRAME_PADDING)
_READ_BYTES = 256 * 1024
_MP_ENTRY_TAG = 0xB002


class JpegPage(ImagePage):
    """The JPEG in the bytes of `file` from `start` to `end`."""

    is_scalable = True

    def __init__(self, header: JpegImageFile, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._end = file, start, end
        self._is_progressive = "progressive" in header.info
        self.stored_size, self.orientation = header.size, read_orientation(header)
        # A missing EOI marker is appended to a copy of the data.
        self.decoder_bytes = 2 * (end - start)
        if self._is_progressive:  # the 16-bit DCT coefficients are all kept, at any reduction
            block_counts = [x * y for _, x, y, _ in header.layer] or [1]
            sample_count = header.width * header.height * sum(block_counts) // max(block_counts)
            self.decoder_bytes += 2 * sample_count

    def decode_stored(self, reduction: int) -> Image:
        self._file.seek(self._start)
        data = self._file.read(self._end - self._start)
        image = _decode_jpeg(data, reduction)
        if image is None and self._has_complete_scan(data):
            image = _decode_jpeg(data + _EOI_MARKER, reduction)
        if image is None:
            raise ValueError("its JPEG data is truncated or corrupt")
        return image

    def _has_complete_scan(self, data: bytes) -> bool:
        """Return whether only the EOI marker is missing: then more data would change no pixel."""
        reduction = self.compute_reduction() if self._is_progressive else MAX_REDUCTION

        def compute_checksum(suffix: bytes) -> int | None:
            image = _decode_jpeg(data + suffix, reduction)
            return None if image is None else zlib.crc32(image.data)

        return compute_checksum(_EOI_MARKER) == compute_checksum(_FILLER + _EOI_MARKER)


def read_jpeg_pages(header: JpegImageFile, file: BinaryIO) -> Iterator[ImagePage]:
    """Yield the main images, but no preview, gain map or depth map that a camera appends."""
    file_size = file.seek(0, io.SEEK_END)
    if isinstance(header, MpoImageFile):
        for index, entry in enumerate(header.mpinfo[_MP_ENTRY_TAG]):  # type: ignore[index]
            if index == 0 or entry["Attribute"]["MPType"].startswith("Multi-Frame"):
                header.seek(index)
                yield JpegPage(header, file, header.offset, file_size)
        return
    # XMP or MPF metadata describes any appended images, which are auxiliary.
    if not {"xmp", "mp"} & header.info.keys() and _find_next_frame(file, 0):
        frames = _read_concatenated_frames(file, file_size)
        first_frame, second_frame = next(frames, None), next(frames, None)
        if first_frame and second_frame and first_frame.stored_size == second_frame.stored_size:
            yield from chain([first_frame, second_frame], frames)
            return
    yield JpegPage(header, file, 0, file_size)


def _read_concatenated_frames(file: BinaryIO, file_size: int) -> Iterator[ImagePage]:
    """Yield the frames of a raw Motion JPEG stream. One with a damaged header is omitted."""
    start = 0
    while start < file_size:
        file.seek(start)
        try:
            header = JpegImageFile(file)  # reads past the metadata, which may hold thumbnails
        except SyntaxError, OSError:
            start = _find_next_frame(file, start + 1) or file_size
            continue
        end = _find_next_frame(file, file.tell()) or file_size
        frame = JpegPage(header, file, start, end)
        frame.duration, start = DEFAULT_FRAME_DURATION, end
        yield frame


def _find_next_frame(file: BinaryIO, position: int) -> int | None:
    """Return the offset of the first SOI marker after `position` that follows an EOI marker."""
    while True:
        file.seek(position)
        data = file.read(_READ_BYTES + 2 * _MAX_FRAME_PADDING)
        if match := _FRAME_BOUNDARY.search(data):
            return position + match.end()
        if len(data) <= _READ_BYTES:
            return None
        position += _READ_BYTES


def _decode_jpeg(data: bytes, reduction: int) -> Image | None:
    """Decode with OpenCV, which writes BGR directly, where Pillow would need two more copies."""
    flags = _FLAGS_BY_REDUCTION[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
    return cast(Image | None, cv2.imdecode(np.frombuffer(data, np.uint8), flags))
