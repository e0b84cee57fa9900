"""JPEG XL photos and animations."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from facecone.arrays import Image
from facecone.media.formats.page import DEFAULT_FRAME_DURATION, ImagePage
from facecone.media.formats.pixels import convert_samples

_WORKING_BYTES_PER_SAMPLE = 2
"""An allowance for libjxl's buffers, beside its output."""


class JpegXlPage(ImagePage):
    """The frame at `index`. libjxl applies the orientation."""

    duration = DEFAULT_FRAME_DURATION

    def __init__(self, data: bytes, properties: Mapping[str, Any], index: int) -> None:
        self._data, self._index = data, index
        shape = properties["shape"][1:] if properties["frames"] > 1 else properties["shape"]
        height, width, channel_count = (*shape, 1)[:3]
        self._shape, self.stored_size = (height, width, channel_count), (width, height)
        self._bit_depth = properties["bitspersample"]
        bytes_per_sample = properties["dtype"].itemsize + _WORKING_BYTES_PER_SAMPLE
        self.decoder_bytes = len(data) + width * height * channel_count * bytes_per_sample

    def decode_stored(self, reduction: int) -> Image:
        samples = imagecodecs.jpegxl_decode(self._data, self._index, planar=False, numthreads=1)
        samples, channel_count = np.reshape(samples, self._shape), self._shape[2]
        color_count = 3 if channel_count >= 3 else 1
        has_alpha = channel_count == color_count + 1
        return convert_samples(samples, reduction, color_count, has_alpha, self._bit_depth)


def read_jpeg_xl_pages(file: BinaryIO) -> Iterator[ImagePage]:
    data = file.read()
    properties = imagecodecs.jpegxl_info(data, planar=False)
    return (JpegXlPage(data, properties, index) for index in range(properties["frames"]))
