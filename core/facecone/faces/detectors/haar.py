"""Viola-Jones detection of frontal faces from 24 pixels, and of profiles from 40 pixels."""

import threading
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, Matrix
from facecone.faces.detectors import MIN_CONFIDENCE
from facecone.faces.face import Detection
from facecone.faces.geometry import apply_nms

# The cascades predict no landmarks. These are their mean positions in a unit box.
FRONTAL_LANDMARKS: Matrix = np.array(
    [[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.34, 0.77], [0.66, 0.77]], np.float32
)
PROFILE_LANDMARKS: Matrix = np.array(
    [[0.24, 0.41], [0.43, 0.41], [0.2, 0.6], [0.26, 0.77], [0.42, 0.77]], np.float32
)


class HaarDetector(threading.local):
    """A `Detector` that needs no weights. Cascades are stateful, so each thread has its own."""

    def __init__(self) -> None:
        directory = Path(cv2.__file__).parent / "data"
        self._frontal = cv2.CascadeClassifier(str(directory / "haarcascade_frontalface_alt2.xml"))
        self._profile = cv2.CascadeClassifier(str(directory / "haarcascade_profileface.xml"))

    def __call__(self, image: Image, min_confidence: float = MIN_CONFIDENCE) -> list[Detection]:
        gray = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        frontals = _run_cascade(self._frontal, gray, FRONTAL_LANDMARKS, step=1.1, min_size=24)
        # The profile cascade detects only left-facing profiles.
        profiles, flipped_profiles = (
            _run_cascade(self._profile, view, PROFILE_LANDMARKS, step=1.2, min_size=40)
            for view in (gray, gray[:, ::-1])
        )
        profiles += [_flip_detection(profile, gray.shape[1]) for profile in flipped_profiles]
        scores = [face.confidence + 1 for face in frontals] + [face.confidence for face in profiles]
        detections = apply_nms(frontals + profiles, scores)
        # The cascades also detect parts of a face as small faces.
        return [
            detection
            for rank, detection in enumerate(detections)
            if detection.confidence >= min_confidence
            and not any(other.contains(detection.center) for other in detections[:rank])
        ]


def _run_cascade(
    cascade: cv2.CascadeClassifier, gray: Image, landmarks: Matrix, step: float, min_size: int
) -> list[Detection]:
    """Detect faces of at least `min_size` pixels, at scales that are a factor of `step` apart.

    The confidence maps the number of overlapping windows to YuNet's scale: 0.7 is low, 0.9 high.
    """
    boxes, window_counts = cascade.detectMultiScale2(
        gray, scaleFactor=step, minNeighbors=3, minSize=(min_size, min_size)
    )
    return [
        Detection(
            np.array([x, y, x + width, y + height], np.float32),
            (landmarks * [width, height] + [x, y]).astype(np.float32),
            confidence=1 - 1.5 / (int(window_count) + 1),
        )
        for (x, y, width, height), window_count in zip(boxes, window_counts, strict=True)
    ]


def _flip_detection(detection: Detection, image_width: int) -> Detection:
    x0, y0, x1, y1 = detection.box
    landmarks = detection.landmarks[[1, 0, 2, 4, 3]]
    landmarks[:, 0] = image_width - landmarks[:, 0]
    box = np.array([image_width - x1, y0, image_width - x0, y1], np.float32)
    return Detection(box, landmarks, detection.confidence)
