"""The PyTorch implementation of `InferenceSession`.

This module and its imports also run on Python 3.12, for `benchmarks/gpu_throughput.py`.
"""

import threading
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

import numpy as np
import torch

from facecone.arrays import Image
from facecone.errors import UnavailableError
from facecone.inference.session import Precision, Shape, Tensor
from facecone.inference.torch_network import Network, load_network

BATCH_SIZE = 16
CONCURRENCY = 4
"""Concurrent batches, so that copies and host work overlap with kernels."""
_MAX_CACHED_SHAPES = 12
_TRIAL_SIDE = 64
_capture_lock = threading.Lock()
"""A process can capture only one CUDA graph at a time."""
_stream_locks: dict[Any, threading.Lock] = defaultdict(threading.Lock)
"""PyTorch hands out each of its 32 streams repeatedly, and a capture needs exclusive use."""


class TorchSession:
    """Runs an ONNX network on a PyTorch `device`. See `create_session` for the parameters.

    Kernels, and so the rounding, depend on the batch size. That is therefore fixed for each sample
    shape: `batch_size`, with padding, for a static or frequent shape, and 1 for any other.
    """

    def __init__(
        self,
        path: Path,
        sample_shape: Shape,
        device: str,
        precision: Precision,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        self._is_static, self._batch_size = -1 not in sample_shape, batch_size
        self._device = device
        self._input_dtype = torch.uint8 if sample_shape[-1] == 3 else torch.float32
        self._idle_caches: LifoQueue[Any] = LifoQueue()
        dtype = torch.float16 if device == "cuda" and precision == "auto" else torch.float32
        trial_shape = [_TRIAL_SIDE if length == -1 else length for length in sample_shape]
        try:
            self._network = load_network(path, sample_shape, device, dtype)
            trial_batch = torch.zeros(1, *trial_shape, dtype=self._input_dtype).numpy()
            self.output_count = len(self.run(trial_batch))
        except Exception as error:  # the converter's errors have no common base class
            cause = (str(error).strip() or repr(error)).splitlines()[0]
            detail = f"{path} does not run on {device} for samples of shape {sample_shape}: {cause}"
            code = "model_unavailable" if device == "cpu" else "device_unavailable"
            raise UnavailableError(code, detail) from error

    def run(self, batch: Tensor | Image, *, is_frequent_shape: bool = False) -> list[Tensor]:
        """See `InferenceSession.run`. Each concurrent call uses its own cache of runners."""
        size = self._batch_size if is_frequent_shape or self._is_static else 1
        try:
            get_runner = self._idle_caches.get_nowait()
        except Empty:
            stream = torch.cuda.Stream() if self._device == "cuda" else None
            create_runner = partial(_StaticRunner, self._network, self._input_dtype, stream)
            get_runner = lru_cache(_MAX_CACHED_SHAPES)(create_runner)
        runner = get_runner((size, *batch.shape[1:]))
        results = [runner.run(batch[start : start + size]) for start in range(0, len(batch), size)]
        self._idle_caches.put(get_runner)
        if len(results) == 1:
            return list(results[0])
        return [np.concatenate(rows) for rows in zip(*results, strict=True)]


class _StaticRunner:
    """Runs `network` on batches of at most `shape`: on a CUDA `stream`, or else on the CPU.

    A CUDA graph replays the copies and hundreds of kernels in one call. Launching each from Python
    takes longer than running it, and contends for the GIL.
    """

    def __init__(
        self, network: Network, dtype: torch.dtype, stream: torch.cuda.Stream | None, shape: Shape
    ) -> None:
        self._network, self._stream = network, stream
        self._device = "cpu" if stream is None else "cuda"
        self._input = torch.zeros(shape, dtype=dtype, pin_memory=stream is not None)
        self._outputs: list[torch.Tensor] = []
        if stream is None:
            self._run_network()
        else:
            self._capture_graph(stream)
        self._input_array = self._input.numpy()
        self._output_arrays = [output.numpy() for output in self._outputs]

    def run(self, batch: Tensor | Image) -> list[Tensor]:
        self._input_array[: len(batch)] = batch
        if self._stream is None:
            self._run_network()
        else:
            with _stream_locks[self._stream], torch.cuda.stream(self._stream):
                self._graph.replay()
                self._done_event.record()
            self._done_event.synchronize()
        return [
            output[: len(batch)].reshape(-1, *output.shape[2:]).copy()
            for output in self._output_arrays
        ]

    def _capture_graph(self, stream: torch.cuda.Stream) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._done_event = torch.cuda.Event(blocking=True)  # by default, a wait spins on a core
        # By default, cuDNN rounds f32 to TF32.
        cudnn_flags = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with _capture_lock, _stream_locks[stream], cudnn_flags, torch.cuda.stream(stream):
            self._run_network()  # cuDNN cannot build its plans during a capture
            stream.synchronize()
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._run_network()

    def _run_network(self) -> None:
        outputs = self._network(self._input.to(self._device, non_blocking=True))
        self._outputs = self._outputs or [
            torch.empty(output.shape, pin_memory=output.is_cuda) for output in outputs
        ]
        for host_output, output in zip(self._outputs, outputs, strict=True):
            host_output.copy_(output.float().contiguous(), non_blocking=True)
