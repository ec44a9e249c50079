"""What a running job tells its caller. Between processes an event is one JSON line."""

from __future__ import annotations

import json
import threading
from typing import Any, Callable, Literal, NamedTuple

EventKind = Literal["info", "warning", "debug", "progress", "epoch", "scratch", "result", "error"]


class Event(NamedTuple):
    """One message from a job.

    ``info``, ``warning``, ``debug`` and ``error`` carry text, ``progress`` a share from 0 to 1,
    ``epoch`` a dict of training scores and ``result`` the dict of results. ``scratch`` names a
    folder that the caller must delete if the worker dies.
    """

    kind: EventKind
    value: Any


# Set by Stop in the training dialog: training then ends with its best epoch. A worker runs one job at a time.
STOP_TRAINING = threading.Event()
STOP_REQUEST = "stop"
Listener = Callable[[Event], None]
# Libraries print on the same pipe, so an event is marked and starts its own line.
_MARK = "@fieldlens "


def encode(event: Event) -> bytes:
    return f"\n{_MARK}{json.dumps(event)}\n".encode()


def decode(line: str) -> Event:
    """The event on a line of the worker's output. Any other line is a debug message."""
    return Event(*json.loads(line[len(_MARK) :])) if line.startswith(_MARK) else Event("debug", line)
