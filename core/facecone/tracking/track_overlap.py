"""Decides whether two trajectories in the same content lie on the same face."""

import numpy as np
from numpy.typing import NDArray

from facecone.media.frame import Box
from facecone.tracking.boxes import compute_iou

_SAMPLE_COUNT, _MIN_MATCHING_SAMPLES, _MIN_IOU = 5, 3, 0.5


def is_same_face(first: NDArray[np.float64], second: NDArray[np.float64]) -> bool:
    """Return whether two trajectories cover the same face for most of the shorter one's time.

    Each has shape (n_boxes, 5): time in seconds, x0, y0, x1, y1.
    """
    start, end = max(first[0, 0], second[0, 0]), min(first[-1, 0], second[-1, 0])
    if end - start < min(first[-1, 0] - first[0, 0], second[-1, 0] - second[0, 0]) / 2:
        return False
    times = np.linspace(start, end, _SAMPLE_COUNT)
    ious = (compute_iou(interpolate_box(first, t), interpolate_box(second, t)) for t in times)
    return sum(iou > _MIN_IOU for iou in ious) >= _MIN_MATCHING_SAMPLES


def interpolate_box(boxes: NDArray[np.float64], time: float) -> Box:
    """Return the box at `time`, from timed boxes of shape (n_boxes, 5)."""
    x0, y0, x1, y1 = (float(np.interp(time, boxes[:, 0], edge)) for edge in boxes[:, 1:].T)
    return x0, y0, x1, y1
