"""From a trained network to the members of a model file, and back."""

import io
import warnings

import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from ...engine.inference.model_file import Model, damaged


def to_onnx(module: nn.Module, inputs: dict[str, tuple[Tensor, dict[int, str]]], outputs: list[str]) -> bytes:
    """Export a module that is on the CPU.

    Args:
        module: Its ``forward`` takes the inputs in order.
        inputs: By name, an example and the names of its axes that may vary.
        outputs: Names for what it returns.
    """
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes 0.1 s where its successor takes 8 to 23 s.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding")
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        )
    graph = onnx.load_from_string(buffer.getvalue())
    # These may hold paths of the computer that trained the model.
    for node in graph.graph.node:
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    return graph.SerializeToString()


def in_half_precision(graph: bytes) -> bytes:
    """A copy for GPUs that computes in 16-bit floats. Its inputs and outputs stay 32-bit."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(onnx.load_from_string(graph), keep_io_types=True).SerializeToString()


def to_safetensors(module: nn.Module) -> bytes:
    return safetensors.torch.save(
        {name: value.cpu().contiguous() for name, value in module.state_dict().items()}
    )


def load_weights(module: nn.Module, model: Model, network: str) -> None:
    try:
        module.load_state_dict(safetensors.torch.load(model.read(f"{network}.safetensors")))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise damaged(model.path, error) from error
