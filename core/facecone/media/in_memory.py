"""Photos and clips that are already decoded: NumPy arrays and Pillow images."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import cast

import cv2
import numpy as np
import PIL.Image

from facecone.arrays import Image
from facecone.errors import InvalidInputError
from facecone.media.formats.jpeg import MAX_REDUCTION
from facecone.media.formats.page import ImagePage, translate_errors
from facecone.media.formats.pillow import PillowPage
from facecone.media.formats.pixels import Samples, composite_on_white
from facecone.media.frame import MAX_PIXELS, Frame, Media
from facecone.media.memory_budget import DECODE_BUDGET
from facecone.media.photo import Photo


class _ArrayPage(ImagePage):
    """It is scalable like a JPEG, so a large photo is searched in the same stages."""

    decoder_bytes = 0

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self.stored_size = samples.shape[1], samples.shape[0]
        self.is_scalable = min(self.stored_size) >= MAX_REDUCTION

    def decode_stored(self, reduction: int) -> Image:
        image, scale = _convert_to_bgr(self._samples), 1 / reduction
        if reduction == 1:
            return image
        return cast(Image, cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA))


class _ArrayClip(Media):
    is_photo = False

    def __init__(self, frames: Samples, frame_rate: float) -> None:
        self._frames, self._frame_rate = frames, frame_rate
        self.size, self.duration = (frames.shape[2], frames.shape[1]), len(frames) / frame_rate
        self.warnings = []

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        for index, samples in enumerate(self._frames):
            if (time := index / self._frame_rate) >= start:
                frame = Frame.from_array(_convert_to_bgr(samples), time)
                frame.is_recorded, frame.duration = True, 1 / self._frame_rate
                yield frame

    def close(self) -> None:
        return


def open_array(array: Samples, name: str, frame_rate: float) -> Media:
    """Open one image as a photo, or a stack of frames as a video. `array` is never written to."""
    samples = np.asarray(array)
    samples = samples[..., None] if samples.ndim == 2 else samples
    if samples.dtype != np.uint8:
        detail = f"{name} must have the dtype uint8, with levels from 0 to 255, not {array.dtype}"
        raise InvalidInputError("bad_array", detail)
    if samples.ndim not in (3, 4) or samples.shape[-1] not in (1, 3, 4) or not samples.size:
        raise InvalidInputError(
            "bad_array",
            f"{name} has the shape {array.shape}: expected (height, width), (height, width, "
            "channels) or (frames, height, width, channels), with 1, 3 or 4 channels and no size 0",
        )
    if samples.ndim == 4:
        if not 0 < frame_rate < math.inf:
            raise InvalidInputError("bad_frame_rate", f"frame_rate must be positive: {frame_rate}")
        _ArrayPage(samples[0]).check_limits(name, MAX_PIXELS)
        return _ArrayClip(samples, frame_rate)
    page = _ArrayPage(samples)
    page.check_limits(name)
    with ExitStack() as resources:
        resources.enter_context(DECODE_BUDGET.reserve_bytes(page.estimate_memory_bytes()))
        return Photo(page, None, name, resources)


def convert_pillow_image(image: PIL.Image.Image, name: str) -> Image:
    """Return the image's current frame as BGR, with its EXIF orientation applied."""
    with translate_errors(name):
        page = PillowPage(image, lambda: image, image.tell())
        page.check_limits(name)
        return page.decode_upright(1)


def _convert_to_bgr(samples: Samples) -> Image:
    if samples.shape[2] == 1:
        return cast(Image, cv2.cvtColor(samples, cv2.COLOR_GRAY2BGR))
    if samples.shape[2] == 4:
        return composite_on_white(samples[..., :3], samples[..., 3:])
    return np.ascontiguousarray(samples)
