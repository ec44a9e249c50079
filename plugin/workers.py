"""The client of the worker processes. They stay warm between runs, since a batch cannot afford their imports."""

from __future__ import annotations

import contextlib
import json
import shutil
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, Callable

from .. import __version__
from ..jobs.errors import Cancelled, FieldLensError
from ..jobs.events import STOP_REQUEST, Event, Listener, decode
from ..jobs.home import home, runtime_python, worker_command
from ..jobs.job import Job
from .runtime.process import Child

# Well short of the time after which an idle worker exits by itself.
_REUSE_S = 500


class Worker:
    """One process, which runs one job at a time."""

    def __init__(self, command: list[str], variables: Mapping[str, str]) -> None:
        self.settings = command, dict(variables)
        self.child = Child([*command, "serve"], variables)
        self.idle_since: float | None = None
        self.has_crashed = False

    def run(
        self, job: Job, listener: Listener, is_cancelled: Callable[[], bool], wants_stop: Callable[[], bool]
    ) -> dict[str, Any]:
        def poll() -> bool:
            if wants_stop():
                self.child.send(STOP_REQUEST)
            return is_cancelled()

        self.has_crashed = False
        scratch, last_words, finished = [], deque[str](maxlen=5), False
        try:
            self.child.send(json.dumps({"version": __version__, "job": job.to_json()}))
            for event in map(decode, filter(None, self.child.lines(poll))):
                self.has_crashed |= event.kind == "debug" and event.value.startswith("Traceback")
                finished = event.kind in ("result", "error")
                if event.kind == "result":
                    return event.value
                if event.kind == "error":
                    raise FieldLensError(event.value)
                if event.kind == "scratch":
                    scratch.append(event.value)
                    continue
                last_words.extend([event.value] if event.kind == "debug" else [])
                listener(event)
            self.has_crashed = True
            raise FieldLensError(
                f"The FieldLens worker stopped unexpectedly (code {self.child.process.returncode}), perhaps for lack "
                "of memory. Nothing was written. Try a smaller area, or run Set up FieldLens again.\n"
                + "\n".join(last_words)
            )
        finally:
            if not finished:
                self.child.kill()
                scratch += [
                    event.value for event in map(decode, self.child.unread_lines()) if event.kind == "scratch"
                ]
                for folder in scratch:
                    shutil.rmtree(folder, ignore_errors=True)


_workers: list[Worker] = []
_lock = threading.Lock()


def run_job(
    job: Job,
    listener: Listener,
    is_cancelled: Callable[[], bool],
    variables: Mapping[str, str] | None = None,
    wants_stop: Callable[[], bool] = lambda: False,
) -> dict[str, Any]:
    """Run a job to its end on the calling thread. ``wants_stop`` ends training early, with a result."""
    from .runtime.state import Runtime

    runtime, waiting = (
        Runtime(home(), job.runtime_tier()),
        Event("info", "Waiting for Set up FieldLens to finish."),
    )
    with runtime.locked(False, is_cancelled, lambda: listener(waiting)):
        runtime.require()
        worker = None
        try:
            worker = _claim(runtime.command, variables or {})
            return worker.run(job, listener, is_cancelled, wants_stop)
        except (FieldLensError, OSError) as error:
            if (not worker or worker.has_crashed) and not isinstance(error, Cancelled):
                runtime.inspect(is_cancelled)
                runtime.require()
            raise
        finally:
            if worker:
                worker.idle_since = time.monotonic()


def start_early(variables: Mapping[str, str]) -> None:
    """Have a worker load its libraries while QGIS is still starting."""
    python = runtime_python(home(), "inference")
    with contextlib.suppress(OSError):
        if python:
            _claim(worker_command(python), variables).idle_since = time.monotonic()


def _claim(command: list[str], variables: Mapping[str, str]) -> Worker:
    with _lock:
        for worker in [worker for worker in _workers if worker.idle_since is not None]:
            if (
                worker.child.process.poll() is not None
                or time.monotonic() - (worker.idle_since or 0) > _REUSE_S
            ):
                worker.child.kill()
                _workers.remove(worker)
            elif worker.settings == (command, variables):
                worker.idle_since = None
                return worker
        _workers.append(Worker(command, variables))
        return _workers[-1]


def stop_idle() -> None:
    """On Windows a warm worker would keep its runtime from being deleted."""
    with _lock:
        for worker in [worker for worker in _workers if worker.idle_since is not None]:
            worker.child.kill()
            _workers.remove(worker)


def stop_all() -> None:
    """Closing its input makes a worker clean up and exit."""
    with _lock:
        while _workers:
            _workers.pop().child.close()
