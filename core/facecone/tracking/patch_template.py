"""Tracks a face by template matching, at a tenth of the cost of detecting it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import cv2

from facecone.arrays import Matrix
from facecone.media.frame import Box, Frame
from facecone.tracking.boxes import scale_box, shift_box
from facecone.tracking.config import TrackerConfig


class PatchTemplate:
    """A small grayscale image of a face."""

    def __init__(self, config: TrackerConfig, frame: Frame, box: Box) -> None:
        self._size, self._radius = config.template_size, config.template_search_radius
        self._pixels = frame.get_gray_thumbnail((self._size, self._size), box)

    def compute_ncc(self, other: PatchTemplate) -> float:
        """Return the NCC, which is 1 if the templates differ only in brightness and contrast.

        If this template is uniform, it is 0. If `other` is, OpenCV returns 1.
        """
        return float(cv2.matchTemplate(self._pixels, other._pixels, cv2.TM_CCOEFF_NORMED)[0, 0])

    def find_best_match(self, frame: Frame, last_box: Box) -> tuple[Box, float]:
        """Return the box near `last_box` that matches best, and its NCC."""
        size, radius = self._size, self._radius
        side = size + 2 * radius
        window = frame.get_gray_thumbnail((side, side), scale_box(last_box, side / size))
        scores = cast(Matrix, cv2.matchTemplate(window, self._pixels, cv2.TM_CCOEFF_NORMED))
        _, peak_score, _, (x, y) = cv2.minMaxLoc(scores)
        peak_x, gain_x = _interpolate_peak(scores[y].tolist(), x)
        peak_y, gain_y = _interpolate_peak(scores[:, x].tolist(), y)
        box = shift_box(last_box, (peak_x - radius) / size, (peak_y - radius) / size)
        return box, min(peak_score + gain_x + gain_y, 1)


def propagate_box(config: TrackerConfig, frames: Sequence[Frame], box: Box) -> tuple[Box, float]:
    """Track `box` from the first frame through the rest. Return the last box and the lowest NCC.

    A turning head changes slightly in every frame, whereas a cut changes it entirely in one.
    """
    min_score = 1.0
    for previous_frame, frame in pairwise(frames):
        template = PatchTemplate(config, previous_frame, box)
        box, ncc_score = template.find_best_match(frame, box)
        if ncc_score < config.same_face_ncc:
            # Interpolation underestimates a sharp peak that lies between two pixels.
            ncc_score = max(ncc_score, PatchTemplate(config, frame, box).compute_ncc(template))
        min_score = min(min_score, ncc_score)
        if min_score < config.same_face_ncc:
            break
    return box, min_score


def find_last_match(config: TrackerConfig, frames: Sequence[Frame], box: Box) -> tuple[int, Box]:
    """Track `box` from the first frame until it is lost. Return its last frame's index and box."""
    for index, frame_pair in enumerate(pairwise(frames)):
        next_box, ncc_score = propagate_box(config, frame_pair, box)
        if ncc_score < config.same_face_ncc or frame_pair[0].size != frame_pair[1].size:
            return index, box
        box = next_box
    return len(frames) - 1, box


def _interpolate_peak(scores: list[float], index: int) -> tuple[float, float]:
    """Fit a parabola around `index`. Return its vertex's position, and its gain in score."""
    if not 0 < index < len(scores) - 1:
        return index, 0
    left, peak, right = scores[index - 1 : index + 2]
    offset = (right - left) / (2 * (2 * peak - left - right) + 1e-9)
    return index + offset, (right - left) * offset / 4
