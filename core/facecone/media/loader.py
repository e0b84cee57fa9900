"""Opens whatever a Python caller has: a path, bytes, a file, an array, an image or a URL."""

import io
import math
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from facecone.errors import InvalidInputError
from facecone.media.files import open_file
from facecone.media.frame import Media
lazy from facecone.media.in_memory import convert_pillow_image, open_array
lazy from facecone.media.live_stream import LiveStream

type MediaSource = (
    str | PathLike[str] | bytes | bytearray | memoryview | BinaryIO | NDArray[Any] | PIL.Image.Image
)

DEFAULT_FRAME_RATE = 25.0


def open_media(
    source: MediaSource,
    name: str | None = None,
    *,
    frame_rate: float = DEFAULT_FRAME_RATE,
    stream_duration: float = math.inf,
) -> Media:
    """Open a photo, a video or a live stream, and verify that it has a decodable frame.

    An image file with several pages or frames is a video. The result holds a share of the memory
    budget until it is closed.

    Args:
        source: A path; a file's bytes; a seekable binary file, which is left open; a Pillow image;
            a camera's URL; or a `uint8` array in OpenCV's channel order (gray, BGR or BGRA), which
            is a video if it has four dimensions. Only a `str` is ever taken for a URL.
        name: The name for error messages. By default, the path's name.
        frame_rate: The frames per second of an array with four dimensions.
        stream_duration: The seconds after which a live stream ends.

    Raises:
        InvalidInputError: If the source is unreadable, damaged, or neither a photo nor a video.
        InputTooLargeError: If a photo or a frame has too many pixels.
        UnavailableError: If a camera cannot be read, or other threads hold the memory budget.
    """
    match source:
        case str() if _is_url(source):
            return LiveStream(source, stream_duration)
        case str() | PathLike():
            return open_file(Path(fsdecode(source)), name)
        case bytes() | bytearray() | memoryview():
            return open_file(io.BytesIO(source), name)
        case np.ndarray():
            return open_array(source, name or "the array", frame_rate)
        case PIL.Image.Image():
            name = name or "the image"
            return open_array(convert_pillow_image(source, name), name, frame_rate)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise InvalidInputError(
            "bad_source",
            f"{name or 'source'} must be a path, a URL, bytes, a binary file, a NumPy array or a "
            f"Pillow image, not {type(source).__name__}",
        )
    return open_file(source, name)


def describe_source(source: MediaSource, index: int) -> str:
    """Return a name for messages: a path, but never a URL, which may contain a password."""
    if isinstance(source, PathLike) or (isinstance(source, str) and not _is_url(source)):
        return fsdecode(source)
    return f"input {index}"


def _is_url(text: str) -> bool:
    return "://" in text
