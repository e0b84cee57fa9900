"""The OpenVINO implementation of `InferenceSession`."""

import sys
import threading
from collections import defaultdict
from functools import cached_property
from importlib import import_module
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

import numpy as np
lazy import openvino
lazy from openvino.passes import ConstantFolding, Manager

from facecone.arrays import Image
from facecone.errors import UnavailableError
from facecone.inference.compiled_cache import compute_digest, fetch_compiled_network
from facecone.inference.session import Precision, Shape, Tensor

# Importing OpenVINO sends a usage event, unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
# Its optional model converter is unused, and doubles the time of the import.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

_CPU_PROPERTIES = {
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    # Kernels are cached for each input shape, at about 2 MB a shape. This holds a dozen shapes.
    "CPU_RUNTIME_CACHE_CAPACITY": 600,
}
_CPU_IDENTITY_PROPERTIES = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"
_dtype_table_lock = threading.Lock()


class OpenVinoSession:
    """Runs an ONNX network, on one thread per call. See `create_session` for the parameters.

    Each concurrent call uses its own compiled model. Calls that share an infer request get each
    other's results, calls that share a compiled model are serialized, and OpenVINO's streams gave
    wrong results with block-quantized weights.

    The samples of a batch are inferred one at a time. ONNX exports such as YuNet's hard-code a
    batch size of 1, and a larger one could select other kernels, which round differently.
    """

    def __init__(self, path: Path, sample_shape: Shape, device: str, precision: Precision) -> None:
        self._core, self._device, self._sample_shape = openvino.Core(), device, sample_shape
        self._core.set_property("CPU", _CPU_PROPERTIES)
        # The first call fills a C++ static table, and releases the GIL meanwhile. A concurrent call
        # would wait for that table while holding the GIL, which deadlocks the process.
        with _dtype_table_lock:
            openvino.Type.f32.to_dtype()
        # The CPU's default is bf16 where that is native, but f16 on Arm.
        default_type = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT")
        uses_bf16 = (device, precision) == ("CPU", "auto") and default_type == openvino.Type.bf16
        self._properties = {"INFERENCE_PRECISION_HINT": "bf16" if uses_bf16 else "f32"}
        if device == "NPU":  # it has no f32 arithmetic
            self._properties = {}
        self._idle_requests: dict[Shape, LifoQueue[Any]] = defaultdict(LifoQueue)
        self._path = path
        try:
            request = self._compile_request(sample_shape)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            if device != "CPU":
                detail = f"{path} does not run on {device}: {cause}"
                raise UnavailableError("device_unavailable", detail) from error
            detail = f"{path} is not an ONNX network for samples of shape {sample_shape}: {cause}"
            raise UnavailableError("model_unavailable", detail) from error
        self._idle_requests[sample_shape].put(request)
        self.output_count = len(request.model_outputs)

    def run(self, batch: Tensor | Image, *, is_frequent_shape: bool = False) -> list[Tensor]:
        """See `InferenceSession.run`. A frequent shape is compiled statically, on first use.

        A dynamic-shape model is slower, and reconfigures itself at every change of shape.
        """
        shape = batch.shape[1:] if is_frequent_shape else self._sample_shape
        idle_requests = self._idle_requests[shape]
        try:
            request = idle_requests.get_nowait()
        except Empty:
            request = self._compile_request(shape)
        results = [request.infer({0: row[None]}, share_inputs=True).values() for row in batch]
        idle_requests.put(request)
        if len(results) == 1:
            return list(results[0])
        return [np.concatenate(rows) for rows in zip(*results, strict=True)]

    @cached_property
    def _graph(self) -> Any:
        return _read_graph(self._core, self._path, self._sample_shape)

    @cached_property
    def _cache_key(self) -> str:
        """All but the shape that determines a compiled model, including this module's code."""
        digests = [compute_digest(path) for path in (self._path, Path(__file__))]
        cpu = [self._core.get_property("CPU", name) for name in _CPU_IDENTITY_PROPERTIES]
        return repr([digests, cpu, openvino.get_version(), self._sample_shape, self._properties])

    def _compile_request(self, sample_shape: Shape) -> Any:
        if self._device != "CPU":  # its compiled model also depends on the driver
            return self._compile_model(sample_shape).create_infer_request()
        # A new network is exported and imported too, so a cache hit cannot change a result.
        network = fetch_compiled_network(
            f"{self._cache_key} {sample_shape}",
            lambda: self._compile_model(sample_shape).export_model().getvalue(),
        )
        return self._core.import_model(network, "CPU", self._properties).create_infer_request()

    def _compile_model(self, sample_shape: Shape) -> Any:
        graph = self._graph.clone()
        if sample_shape[-1] == 3:
            graph.reshape([1, 3, *sample_shape[:2]])
            preprocessor = openvino.preprocess.PrePostProcessor(graph)
            input_tensor = preprocessor.input().tensor()
            input_tensor.set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
            preprocessor.input().model().set_layout(openvino.Layout("NCHW"))
            graph = preprocessor.build()
        else:
            graph.reshape([1, *sample_shape])
        return self._core.compile_model(graph, self._device, self._properties)


def import_openvino() -> None:
    """Import OpenVINO now, instead of on first use."""
    import_module("openvino")


def list_openvino_devices() -> list[str]:
    """Return the types of the devices that OpenVINO finds, such as `CPU` and `GPU`."""
    return sorted({name.partition(".")[0] for name in openvino.Core().available_devices})


def _read_graph(core: Any, path: Path, sample_shape: Shape) -> Any:
    graph = core.read_model(path)
    # SFace's file declares inputs that no node reads.
    for parameter in graph.get_parameters():
        if not parameter.output(0).get_target_inputs():
            graph.remove_parameter(parameter)
    if -1 in sample_shape:
        # This graph is compiled for several shapes. Dequantizing its weights once halves the time
        # of each compilation. The input is dynamic first, so that no shape is folded with them.
        graph.reshape([1, 3, -1, -1])
        manager = Manager()
        manager.register_pass(ConstantFolding())
        manager.run_passes(graph)
    return graph
