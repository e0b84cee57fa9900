"""Converts an ONNX network to a PyTorch function of a batch."""

import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxscript.optimizer
import torch
from onnx2pytorch import ConvertModel
from onnx2pytorch.convert.operations import get_buffer_name
from onnx2pytorch.operations import Shape as ShapeOperator

from facecone.inference.session import Shape

warnings.filterwarnings("ignore", "Using a non-tuple sequence", UserWarning, "onnx2pytorch")

type Network = Callable[[torch.Tensor], list[torch.Tensor]]
"""Maps a batch to outputs, each of shape (batch_size, *the output's shape for one sample)."""


def load_network(path: Path, sample_shape: Shape, device: str, dtype: torch.dtype) -> Network:
    """Load the ONNX file at `path`. See `create_session` for `sample_shape`.

    Tensors that hold shapes stay on the CPU, because a CUDA graph cannot read back from the device.
    """
    model = _read_model(path)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        module = ConvertModel(model).eval().requires_grad_(False)
    resize_inputs = {
        get_buffer_name(name)
        for node in model.graph.node
        if node.op_type == "Resize"
        for name in node.input
    }
    for name, tensor in [*module.named_parameters(), *module.named_buffers()]:
        if tensor.is_floating_point() and tensor.ndim and name not in resize_inputs:
            tensor.data = tensor.to(device, dtype)
    for operator in module.modules():
        if isinstance(operator, ShapeOperator):
            operator.register_forward_pre_hook(lambda _, x: torch.empty(()).expand(x[0].shape))

    def run_sample(sample: torch.Tensor) -> list[torch.Tensor]:
        outputs = module(sample[None])
        return outputs if isinstance(outputs, list) else [outputs]

    def run_batch(batch: torch.Tensor) -> list[torch.Tensor]:
        batch = batch.permute(0, 3, 1, 2) if sample_shape[-1] == 3 else batch
        # Exports such as YuNet's hard-code a batch size of 1, which `vmap` generalizes.
        outputs = torch.vmap(run_sample)(batch.to(dtype, memory_format=torch.channels_last))
        return list(outputs)

    return run_batch


def _read_model(path: Path) -> onnx.ModelProto:
    """Return the model with one input, of any image size, and with its weights dequantized."""
    model = onnx.load(path)
    graph = model.graph
    # SFace's file declares its weights as inputs, and other inputs that no node reads.
    input_names = {name for node in graph.node for name in node.input}
    input_names -= {initializer.name for initializer in graph.initializer}
    (image_input,) = (value for value in graph.input if value.name in input_names)
    # Declared shapes would be folded into the graph as constants.
    for value in image_input, *graph.output:
        value.type.tensor_type.ClearField("shape")
    del graph.input[:], graph.value_info[:]
    graph.input.append(image_input)
    model_ir = onnxscript.ir.from_proto(model)
    onnxscript.optimizer.fold_constants(
        model_ir, should_fold=lambda node: node.op_type in {"DequantizeLinear", "Reshape"} or None
    )
    onnxscript.optimizer.optimize(model_ir)
    for node in model_ir.graph:  # the converter rejects this attribute, even at its default
        node.attributes.pop("training_mode", None)
    return onnxscript.ir.to_proto(model_ir)
