"""Everything that a classified raster gives: the classes, their confidence, their areas and a picture."""

import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ...jobs.errors import InputError
from ..imagery.place import Place
from ..run import Run
from .areas import M2_PER_HECTARE, PixelAreas, area_units, describe_area, unit_label
from .legend import CONFIDENCE_RAMP, UNOBSERVED, Legend, LegendEntry
from .preview import UNOBSERVED_COLOUR, Preview
from .rasters import RasterFormat, write_raster
from .report import Table

_OUTSIDE = 254
_UNOBSERVED_ENTRY = LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR)


@dataclass(frozen=True)
class ClassTile:
    """A finished tile, with the square metres of each code."""

    classes: np.ndarray
    confidence: np.ndarray | None
    areas_m2: dict[int, float]


class ClassMap:
    """Collects the tiles of the outputs OUTPUT and CONFIDENCE.

    Attributes:
        areas_m2: By code, 255 included. They add up to the area asked for.
        path: The staged class raster, once written.
        blank: Classes of the legend that are measured and pictured, but written as nodata.
    """

    def __init__(self, run: Run, place: Place, legend: Legend, blank: Legend = ()) -> None:
        self._run, self._place, self.legend, self.blank = run, place, legend, blank
        self._pixel_areas = PixelAreas(place.grid)
        self.wants_confidence = run.outputs.wanted("confidence")
        self.preview = Preview(place.grid)
        self.areas_m2: Counter[int] = Counter({UNOBSERVED: place.beyond_m2})

    def tile(self, classes: np.ndarray, confidence: np.ndarray | None, window: Window) -> ClassTile:
        """Clip a tile to AREA and measure it. Called on the worker threads."""
        inside = self._place.inside(window)
        marked = classes if inside is None else np.where(inside, classes, _OUTSIDE)
        areas = self._pixel_areas.by_class(
            marked, [entry.code for entry in self.legend] + [UNOBSERVED], window
        )
        self.preview.add(classes if inside is None else np.where(inside, classes, np.nan), window)
        if inside is not None:
            classes = np.where(inside, classes, UNOBSERVED)
        for entry in self.blank:
            classes = classes | (classes == entry.code) * np.uint8(UNOBSERVED)
        if confidence is not None:
            # Three decimals are more than the calibration supports, and they compress far better.
            confidence = np.where(classes == UNOBSERVED, np.float32("nan"), confidence.round(3))
        return ClassTile(classes, confidence, areas)

    def write(self, tiles: Iterable[tuple[Window, ClassTile]]) -> None:
        run, grid = self._run, self._place.grid
        with contextlib.ExitStack() as stack:
            shown = tuple(entry for entry in self.legend if entry not in self.blank)
            classes = stack.enter_context(write_raster(run, "output", grid, RasterFormat.of_classes(shown)))
            if self.wants_confidence:
                layout = RasterFormat.of_values(CONFIDENCE_RAMP, ["confidence"])
                confidence = stack.enter_context(write_raster(run, "confidence", grid, layout))
            for window, tile in tiles:
                classes.write(tile.classes, window)
                if tile.confidence is not None and self.wants_confidence:
                    confidence.write(tile.confidence, window)
                self.areas_m2.update(tile.areas_m2)
            self.path = classes.dataset.name
            self._summarise()

    def _summarise(self) -> None:
        total = sum(self.areas_m2.values())
        if not total:
            raise InputError("AREA is smaller than a pixel of the image. Choose a larger area.")
        for entry in (*self.legend, _UNOBSERVED_ENTRY):
            area = describe_area(self.areas_m2[entry.code], getattr(self._run.job, "area_unit", None))
            self._run.log(f"{entry.name}: {area}.")
        if self.areas_m2[UNOBSERVED] > 0.5 * total:
            share = self.areas_m2[UNOBSERVED] / total
            self._run.warn(
                f"{share:.0%} of the area is under cloud or has no data. The totals cover only the rest."
            )

    def hectares(self, code: int) -> float:
        return round(self.areas_m2[code] / M2_PER_HECTARE, 4)

    def area_table(self, unit: str | None) -> Table:
        units, entries, total = (
            area_units(unit),
            (*self.legend, _UNOBSERVED_ENTRY),
            sum(self.areas_m2.values()),
        )
        rows = [
            [name, *(area / size for size in units.values()), f"{area / total:.1%}"]
            for name, area in [
                *((entry.name, self.areas_m2[entry.code]) for entry in entries),
                ("Total", total),
            ]
        ]
        return Table(["Class", *map(unit_label, units), "Share"], rows, [entry.colour for entry in entries])
