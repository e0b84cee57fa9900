"""Arithmetic on arrays of boxes, whose rows are x0, y0, x1, y1."""

import cv2
import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
_SIZE_WINDOW_SECONDS = 0.4


def interpolate_boxes(
    positions: NDArray[np.floating | np.integer],
    known_positions: NDArray[np.floating | np.integer],
    boxes: Floats,
) -> Floats:
    return np.column_stack([np.interp(positions, known_positions, edge) for edge in boxes.T])


def enlarge_to_nearby_sizes(boxes: Floats, times: Floats) -> Floats:
    """Give each box the largest nearby size: a detector may return only a part of a face."""
    radius = int(np.searchsorted(times, times[0] + _SIZE_WINDOW_SECONDS))
    half_sizes = (boxes[:, 2:] - boxes[:, :2]) / 2
    growth = cv2.dilate(half_sizes, np.ones((2 * radius + 1, 1), np.uint8)) - half_sizes
    return np.asarray(boxes + np.hstack([-growth, growth]))


def unite_boxes(*boxes: Floats) -> Floats:
    stack = np.stack(boxes)
    return np.hstack([stack[..., :2].min(axis=0), stack[..., 2:].max(axis=0)])


def estimate_velocity(times: Floats, boxes: Floats) -> Floats:
    """Return the (x, y) pixels per second from the first to the last of `boxes`."""
    displacement = (boxes[-1] - boxes[0]).reshape(2, 2).mean(axis=0)
    duration = times[-1] - times[0]
    return np.asarray(displacement / duration if duration > 0 else np.zeros(2))


def measure_distances(times: Floats, others: Floats) -> Floats:
    """Return the distance from each of `times` to the nearest of the sorted `others`."""
    positions = np.searchsorted(others, times)
    neighbors = others[np.clip([positions - 1, positions], 0, len(others) - 1)]
    return np.asarray(np.abs(neighbors - times).min(axis=0))


def subtract_box(boxes: Floats, hole: Floats) -> Floats:
    """Replace each box that meets `hole` by its parts on each side of it, which may overlap."""
    meets_hole = ((boxes[:, :2] < hole[2:]) & (hole[:2] < boxes[:, 2:])).all(axis=1)
    parts = np.tile(boxes[meets_hole], (4, 1, 1))
    for edge in range(4):
        parts[edge, :, edge] = hole[(edge + 2) % 4]
    rows = np.concatenate([boxes[~meets_hole], *parts])
    return np.asarray(rows[(rows[:, :2] < rows[:, 2:]).all(axis=1)])
