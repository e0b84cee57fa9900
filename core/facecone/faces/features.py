"""Hand-crafted features of a gray or BGR face crop, as the image-set papers use them."""

from enum import IntEnum
from functools import cache

import cv2
import numpy as np

from facecone.arrays import Image, Matrix, Vector, normalize_l2
from facecone.faces.embedders.lbp import LbpEmbedder

RETINEX_SCALES = (0.03, 0.1, 0.3)
"""The Gaussians' standard deviations, as fractions of the image's width."""
GABOR_IMAGE_SIZE, GABOR_GRID_SIZE, GABOR_ORIENTATION_COUNT = 60, 15, 8
GABOR_WAVELENGTHS = tuple(4 * 2 ** (scale / 2) for scale in range(5))


class Pose(IntEnum):
    """The direction in which a face is turned, in the image."""

    LEFT = -1
    FRONTAL = 0
    RIGHT = 1


def pose(landmarks: Matrix) -> Pose:
    """Classify (5, 2) `landmarks` as a profile if the nose is not between the eyes.

    With the classic model, the result identifies the cascade that detected the face.
    """
    left_eye, right_eye, nose = landmarks[:3]
    eye_axis = right_eye - left_eye
    nose_projection = (nose - left_eye) @ eye_axis
    if nose_projection < 0:
        return Pose.LEFT
    return Pose.RIGHT if nose_projection > eye_axis @ eye_axis else Pose.FRONTAL


def equalised_pixels(face: Image, side: int = 20) -> Vector:
    """Return `side` * `side` histogram-equalized gray levels, in [0, 1]."""
    return np.asarray(cv2.equalizeHist(_resize_gray(face, side)).ravel() / 255, np.float32)


def retinex(face: Image) -> Image:
    """Apply multi-scale retinex: a gray image of each pixel's log ratio to its neighborhood."""
    gray = _convert_to_gray(face).astype(np.float32) + 1
    surrounds = [cv2.GaussianBlur(gray, (0, 0), scale * gray.shape[1]) for scale in RETINEX_SCALES]
    log_ratios = np.log(gray) - np.log(surrounds).mean(axis=0)
    z_scores = (log_ratios - log_ratios.mean()) / max(float(log_ratios.std()), 1e-3)
    return np.asarray((128 + 48 * z_scores).round().clip(0, 255), np.uint8)


def lbp(face: Image) -> Vector:
    """Return the classic model's 1,475 LBP values, from brow to chin of a crop with a margin."""
    gray = _resize_gray(face, LbpEmbedder.side)
    return LbpEmbedder()(np.dstack([gray] * 3)[None]).ravel()


def gabor(face: Image) -> Vector:
    """Return 9,000 L2-normalized Gabor magnitudes: 5 scales x 8 orientations x a 15 x 15 grid."""
    gray = _resize_gray(face, GABOR_IMAGE_SIZE).astype(np.float32)
    gray -= gray.mean()
    bank = _build_gabor_bank()
    responses = ([cv2.filter2D(gray, -1, kernel) for kernel in pair] for pair in bank)
    magnitudes = np.array([np.hypot(real, imaginary) for real, imaginary in responses])
    cell_size = GABOR_IMAGE_SIZE // GABOR_GRID_SIZE
    cells = magnitudes.reshape(-1, GABOR_GRID_SIZE, cell_size, GABOR_GRID_SIZE, cell_size)
    return normalize_l2(cells.mean(axis=(2, 4)).ravel())


@cache
def _build_gabor_bank() -> list[tuple[Matrix, Matrix]]:
    """Return a quadrature pair of zero-mean kernels for each wavelength and orientation."""

    def build_kernel(wavelength: float, angle: float, phase: float) -> Matrix:
        size = 2 * round(1.5 * wavelength) + 1
        kernel = cv2.getGaborKernel((size, size), wavelength / 2, angle, wavelength, 1, phase)
        return np.asarray((kernel - kernel.mean()) / wavelength**2, np.float32)

    return [
        (build_kernel(wavelength, angle, 0), build_kernel(wavelength, angle, np.pi / 2))
        for wavelength in GABOR_WAVELENGTHS
        for angle in np.linspace(0, np.pi, GABOR_ORIENTATION_COUNT, endpoint=False).tolist()
    ]


def _convert_to_gray(face: Image) -> Image:
    return face if face.ndim == 2 else np.asarray(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), np.uint8)


def _resize_gray(face: Image, side: int) -> Image:
    gray = _convert_to_gray(face)
    return np.asarray(cv2.resize(gray, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
