"""The warm worker that QGIS talks to: jobs in and events out, as JSON lines."""

import json
import os
import queue
import shutil
import sys
import threading
import traceback

from .. import __version__
from ..engine.outputs.staging import MOVING
from ..jobs.catalog import job_from_json
from ..jobs.errors import FieldLensError, SetupError
from ..jobs.events import STOP_REQUEST, STOP_TRAINING, Event, encode
from .execute import execute

_IDLE_S = 600


def serve() -> None:
    """Run jobs until the input closes or none comes for a while."""
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    scratch: list[str] = []
    # On Windows, loading a DLL blocks while another thread reads the standard input, so that moves aside.
    incoming = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def emit(event: Event) -> None:
        if event.kind == "scratch":
            scratch.append(event.value)
        try:
            sys.stdout.buffer.write(encode(event))
            sys.stdout.buffer.flush()
        except OSError:
            leave()

    def leave() -> None:
        """QGIS has gone, perhaps in the middle of a job."""
        MOVING.acquire()
        for folder in scratch:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def listen() -> None:
        for line in incoming:
            if line.strip() == STOP_REQUEST.encode():
                STOP_TRAINING.set()
            else:
                STOP_TRAINING.clear()
                requests.put(line)
        leave()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            request = json.loads(requests.get(timeout=_IDLE_S))
        except queue.Empty:
            os._exit(0)
        try:
            if request["version"] != __version__:
                raise SetupError(
                    f"QGIS has loaded FieldLens {request['version']}, not {__version__}. Restart QGIS."
                )
            outcome = Event("result", execute(job_from_json(request["job"]), emit))
        except FieldLensError as error:
            outcome = Event("error", str(error))
        except Exception as error:  # noqa: BLE001 - the worker's boundary
            emit(Event("debug", traceback.format_exc()))
            outcome = Event(
                "error", f"FieldLens failed unexpectedly ({error!r}). Please report it with this log."
            )
        sys.stderr.flush()
        emit(outcome)
        scratch.clear()
