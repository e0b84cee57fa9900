"""The eight orientations in which an image can be stored."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.media.frame import Box

_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


@dataclass(frozen=True)
class Orientation:
    """The operations that make a stored image upright, applied in the order of the fields."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, tag: object) -> Orientation:
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @classmethod
    def from_display_matrix(cls, matrix: bytes) -> Orientation:
        """Parse FFmpeg's matrix, which displays the stored (x, y) at (a x + c y, b x + d y)."""
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def transform_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Convert a stored (width, height) to the upright one, or the reverse."""
        return (size[1], size[0]) if self.transpose else size

    def to_stored_box(self, box: Box, size: tuple[int, int], stored_size: tuple[int, int]) -> Box:
        """Map `box` from an upright image of `size` to the stored image of `stored_size`."""
        x0, y0, x1, y1 = box
        width, height = size
        if self.flip_x:
            x0, x1 = width - x1, width - x0
        if self.flip_y:
            y0, y1 = height - y1, height - y0
        if self.transpose:
            x0, y0, x1, y1, width, height = y0, x0, y1, x1, height, width
        scale_x, scale_y = stored_size[0] / width, stored_size[1] / height
        return x0 * scale_x, y0 * scale_y, x1 * scale_x, y1 * scale_y

    def __call__(self, image: Image) -> Image:
        if self.transpose:
            image = cast(Image, cv2.transpose(image))
        if self.flip_x or self.flip_y:
            image = cast(Image, cv2.flip(image, _FLIP_CODES[self.flip_x, self.flip_y]))
        return image
