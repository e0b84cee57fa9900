"""The interface between the face models and an inference runtime."""

from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image

Device = Literal["auto", "cpu", "cuda", "gpu", "npu"]
"""`cuda` is an NVIDIA GPU, through PyTorch; `gpu` and `npu` are Intel's, through OpenVINO."""
Precision = Literal["auto", "f32"]
"""`auto` is f16 on `cuda`, bf16 on a CPU with native bf16 arithmetic, and otherwise f32."""
type Tensor = NDArray[np.float32]
type Shape = tuple[int, ...]


class InferenceSession(Protocol):
    """A loaded network with one input. Calls are thread-safe.

    A sample's outputs depend only on that sample and on `is_frequent_shape`, bit for bit: not on
    the rest of the batch, nor on earlier calls. A scan resumed in another process relies on this.
    """

    output_count: int

    def run(self, batch: Tensor | Image, *, is_frequent_shape: bool = False) -> list[Tensor]:
        """Return the network's outputs for a non-empty `batch`, each with one row per sample.

        `is_frequent_shape` lets the session specialize the network for the sample shape. That
        costs time and memory for every distinct shape, and may change the rounding of the outputs.
        """
        ...
