"""Sensor data in a TIFF container, such as DNG, which LibRaw develops."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import rawpy

from facecone.arrays import Image
from facecone.media.formats.page import ImagePage
from facecone.media.formats.pixels import assemble_image

_BYTES_PER_PIXEL = 14
"""16-bit sensor data, LibRaw's 4 x 16-bit working image, and the RGB result."""
_LINEAR_BYTES_PER_PIXEL = 20
"""The same, where the file has several samples for each pixel."""


class CameraRawPage(ImagePage):
    """The developed image, which LibRaw makes upright. `size` is the sensor's."""

    def __init__(self, file: BinaryIO, size: tuple[int, int], sample_count: int) -> None:
        self._file, self.stored_size = file, size
        bytes_per_pixel = _BYTES_PER_PIXEL if sample_count == 1 else _LINEAR_BYTES_PER_PIXEL
        self.decoder_bytes = bytes_per_pixel * size[0] * size[1]

    def decode_stored(self, reduction: int) -> Image:
        with _open_raw(self._file) as raw:
            algorithm = rawpy.DemosaicAlgorithm.PPG
            rgb = raw.postprocess(demosaic_algorithm=algorithm, use_camera_wb=True)
        self.stored_size = rgb.shape[1], rgb.shape[0]
        return assemble_image(lambda top, bottom: rgb[top:bottom], self.stored_size, reduction)


@contextmanager
def _open_raw(file: BinaryIO) -> Iterator[Any]:
    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise ValueError(f"its sensor data cannot be developed: {error}") from error
