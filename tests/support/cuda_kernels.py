"""Which operators an onnxruntime-gpu wheel has no CUDA kernel for, found without a GPU.

ONNX Runtime assigns a network's nodes to providers before it computes anything. It gets that far if a few
questions about the card are answered, and its log then names each node that CUDA could not take.
"""

import os
import re
import subprocess
from pathlib import Path

from onnx import TensorProto, helper

_CALLS = ("SetDevice", "DeviceSynchronize", "GetDeviceProperties", "GetDeviceProperties_v2", "MemGetInfo")
_ASSIGN = """
import sys, onnxruntime
onnxruntime.preload_dlls()
options = onnxruntime.SessionOptions()
options.log_severity_level = 0
onnxruntime.InferenceSession(sys.stdin.buffer.read(), options, ["CUDAExecutionProvider"], enable_fallback=False)
"""


def without_kernel(python, network, scratch):
    # Newer wheels also link to the driver's own library, so the stand-in has its name and its functions.
    provider = next(Path(python).parents[1].rglob("libonnxruntime_providers_cuda.so"))
    needed = subprocess.check_output(["nm", "--dynamic", "--undefined-only", provider], text=True)
    calls = [*(f"cuda{name}" for name in _CALLS), *re.findall(r"\bcu[A-Z]\w+", needed)]
    source, card = "".join(f"int {name}() {{ return 0; }}\n" for name in calls), scratch / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", card], input=source, text=True, check=True)
    variables = {**os.environ, "LD_PRELOAD": card.name, "LD_LIBRARY_PATH": str(scratch)}
    log = subprocess.run(
        [python, "-Ic", _ASSIGN], input=network, env=variables, capture_output=True
    ).stderr.decode()
    assert "placed on [" in log and "Failed to create" not in log, log[-2000:]
    return set(re.findall(r"CUDA kernel not found in registries for Op type: (\w+)", log))


def determinant():
    """A network that CUDA has no kernel for."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph([helper.make_node("Det", ["x"], ["y"])], "determinant", [x], [y])
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    ).SerializeToString()
