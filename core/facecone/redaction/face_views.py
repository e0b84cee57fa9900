"""Detects faces again in enlarged, upright views of where they are expected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from facecone.arrays import Image, Vector
from facecone.faces import Detection
from facecone.faces.detectors import ROI_SIZES, Detector
from facecone.faces.geometry import ScaledRoi
from facecone.faces.rotation import extract_rotated_rois, get_angle

MIN_VIEW_CONFIDENCE = 0.25
_MAX_DISPLACEMENT, _MAX_SIZE_RATIO = 0.9, 1.8
"""How far, in face sizes, and by what factor of size a detection may be off its expectation."""


@dataclass(frozen=True)
class _MosaicLayout:
    size: tuple[int, int]
    column_count: int
    row_count: int
    face_size: int


_LAYOUTS = (
    _MosaicLayout(ROI_SIZES[0], 1, 1, 56),
    _MosaicLayout(ROI_SIZES[2], 2, 2, 44),
    _MosaicLayout(ROI_SIZES[2], 3, 2, 40),
    _MosaicLayout(ROI_SIZES[1], 4, 3, 42),
)
"""By ascending capacity. One detector call examines all the views of a mosaic."""


@dataclass(frozen=True, eq=False)
class ExpectedFace:
    """Where a face is searched for: its (x, y) `center`, its `size` and its `angle` in degrees."""

    center: Vector
    size: float
    angle: float

    @classmethod
    def from_detection(cls, detection: Detection) -> ExpectedFace:
        return cls(detection.center, max(detection.size, 1), get_angle(detection))

    def measure_distance(self, detection: Detection) -> float:
        """Return the displacement in face sizes, or infinity if `detection` is another face."""
        distance = math.dist(self.center.tolist(), detection.center.tolist()) / self.size
        has_same_size = 1 / _MAX_SIZE_RATIO < detection.size / self.size < _MAX_SIZE_RATIO
        return distance if has_same_size and distance < _MAX_DISPLACEMENT else math.inf


def detect_expected_faces(
    detector: Detector, image: Image, faces: Sequence[ExpectedFace]
) -> list[Detection | None]:
    """Return the detection that is nearest to each of `faces`, if there is one."""
    capacity = _LAYOUTS[-1].column_count * _LAYOUTS[-1].row_count
    return [*_detect_in_mosaic(detector, image, batch) for batch in batched(faces, capacity)]


def _detect_in_mosaic(
    detector: Detector, image: Image, faces: Sequence[ExpectedFace]
) -> list[Detection | None]:
    layout = next(
        layout for layout in _LAYOUTS if layout.column_count * layout.row_count >= len(faces)
    )
    width, height = layout.size[0] // layout.column_count, layout.size[1] // layout.row_count
    mosaic = np.zeros((*layout.size[::-1], 3), np.uint8)
    cells = {}
    for index, face in enumerate(faces):
        row, column = divmod(index, layout.column_count)
        scale = layout.face_size / face.size
        [view] = extract_rotated_rois(image, face.center, scale, (width, height), [face.angle])
        left, top = column * width, row * height
        mosaic[top : top + height, left : left + width] = view.image
        cell = ScaledRoi(mosaic, -np.array([left, top], np.float32), np.ones(2, np.float32))
        cells[column, row] = index, cell, view
    candidates: list[list[Detection]] = [[] for _ in faces]
    for detection in detector(mosaic, MIN_VIEW_CONFIDENCE):
        x, y = detection.center.tolist()
        if (position := (int(x // width), int(y // height))) in cells:
            index, cell, view = cells[position]
            candidate = view.to_source(cell.to_source(detection))
            if faces[index].measure_distance(candidate) < math.inf:
                candidates[index].append(candidate)
    return [
        min(detections, key=face.measure_distance, default=None)
        for face, detections in zip(faces, candidates, strict=True)
    ]
