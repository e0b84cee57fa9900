"""Parity of the PyTorch session with OpenVINO's: on the CPU, and on CUDA if there is a GPU."""

import os
from importlib.util import find_spec

import numpy as np
import pytest
lazy import torch

from facecone.arrays import normalize_l2
from facecone.errors import UnavailableError
from facecone.faces import load_model
from facecone.faces.model_card import YUNET_WEIGHTS
from facecone.inference import factory
from tests.support.samples import compose_scene, load_orl_face
lazy from facecone.inference.torch_session import TorchSession

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or find_spec("onnx2pytorch")), reason="run make torch"
)


def create_torch_session(path, sample_shape, device, precision):
    torch.set_num_threads(1)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return TorchSession(path, sample_shape, device, precision, batch_size=2)


@pytest.mark.parametrize("model_name", ["sface", "scrfd"])
def test_torch_model_agrees_with_openvino(monkeypatch, insightface_dir, model_name):
    options = {"accept_non_commercial": True, "device": "cpu"}
    expected_model = load_model(model_name, insightface_dir, "f32", **options)
    monkeypatch.setattr(factory, "OpenVinoSession", create_torch_session)
    actual_model = load_model(model_name, insightface_dir, "f32", **options)
    # The first size is one of the tracker's ROI sizes, and so is batched.
    for size in (320, 256), (400, 200):
        image = compose_scene(load_orl_face(1, 1), load_orl_face(2, 1), size=size, scale=1)
        actual_faces, expected_faces = (
            [model.embed_face(image, detection) for detection in model.detect_faces(image)]
            for model in (actual_model, expected_model)
        )
        assert len(expected_faces) == 2
        for actual, expected in zip(actual_faces, expected_faces, strict=True):
            np.testing.assert_allclose(actual.box, expected.box, atol=0.01)
            assert actual.confidence == pytest.approx(expected.confidence, abs=1e-4)
            assert normalize_l2(actual.embedding) @ normalize_l2(expected.embedding) > 0.999


@pytest.mark.parametrize("is_frequent_shape", [False, True])
def test_outputs_are_independent_of_batch(model_dir, is_frequent_shape):
    session = create_torch_session(model_dir / YUNET_WEIGHTS.file, (-1, -1, 3), None, "auto")
    images = np.random.default_rng(0).integers(0, 256, (3, 64, 96, 3), np.uint8)
    outputs = session.run(images, is_frequent_shape=is_frequent_shape)
    for index, image in enumerate(images):
        single_outputs = session.run(image[None], is_frequent_shape=is_frequent_shape)
        for output, single_output in zip(outputs, single_outputs, strict=True):
            np.testing.assert_array_equal(output[index, None], single_output, strict=True)


def test_corrupt_file_raises_model_unavailable(tmp_path):
    (path := tmp_path / "network.onnx").write_bytes(b"not a network")
    with pytest.raises(UnavailableError, match=r"network\.onnx does not run on"):
        create_torch_session(path, (3, 112, 112), None, "auto")
