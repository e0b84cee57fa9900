"""Selects the inference runtime and the device."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import cast, get_args

lazy import torch

from facecone.cpus import count_cpus
from facecone.errors import InvalidInputError, UnavailableError
from facecone.inference.batching import BatchingSession
from facecone.inference.openvino_session import OpenVinoSession, list_openvino_devices
from facecone.inference.session import Device, InferenceSession, Precision, Shape
lazy from facecone.inference.torch_session import BATCH_SIZE, CONCURRENCY, TorchSession

_OPENVINO_CONCURRENCY = min(count_cpus(), 8)
_CUDA_MODULES = "torch", "onnx2pytorch", "onnxscript"
_CUDA_DEVICE_FILES = Path("/dev/nvidiactl"), Path("/dev/dxg")
"""The NVIDIA driver's control device on Linux, and the virtual GPU of WSL."""


def resolve_device(device: Device | None = None) -> Device:
    """Return the device that `device`, or else FACECONE_DEVICE, selects; never `auto`.

    Raises:
        InvalidInputError: `bad_device`, if the name is not a `Device`.
        UnavailableError: `device_unavailable`, if the device or its runtime is absent.
    """
    name = device or os.environ.get("FACECONE_DEVICE") or "auto"
    if name not in get_args(Device):
        detail = f"The device is {name!r}; it must be one of {', '.join(get_args(Device))}"
        raise InvalidInputError("bad_device", detail)
    if name == "auto":
        # Importing PyTorch takes seconds, so the device files are checked first.
        has_driver = any(path.exists() for path in _CUDA_DEVICE_FILES)
        return "cuda" if has_driver and not _diagnose_device("cuda") else "cpu"
    if cause := _diagnose_device(name):
        raise UnavailableError("device_unavailable", f"The device {name} is unavailable: {cause}")
    return cast(Device, name)


def create_session(
    path: Path, sample_shape: Shape, precision: Precision, device: Device = "cpu"
) -> InferenceSession:
    """Load the ONNX file at `path`, whose input is a float NCHW tensor.

    Args:
        sample_shape: The shape of one sample, with -1 for a dynamic dimension. With
            (3, height, width), the session takes float32 tensors; with (height, width, 3), it
            takes uint8 images and converts them itself.
        device: A result of `resolve_device`.

    Raises:
        UnavailableError: `model_unavailable`, if the file is not a network with such an input;
            `device_unavailable`, if it fails to load on a device other than the CPU.
    """
    if device == "cuda":
        torch_session = TorchSession(path, sample_shape, device, precision)
        return BatchingSession(torch_session, CONCURRENCY, BATCH_SIZE)
    if device == "npu" and -1 in sample_shape:  # an NPU requires static shapes
        device = "cpu"
    session = OpenVinoSession(path, sample_shape, device.upper(), precision)
    return BatchingSession(session, _OPENVINO_CONCURRENCY, max_batch_size=1)


def _diagnose_device(name: str) -> str | None:
    """Return why the device is unavailable, or None if it is available."""
    if name == "cuda":
        if not all(map(find_spec, _CUDA_MODULES)):
            return "install facecone with its extra [cuda]"
        if not torch.cuda.is_available():
            return f"PyTorch {torch.__version__} finds no NVIDIA GPU with a compatible driver"
    elif name != "cpu" and name.upper() not in (names := list_openvino_devices()):
        return f"OpenVINO finds only {', '.join(names)}; check the device's Intel driver"
    return None
