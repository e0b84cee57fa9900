"""A still image."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from facecone.arrays import Image
from facecone.media.formats.jpeg import MAX_REDUCTION
from facecone.media.formats.page import ImagePage, translate_errors
from facecone.media.frame import Frame, Media
lazy from facecone.media.capture_time import read_exif_time
lazy from facecone.media.properties import MediaProperties


class Photo(Media):
    """A JPEG is decoded on demand, and any other format at once."""

    is_photo = True
    duration = None

    def __init__(
        self, page: ImagePage, file: BinaryIO | None, name: str, resources: ExitStack
    ) -> None:
        """Take ownership of `resources`, which hold the file and the memory reservation."""
        self.warnings = []
        self._page, self._file, self._name = page, file, name
        self._images_by_reduction: dict[int, Image] = {}
        self._min_reduction = page.compute_reduction()
        if not page.is_scalable:
            self._decode_reduced(self._min_reduction)
        self.size = page.size
        self._resources = resources.pop_all()

    def decode_image(self, min_side: float = math.inf) -> Image:
        reduction = self._min_reduction
        if self._page.is_scalable:
            while 2 * reduction <= min(MAX_REDUCTION, max(self.size) / min_side):
                reduction *= 2
        return self._decode_reduced(reduction)

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        """Yield the photo at `size`, even above `MAX_DECODED_PIXELS`, as an export needs it."""
        if start <= 0:
            yield Frame.from_array(self._decode_reduced(1))

    def read_properties(self) -> MediaProperties:
        return MediaProperties(captured=read_exif_time(self._file) if self._file else None)

    def close(self) -> None:
        self._images_by_reduction.clear()
        self._resources.close()

    def _decode_reduced(self, reduction: int) -> Image:
        if reduction not in self._images_by_reduction:
            with translate_errors(self._name):
                self._images_by_reduction[reduction] = self._page.decode_upright(reduction)
        return self._images_by_reduction[reduction]
