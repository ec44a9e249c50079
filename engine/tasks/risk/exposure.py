"""The cropland and the people at each level of risk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ....jobs.risk import RiskZoning
from ....jobs.shared import AREA_UNITS
from ...imagery.band import single_band
from ...imagery.grid import Grid
from ...imagery.reader import Reader
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import M2_PER_HECTARE, PixelAreas
from ...run import Run
from .months import month_of
from .names import CROPLAND, PEOPLE
from .selection import with_role
from .variable import Variable

if TYPE_CHECKING:
    from .units import Units

CROPLAND_HA = "cropland_ha"
_MODIS_CROPS, _ESA_CROPS, _ESA_TREES_TO_GRASS = (12, 14), (40,), {10, 20, 30}


@dataclass(frozen=True)
class Exposure:
    """Hectares of cropland, or people.

    Attributes:
        factor: Turns a value into an amount per square metre, or with ``is_count`` into an amount.
        is_count: Whether a value is the total of its pixel or polygon.
        codes: The values of a land-cover map that count.
    """

    name: str
    variable: Variable
    factor: float
    is_count: bool = False
    codes: tuple[float, ...] = ()

    def _amounts(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((np.isin(values, self.codes) if self.codes else values.clip(0)) * self.factor)

    def per_m2(self, reader: Reader, window: Window) -> np.ndarray:
        """A raster's density, so that a count keeps its total on any grid."""
        values = self._amounts(self.variable.read(reader, window)[0])
        if not self.is_count:
            return values
        own, part = self.variable.grid, reader.grid.part(window)
        if own.crs != part.crs:
            return values / own.pixel_size_m**2
        pixels = abs(part.transform.determinant / own.transform.determinant)
        return values * pixels / PixelAreas(reader.grid).of(window).ravel()

    def of_units(self, units: "Units", day: date) -> np.ndarray:
        """The total in each unit, or NaN where it cannot be known."""
        column = self.variable.column
        if not column:
            return self._zonal(units) if units.has_polygons else np.full(len(units), np.nan)
        row = max(0, sum(month_of(own) <= month_of(day) for own in self.variable.days) - 1)
        values, rows = self._amounts(column.values[row]), column.units
        weights = units.weights_of(rows)
        totals = weights.sum(1)
        if self.is_count and not (rows.has_polygons and units.has_polygons):
            return np.where(totals > 0, weights @ values, np.nan)
        if not units.has_polygons:
            return np.full(len(units), np.nan)
        density = np.nan_to_num(values / rows.areas_m2) if self.is_count else values
        return weights @ density / np.where(totals > 0, totals, np.nan) * units.areas_m2

    def _zonal(self, units: "Units") -> np.ndarray:
        from .units import zonal_means

        return zonal_means(self.variable, units, self.per_m2)[0] * units.areas_m2

    def by_class(self, path: str) -> np.ndarray:
        """The total under each code of a class raster, counted on the finer of the two grids."""
        classes, own = single_band(Layer(path)), self.variable.grid
        finer = (
            own.crop(classes.grid.bounds_in(own.crs))
            if own.pixel_size_m < classes.grid.pixel_size_m
            else None
        )
        grid: Grid = finer or classes.grid
        areas = PixelAreas(grid)
        with Reader(grid) as reader:

            def count(arrays: Arrays, window: Window) -> np.ndarray:
                codes = np.nan_to_num(arrays["codes"], nan=255).astype(int).ravel()
                return np.bincount(codes, self.per_m2(reader, window) * areas.of(window).ravel(), 256)

            tiling = Tiling.following(self.variable.bands[0], grid, 8)
            tiles = map_tiles(grid, tiling, lambda window: {"codes": reader.read([classes], window)}, count)
            return sum((totals for _, totals in tiles), np.zeros(256))


def find_exposures(variables: Sequence[Variable], job: RiskZoning, day: date, run: Run) -> list[Exposure]:
    """What CROP and PRESSURE hold, as it was on ``day``."""
    found = []
    crops = [variable for variable in variables if variable.source == "crop"]
    maps = [v for v in crops if v.is_categorical] or [v for v in crops if job.crop_classes and v.bands]
    if share := None if job.crop_classes else with_role(variables, CROPLAND):
        found.append(_cropland(share, run))
    elif maps and (codes := _crop_codes(maps[0], job, run)):
        found.append(Exposure(CROPLAND_HA, maps[0], 1 / M2_PER_HECTARE, codes=codes))
    elif job.crop:
        run.warn(
            "Cropland is not counted. For a land-cover map in CROP set CROP_CLASSES, or name a layer in VARIABLES, "
            "as in my_layer=cropland share."
        )
    if people := with_role(variables, PEOPLE):
        is_density = people.meaning.says(r"km2|km|sqkm|density|dens|pd")
        run.log(f"People: {people}, read as {'a density per square kilometre' if is_density else 'a count'}.")
        found.append(Exposure(PEOPLE, people, 1e-6 if is_density else 1, not is_density))
    elif job.pressure:
        run.log(
            "People are not counted. To count them, name a layer in VARIABLES, as in my_layer=people per km2."
        )
    return [replace(own, variable=own.variable.latest(day)) if own.variable.bands else own for own in found]


def _cropland(variable: Variable, run: Run) -> Exposure:
    if unit := next((unit for unit in AREA_UNITS if variable.meaning.says(unit)), None):
        run.log(f"Cropland: {variable}, read as {unit}.")
        return Exposure(CROPLAND_HA, variable, AREA_UNITS[unit] / M2_PER_HECTARE, is_count=True)
    highest = variable.seen_sample.max(initial=0)
    if highest > 100:
        raise InputError(
            f"{variable} is over 100, so it is no share. Give its unit in VARIABLES, as in cropland ha."
        )
    is_percent = highest > 1.001 or variable.meaning.says("percent|pct")
    run.log(f"Cropland: {variable}, read as {'percent' if is_percent else 'a share'} of the area.")
    return Exposure(CROPLAND_HA, variable, (0.01 if is_percent else 1) / M2_PER_HECTARE)


def _crop_codes(variable: Variable, job: RiskZoning, run: Run) -> tuple[float, ...]:
    values = set(np.unique(variable.seen_sample).tolist())
    if job.crop_classes:
        names = [name.strip() for name in re.split("[,;]", job.crop_classes) if name.strip()]
    elif variable.column and variable.column.texts:
        names = [text for text in variable.column.texts if re.match("crop|arable", text, re.IGNORECASE)]
    elif values and 12 <= max(values) <= 17:
        names = list(map(str, _MODIS_CROPS))
    elif values & _ESA_TREES_TO_GRASS and all(
        value % 10 == 0 or value == 95 or 110 < value < 127 for value in values
    ):
        names = list(map(str, _ESA_CROPS)) if not values & {130, 150, 190, 210} else []
    else:
        return ()
    if unknown := [name for name in names if np.isinf(variable.code_of(name))]:
        raise InputError(
            f'CROP_CLASSES has "{unknown[0]}", which is no value of {variable}. List values, as in 12,14.'
        )
    if names:
        run.log(f"Cropland: the values {', '.join(names)} of {variable}. CROP_CLASSES chooses others.")
    return tuple(map(variable.code_of, names))
