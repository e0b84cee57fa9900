"""Five-point face alignment."""

from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, Matrix
from facecone.faces.geometry import extract_roi, make_square_box

_ARCFACE_X = 38.2946, 73.5318, 56.0252, 41.5493, 70.7299
_ARCFACE_Y = 51.6963, 51.5014, 71.7366, 92.3655, 92.2041
ALIGNMENT_LANDMARKS: Matrix = np.array([_ARCFACE_X, _ARCFACE_Y], np.float32).T / np.float32(112)
"""ArcFace's reference landmarks in the unit square, of shape (5, 2)."""


def align_face(image: Image, landmarks: Matrix, side: int) -> Image:
    """Warp the face's `landmarks` onto `ALIGNMENT_LANDMARKS`, in `side` x `side` pixels.

    Only the region around the face is read.
    """
    target = ALIGNMENT_LANDMARKS * np.float32(side)
    transform = _estimate_similarity_transform(landmarks, target)
    scale = float(np.hypot(*transform[:, 0]))
    # warpAffine aliases when it downscales, so a large face is resized first.
    if scale < 0.75:
        roi = extract_roi(image, scale, make_square_box(landmarks.mean(axis=0), 1.8 * side / scale))
        image = roi.image
        transform = _estimate_similarity_transform(roi.from_source(landmarks), target)
    return cast(Image, cv2.warpAffine(image, transform, (side, side)))


def _estimate_similarity_transform(source: Matrix, target: Matrix) -> Matrix:
    """Fit w = a z + b to complex points by least squares, and return it as a 2 x 3 matrix."""
    z, w = source @ [1, 1j], target @ [1, 1j]
    z_mean = z.sum() / len(z)
    z_centered = z - z_mean
    a = np.vdot(z_centered, w) / max(float(np.vdot(z_centered, z_centered).real), 1e-6) or 1 + 0j
    b = w.sum() / len(w) - a * z_mean
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]], np.float32)
