"""The detector passes over a whole frame. Together they cover every face size and angle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from facecone.arrays import Image
from facecone.faces import Detection
from facecone.faces.detectors import ROI_SIZES, Detector, pyramid
from facecone.faces.geometry import extract_roi
from facecone.faces.rotation import extract_rotated_rois
from facecone.tracking.config import DEFAULT_CONFIG

_MIN_PROPOSAL_CONFIDENCE, _MIN_ROTATED_CONFIDENCE = 0.2, 0.7
"""The confidences from which a detection is examined in an enlarged view."""
_FINE_AREA, _COARSE_AREA = 1280 * 720, 640 * 360
_ROTATED_AREAS = {angle: 384 * 216 if angle % 90 else 480 * 270 for angle in range(45, 360, 45)}
"""By angle in degrees. YuNet tolerates about 22 degrees, and a diagonal view is half empty."""
_MAX_FINE_SCALE = 2
_LARGE_FACE_VIEW_SIZE, _LARGE_FACE_VIEW_FRACTION = ROI_SIZES[2], 0.8
"""The view's margin lets the detector find a face that exceeds the frame."""
_SLOW_INTERVAL = 0.51


@dataclass(frozen=True, eq=False)
class SearchPass:
    """One search of a whole frame."""

    detect: Callable[[Detector, Image], list[Detection]]
    interval: float = _SLOW_INTERVAL
    """The maximum seconds of video between two runs."""


def _compute_scale(image: Image, area: int, max_scale: float = 1) -> float:
    return min(math.sqrt(area / (image.shape[0] * image.shape[1])), max_scale)


def _detect_coarse(detector: Detector, image: Image) -> list[Detection]:
    roi = extract_roi(image, _compute_scale(image, _COARSE_AREA))
    return list(map(roi.to_source, detector(roi.image, _MIN_PROPOSAL_CONFIDENCE)))


def _detect_fine(detector: Detector, image: Image) -> list[Detection]:
    roi = extract_roi(image, _compute_scale(image, _FINE_AREA, _MAX_FINE_SCALE))
    return list(map(roi.to_source, _propose_small_faces(detector, roi.image)))


def _detect_full_size(detector: Detector, image: Image) -> list[Detection]:
    """Search an image that the fine pass reduces, in tiles."""
    return pyramid.detect_small_faces(partial(_propose_small_faces, detector), image)


def _propose_small_faces(detector: Detector, image: Image) -> list[Detection]:
    """Accept a lower confidence for a small face, as `RoiDetector.propose_faces` does."""
    return [
        face
        for face in detector(image, DEFAULT_CONFIG.min_proposal_confidence)
        if face.confidence >= _MIN_PROPOSAL_CONFIDENCE
        or face.size <= DEFAULT_CONFIG.max_weak_proposal_size
    ]


def _detect_large(detector: Detector, image: Image) -> list[Detection]:
    size = np.array(image.shape[1::-1], np.float32)
    scale = _LARGE_FACE_VIEW_FRACTION * float(min(_LARGE_FACE_VIEW_SIZE / size))
    [view] = extract_rotated_rois(image, size / np.float32(2), scale, _LARGE_FACE_VIEW_SIZE, [0])
    return list(map(view.to_source, detector(view.image, _MIN_PROPOSAL_CONFIDENCE)))


def _detect_rotated(detector: Detector, image: Image, angle: int, area: int) -> list[Detection]:
    size, scale = np.array(image.shape[1::-1], np.float32), _compute_scale(image, area)
    cosine, sine = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
    width, height = (max(1, round(side)) for side in scale * (cosine * size + sine * size[::-1]))
    [view] = extract_rotated_rois(image, size / np.float32(2), scale, (width, height), [angle])
    return list(map(view.to_source, detector(view.image, _MIN_ROTATED_CONFIDENCE)))


COARSE_PASS = SearchPass(_detect_coarse, 0.085)
VIDEO_PASSES = (
    COARSE_PASS,
    SearchPass(_detect_large, 0.17),
    SearchPass(_detect_fine),
    SearchPass(_detect_full_size),
    *(
        SearchPass(partial(_detect_rotated, angle=a, area=area))
        for a, area in _ROTATED_AREAS.items()
    ),
)
PHOTO_PASSES = (
    *VIDEO_PASSES,
    *(SearchPass(partial(_detect_rotated, angle=a, area=_FINE_AREA)) for a in _ROTATED_AREAS),
)
