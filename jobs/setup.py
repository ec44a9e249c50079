"""The job that checks a runtime."""

from __future__ import annotations

from dataclasses import dataclass

from .parameters import Kind, parameter
from .shared import DeviceOptions


@dataclass(frozen=True)
class Doctor(DeviceOptions):
    """Runs a model, and reports what is installed, the device in use and why."""

    command = "doctor"
    title = "Check FieldLens"
    runner = "engine.tasks.doctor:examine"

    tier: str = parameter(
        Kind.CHOICE,
        "Runtime",
        "inference runs the models. training adds PyTorch, for fine-tuning.",
        "inference",
        options=("inference", "training"),
    )

    def entry_point(self) -> str:
        return "models.tasks.doctor:examine" if self.tier == "training" else self.runner
