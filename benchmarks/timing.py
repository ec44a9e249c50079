"""Running a command and measuring it."""

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace

import psutil

from ..scripts.commands import BUILD

FOLDER = BUILD / "bench"


@dataclass(frozen=True)
class Timing:
    """One row of the table. ``peak_mb`` is that of the largest process, QGIS itself left out."""

    name: str
    seconds: float
    peak_mb: float
    ratios: str = ""

    def against(self, *baselines: "Timing") -> "Timing":
        return replace(
            self, ratios="; ".join(f"{self.seconds / b.seconds:.2f} x {b.name}" for b in baselines)
        )

    def __str__(self) -> str:
        return f"| {self.name} | {self.seconds:.2f} | {self.peak_mb or ''} | {self.ratios} |"


def timed(name: str, command: list[str], repeats: int = 2) -> Timing:
    """The fastest of a few runs, start-up included."""
    return min((_once(name, command) for _ in range(repeats)), key=lambda timing: timing.seconds)


def _once(name: str, command: list[str]) -> Timing:
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                members = [process, *process.children(recursive=True)]
                peak = max([peak, *(p.memory_info().rss for p in members if "qgis" not in p.name())])
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{name} failed:\n{log.read()[-2000:]}")
    return Timing(name, seconds, round(peak / 2**20))


def on_one_core(command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]


def baseline(name: str, *arguments: object) -> list[str]:
    """A function of ``baselines.py``, in a process of its own."""
    return [
        f"{BUILD}/bin/python-training",
        "-m",
        "fieldlens.benchmarks.baselines",
        name,
        *map(str, arguments),
    ]
