"""Running any job in this process, for the command line and Python. Set-up must work on a bare Python 3.9."""

from __future__ import annotations

import importlib.util
from typing import Any

from ..jobs.errors import SetupError
from ..jobs.events import Listener
from ..jobs.job import Job
from ..jobs.setup import InstallerJob

_NEEDS = {
    "inference": ("onnxruntime", "ONNX Runtime. Install the package with its cpu or gpu extra"),
    "training": ("torch", "PyTorch. Install the package with its training extra"),
}


def can_run_here(job: Job) -> bool:
    return isinstance(job, InstallerJob) or bool(importlib.util.find_spec(_NEEDS[job.runtime_tier()][0]))


def run_here(job: Job, listener: Listener) -> dict[str, Any]:
    if isinstance(job, InstallerJob):
        return job.run(listener, lambda: False, {})
    if not can_run_here(job):
        tier = job.runtime_tier()
        raise SetupError(
            f"This needs {_NEEDS[tier][1]}, or for the command line: fieldlens setup --tier {tier}"
        )
    from .execute import execute, prepare_process

    prepare_process()
    return execute(job, listener)
