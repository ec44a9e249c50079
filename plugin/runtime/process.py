"""Child processes that inherit nothing of QGIS's Python, GDAL or PROJ."""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import IO, Callable

from ...jobs.errors import Cancelled

_QGIS_VARIABLES = {
    "PROJ_LIB",
    "PROJ_DATA",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "QGIS_PREFIX_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "__PYVENV_LAUNCHER__",
    "MPLBACKEND",
}
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH")
_POLL_S = 0.1


def clean_environment(inherited: Mapping[str, str], executable: PurePath, separator: str) -> dict[str, str]:
    """Without QGIS's variables, and without its own folders on the search paths."""
    path = type(executable)
    roots = [folder for folder in executable.parents if folder.suffix == ".app"]
    roots += [path(inherited["OSGEO4W_ROOT"])] if inherited.get("OSGEO4W_ROOT") else []
    cleaned = {}
    for name, value in inherited.items():
        if name.upper() in _SEARCH_PATHS:
            entries = [entry for entry in value.split(separator) if entry]
            cleaned[name] = separator.join(e for e in entries if not any(map(path(e).is_relative_to, roots)))
        elif name.upper() not in _QGIS_VARIABLES and not name.upper().startswith("PYTHON"):
            cleaned[name] = value
    return cleaned


class Child:
    """A process whose output can be followed while staying cancellable."""

    def __init__(self, command: Sequence[object], variables: Mapping[str, str] | None = None) -> None:
        environment = clean_environment(os.environ, Path(sys.executable), os.pathsep)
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
