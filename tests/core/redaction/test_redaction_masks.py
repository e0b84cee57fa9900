from array import array

import numpy as np
import pytest

from facecone.redaction.masks import FrameMasks
from facecone.redaction.obscuring import obscure_regions
from facecone.redaction.policy import VisibleSpan
from facecone.redaction.tracklets import DenseTracklet, FootageAnalysis


def build_masks(left_edges, shot_starts=(0,)):
    """Return the masks of a 40-pixel face in 10 s at 30 fps, given its x0 by frame index."""
    rows = [[index, left, 100, left + 40, 140] for index, left in left_edges.items()]
    analysis = FootageAnalysis(array("d", np.arange(300) / 30), 640, list(shot_starts))
    analysis.tracklets[0] = DenseTracklet(array("d", np.ravel(rows)), max_confidence=0.9)
    return FrameMasks(analysis)


def list_covered_frames(masks):
    return [index for index in range(masks.frame_count) if len(masks.get_regions(index))]


def test_masks_cover_gaps_and_extrapolate_motion_beyond_detections():
    masks = build_masks({100: 200, 101: 205, 120: 300, 121: 305})
    assert set(range(92, 130)) <= set(list_covered_frames(masks)) <= set(range(90, 132))
    for index in range(92, 130):
        [(x0, y0, x1, y1)] = masks.get_regions(index)
        left = 200 + 5 * (index - 100)
        assert x0 < left - 8 and left + 48 < x1 and y0 < 92 and y1 > 148


def test_padding_crosses_shot_boundary_by_two_frames():
    masks = build_masks({100: 200, 120: 200}, shot_starts=(0, 100, 121))
    assert list_covered_frames(masks) == list(range(98, 123))


def test_obscured_region_depends_only_on_cell_means():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (100, 100, 3), np.uint8)
    cells = image[10:90, 10:90].reshape(4, 20, 4, 20, 3)
    shuffled = image.copy()
    shuffled[10:90, 10:90] = random.permuted(cells, axis=1).reshape(80, 80, 3)
    regions = np.array([[10.0, 10, 90, 90], [-50, -50, -10, -10]])
    obscured = obscure_regions(image, regions)
    assert (obscured == obscure_regions(shuffled, regions)).all()
    assert (obscured[:10] == image[:10]).all()


@pytest.mark.parametrize(("confidence", "expected_edge"), [(0.9, 131.1), (0.6, 150)])
def test_hidden_face_covers_visible_face_that_it_overlaps(confidence, expected_edge):
    analysis = FootageAnalysis(array("d", [0]), 640, [0])
    analysis.tracklets[0] = DenseTracklet(array("d", [0, 100, 100, 160, 160]), max_confidence=0.9)
    analysis.tracklets[1] = DenseTracklet(array("d", [0, 150, 105, 200, 155]), [], confidence)
    regions = FrameMasks(analysis, [VisibleSpan(0, 0, 0, None)]).get_regions(0)
    crossing_regions = regions[(regions[:, 1] < 130) & (regions[:, 3] > 130)]
    assert crossing_regions[:, 0].min() == pytest.approx(expected_edge)
    assert crossing_regions[:, 2].max() == pytest.approx(218.9)
