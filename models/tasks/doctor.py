"""The diagnostics of the training tier."""

import importlib
from typing import Any

from ...engine.imagery.sensors import OPTICAL_BANDS
from ...engine.inference.model_file import open_model
from ...engine.run import Run
from ...engine.tasks.doctor import describe, findings
from ...engine.tasks.water.network import WaterNetwork
from ...jobs.setup import Doctor
from ..training.loop import choose_device


def examine(job: Doctor, run: Run) -> dict[str, Any]:
    versions = describe(run)
    for module in ("onnx", "safetensors", "sklearn", "torch_geometric"):
        importlib.import_module(module)
    # This tier's ONNX Runtime is the CPU build, so the device that matters is PyTorch's.
    WaterNetwork(open_model(None, "water"), OPTICAL_BANDS, False, "cpu", lambda text: None)
    choose_device(job.device, run.log)
    return findings(run, run.notes[-1].removeprefix("Device: ").removesuffix("."), versions)
