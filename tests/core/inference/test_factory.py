import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from facecone.errors import FaceconeError
from facecone.faces import load_model
from facecone.inference import factory
from facecone.inference.factory import create_session, resolve_device


@pytest.fixture
def mock_cuda(monkeypatch, tmp_path):
    def configure_cuda(has_driver=True, has_extra=True, has_gpu=True):
        device_file = tmp_path if has_driver else tmp_path / "absent"
        torch = SimpleNamespace(__version__="2", cuda=SimpleNamespace(is_available=lambda: has_gpu))
        monkeypatch.setattr(factory, "_CUDA_DEVICE_FILES", [device_file])
        monkeypatch.setattr(factory, "find_spec", lambda _: has_extra)
        monkeypatch.setitem(vars(factory), "torch", torch)

    return configure_cuda


@pytest.mark.parametrize("missing", [None, "has_driver", "has_extra", "has_gpu"])
def test_auto_is_cuda_only_with_driver_extra_and_gpu(mock_cuda, missing):
    mock_cuda(**{missing: False} if missing else {})
    assert resolve_device("auto") == ("cpu" if missing else "cuda")


@pytest.mark.parametrize(
    ("device", "cuda_options", "expected_code", "expected_detail"),
    [
        ("cuda", {"has_extra": False}, "device_unavailable", "extra [cuda]"),
        ("cuda", {"has_gpu": False}, "device_unavailable", "no NVIDIA GPU"),
        ("gpu", {}, "device_unavailable", "finds only CPU"),
        ("npu", {}, "device_unavailable", "finds only CPU"),
        ("tpu", {}, "bad_device", "auto, cpu, cuda, gpu, npu"),
    ],
)
def test_load_model_rejects_absent_device_from_environment(
    monkeypatch, mock_cuda, model_dir, device, cuda_options, expected_code, expected_detail
):
    mock_cuda(**cuda_options)
    monkeypatch.setattr(factory, "list_openvino_devices", lambda: ["CPU"])
    monkeypatch.setenv("FACECONE_DEVICE", device)
    with pytest.raises(FaceconeError) as error:
        load_model("sface", model_dir)
    assert error.value.code == expected_code
    assert expected_detail in error.value.detail
    assert resolve_device("cpu") == "cpu"


@pytest.mark.parametrize(
    ("device", "sample_shape", "expected_device"),
    [("gpu", (-1, -1, 3), "GPU"), ("npu", (3, 112, 112), "NPU"), ("npu", (-1, -1, 3), "CPU")],
)
def test_npu_runs_only_static_networks(monkeypatch, device, sample_shape, expected_device):
    devices = []

    def record_device(path, sample_shape, device, precision):
        devices.append(device)
        return SimpleNamespace(output_count=1)

    monkeypatch.setattr(factory, "OpenVinoSession", record_device)
    create_session("network.onnx", sample_shape, "auto", device)
    assert devices == [expected_device]


def test_auto_without_driver_does_not_import_torch(model_dir):
    script = (
        "import sys; from facecone.inference import factory; factory._CUDA_DEVICE_FILES = (); "
        "from facecone.gallery import default_model; default_model(); "
        "print({'torch', 'onnx'} & sys.modules.keys())"
    )
    variables = os.environ | {"FACECONE_MODEL_DIR": str(model_dir), "FACECONE_DEVICE": "auto"}
    assert subprocess.check_output([sys.executable, "-c", script], env=variables) == b"set()\n"
