"""FieldLens: maps of water, crops, fallow land and risk, as a QGIS plugin and a command line."""

from typing import Any

__version__ = "0.1.0"


def classFactory(iface: Any) -> Any:
    """Entry point that QGIS calls. The import is local because the worker has no QGIS."""
    from .plugin.plugin import FieldLensPlugin

    return FieldLensPlugin(iface)
