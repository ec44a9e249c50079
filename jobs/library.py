"""Where models are found: bundled with the plugin, in the user's library, or at a path."""

from __future__ import annotations

import contextlib
import json
import zipfile
from pathlib import Path

from .errors import ModelError
from .home import RESOURCES, home

SUFFIX = ".fieldlens"
_CARD_PEEK_BYTES = 200


def model_folders() -> list[Path]:
    return [RESOURCES / "models", home() / "models"]


def find_model(name: str) -> Path:
    """The file behind a model's name or path."""
    for path in [*(folder / f"{name}{SUFFIX}" for folder in model_folders()), Path(name)]:
        if path.is_file():
            return path
    raise ModelError(f'There is no model "{name}". Set MODEL to a library name or a {SUFFIX} file.')


def model_names(task: str) -> list[str]:
    """The names of the models for one task, the bundled one first."""
    paths = [path for folder in model_folders() for path in sorted(folder.glob(f"*{SUFFIX}"))]
    return [path.stem for path in paths if _is_for(path, task)]


def _is_for(path: Path, task: str) -> bool:
    # The task opens the card. Reading no further keeps QGIS's start quick.
    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f'"task": {json.dumps(task)}'.encode() in archive.open("card.json").read(_CARD_PEEK_BYTES)
    return False
