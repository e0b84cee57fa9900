import cv2
import numpy as np
import pytest

from facecone.faces import features
from facecone.faces.detectors import haar


def make_texture(seed):
    return cv2.blur(np.random.default_rng(seed).integers(0, 256, (64, 64), np.uint8), (3, 3))


@pytest.mark.parametrize(
    "extract_features", [features.equalised_pixels, features.lbp, features.gabor]
)
def test_features_differ_more_by_texture_than_by_exposure(extract_features):
    original, underexposed, different = map(
        extract_features, [make_texture(0), make_texture(0) // 2, make_texture(1)]
    )
    assert np.linalg.norm(original - underexposed) < np.linalg.norm(original - different) / 2


def test_retinex_reduces_illumination_gradient():
    side_lit = (make_texture(0) * np.linspace(0.3, 1, 64)).astype(np.uint8)
    left, right = (half.mean() for half in np.hsplit(features.retinex(side_lit), 2))
    assert side_lit[:, 32:].mean() / side_lit[:, :32].mean() > 1.6
    assert right / left < 1.4


def test_pose_classifies_landmarks_of_each_haar_cascade():
    mirrored = haar.PROFILE_LANDMARKS[[1, 0, 2, 4, 3]] * [-1, 1]
    landmark_sets = [haar.PROFILE_LANDMARKS, haar.FRONTAL_LANDMARKS, mirrored]
    assert list(map(features.pose, landmark_sets)) == list(features.Pose)
