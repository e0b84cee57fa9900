"""Obscures regions of an image irreversibly."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image

_CELL_COUNT = 4
"""The cells along the longer side of a region, which is fewer than 3 across the face."""


def obscure_regions(image: Image, regions: NDArray[np.float64]) -> Image:
    """Return `image` with each region reduced to the mean colors of a few cells, and smoothed."""
    image = image.copy() if len(regions) else image
    for region in regions:
        x0, y0, x1, y1 = round_region(region, image.shape[1::-1])
        if (pixels := image[y0:y1, x0:x1]).size:
            cell_size = max(region[2:] - region[:2]) / _CELL_COUNT
            grid_size = [max(1, round(side / cell_size)) for side in (x1 - x0, y1 - y0)]
            cells = cv2.resize(pixels, grid_size, interpolation=cv2.INTER_AREA)
            pixels[:] = cv2.resize(cells, (x1 - x0, y1 - y0))
    return image


def round_region(region: NDArray[np.float64], size: tuple[int, ...]) -> list[int]:
    """Return the (x0, y0, x1, y1) of the whole pixels that cover `region` in a frame of `size`."""
    edges = np.concatenate([np.floor(region[:2]), np.ceil(region[2:])])
    return [int(edge) for edge in edges.clip(0, size * 2)]
