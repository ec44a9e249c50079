"""The hidden folder beside a run's outputs, in which they are written and the files that they replace are kept."""

import contextlib
import random
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = ".fieldlens-"


class HiddenFolder:
    """A live run holds its folder's lock, so the next run can tell what a killed one left."""

    def __init__(self, parent: Path) -> None:
        # Not tempfile's, whose owner-only access would stay with the outputs on Windows.
        self.path = parent / f"{_PREFIX}{secrets.token_hex(4)}"
        self.earlier, self.marker = self.path / "earlier", self.path / "moving"
        self._lock = FileLock(self.path / "lock", thread_local=False)

    def open(self) -> None:
        _remove_abandoned(self.path.parent)
        self.path.mkdir()
        self._lock.acquire()
        self.earlier.mkdir()

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


@contextlib.contextmanager
def own_turn(folders: Collection[HiddenFolder]) -> Iterator[None]:
    """Wait until no other run is moving outputs to the same places. A shared lock file would stay behind."""
    markers = {folder.marker for folder in folders}
    while True:
        for marker in markers:
            marker.touch()
        others = {path for folder in folders for path in folder.path.parent.glob(f"{_PREFIX}*/moving")}
        if not any(_is_live(path.parent) for path in others - markers):
            break
        for marker in markers:
            marker.unlink()
        time.sleep(random.uniform(0.02, 0.2))
    try:
        yield
    finally:
        for marker in markers:
            marker.unlink(missing_ok=True)


def _is_live(folder: Path) -> bool:
    """A folder whose run has died is deleted."""
    try:
        FileLock(folder / "lock").acquire(timeout=0).lock.release()
    except Timeout:
        return True
    except OSError:  # Another user's.
        return False
    shutil.rmtree(folder, ignore_errors=True)
    return False


def _remove_abandoned(parent: Path) -> None:
    # A folder gets this child only once it is locked.
    for child in parent.glob(f"{_PREFIX}*/earlier"):
        _is_live(child.parent)
