"""Where models are found, and reading their files. People e-mail them, so nothing is unpickled or extracted."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import re
import shutil
from pathlib import Path
from typing import Any

from .archives import ARCHIVE_ERRORS, TooLarge, open_member, open_zip
from .errors import ModelError
from .home import RESOURCES, home

SUFFIX, CARD = ".fieldlens", "card.json"
FORMAT_VERSION = 1
MAX_BYTES, MAX_CARD_BYTES = 4 << 30, 16 << 20
_CARD_PEEK_BYTES, _MOST_RATIO = 200, 20


def model_folders() -> list[Path]:
    return [RESOURCES / "models", home() / "models"]


def model_paths() -> list[Path]:
    return [path for folder in model_folders() for path in sorted(folder.glob(f"*{SUFFIX}"))]


def is_bundled(path: Path) -> bool:
    return path.parent == model_folders()[0]


def find_model(name: str) -> Path:
    """The file behind a model's name or path."""
    for path in [*(folder / f"{name}{SUFFIX}" for folder in model_folders()), Path(name)]:
        if path.is_file():
            return path
    raise ModelError(f'There is no model "{name}". Set MODEL to a library name or a {SUFFIX} file.')


def model_names(task: str) -> list[str]:
    """The names of the models for one task, the bundled one first."""
    wanted = f'"task": {json.dumps(task)}'.encode()
    return [
        path.stem
        for path in model_paths()
        if path.is_file() and wanted in _card_start(path, path.stat().st_mtime_ns)
    ]


def free_name(wanted: str) -> str:
    """The name, with a number if the library has it already."""
    taken = {"none", *(path.stem.casefold() for path in model_paths())}
    names = itertools.chain([wanted], (f"{re.sub(r' [0-9]$', '', wanted)} {n}" for n in itertools.count(2)))
    return next(name for name in names if name.casefold() not in taken)


def new_model_path(name: str) -> Path:
    """Where a new model of the user's goes. It never replaces another."""
    if not re.fullmatch(r"\w[\w ().,-]{0,99}", name):
        raise ModelError("Give the model a name of letters, digits, spaces and hyphens.")
    if free_name(name) != name:
        raise ModelError(f'The library already has a model called "{name}". Choose another name.')
    model_folders()[1].mkdir(parents=True, exist_ok=True)
    return model_folders()[1] / f"{name}{SUFFIX}"


def import_model(source: Path) -> Path:
    read_card(source)
    target = new_model_path(free_name(re.sub(r"^\W|[^\w ().,-]", "_", source.stem[:90])))
    return Path(shutil.copyfile(source, target.with_suffix(".part"))).replace(target)


def read_card(path: Path) -> dict[str, Any]:
    try:
        card = json.loads(read_member(path, CARD, MAX_CARD_BYTES))
        if card["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path.name} was made by a newer FieldLens. Update the plugin to use it.")
        if not all(isinstance(network["inputs"], list) for network in card["networks"].values()):
            raise ValueError("a network has no inputs")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, error) from error
    return card


def read_member(path: Path, member: str, limit: int = MAX_BYTES) -> bytes:
    try:
        with open_zip(path) as archive:
            size, total = archive.getinfo(member).file_size, sum(i.file_size for i in archive.infolist())
            # Weights hardly compress, so a small file cannot be a large model.
            most = min(MAX_BYTES, 2 * MAX_CARD_BYTES + _MOST_RATIO * path.stat().st_size)
            if size > limit or total > most:
                raise TooLarge(f"exceeds the limit of {(most if total > most else limit) >> 20} MB unpacked")
            return open_member(archive, member).read(size + 1)
    except TooLarge as error:
        raise ModelError(f"{path.name} is refused: it {error}. Get a fresh copy of it.") from error
    except (KeyError, *ARCHIVE_ERRORS) as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> ModelError:
    return ModelError(
        f"{path.name} is damaged or is not a FieldLens model ({cause}). Get a fresh copy of it."
    )


@functools.cache
def _card_start(path: Path, modified: int) -> bytes:
    """It names the task. Many algorithms ask while QGIS starts, so each file is read only once."""
    with contextlib.suppress(Exception), open_zip(path) as archive:
        return open_member(archive, CARD).read(_CARD_PEEK_BYTES)
    return b""
