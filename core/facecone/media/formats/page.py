"""The interface of one undecoded image in a file, and the limits on it."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import PIL.Image

from facecone.arrays import Image
from facecone.errors import InputTooLargeError, InvalidInputError
from facecone.media.frame import build_too_many_pixels_error
from facecone.media.memory_budget import MAX_TASK_BYTES, translate_memory_errors
from facecone.media.orientation import Orientation

MAX_PHOTO_PIXELS = 250_000_000
MAX_PHOTO_SIDE = 1_000_000
MAX_DECODED_PIXELS = 65_000_000
"""A photo with more pixels is decoded at half its width and height."""
DEFAULT_FRAME_DURATION = 1 / 25
"""Seconds, in an animation whose decoder reports no timing."""
_BASE_BYTES = 32_000_000
"""What a decode and a face search need at any image size."""
_DECODER_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError),
    *(LookupError, TypeError, ArithmeticError, struct.error, cv2.error),
)


class ImagePage(ABC):
    """A photo, a page of a document or a frame of an animation, whose header has been read."""

    stored_size: tuple[int, int]
    """Width and height before `orientation` is applied."""
    orientation = Orientation()
    """Unless `is_scalable`, this and `stored_size` are final only after a decode."""
    decoder_bytes: int
    """The decoder's peak memory, without the BGR result."""
    is_scalable = False
    """Whether a reduced decode is faster than a full one."""
    duration = 1.0
    """Seconds for which it is displayed in a sequence."""

    @property
    def is_animation_frame(self) -> bool:
        return self.duration < ImagePage.duration

    @property
    def size(self) -> tuple[int, int]:
        return self.orientation.transform_size(self.stored_size)

    @abstractmethod
    def decode_stored(self, reduction: int) -> Image:
        """Return BGR in the stored orientation, with both sides divided by `reduction`."""

    def decode_upright(self, reduction: int) -> Image:
        image = self.decode_stored(reduction)
        return self.orientation(image)

    def compute_reduction(self, max_pixels: int | None = None) -> int:
        """Return the least power of 2 that leaves at most `max_pixels`, or a photo's limit."""
        ratio = max(1, math.prod(self.stored_size) / (max_pixels or MAX_DECODED_PIXELS))
        return 1 << math.ceil(math.log2(ratio) / 2)

    def estimate_image_bytes(self, max_pixels: int | None = None) -> int:
        return 3 * math.prod(self.stored_size) // self.compute_reduction(max_pixels) ** 2

    def estimate_memory_bytes(self) -> int:
        """Return the peak of decoding, or of a face search, which makes up to two copies."""
        image_bytes = self.estimate_image_bytes()
        return _BASE_BYTES + image_bytes + max(self.decoder_bytes, 2 * image_bytes)

    def check_limits(self, name: str, max_pixels: int = MAX_PHOTO_PIXELS) -> None:
        """Raise `too_many_pixels` if the header describes an image that must not be decoded."""
        width, height = self.stored_size
        if width * height > max_pixels:
            raise build_too_many_pixels_error(name, max_pixels)
        if max(width, height) > MAX_PHOTO_SIDE:
            detail = f"{name} has a side of more than {MAX_PHOTO_SIDE:,} pixels"
            raise InputTooLargeError("too_many_pixels", detail)
        if (byte_count := self.estimate_memory_bytes()) > MAX_TASK_BYTES:
            detail = (
                f"{name} has too many pixels for its format: decoding {width}x{height} needs "
                f"{byte_count // 10**6} MB, and the limit is {MAX_TASK_BYTES // 10**6} MB"
            )
            raise InputTooLargeError("too_many_pixels", detail)


@contextmanager
def translate_errors(name: str) -> Iterator[None]:
    """Convert the exceptions of the image libraries to errors about the file `name`."""
    try:
        with translate_memory_errors():
            yield
    except PIL.Image.DecompressionBombError:
        raise build_too_many_pixels_error(name, MAX_PHOTO_PIXELS) from None
    except _DECODER_ERRORS as error:
        cause = " ".join(str(error).split())
        raise InvalidInputError("damaged_media", f"{name} is a damaged image: {cause}") from error
