"""The interfaces of a frame, and of a photo or video that yields frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.errors import InputTooLargeError
lazy from facecone.media.properties import MediaProperties

MAX_PIXELS = 36_000_000
"""The limit for a frame of a video or a stream, which admits 8K (8192x4320)."""

type Box = tuple[float, float, float, float]
"""x0, y0, x1, y1."""


class Frame(ABC):
    """One image of a photo, a video or a stream. Its pixels are converted on first access."""

    time: float
    """Seconds from the start of the video; 0 in a photo."""
    size: tuple[int, int]
    """Upright width and height."""
    is_recorded: bool = False
    """Whether it is displayed until the next frame. In a live stream, a gap means lost frames."""
    duration: float = 0.0
    """The seconds for which a recorded frame is displayed if no frame follows it."""

    @staticmethod
    def from_array(image: Image, time: float = 0.0) -> Frame:
        """Wrap an upright BGR array of shape (height, width, 3), without copying it."""
        return _ArrayFrame(image, time)

    @cached_property
    def image(self) -> Image:
        """Upright BGR with square pixels."""
        return self._convert_to_bgr()

    def release_image(self) -> None:
        """Free the converted pixels. The next access of `image` converts them again."""
        vars(self).pop("image", None)

    def get_gray_thumbnail(self, size: tuple[int, int], box: Box | None = None) -> Image:
        """Return the frame or `box` in gray, at `size` (width, height). Cheaper than `image`."""
        return cast(Image, cv2.cvtColor(resample(self.image, size, box), cv2.COLOR_BGR2GRAY))

    @abstractmethod
    def _convert_to_bgr(self) -> Image: ...


class _ArrayFrame(Frame):
    def __init__(self, image: Image, time: float) -> None:
        self.time = time
        self.size = image.shape[1], image.shape[0]
        self._array = image

    def _convert_to_bgr(self) -> Image:
        return self._array


@dataclass(frozen=True)
class StreamInfo:
    """One video stream of a file. Track boxes locate the streams side by side."""

    index: int = 0
    """The stream's index in the container."""
    x_offset: int = 0
    """The total width, in pixels, of the streams before it."""
    warning: str | None = None
    """Identifies the stream that boxes refer to, unless it is the file's first."""


class Media(ABC):
    """An open photo or video. Close it, or use it in a `with` block."""

    is_photo: bool
    size: tuple[int, int]
    """Upright width and height, of the first frame."""
    duration: float | None
    """Seconds; None for a photo, and for a video whose container does not state it."""
    warnings: list[str]
    """Messages about the damage that decoding has encountered so far."""

    @abstractmethod
    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        """Yield the frames from `start` seconds on. A new call invalidates the previous iterator.

        `sparse` skips non-reference frames, provided that enough frames remain for tracking.
        """

    def decode_image(self, min_side: float = math.inf) -> Image:
        """Return the first frame as upright BGR.

        A JPEG may be decoded at 1/2, 1/4 or 1/8 of `size`, which is faster, provided that its
        longest side keeps `min_side` pixels. A photo above `MAX_DECODED_PIXELS` is always reduced,
        so derive the scale from the result's shape.
        """
        return next(self.read_frames()).image

    def read_properties(self) -> MediaProperties:
        """Read the frame rate, timecode and capture time. This invalidates a frame iterator."""
        return MediaProperties()

    def can_seek(self, time: float) -> bool:
        """Return whether `read_frames` can start at `time` without decoding all earlier frames."""
        return False

    def list_streams(self) -> list[StreamInfo]:
        """Return the streams to scan. The first is selected on opening."""
        return [StreamInfo()]

    def select_stream(self, index: int) -> None:
        """Make `size` and `read_frames` refer to the stream with this `StreamInfo.index`."""
        return

    @abstractmethod
    def close(self) -> None:
        """Release the file. A file object that the caller opened is left open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def resample(pixels: Image, size: tuple[int, int], box: Box | None) -> Image:
    """Resize `pixels` or `box` to `size`, from 2 x 2 samples a pixel, whatever the source size."""
    width, height = 2 * size[0], 2 * size[1]
    if box is None:
        samples = cv2.resize(pixels, (width, height))
    else:
        x0, y0, x1, y1 = box
        dx, dy = (x1 - x0) / width, (y1 - y0) / height
        to_source = np.array([[dx, 0, x0 + (dx - 1) / 2], [0, dy, y0 + (dy - 1) / 2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        samples = cv2.warpAffine(
            pixels, to_source, (width, height), None, flags, cv2.BORDER_REPLICATE
        )
    return cast(Image, cv2.resize(samples, size, interpolation=cv2.INTER_AREA))


def build_too_many_pixels_error(name: str, max_pixels: int = MAX_PIXELS) -> InputTooLargeError:
    limit = max_pixels // 1_000_000
    return InputTooLargeError("too_many_pixels", f"{name} has more than {limit} million pixels")
