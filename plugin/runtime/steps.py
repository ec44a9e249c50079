"""Running the programs of a set-up, with progress, a full log and errors that name a remedy."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Callable

from ...jobs.errors import Cancelled, FieldLensError, SetupError
from ...jobs.events import Event, Listener
from .process import Child

_REMEDIES = {
    "no space left|not enough space|quota": "Free some disk space, or set FIELDLENS_HOME to a folder on another disk.",
    "certificate": "Your network inspects encrypted traffic. Add its certificate in QGIS under Settings, Options, "
    "Authentication, or use an offline folder.",
    "hash": "A file is not the one that was locked. Try again, or fill the offline folder again.",
    "platform tag": "This system is too old for the runtime. It needs Windows 10, macOS 14 or glibc 2.28.",
    "provided package locations|network was disabled": "The offline folder is incomplete. Fill it again.",
    "connect|dns|timed out|proxy|tunnel|could not download|failed to (fetch|download)": "Check the network, and the "
    "proxy in QGIS under Settings, Options, Network. Without a network, use an offline folder.",
}


class Steps:
    """What the parts of a set-up report to."""

    def __init__(self, listener: Listener, is_cancelled: Callable[[], bool], log: IO[str]) -> None:
        self._listener, self.is_cancelled, self._log = listener, is_cancelled, log

    def emit(self, event: Event) -> None:
        if event.kind != "progress":
            print(event.value, file=self._log, flush=True)
        self._listener(event)

    def start(self, text: str, share: float) -> None:
        self.emit(Event("info", text))
        self.emit(Event("progress", share))

    def run(
        self,
        command: Sequence[object],
        variables: Mapping[str, str],
        on_line: Callable[[str], None] = lambda line: None,
    ) -> str:
        """Returns what the program printed."""
        child, output = Child(command, variables), []
        try:
            for line in child.lines(self.is_cancelled):
                output.append(line)
                self.emit(Event("debug", line))
                on_line(line)
        finally:
            child.kill()
        if child.process.returncode:
            first = next(
                (n for n, line in enumerate(output) if re.match(r"\W*error", line, re.IGNORECASE)), -8
            )
            raise SetupError(
                "\n".join(output[first:][:12]) or f"{command[0]} ended with code {child.process.returncode}."
            )
        return "\n".join(output)


@contextlib.contextmanager
def logged(file: Path, listener: Listener, is_cancelled: Callable[[], bool]) -> Iterator[Steps]:
    """Steps whose failure is explained, and kept in full in ``file``."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w", encoding="utf-8") as log:
            try:
                yield Steps(listener, is_cancelled, log)
            except (FieldLensError, OSError) as error:
                print(error, file=log)
                raise
    except Cancelled:
        raise
    except (FieldLensError, OSError) as error:
        remedy = next(
            (text for sign, text in _REMEDIES.items() if re.search(sign, str(error), re.IGNORECASE)), ""
        )
        raise SetupError(f"Set-up failed. {remedy}".strip() + f"\n{error}\nThe full log is {file}") from error


class DownloadProgress:
    """Turns uv's lines about large packages into megabytes, and those into a part of the progress bar."""

    def __init__(self, steps: Steps, megabytes: int, start: float, end: float) -> None:
        self._steps, self._total, self._span = steps, megabytes, (start, end)
        self._sizes: dict[str, float] = {}
        self._done = 0.0

    def __call__(self, line: str) -> None:
        if begun := re.match(r"\s*Downloading (\S+) \(([\d.]+)([MG])iB\)", line):
            self._sizes[begun[1]] = float(begun[2]) * {"M": 1.05, "G": 1074}[begun[3]]
        elif line.startswith("Prepared"):
            self._steps.emit(Event("info", "Compiling, which makes each run start sooner"))
        elif ended := re.match(r"\s*Downloaded (\S+)", line):
            self._done += self._sizes.get(ended[1], 0)
            share = min(1, self._done / max(self._total, sum(self._sizes.values()), 1))
            self._steps.emit(Event("progress", self._span[0] + share * (self._span[1] - self._span[0])))
