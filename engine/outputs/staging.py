"""Outputs appear whole or not at all: they are written in a hidden folder and moved at the end."""

import contextlib
import os
import string
import threading
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ...jobs.errors import ModelError, OutputError
from ...jobs.events import Event, Listener
from ...jobs.job import Job
from ...jobs.layer import Layer
from ...jobs.library import find_model
from ...jobs.parameters import Kind
from .geopackage import LayerWriter, Update, first_layer, is_geopackage
from .hidden_folder import HiddenFolder, own_turn

# Held while outputs move, so that a worker that has to exit does not stop halfway.
MOVING = threading.RLock()
_SUFFIXES = {
    Kind.RASTER_OUTPUT: (".tif", ".tiff"),
    Kind.VECTOR_OUTPUT: (".gpkg", ".shp", ".geojson", ".fgb", ".csv", ".xlsx"),
    Kind.REPORT_OUTPUT: (".html", ".htm"),
    Kind.MODEL_OUTPUT: (".fieldlens",),
}
# Formats whose style is a .qml of the same stem.
_STYLED_BESIDE = (".tif", ".tiff", ".vrt", ".shp", ".geojson", ".fgb")


class Staging:
    """The outputs of one job, by parameter name."""

    def __init__(self, job: Job, listener: Listener) -> None:
        self._job, self._emit = job, listener
        self._targets = {
            name: Layer.parse(getattr(job, name))
            for name, parameter in job.parameters().items()
            if parameter.kind.is_output and getattr(job, name)
        }
        self._folders: dict[Path, HiddenFolder] = {}
        self._written: dict[str, LayerWriter | None] = {}

    def open(self) -> None:
        """Refuse outputs that cannot be written, before any work is done."""
        taken: dict[tuple[Path, str], str] = {}
        for name in self._targets:
            target, allowed = self.target(name), _SUFFIXES[self._job.parameters()[name].kind]
            if target.suffix.lower() not in allowed:
                raise OutputError(f"{name.upper()}: {target.name} must end in {' or '.join(allowed)}.")
            layer = self.layer_name(name).lower() if is_geopackage(target) else ""
            if layer.startswith(("gpkg", *string.punctuation.replace("_", ""))):
                raise OutputError(
                    f'{name.upper()}: a GeoPackage layer cannot be called "{layer}". Begin with a word.'
                )
            if (other := taken.setdefault((target, layer), name)) != name:
                raise OutputError(
                    f"{other.upper()} and {name.upper()} are both {target}. Give each its own name."
                )
            self._make_folder(name, target)
        for layer_read in self._job.layers():
            for source in (layer_read, Layer.parse(layer_read.origin or layer_read)):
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
                    not is_geopackage(target)
                    or self.layer_name(name).lower() == (sublayer or first_layer(target)).lower()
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
        self._written.setdefault(name, None)
        return self._staged(name)

    def add_layer(self, name: str, write: LayerWriter) -> None:
        """A GeoPackage's layer is written last, so that what others add to the file during the run survives."""
        self._written[name] = write

    def scratch(self, name: str) -> Path:
        """A folder for what an output is made from. It goes when the run ends, however it ends."""
        return self._subfolder(name, "scratch")

    def commit(self) -> dict[str, str]:
        """Move everything into place, or else nothing, and return the outputs by their public names."""
        with own_turn(self._folders.values()), contextlib.ExitStack() as connections:
            updates = self._write_layers(connections)
            with MOVING, contextlib.ExitStack() as undo:
                for target, staged in self._moves(updates).items():
                    _replace(staged, target, self._earlier(target), undo)
                for update in updates:
                    update.apply()
                    undo.callback(update.restore, self._earlier(update.target))
                undo.pop_all()
        return {name.upper(): self._public_name(name) for name in self._written}

    def close(self) -> None:
        for folder in self._folders.values():
            folder.close()

    def _subfolder(self, name: str, part: str) -> Path:
        folder = self._folders[self.target(name).parent].path / part
        folder.mkdir(exist_ok=True)
        return folder

    def _staged(self, name: str) -> Path:
        target = self.target(name)
        return self._subfolder(name, target.suffix[1:]) / target.name

    def _earlier(self, target: Path) -> Path:
        return self._folders[target.parent].earlier / target.name

    def _write_layers(self, connections: contextlib.ExitStack) -> list[Update]:
        """Stage every GeoPackage, and return the changes to those that exist."""
        writers = defaultdict(list)
        for name, write in self._written.items():
            if write:
                writers[self.target(name), self._staged(name)].append(write)
        updates = {}
        for (target, staged), own in writers.items():
            if _has_content(target):
                updates[Update(target, staged, connections)] = own
            else:
                for write in own:
                    write(staged)
        for position, (update, own) in enumerate(updates.items(), 1):
            # Nothing can fail after the last one, which spares a copy.
            update.prepare(own, self._earlier(update.target) if position < len(updates) else None)
        return list(updates)

    def _moves(self, updates: list[Update]) -> dict[Path, Path | None]:
        """The staged file for each place, or None where an earlier file only has to go."""
        moves: dict[Path, Path | None] = {}
        # Where two outputs would share a style file, the raster has it.
        for name in sorted(self._written, key=self._is_raster):
            target, folder = self.target(name), self._staged(name).parent
            moves |= {path: None for path in _describing(target) if path.exists() and path not in moves}
            moves |= {target.parent / staged.name: staged for staged in sorted(folder.iterdir())}
        own = {self.target(name) for name in self._written}
        for style in [path for path in moves if path.suffix == ".qml" and path.exists()]:
            if others := [p for p in map(style.with_suffix, _STYLED_BESIDE) if p.exists() and p not in own]:
                self._emit(Event("warning", f"{style.name} is kept, since it also styles {others[0].name}."))
                del moves[style]
        return {path: new for path, new in moves.items() if all(path != u.target for u in updates)}

    def _is_raster(self, name: str) -> bool:
        return self._job.parameters()[name].kind is Kind.RASTER_OUTPUT

    def _public_name(self, name: str) -> str:
        target = self.target(name)
        if is_geopackage(target) and (self._targets[name].sublayer or first_layer(target) != target.stem):
            return f"{target}|layername={self.layer_name(name)}"
        return str(target)

    def _make_folder(self, name: str, target: Path) -> None:
        try:
            if target.is_dir():
                raise OutputError(f"{name.upper()}: {target} is a folder. Give a file name.")
            if is_geopackage(target) and _has_content(target):
                first_layer(target)  # Fails on a file that is no GeoPackage.
            if target.parent not in self._folders:
                folder = self._folders[target.parent] = HiddenFolder(target.parent)
                self._emit(Event("scratch", str(folder.path)))
                folder.open()
        except OSError as error:
            raise OutputError(
                f"{name.upper()}: cannot write to the folder {target.parent} ({error.strerror}). Choose another folder."
            ) from error


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _describing(target: Path) -> list[Path]:
    """Statistics, pyramids, masks and indexes, which would describe the wrong data once a file is replaced."""
    indexes = (".qix", ".sbn", ".sbx") if target.suffix.lower() == ".shp" else ()
    return [Path(f"{target}{end}") for end in (".aux.xml", ".ovr", ".msk")] + [
        *map(target.with_suffix, indexes)
    ]


def _replace(staged: Path | None, target: Path, earlier: Path, undo: contextlib.ExitStack) -> None:
    try:
        if target.is_file():
            try:
                # With a link, a run that is killed here still leaves a whole file under the name.
                earlier.hardlink_to(target)
            except OSError:
                target.replace(earlier)
            undo.callback(_put_back, earlier, target)
        if staged:
            staged.replace(target)
            if not earlier.exists():
                undo.callback(target.unlink)
        else:
            target.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot replace {target} ({error.strerror}). Close it in QGIS and other programs, or choose another name."
        ) from error


def _put_back(earlier: Path, target: Path) -> None:
    # A file that refused to be replaced is still there, and would refuse this too.
    if not (target.exists() and target.samefile(earlier)):
        earlier.replace(target)
