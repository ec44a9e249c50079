"""Where FieldLens keeps its own files."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).absolute().parents[1]
RESOURCES = PACKAGE / "resources"
HOME_VARIABLE = "FIELDLENS_HOME"


def home() -> Path:
    """The folder of the runtime and the model library. The plugin points it into the QGIS profile."""
    return Path(os.environ.get(HOME_VARIABLE) or Path.home() / ".fieldlens")


def receipt_path(folder: Path, tier: str) -> Path:
    """The file that names a tier's environment. It is written last, once that has run a model."""
    return folder / "runtime" / f"{tier}.json"


def read_receipt(folder: Path, tier: str) -> dict[str, Any]:
    try:
        return json.loads(receipt_path(folder, tier).read_bytes())
    except (OSError, ValueError):
        return {}


def runtime_python(folder: Path, tier: str) -> Path | None:
    """The interpreter of a tier's environment below a home folder, if one was set up."""
    python = read_receipt(folder, tier).get("python")
    return folder / python if python else None


def worker_command(python: Path) -> list[str]:
    """The ``fieldlens`` command line. Without ``-I`` the plugin's folders would leak onto the import path."""
    return [str(python), "-I", "-X", "utf8", str(PACKAGE / "__main__.py")]
