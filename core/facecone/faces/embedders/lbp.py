"""Histograms of uniform local binary patterns (Ahonen, Hadid and Pietikäinen 2006)."""

import cv2
import numpy as np

from facecone.arrays import Image, Matrix, Vector

GRID_SIZE, CELL_SIZE, RADIUS = 5, 12, 2
"""Cells per side of the grid, pixels per side of a cell, and the pattern's radius in pixels."""
BIN_COUNT = 59
_ROI_SIZE = GRID_SIZE * CELL_SIZE
_NEIGHBOR_OFFSETS = ((-2, 0), (-1, 1), (0, 2), (1, 1), (2, 0), (1, -1), (0, -2), (-1, -1))

# A uniform pattern has at most two bit transitions around the circle. All others share bin 0.
_IS_UNIFORM = [(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)]
_PATTERN_BINS = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM), 0)
_CELL_INDICES = np.arange(GRID_SIZE**2).reshape(GRID_SIZE, GRID_SIZE)
_PIXEL_CELLS = _CELL_INDICES.repeat(CELL_SIZE, axis=0).repeat(CELL_SIZE, axis=1)


class LbpEmbedder:
    """An `Embedder` that returns the square roots of a grid of LBP histograms.

    The cosine similarity of two embeddings is thus the histograms' Bhattacharyya coefficient.
    """

    side = 88

    def __call__(self, aligned_faces: Image) -> Matrix:
        return np.stack([self._embed_face(face) for face in aligned_faces])

    def _embed_face(self, aligned_face: Image) -> Vector:
        # The ROI spans brow to chin. Background would make impostors on one camera match.
        size = _ROI_SIZE + 2 * RADIUS
        top, left = self.side - size - 2, (self.side - size) // 2
        gray = cv2.cvtColor(aligned_face[top : top + size, left : left + size], cv2.COLOR_BGR2GRAY)
        blurred_image = np.asarray(cv2.GaussianBlur(cv2.equalizeHist(gray), (0, 0), 0.8), np.uint8)
        bins = _PIXEL_CELLS * BIN_COUNT + _PATTERN_BINS[_compute_patterns(blurred_image)]
        counts = np.bincount(bins.ravel(), minlength=GRID_SIZE**2 * BIN_COUNT)
        return np.sqrt(counts / CELL_SIZE**2).astype(np.float32)


def _compute_patterns(gray: Image) -> Image:
    def shift_roi(offset_y: int, offset_x: int) -> Image:
        return gray[RADIUS + offset_y :, RADIUS + offset_x :][:_ROI_SIZE, :_ROI_SIZE]

    bits = np.stack([shift_roi(*offset) >= shift_roi(0, 0) for offset in _NEIGHBOR_OFFSETS], -1)
    return np.packbits(bits, axis=-1)[..., 0]
