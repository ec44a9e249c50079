"""Adding layers to a GeoPackage that QGIS may have open: on a copy, which goes back in one transaction."""

import contextlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...jobs.errors import OutputError

LayerWriter = Callable[[Path], None]
_TRIES = 3


def is_geopackage(path: Path) -> bool:
    return path.suffix.lower() == ".gpkg"


def first_layer(geopackage: Path) -> str:
    """The layer that opens when none is named."""
    with _connect(geopackage) as database:
        query = "SELECT table_name FROM gpkg_contents ORDER BY data_type != 'features', rowid"
        return (database.execute(query).fetchone() or [""])[0]


class Update:
    """A change to an existing GeoPackage. What others save to it meanwhile is never overwritten."""

    def __init__(self, target: Path, staged: Path, resources: contextlib.ExitStack) -> None:
        self.target, self._staged = target, staged
        self._database = resources.enter_context(_connect(target))
        self._seen = self._version()

    def prepare(self, writers: Sequence[LayerWriter], earlier: Path | None) -> None:
        """Write the layers to a copy. ``earlier`` gets the file as it was, for ``restore``."""
        for _ in range(_TRIES):
            self._seen = self._version()
            self._staged.unlink(missing_ok=True)
            with _connect(self._staged) as copy:
                _copy(self._database, copy, self.target)
            if earlier:
                shutil.copyfile(self._staged, earlier)
            for write in writers:
                write(self._staged)
            if self._version() == self._seen:
                break

    def apply(self) -> None:
        self.restore(self._staged)

    def restore(self, source: Path) -> None:
        with _connect(source) as copy:
            if self._version() != self._seen:
                raise _refusal(self.target, "another program keeps saving to it")
            _copy(copy, self._database, self.target)

    def _version(self) -> int:
        """Changes when another connection commits."""
        return self._database.execute("PRAGMA data_version").fetchone()[0]


@contextlib.contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(path)) as database:
            yield database
    except sqlite3.Error as error:
        raise _refusal(path, error) from error


def _copy(source: sqlite3.Connection, target: sqlite3.Connection, path: Path) -> None:
    def stop_if_locked(status: int, *pages: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise _refusal(path, "another program is editing it")

    source.backup(target, progress=stop_if_locked)


def _refusal(path: Path, cause: object) -> OutputError:
    return OutputError(
        f"Cannot update the GeoPackage {path.name} ({cause}). Save its edits and check that the disk is not full, "
        "or choose another file."
    )
