"""Check that imports follow the layers, and that what runs inside QGIS needs only what QGIS ships."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IN_QGIS = {"qgis", "osgeo", "processing"}
TRAINING_ONLY = {"torch", "torch_geometric", "onnx", "safetensors", "sklearn", "huggingface_hub"}
# The folders that each one may import, besides itself.
ALLOWED = {
    "jobs": set(),
    "plugin": {"jobs", "algorithms", "ui"},
    "algorithms": {"jobs", "plugin"},
    "ui": {"jobs", "plugin", "algorithms"},
    "engine": {"jobs"},
    "models": {"jobs", "engine"},
    "worker": {"jobs", "engine"},
}


def imports(path: Path) -> Iterator[tuple[int, str, bool]]:
    """The line and top-level name of each import, and whether it is one of the project's folders."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name.split(".")[0], False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else ()
            yield node.lineno, [*above, *(node.module or node.names[0].name).split(".")][0], bool(node.level)


def is_allowed(folder: str, name: str, is_own: bool) -> bool:
    if is_own:
        return name in {folder, "__version__", *ALLOWED[folder]}
    if name in sys.stdlib_module_names:
        return True
    if folder in ("jobs", "plugin", "algorithms", "ui"):
        return folder != "jobs" and name in IN_QGIS
    return name not in {"fieldlens", *IN_QGIS} and (folder == "models" or name not in TRAINING_ONLY)


if __name__ == "__main__":
    problems = [
        f"{path.relative_to(ROOT)}:{line}: {folder} may not import {name}"
        for folder in ALLOWED
        for path in sorted((ROOT / folder).rglob("*.py"))
        for line, name, is_own in imports(path)
        if not is_allowed(folder, name, is_own)
    ]
    sys.exit("\n".join(problems) or None)
