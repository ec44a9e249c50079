"""Outputs appear whole or not at all: they are written in a hidden folder and moved at the end."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from ...jobs.errors import ModelError, OutputError
from ...jobs.events import Event, Listener
from ...jobs.job import Job
from ...jobs.layer import Layer
from ...jobs.library import find_model
from ...jobs.parameters import Kind

_PREFIX = ".fieldlens-"
_SUFFIXES = {
    Kind.RASTER_OUTPUT: (".tif", ".tiff"),
    Kind.VECTOR_OUTPUT: (".gpkg", ".shp", ".geojson", ".fgb", ".csv", ".xlsx"),
    Kind.REPORT_OUTPUT: (".html", ".htm"),
    Kind.MODEL_OUTPUT: (".fieldlens",),
}


class Staging:
    """The outputs of one job, by parameter name."""

    def __init__(self, job: Job, listener: Listener) -> None:
        self._job, self._emit = job, listener
        self._targets = {
            name: Layer.parse(getattr(job, name))
            for name, parameter in job.parameters().items()
            if parameter.kind.is_output and getattr(job, name)
        }
        self._folders: dict[Path, tuple[Path, FileLock]] = {}
        self._written: list[str] = []

    def open(self) -> None:
        """Refuse outputs that cannot be written, before any work is done."""
        taken: dict[tuple[Path, str], str] = {}
        for name in self._targets:
            target, allowed = self.target(name), _SUFFIXES[self._job.parameters()[name].kind]
            if target.suffix.lower() not in allowed:
                raise OutputError(f"{name.upper()}: {target.name} must end in {' or '.join(allowed)}.")
            if target.is_dir():
                raise OutputError(f"{name.upper()}: {target} is a folder. Give a file name.")
            layer = self.layer_name(name).lower() if _is_geopackage(target) else ""
            if (other := taken.setdefault((target, layer), name)) != name:
                raise OutputError(
                    f"{other.upper()} and {name.upper()} are both {target}. Give each its own name."
                )
            self._make_folder(name, target.parent)
        for source in self._job.layers():
            self.protect([source.source], source.sublayer)
        for name, parameter in self._job.parameters().items():
            if parameter.kind is Kind.MODEL:
                with contextlib.suppress(ModelError):
                    self.protect([str(find_model(getattr(self._job, name) or str(parameter.of)))])

    def protect(self, sources: Iterable[str], sublayer: str | None = None) -> None:
        """Refuse to replace any of these input files. A GeoPackage may gain another layer."""
        existing = {name: self.target(name) for name in self._targets if self.target(name).exists()}
        for source in sources:
            for name, target in existing.items():
                if not (os.path.exists(source) and target.samefile(source)):  # noqa: PTH110 - any GDAL name
                    continue
                # An unnamed input is the first layer, which an output can only replace by its name.
                if (
                    not _is_geopackage(target)
                    or self.layer_name(name).lower() == (sublayer or _first_layer(target)).lower()
                ):
                    raise OutputError(
                        f"{name.upper()} would replace the input {target}. Choose another name."
                    )

    def wanted(self, name: str) -> bool:
        return name in self._targets

    def target(self, name: str) -> Path:
        return Path(self._targets[name].source).resolve()

    def layer_name(self, name: str) -> str:
        return self._targets[name].sublayer or self.target(name).stem

    def path(self, name: str) -> Path:
        """Where to write an output. Files put beside it, such as a style, are moved with it."""
        target = self.target(name)
        staged = self._folders[target.parent][0] / target.name
        if _is_geopackage(target) and target.exists() and not staged.exists():
            _copy_database(target, staged)
        self._written.append(name)
        return staged

    def commit(self) -> dict[str, str]:
        """Move everything into place, and return the outputs by their public names."""
        for name in self._written:
            # Statistics, pyramids or an index of the file being replaced would describe the wrong data.
            target = self.target(name)
            stale = [Path(f"{target}.aux.xml"), Path(f"{target}.ovr")]
            for path in stale + [target.with_suffix(".qix")] * (target.suffix.lower() == ".shp"):
                path.unlink(missing_ok=True)
        for parent, (folder, lock) in self._folders.items():
            for staged in sorted(set(folder.iterdir()) - {Path(lock.lock_file)}):
                _replace(staged, parent / staged.name)
        return {name.upper(): self._public_name(name) for name in self._written}

    def close(self) -> None:
        for folder, lock in self._folders.values():
            lock.release()
            shutil.rmtree(folder, ignore_errors=True)

    def _public_name(self, name: str) -> str:
        target = self.target(name)
        if _is_geopackage(target) and (self._targets[name].sublayer or _first_layer(target) != target.stem):
            return f"{target}|layername={self.layer_name(name)}"
        return str(target)

    def _make_folder(self, name: str, parent: Path) -> None:
        if parent in self._folders:
            return
        try:
            _remove_abandoned(parent)
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        except OSError as error:
            raise OutputError(
                f"{name.upper()}: cannot write to the folder {parent} ({error.strerror}). Choose another folder."
            ) from error
        self._emit(Event("scratch", str(folder)))
        lock = FileLock(folder / ".lock", thread_local=False)
        lock.acquire()
        self._folders[parent] = folder, lock


def _remove_abandoned(parent: Path) -> None:
    """Delete what a killed run left. A live run holds its folder's lock."""
    for lock in parent.glob(f"{_PREFIX}*/.lock"):
        with contextlib.suppress(Timeout, OSError):
            FileLock(lock).acquire(timeout=0).lock.release()
            shutil.rmtree(lock.parent, ignore_errors=True)


def _is_geopackage(path: Path) -> bool:
    return path.suffix.lower() == ".gpkg"


def _first_layer(geopackage: Path) -> str:
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(geopackage)) as database:
        query = "SELECT table_name FROM gpkg_contents ORDER BY data_type != 'features', rowid"
        return (database.execute(query).fetchone() or [""])[0]
    return ""


def _copy_database(source: Path, target: Path) -> None:
    """Copy in one transaction, which is safe while QGIS has either file open."""

    def stop_if_locked(status: int, *pages: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program is editing it")

    try:
        with (
            contextlib.closing(sqlite3.connect(source)) as old,
            contextlib.closing(sqlite3.connect(target)) as new,
        ):
            old.backup(new, progress=stop_if_locked)
    except sqlite3.Error as error:
        raise OutputError(
            f"Cannot update {target.name} ({error}). Save its edits, or choose another file."
        ) from error


def _replace(staged: Path, target: Path) -> None:
    if _is_geopackage(target) and target.exists():
        _copy_database(staged, target)
        return
    try:
        staged.replace(target)
    except OSError as error:
        raise OutputError(
            f"Cannot replace {target} ({error.strerror}). Close it in QGIS and other programs, or choose another name."
        ) from error
