"""Where FieldLens keeps its own files."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE = Path(__file__).absolute().parents[1]
RESOURCES = PACKAGE / "resources"
HOME_VARIABLE = "FIELDLENS_HOME"


def home() -> Path:
    """The folder of the runtime and the model library. The plugin points it into the QGIS profile."""
    return Path(os.environ.get(HOME_VARIABLE) or Path.home() / ".fieldlens")


def runtime_python(folder: Path, tier: str) -> Path:
    """The interpreter of a tier's environment below a home folder."""
    return folder / "runtime" / tier / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def worker_command(python: Path) -> list[str]:
    """The ``fieldlens`` command line. Without ``-I`` the plugin's folders would leak onto the import path."""
    return [str(python), "-I", "-X", "utf8", str(PACKAGE / "__main__.py")]
