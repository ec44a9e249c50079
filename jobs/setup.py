"""The jobs that install and check a runtime."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any, Callable

from .errors import SetupError
from .events import Listener
from .job import Job
from .parameters import Kind, parameter
from .shared import DeviceOptions

TIERS = ("inference", "training")
BUILDS = ("cpu", "cuda12", "cuda13")
SYSTEMS = ("windows", "macos", "macos-intel", "linux")


class RuntimeNotReady(SetupError):
    """Setting the tier up is the remedy."""

    def __init__(self, tier: str, problem: str) -> None:
        super().__init__(
            f"FieldLens's {tier} runtime is {problem}. Run Set up FieldLens in the Processing toolbox, or:\n"
            f"qgis_process run fieldlens:setup --TIER={tier}"
        )
        self.tier = tier


def _tier() -> Any:
    text = "inference runs the models. training adds PyTorch, for fine-tuning."
    return parameter(Kind.CHOICE, "Runtime", text, "inference", options=TIERS)


class Doctor(DeviceOptions):
    """Runs a model, and reports what is installed, the device in use and why.

    Paste the log into a bug report.
    """

    command = "doctor"
    title = "Check FieldLens"
    runner = "engine.tasks.doctor:examine"

    tier: str = _tier()

    def entry_point(self) -> str:
        return "models.tasks.doctor:examine" if self.tier == "training" else self.runner


class InstallerJob(Job):
    """A job that needs no runtime, and so runs in the caller's process."""

    def run(
        self, listener: Listener, is_cancelled: Callable[[], bool], variables: Mapping[str, str]
    ) -> dict[str, Any]:
        """``variables`` name the proxy and the certificates."""
        module, function = self.runner.split(":")
        runner = getattr(importlib.import_module(f"..{module}", __package__), function)
        return runner(self, listener, is_cancelled, variables)


class Setup(InstallerJob):
    """Downloads the programs that FieldLens runs on into your QGIS profile. QGIS itself is not changed.

    Run it again to repair a runtime, or after a change of graphics card or driver. The runtime that you have
    stays in use until the new one has run a model.
    """

    command = "setup"
    title = "Set up FieldLens"
    runner = "plugin.runtime.installer:set_up"

    tier: str = _tier()
    wheel_folder: str | None = parameter(
        Kind.FOLDER,
        "Offline folder",
        "Installs from this folder, with no network. Download for an offline computer fills it.",
    )
    build: str = parameter(
        Kind.CHOICE,
        "Build",
        "auto follows the NVIDIA driver. cpu is the smallest download.",
        "auto",
        options=("auto", *BUILDS),
        advanced=True,
    )
    environment: str | None = parameter(
        Kind.FOLDER,
        "Your own Python environment",
        "A virtual or conda environment that has FieldLens's dependencies. It is checked, and never changed.",
        advanced=True,
    )
    remove: bool = parameter(
        Kind.FLAG, "Remove this runtime", "Frees its disk space. Your models stay.", False, advanced=True
    )


class OfflineFolder(InstallerJob):
    """Fills a folder from which a computer without internet can set FieldLens up.

    Copy the folder there, and choose it in Set up FieldLens. Both computers need the same version of FieldLens.
    """

    command = "offline-folder"
    title = "Download for an offline computer"
    runner = "plugin.runtime.offline:fill"

    wheel_folder: str = parameter(
        Kind.FOLDER, "Folder to fill", "One folder can hold both runtimes and several builds.", required=True
    )
    system: str | None = parameter(
        Kind.CHOICE, "System of the offline computer", "Empty means this computer's.", options=SYSTEMS
    )
    tier: str = _tier()
    build: str = parameter(
        Kind.CHOICE,
        "Build",
        "cuda12 suits an NVIDIA driver from 525, and cuda13 one from 580.",
        "cpu",
        options=BUILDS,
    )
    python_version: str | None = parameter(
        Kind.TEXT,
        "Python version already there",
        "Such as 3.12. Empty puts a Python into the folder too.",
        advanced=True,
    )
