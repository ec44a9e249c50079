"""A finished map as an input: a class raster, or a layer of classified fields."""

import json
import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ..outputs.areas import PixelAreas, shape_areas_m2
from ..outputs.legend import UNOBSERVED
from ..run import Run
from .band import single_band
from .columns import identifiers
from .grid import overlap
from .reader import Reader
from .tables import find_column, read_table, require_column

MOST_CLASSES = 255
_SIDE = 1024


class ClassRaster:
    """Whole-number codes, with their names where FieldLens wrote the file. Nodata and 255 read as -1."""

    def __init__(self, layer: Layer, run: Run) -> None:
        self.title, self._band = layer.title, single_band(layer)
        self.grid = self._band.grid
        self.reader, self.pixel_areas = run.resources.enter_context(Reader(self.grid)), PixelAreas(self.grid)
        with rasterio.open(self._band.source) as dataset:
            stored = json.loads(dataset.tags().get("FIELDLENS_CLASSES", "{}"))
        self.names = {int(code): name.lower() for code, name in stored.items()}

    def name(self, code: int) -> str:
        return self.names.get(code, str(code))

    def read(self, window: Window) -> np.ndarray:
        values = self.reader.read([self._band], window)[0]
        values[np.isnan(values) | (values == UNOBSERVED)] = -1
        codes = values.clip(-2, 1 << 16).astype(np.int32)
        if (codes != values).any() or codes.min() < -1:
            raise InputError(f"{self.title} holds measurements, not class codes. Choose the class raster.")
        return codes

    def tiles(self, run: Run) -> Iterator[tuple[Window, np.ndarray]]:
        seen: set[int] = set()
        for top in range(0, self.grid.height, _SIDE):
            for left in range(0, self.grid.width, _SIDE):
                window = overlap(Window(left, top, _SIDE, _SIDE), self.grid.window)
                codes = self.read(window)
                seen.update(np.flatnonzero(np.bincount(codes[codes >= 0])).tolist())
                if len(seen) > MOST_CLASSES:
                    raise InputError(f"{self.title} has over {MOST_CLASSES} values. Choose a class raster.")
                yield window, codes
            run.progress(min(1, (top + _SIDE) / self.grid.height))
        if not seen:
            raise InputError(f"{self.title} has no classified pixels. Choose another map.")


class ClassLayer:
    """The rows of a layer or a table.

    Attributes:
        classes: Text, and "" for a row without one.
        sizes: Square metres, or without polygons 1 per row.
        names: By code, where the layer has ``class_code``.
    """

    def __init__(self, layer: Layer, field: str | None) -> None:
        self.frame: Any = read_table(layer)
        column = require_column(self.frame, [field or "class"], layer.title, "CLASS_FIELD")
        self.classes = identifiers(self.frame[column]).replace("unobserved", "")
        if (self.classes == "").all() or self.classes.nunique() > MOST_CLASSES:
            raise InputError(
                f'The column "{column}" of {layer.title} does not hold classes. Set CLASS_FIELD.'
            )
        self.sizes, self.is_spatial = np.ones(len(self.frame)), bool(getattr(self.frame, "crs", None))
        self.has_areas = self.is_spatial and bool((shapely.area(self.frame.geometry.to_numpy()) > 0).any())
        if self.has_areas:
            self.frame = self.frame.set_geometry(self.frame.make_valid())
            self.sizes = np.nan_to_num(shape_areas_m2(self.frame.geometry.to_numpy(), self.frame.crs))
        self.names: dict[int, str] = {}
        if not field and (codes := find_column(self.frame, ["class_code"])):
            pairs = zip(pd.to_numeric(self.frame[codes], errors="coerce"), self.classes, strict=True)
            self.names = {int(code): name for code, name in pairs if name and code >= 0}
            self.names = dict(sorted((self._classes_of_the_model() | self.names).items()))

    def _classes_of_the_model(self) -> dict[int, str]:
        """A result has a probability column for each class in the order of their codes, even one that no row has."""
        after = dropwhile(lambda column: column != "confidence", map(str, self.frame.columns))
        listed = dict(enumerate(column[2:] for column in takewhile(lambda c: c[:2] == "p_", list(after)[1:])))
        agrees = all(listed.get(code) == re.sub(r"\W+", "_", name) for code, name in self.names.items())
        return {code: name.replace("_", " ") for code, name in listed.items() if agrees}
