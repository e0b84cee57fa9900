"""The anchor grid that YuNet and SCRFD share: one cell per 8, 16 and 32 pixels."""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image

STRIDES = (8, 16, 32)


def pad_to_stride(image: Image) -> Image:
    """Pad `image` with black, at the bottom and right, to multiples of the largest stride."""
    bottom, right = (-length % STRIDES[-1] for length in image.shape[:2])
    return cast(Image, cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT))


@lru_cache(maxsize=8)
def build_anchors(height: int, width: int) -> NDArray[np.int32]:
    """Return the column, row and stride of each cell, in the order of the network's outputs."""
    grids = [np.mgrid[s : s + 1, : height // s, : width // s].reshape(3, -1) for s in STRIDES]
    return np.hstack(grids, dtype=np.int32)[::-1].T
