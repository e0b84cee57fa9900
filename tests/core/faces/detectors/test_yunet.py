from unittest.mock import Mock

import pytest

from facecone.faces.detectors.yunet import YuNetDetector
from facecone.faces.model_card import YUNET_WEIGHTS
from facecone.inference.factory import create_session
from tests.support.samples import compose_scene, load_orl_face


@pytest.fixture(scope="module")
def session(model_dir):
    return create_session(model_dir / YUNET_WEIGHTS.file, (-1, -1, 3), "auto")


@pytest.mark.parametrize(
    ("size", "is_frequent_shape"),
    [((160, 128), True), ((320, 256), True), ((320, 240), False), ((128, 160), False)],
)
def test_detector_marks_only_roi_sizes_as_frequent(session, size, is_frequent_shape):
    spy = Mock(wraps=session, output_count=session.output_count)
    image = compose_scene(load_orl_face(1, 1), size=size, scale=1)
    assert len(YuNetDetector(spy)(image)) == 1
    assert spy.run.call_args.kwargs == {"is_frequent_shape": is_frequent_shape}
