"""Child processes that inherit nothing of QGIS's Python, GDAL or PROJ."""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Callable

from ...jobs.errors import Cancelled

_QGIS_VARIABLES = {
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONEXECUTABLE",
    "PROJ_LIB",
    "PROJ_DATA",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "QGIS_PREFIX_PATH",
    "VIRTUAL_ENV",
}
_POLL_S = 0.1


class Child:
    """A process whose output can be followed while staying cancellable."""

    def __init__(self, command: Sequence[object], variables: Mapping[str, str] | None = None) -> None:
        environment = {key: value for key, value in os.environ.items() if key.upper() not in _QGIS_VARIABLES}
        self.process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**environment, **(variables or {})},
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._pump, args=(self.process.stdout,), daemon=True).start()

    def _pump(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._lines.put(line.rstrip("\n"))
        self._lines.put(None)

    def lines(self, is_cancelled: Callable[[], bool]) -> Iterator[str]:
        """Yield output lines until the process ends. On a cancel, kill it and raise Cancelled."""
        while not is_cancelled():
            try:
                line = self._lines.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if line is None:
                self.process.wait()
                return
            yield line
        self.kill()
        raise Cancelled("Cancelled.")

    def unread_lines(self) -> list[str]:
        """What a killed process had written that nobody has read."""
        try:
            return list(iter(lambda: self._lines.get(timeout=_POLL_S), None))
        except queue.Empty:
            return []

    def send(self, line: str) -> None:
        """Write a line. If the process has died, ``lines`` will show it."""
        with contextlib.suppress(OSError):
            print(line, file=self.process.stdin, flush=True)

    def close(self) -> None:
        """Close the process's input, and kill it if that does not end it."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if self.process.stdin:
                self.process.stdin.close()
            self.process.wait(1)
        self.process.kill()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.close()
