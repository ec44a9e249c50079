"""The diagnostics of the training tier."""

from typing import Any

from ...engine.run import Run
from ...engine.tasks import doctor
from ...jobs.setup import Doctor
from ..training.loop import choose_device


def examine(job: Doctor, run: Run) -> dict[str, Any]:
    # This tier's ONNX Runtime is the CPU build, so the device that matters is PyTorch's.
    results = doctor.examine(Doctor(device="cpu"), run)
    return {**results, "DEVICE": choose_device(job.device, run.log).type.upper()}
