"""Regions of interest (ROIs), the mapping between ROI and image coordinates, and box operations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, Matrix, Vector
from facecone.faces.face import Detection

NMS_IOU_THRESHOLD = 0.3


@dataclass(frozen=True, eq=False)
class ScaledRoi:
    """A resized region of a source image, with its (x, y) `origin` there and its (x, y) `scale`."""

    image: Image
    origin: Vector
    scale: Vector

    def from_source(self, points: Matrix) -> Matrix:
        """Map `points`, of shape (n, 2), from source coordinates to ROI coordinates."""
        # A point's coordinates refer to pixel centers, which resizing shifts.
        return ((points - self.origin + 0.5) * self.scale - 0.5).astype(np.float32)

    def to_source(self, detection: Detection) -> Detection:
        """Map `detection` from ROI coordinates to source coordinates."""
        box = detection.box.reshape(2, 2) / self.scale + self.origin
        landmarks = (detection.landmarks + 0.5) / self.scale - 0.5 + self.origin
        return replace(detection, box=box.ravel(), landmarks=landmarks.astype(np.float32))


def extract_roi(image: Image, scale: float, box: Vector | None = None) -> ScaledRoi:
    """Crop `image` to `box`, (x0, y0, x1, y1), if any, and resize it by `scale`, antialiased."""
    height, width = image.shape[:2]
    x0, y0, x1, y1 = (0, 0, width, height) if box is None else box.tolist()
    columns, rows = _make_pixel_slice(x0, x1, width), _make_pixel_slice(y0, y1, height)
    roi = image[rows, columns]
    height, width = roi.shape[:2]
    size = max(round(width * float(scale)), 1), max(round(height * float(scale)), 1)
    origin = np.array([columns.start, rows.start], np.float32)
    actual_scale = np.array([size[0] / width, size[1] / height], np.float32)
    return ScaledRoi(_resize_image(roi, *size), origin, actual_scale)


def _make_pixel_slice(start: float, end: float, length: int) -> slice:
    """Return the pixels that cover [start, end] on an axis of `length` pixels; at least one."""
    first_index = min(max(math.floor(start), 0), length - 1)
    return slice(first_index, max(math.ceil(end), first_index + 1))


def _resize_image(image: Image, width: int, height: int) -> Image:
    # Halving averages four pixels, and is several times as fast as INTER_AREA at other ratios.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cast(Image, cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return cast(Image, cv2.resize(image, (width, height)))


def make_square_box(center: Vector, side: float) -> Vector:
    """Return (x0, y0, x1, y1) of the square with this `center` and `side` length."""
    return np.concatenate([center - side / 2, center + side / 2])


def apply_nms(detections: Sequence[Detection], scores: Sequence[float]) -> list[Detection]:
    """Apply non-maximum suppression by `scores`, which must be positive. The best comes first."""
    corners = (detection.box.tolist() for detection in detections)
    boxes = [(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in corners]
    return [detections[index] for index in cv2.dnn.NMSBoxes(boxes, scores, 0, NMS_IOU_THRESHOLD)]
