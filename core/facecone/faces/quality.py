"""Face quality estimation, from size, sharpness, yaw and detection confidence."""

import math

import cv2
import numpy as np

from facecone.arrays import Image, Matrix
from facecone.faces.alignment import align_face
from facecone.faces.face import Detection

_PATCH_SIZE = 64
_INNER_FACE = np.s_[_PATCH_SIZE // 4 : -_PATCH_SIZE // 16, _PATCH_SIZE // 5 : -_PATCH_SIZE // 5]


def estimate_quality(image: Image, detection: Detection) -> float:
    """Return the lower of the size and sharpness scores, discounted for yaw and low confidence.

    The result is in [0, 1].
    """
    sharpness = _measure_sharpness(image, detection.landmarks)
    size_score = _rescale_clipped(math.log(max(detection.size, 1)), math.log(8), math.log(90))
    sharpness_score = _rescale_clipped(math.log(sharpness), math.log(0.06), math.log(0.45))
    yaw_factor = 1 - 0.7 * _rescale_clipped(
        abs(measure_nose_offset(detection.landmarks)), 0.15, 0.9
    )
    confidence_factor = 1 - 0.6 * _rescale_clipped(detection.confidence, 0.9, 0.6)
    return min(size_score, sharpness_score) * yaw_factor * confidence_factor


def _measure_sharpness(image: Image, landmarks: Matrix) -> float:
    """Return the Laplacian's deviation relative to the pixels', so that low light is not blur."""
    gray = cv2.cvtColor(align_face(image, landmarks, _PATCH_SIZE)[_INNER_FACE], cv2.COLOR_BGR2GRAY)
    laplacian_std = cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_32F))[1].item()
    return float((laplacian_std + 0.01) / (cv2.meanStdDev(gray)[1].item() + 5))


def measure_nose_offset(landmarks: Matrix) -> float:
    """Return the nose's offset to the right of the face's midline, in eye-to-mouth distances."""
    left_eye, right_eye, nose, mouth_left, mouth_right = landmarks
    eye_center, mouth_center = (left_eye + right_eye) / 2, (mouth_left + mouth_right) / 2
    midline, nose_vector = mouth_center - eye_center, nose - eye_center
    cross_product = midline[0] * nose_vector[1] - midline[1] * nose_vector[0]
    return float(-cross_product / np.maximum(midline @ midline, 1e-6))


def _rescale_clipped(value: float, start: float, end: float) -> float:
    """Map `start` to 0 and `end` to 1 linearly, and clip to [0, 1]."""
    return min(max((value - start) / (end - start), 0.0), 1.0)
