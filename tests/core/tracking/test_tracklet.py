import numpy as np
import pytest

from facecone.faces import Face
from facecone.tracking.config import DEFAULT_CONFIG
from facecone.tracking.tracklet import Tracklet, Trajectory


def test_long_trajectory_stays_bounded_and_preserves_turning_points():
    trajectory, times = Trajectory(DEFAULT_CONFIG.max_boxes), np.arange(20_000.0)
    positions = np.abs(times % 2000 - 1000)
    for time, x in zip(times, positions, strict=True):
        trajectory.add_box(time, (x, 0, x + 50, 50))
    rows = trajectory.to_array()
    assert len(rows) <= DEFAULT_CONFIG.max_boxes
    assert np.interp(times, rows[:, 0], rows[:, 1]) == pytest.approx(positions, abs=25)


def test_long_tracklet_retains_max_faces_including_best():
    rng = np.random.default_rng(0)
    faces = [Face(rng.normal(size=16), quality, b"", None, None) for quality in rng.random(200)]
    tracklet = Tracklet(DEFAULT_CONFIG, Trajectory(DEFAULT_CONFIG.max_boxes), faces[:1])
    for face in faces[1:]:
        tracklet.add_face(face)
    assert len(tracklet.faces) == DEFAULT_CONFIG.max_faces
    assert tracklet.best_quality == max(face.quality for face in faces)
