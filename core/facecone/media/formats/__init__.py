"""Recognizes an image file by its content, and lists its pages without decoding them."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import PIL
from PIL.JpegImagePlugin import JpegImageFile

from facecone.media.formats.jpeg import read_jpeg_pages
from facecone.media.formats.page import ImagePage, translate_errors
from facecone.media.formats.pillow import PillowPage, open_header
lazy from facecone.media.formats.jpeg_xl import read_jpeg_xl_pages
lazy from facecone.media.formats.tiff import read_tiff_pages

TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
JPEG_XL_SIGNATURES = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
_FFMPEG_ANIMATION_FORMATS = "GIF", "PNG", "WEBP"


def read_pages(file: BinaryIO, name: str, include_video: bool = False) -> Iterator[ImagePage]:
    """Yield the images of `file`, or nothing if it is not in a known image format.

    Args:
        include_video: Whether to yield the first frame of an animation that `Video` decodes.
    """
    with translate_errors(name):
        file.seek(0)
        signature = file.read(12)
        file.seek(0)
        if signature.startswith(TIFF_SIGNATURES):
            yield from read_tiff_pages(file)
        elif signature.startswith(JPEG_XL_SIGNATURES):
            yield from read_jpeg_xl_pages(file)
        else:
            yield from _read_pillow_pages(file, include_video)


def _read_pillow_pages(file: BinaryIO, include_video: bool) -> Iterator[ImagePage]:
    try:
        header = open_header(file)
    except PIL.UnidentifiedImageError:
        return
    if isinstance(header, JpegImageFile):
        yield from read_jpeg_pages(header, file)
    elif not getattr(header, "is_animated", False):
        yield PillowPage(header, partial(open_header, file), header.tell())
    elif header.format not in _FFMPEG_ANIMATION_FORMATS:
        # A HEIF opens at its primary image, which is not always the first.
        primary_index, frame_count = header.tell(), getattr(header, "n_frames", 1)
        for index in sorted(range(frame_count), key=lambda index: index != primary_index):
            header.seek(index)
            yield PillowPage(header, lambda: header, index)
    elif include_video:
        yield PillowPage(header, partial(open_header, file), 0)
