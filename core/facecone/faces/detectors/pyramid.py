"""Multi-scale face detection in a photo, with as few pyramid levels as possible."""

from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.faces.detectors import Detector
from facecone.faces.detectors.tiles import detect_in_tiles
from facecone.faces.face import Detection
from facecone.faces.geometry import ScaledRoi, apply_nms, extract_roi

MIN_LEVEL, COARSE_LEVEL, PORTRAIT_LEVEL, FINE_LEVEL, MAX_LEVEL = 128, 320, 512, 1280, 2560
"""A level is the length in pixels to which the photo's longer side is resized."""
MAX_UNTILED_PIXELS = 1920 * 1080
"""The largest detector input. YuNet needs about 80 MB per megapixel, for each concurrent call."""
TILED_LEVEL_RATIO = 4
"""A face that exceeds the overlap of one level's tiles is still well resolved at the next level."""
SMALL_FACE_SIZE = 32
"""Below this size in pixels, landmarks are inaccurate and similar faces may go undetected."""
LARGE_FACE_SIZE = 300
TIGHT_CROP_FRACTION = 0.5
"""A photo is a tight crop if one face covers at least this fraction of its area."""


def detect_all_faces(detector: Detector, image: Image) -> list[Detection]:
    """Detect faces of every size, each at the level that suits it best."""
    detections = _detect_at_levels(detector, image)
    area = image.shape[0] * image.shape[1]
    if detections and max(face.size for face in detections) ** 2 < TIGHT_CROP_FRACTION * area:
        return detections
    return _detect_in_tight_crop(detector, image) or detections


def detect_large_faces(detector: Detector, image: Image) -> list[Detection]:
    """Detect faces at `PORTRAIT_LEVEL` only. Return none unless their sizes suit that level."""
    roi = extract_roi(image, PORTRAIT_LEVEL / max(image.shape[:2]))
    detections = detector(roi.image)
    sizes = [detection.size for detection in detections]
    has_no_small_face = sizes and min(sizes) > SMALL_FACE_SIZE
    if has_no_small_face and 2 * SMALL_FACE_SIZE <= max(sizes) <= PORTRAIT_LEVEL / 2:
        return [roi.to_source(detection) for detection in detections]
    return []


def detect_small_faces(detector: Detector, image: Image) -> list[Detection]:
    """Detect the faces that are too small for `FINE_LEVEL`, down to the image's own scale."""
    detections: list[Detection] = []
    scores: list[float] = []
    reduction = 1
    while max(image.shape[:2]) / reduction > FINE_LEVEL:
        faces = detect_in_tiles(detector, image, reduction)
        detections += faces
        scores += [face.confidence * _compute_size_factor(face.size / reduction) for face in faces]
        reduction *= TILED_LEVEL_RATIO
    return apply_nms(detections, scores)


def _compute_size_factor(size: float) -> float:
    """Return how well a face `size`, in detector pixels, suits a detector, in (0, 1]."""
    return min(1, size / (2 * SMALL_FACE_SIZE), LARGE_FACE_SIZE / size)


def _detect_at_levels(detector: Detector, image: Image) -> list[Detection]:
    image_size = max(image.shape[:2])
    top_level = max(image_size, MIN_LEVEL)
    detections: list[Detection] = []
    scores: list[float] = []
    for level in sorted({min(top_level, level) for level in (COARSE_LEVEL, FINE_LEVEL, MAX_LEVEL)}):
        min_size = min((detection.size for detection in detections), default=0)
        if level > FINE_LEVEL and min_size * FINE_LEVEL / image_size > SMALL_FACE_SIZE:
            break
        roi = extract_roi(image, level / image_size)
        is_tiled = roi.image.shape[0] * roi.image.shape[1] > MAX_UNTILED_PIXELS
        for detection in detect_in_tiles(detector, roi.image) if is_tiled else detector(roi.image):
            detections.append(roi.to_source(detection))
            scores.append(detection.confidence * _compute_size_factor(detection.size))
    return apply_nms(detections, scores)


def _detect_in_tight_crop(detector: Detector, image: Image) -> list[Detection]:
    """Pad the image first: without a margin, detectors miss a face or misplace its landmarks."""
    roi = extract_roi(image, 96 / max(image.shape[:2]))
    margin = 32
    padded = cv2.copyMakeBorder(roi.image, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    padded_roi = ScaledRoi(cast(Image, padded), np.float32(-margin) / roi.scale, roi.scale)
    return [padded_roi.to_source(detection) for detection in detector(padded_roi.image)]
