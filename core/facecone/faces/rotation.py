"""In-plane rotation of image regions, detections and detectors.

An angle is the clockwise rotation of a face in its image, in degrees.
"""

import cmath
import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, Matrix, Vector
from facecone.faces.detectors import Detector
from facecone.faces.face import Detection
from facecone.faces.geometry import extract_roi, make_square_box


@dataclass(frozen=True, eq=False)
class RotatedDetection(Detection):
    """A face that was detected in a rotated view, in the coordinates of the unrotated image."""

    angle: float


@dataclass(frozen=True, eq=False)
class RotatedRoi:
    """A view of a source image that shows a face at `angle` upright, resized by `scale`."""

    image: Image
    source_center: Vector
    """The (x, y) of the view's center in the source image."""
    angle: float
    scale: float

    @property
    def center(self) -> Vector:
        return _get_image_center(self.image)

    def to_source(self, detection: Detection) -> RotatedDetection:
        """Map `detection` from ROI coordinates to source coordinates."""
        linear_map = _make_rotation_matrix(self.angle) / self.scale
        box, landmarks = _transform(detection, linear_map, self.center, self.source_center)
        return RotatedDetection(box, landmarks, detection.confidence, self.angle)

    def from_source(self, detection: Detection) -> Detection:
        """Map `detection` from source coordinates to ROI coordinates."""
        linear_map = _make_rotation_matrix(-self.angle) * self.scale
        box, landmarks = _transform(detection, linear_map, self.source_center, self.center)
        return Detection(box, landmarks, detection.confidence)


def extract_rotated_rois(
    image: Image, center: Vector, scale: float, size: tuple[int, int], angles: list[float]
) -> list[RotatedRoi]:
    """Return a view of `size`, (width, height), around `center` for each of `angles`."""
    # warpAffine aliases when it downscales, so the region is resized first.
    source_box = make_square_box(center, (math.hypot(*size) + 4) / scale)
    roi = extract_roi(image, min(scale, 1), source_box)
    roi_center = roi.from_source(center[None] - 0.5)[0]
    views = []
    for angle in angles:
        linear_map = roi.scale[:, None] * _make_rotation_matrix(angle) / scale
        offset = roi_center - linear_map @ (np.array(size) / 2 - 0.5)
        transform = np.column_stack([linear_map, offset])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cast(Image, cv2.warpAffine(roi.image, transform, size, flags=flags))
        views.append(RotatedRoi(view, center, angle, scale))
    return views


def rotate_detector(detector: Detector, angle: float) -> Detector:
    """Return a detector of the faces at the multiple of 90 degrees that is nearest to `angle`."""
    quarter_turns = round(angle / 90) % 4

    def detect_rotated_faces(image: Image) -> list[Detection]:
        view = np.ascontiguousarray(np.rot90(image, quarter_turns))
        roi = RotatedRoi(view, _get_image_center(image), 90 * quarter_turns, 1)
        return [roi.to_source(detection) for detection in detector(view)]

    return detect_rotated_faces if quarter_turns else detector


def get_angle(detection: Detection) -> float:
    """Return the angle of the view in which the face was detected."""
    return detection.angle if isinstance(detection, RotatedDetection) else 0


def measure_roll(detection: Detection) -> float:
    """Return the angle of the line from the mouth to the eyes."""
    left_eye, right_eye, _, mouth_left, mouth_right = detection.landmarks
    x, y = (left_eye + right_eye - mouth_left - mouth_right).tolist()
    return math.degrees(math.atan2(x, -y))


def compute_angle_distance(left_angle: float, right_angle: float) -> float:
    """Return the absolute difference of two angles, in [0, 180]."""
    return abs(math.remainder(left_angle - right_angle, 360))


def _get_image_center(image: Image) -> Vector:
    return np.array([image.shape[1] / 2, image.shape[0] / 2], np.float32)


def _make_rotation_matrix(angle: float) -> Matrix:
    unit = cmath.rect(1, math.radians(angle))
    return np.array([[unit.real, -unit.imag], [unit.imag, unit.real]], np.float32)


def _transform(
    detection: Detection, linear_map: Matrix, old_center: Vector, new_center: Vector
) -> tuple[Vector, Matrix]:
    """Return the mapped box and landmarks. The box bounds the ellipse inscribed in the old box."""
    center = linear_map @ (detection.center - old_center) + new_center
    half_size = np.linalg.norm(linear_map * (detection.box[2:] - detection.center), axis=1)
    # Landmarks refer to pixel centers, and boxes to pixel edges.
    landmarks = (detection.landmarks + 0.5 - old_center) @ linear_map.T + new_center - 0.5
    box = np.concatenate([center - half_size, center + half_size])
    return box.astype(np.float32), landmarks.astype(np.float32)
