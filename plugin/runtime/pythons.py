"""Finding a Python for the worker. None is trusted until it has been started."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Callable, NamedTuple

from .process import Child

# QGIS's own Python may find the libraries of ssl and sqlite3 only when QGIS starts it.
_PROBE = (
    "import ctypes, json, platform, sqlite3, ssl, sys, sysconfig; "
    "print(json.dumps(['%d.%d' % sys.version_info[:2] + getattr(sys, 'abiflags', ''), sysconfig.get_platform(), "
    "platform.machine(), sysconfig.get_path('purelib')]))"
)


class Python(NamedTuple):
    version: str
    machine: str
    packages: Path


def probe(program: Path, is_cancelled: Callable[[], bool]) -> Python | None:
    """What an interpreter says of itself, if it starts as the worker would."""
    try:
        lines = list(Child([program, "-I", "-c", _PROBE]).lines(is_cancelled))
        version, system, machine, packages = json.loads(lines[-1])
    except (OSError, IndexError, TypeError, ValueError):
        return None
    # On Windows, machine() describes the processor, which may be emulating another.
    return Python(version, system if system.startswith("win") else machine, Path(packages))


def pythons_near(executable: Path, prefix: Path) -> list[Path]:
    """Interpreters that came with the running program. On Windows and macOS that is QGIS, which must not be started."""
    beside = executable.parent
    candidates = [executable, prefix / "python.exe", beside / "python3.exe", beside / "bin" / "python3"]
    candidates += [beside / "python", prefix / "bin" / "python3"]
    return [
        path
        for path in dict.fromkeys(candidates)
        if path.name.lower().startswith("python") and path.is_file()
    ]


def python_in(environment: Path) -> Path | None:
    """The interpreter of a virtual or conda environment."""
    paths = [environment / name for name in ("Scripts/python.exe", "python.exe", "bin/python", "bin/python3")]
    return next((path for path in paths if path.is_file()), None)
