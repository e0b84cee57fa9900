"""Arithmetic on single boxes, in plain floats, because NumPy's overhead dominates at this size."""

import math

from facecone.faces import Detection
from facecone.media.frame import Box


def get_box(detection: Detection) -> Box:
    x0, y0, x1, y1 = detection.box.tolist()
    return x0, y0, x1, y1


def compute_area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def compute_size(box: Box) -> float:
    """Return the side of a square with the box's area, at least 1."""
    return max(math.sqrt(compute_area(box)), 1)


def compute_iou(a: Box, b: Box) -> float:
    """Return the intersection over union."""
    overlap = compute_area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return overlap and overlap / (compute_area(a) + compute_area(b) - overlap)


def compute_distance(a: Box, b: Box) -> float:
    """Return the distance between the centers, in units of the size of `a`."""
    return math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / 2 / compute_size(a)


def compute_fit_scale(box: Box, size: tuple[int, int]) -> float:
    """Return the largest scale factor at which `box` fits in `size`, a width and a height."""
    return min(size[0] / (box[2] - box[0]), size[1] / (box[3] - box[1]))


def scale_box(box: Box, factor: float) -> Box:
    x0, y0, x1, y1 = box
    dx, dy = (x1 - x0) * (factor - 1) / 2, (y1 - y0) * (factor - 1) / 2
    return x0 - dx, y0 - dy, x1 + dx, y1 + dy


def shift_box(box: Box, fraction_x: float, fraction_y: float) -> Box:
    """Shift `box` by fractions of its own width and height."""
    x0, y0, x1, y1 = box
    dx, dy = (x1 - x0) * fraction_x, (y1 - y0) * fraction_y
    return x0 + dx, y0 + dy, x1 + dx, y1 + dy


def clip_box(box: Box, size: tuple[int, int]) -> Box:
    x0, y0, x1, y1 = (min(max(edge, 0), limit) for edge, limit in zip(box, size * 2, strict=True))
    return x0, y0, x1, y1
