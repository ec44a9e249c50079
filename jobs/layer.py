"""A data source as a job names it."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

# The row id of a layer that QGIS exported for the worker. It is not one of the user's columns.
HANDOVER_ID = "fieldlens_row"


@dataclass(frozen=True)
class Layer:
    """A file or GDAL name, with what QGIS knows of it that the file does not say.

    Attributes:
        name: What the user calls it.
        sublayer: The layer or sheet within a vector file.
        crs: Overrides the file's coordinate system.
        nodata: Further values to treat as missing, as (band number, lowest, highest).
        file_nodata: False when the file's own nodata value is to be read as data.
        dates: ISO dates from the layer's temporal settings: one, or one per band.
        origin: The user's file, as ``path|layername=name``, where ``source`` is a copy that QGIS made.
    """

    source: str
    name: str = ""
    sublayer: str | None = None
    crs: str | None = None
    nodata: tuple[tuple[int, float, float], ...] = ()
    file_nodata: bool = True
    dates: tuple[str, ...] = ()
    origin: str | None = None

    @property
    def title(self) -> str:
        """The name for messages, quoted."""
        return f'"{self.name or self.sublayer or PurePath(self.source).name}"'

    @classmethod
    def parse(cls, value: Any) -> Layer:
        """Accept a Layer, its JSON form, a path, or QGIS's ``path|layername=name``."""
        if isinstance(value, cls):
            return value
        if isinstance(value, dict):
            nodata = tuple(
                (int(band), float(low), float(high)) for band, low, high in value.get("nodata", ())
            )
            layer = cls(**{**value, "nodata": nodata, "dates": tuple(map(str, value.get("dates", ())))})
            return replace(layer, source=os.fspath(layer.source))
        source, _, sublayer = os.fspath(value).partition("|layername=")
        return cls(source, sublayer=sublayer or None)
