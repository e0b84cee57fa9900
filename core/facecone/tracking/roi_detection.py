"""Runs the detector on an ROI, in a window of one of a few fixed sizes.

Reshaping the network for another input size takes longer than inference on a small input.
"""

import math
from dataclasses import dataclass

import numpy as np

from facecone.arrays import Image
from facecone.faces import Detection, Model
from facecone.faces.detectors import MIN_CONFIDENCE
from facecone.faces.geometry import extract_roi
from facecone.media.frame import Box
from facecone.tracking.boxes import compute_distance, compute_fit_scale, compute_size, get_box
from facecone.tracking.config import TrackerConfig


@dataclass(frozen=True)
class RoiDetector:
    """Detects faces in parts of an image. All coordinates are in the image's pixels."""

    model: Model
    config: TrackerConfig

    def detect_near(self, image: Image, box: Box) -> Detection | None:
        """Return the face that best fits `box`, detected at a scale that gives good landmarks."""
        config, size = self.config, compute_size(box)
        scale = config.window_face_size / size
        window = config.face_window_size
        distances = {
            detection: distance
            for detection in self._detect_in_window(image, box, scale, window, MIN_CONFIDENCE)
            if (distance := compute_distance(box, get_box(detection)))
            < config.max_face_displacement
            and 0.55 < compute_size(get_box(detection)) / size < 1.8
        }
        return min(distances, key=distances.__getitem__, default=None)

    def propose_faces(self, image: Image, roi: Box, min_scale: float) -> list[Detection]:
        """Return the possible faces in `roi`, searched at `min_scale` or more."""
        window = self.select_window(image, roi, min_scale)
        scale = max(min_scale, min(compute_fit_scale(roi, window), 1))
        config = self.config
        proposals = self._detect_in_window(
            image, roi, scale, window, config.min_proposal_confidence
        )
        max_size = config.max_weak_proposal_size / scale
        return [p for p in proposals if p.confidence >= MIN_CONFIDENCE or p.size <= max_size]

    def select_window(self, image: Image, roi: Box, scale: float) -> tuple[int, int]:
        """Return the smallest input size that contains `roi` at `scale`."""
        windows = [w for w in self.config.search_window_sizes if compute_fit_scale(roi, w) >= scale]
        frame_window = math.ceil(image.shape[1] * scale), math.ceil(image.shape[0] * scale)
        # Up to this ratio of areas, a fixed size is as fast as a size that needs reshaping.
        return min(
            [*windows[:1], frame_window], key=lambda w: math.prod(w) * (1 if w in windows else 1.5)
        )

    def _detect_in_window(
        self, image: Image, roi: Box, scale: float, window: tuple[int, int], min_confidence: float
    ) -> list[Detection]:
        width, height = window
        left = _clamp_window_start((roi[0] + roi[2]) / 2, width / scale, image.shape[1])
        top = _clamp_window_start((roi[1] + roi[3]) / 2, height / scale, image.shape[0])
        box = np.array([left, top, left + width // scale, top + height // scale], np.float32)
        crop = extract_roi(image, scale, box)
        pixels = crop.image[:height, :width]
        padded_image = np.zeros((height, width, 3), np.uint8)
        padded_image[: pixels.shape[0], : pixels.shape[1]] = pixels
        return list(map(crop.to_source, self.model.detector(padded_image, min_confidence)))


def _clamp_window_start(center: float, length: float, limit: int) -> int:
    """Return the start of an interval of `length` around `center`, shifted into 0..`limit`."""
    return round(max(min(center - length / 2, limit - length), 0))
