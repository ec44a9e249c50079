"""A tier's environment as it is on disk: whether it can be used, and who is using it."""

from __future__ import annotations

import contextlib
import csv
import json
import shutil
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from ...jobs.errors import Cancelled, SetupError
from ...jobs.home import read_receipt, receipt_path, runtime_python, worker_command
from ...jobs.setup import RuntimeNotReady
from .plan import lock_digest
from .pythons import probe
from .uv import write_whole

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Runtime:
    """One tier, ``inference`` or ``training``, below a FieldLens home folder.

    Each installation goes into a new folder, which the receipt names only once it has run a model. So an
    installation that is killed leaves the earlier one, or none.
    """

    home: Path
    tier: str

    @property
    def root(self) -> Path:
        return self.home / "runtime"

    @property
    def cache(self) -> Path:
        """Kept after a failed download, so that a retry fetches only the rest."""
        return self.root / f"cache-{self.tier}"

    @property
    def log_file(self) -> Path:
        return self.root / f"{self.tier}.log"

    @property
    def receipt(self) -> dict[str, Any]:
        """``python``, and the ``build`` and ``lock`` unless the environment is the user's own."""
        return read_receipt(self.home, self.tier)

    @property
    def python(self) -> Path:
        python = runtime_python(self.home, self.tier)
        if not python:
            raise RuntimeNotReady(self.tier, "not installed")
        return python

    @property
    def command(self) -> list[str]:
        """The ``fieldlens`` command line in this environment."""
        return worker_command(self.python)

    def problem(self) -> str | None:
        """Why it cannot be used, as far as a glance shows."""
        receipt = self.receipt
        if not receipt:
            return "not installed"
        if receipt["format"] != FORMAT_VERSION or (
            "lock" in receipt and receipt["lock"] != lock_digest(self.tier, receipt["build"])
        ):
            return "from another version of FieldLens"
        return "damaged" if receipt.get("damaged") or not self.python.exists() else None

    def has_files(self) -> bool:
        """Also true of what an interrupted installation has left."""
        return bool(self.receipt) or self.cache.exists() or any(self.root.glob(f"{self.tier}-*"))

    def require(self) -> None:
        if problem := self.problem():
            raise RuntimeNotReady(self.tier, problem)

    def inspect(self, is_cancelled: Callable[[], bool]) -> None:
        """The slow check, for when a worker has crashed: it must start, and have each file that was installed."""
        receipt, found = self.receipt, probe(self.python, is_cancelled)
        if not found or (
            "lock" in receipt and not _is_whole(found.packages, receipt["packages"], is_cancelled)
        ):
            self.write_receipt({**receipt, "damaged": True})

    def write_receipt(self, receipt: dict[str, Any]) -> None:
        content = json.dumps({**receipt, "format": FORMAT_VERSION}, indent=1)
        write_whole(receipt_path(self.home, self.tier), content.encode())

    def sweep(self) -> None:
        """Delete the environments that the receipt does not name. One that is in use on Windows goes next time."""
        python = runtime_python(self.home, self.tier)
        for folder in self.root.glob(f"{self.tier}-*"):
            if not (python and folder in python.parents):
                shutil.rmtree(folder, ignore_errors=True)

    @contextlib.contextmanager
    def locked(
        self, alone: bool, is_cancelled: Callable[[], bool], on_wait: Callable[[], None]
    ) -> Iterator[bool]:
        """Jobs share a runtime, and an installation has it alone. Yields whether it had to wait.

        SQLite is the standard library's one shared lock that works on every system and dies with its process.
        """
        has_waited = False
        with contextlib.ExitStack() as stack:
            try:
                self.root.mkdir(parents=True, exist_ok=True)
                lock = sqlite3.connect(self.root / f"{self.tier}.lock", timeout=0, isolation_level=None)
                stack.callback(lock.close)
                while not _begin(lock, alone):
                    if is_cancelled():
                        raise Cancelled("Cancelled.")
                    if not has_waited:
                        on_wait()
                    has_waited = True
                    time.sleep(0.1)
            except (OSError, sqlite3.Error) as error:
                raise SetupError(
                    f"{self.root} cannot be written ({error}). Set FIELDLENS_HOME to a folder on a local disk."
                ) from error
            yield has_waited


def _begin(lock: sqlite3.Connection, alone: bool) -> bool:
    try:
        lock.execute("BEGIN EXCLUSIVE" if alone else "BEGIN")
        lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.OperationalError as error:
        if "locked" not in str(error):
            raise
        lock.rollback()
        return False
    return True


def package_records(packages: Path) -> list[Path]:
    return list(packages.glob("*.dist-info/RECORD"))


def _is_whole(packages: Path, count: int, is_cancelled: Callable[[], bool]) -> bool:
    records = package_records(packages)
    try:
        for record in records:
            if is_cancelled():
                raise Cancelled("Cancelled.")
            for name, _, size in csv.reader(record.read_text("utf-8").splitlines()):
                if size and (packages / name).stat().st_size != int(size):
                    return False
    except (OSError, ValueError):
        return False
    return len(records) >= count
