"""One run of a job: its log, its progress and its staged outputs."""

import contextlib
import json
import time
from datetime import UTC, datetime
from typing import Any

from .. import __version__
from ..jobs.events import Event, Listener
from ..jobs.job import Job
from .outputs.staging import Staging

_PROGRESS_INTERVAL_S = 0.1


class Run:
    """What a task needs besides its job. The log is kept, since outputs and reports repeat it.

    Attributes:
        resources: Closes what is entered into it when the task ends, so that no input stays locked.
    """

    def __init__(self, job: Job, listener: Listener = lambda event: None) -> None:
        self.job = job
        self.emit = listener
        self.outputs = Staging(job, listener)
        self.resources = contextlib.ExitStack()
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._last_progress = 0.0

    def __reduce__(self) -> tuple[type, tuple[Job]]:
        """A copy on a cluster knows the job, and has no listener or outputs."""
        return Run, (self.job,)

    def log(self, text: str) -> None:
        self.notes.append(text)
        self.emit(Event("info", text))

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self.emit(Event("warning", text))

    def progress(self, share: float) -> None:
        if share >= 1 or time.monotonic() - self._last_progress > _PROGRESS_INTERVAL_S:
            self._last_progress = time.monotonic()
            self.emit(Event("progress", share))

    def provenance(self) -> dict[str, Any]:
        """The metadata items that let an output be traced to its inputs, settings and model."""
        return {
            "FIELDLENS_VERSION": __version__,
            "FIELDLENS_CREATED": datetime.now(UTC).isoformat(timespec="seconds"),
            "FIELDLENS_JOB": json.dumps(self.job.to_json(), ensure_ascii=False),
            "FIELDLENS_LOG": "\n".join(self.notes + self.warnings),
        }
