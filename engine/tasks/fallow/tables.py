"""The model on a series per unit, such as a table's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from ...imagery.unit_series import UnitSeries
from ...outputs.areas import shape_areas_m2
from ...outputs.legend import UNOBSERVED
from ...run import Run
from .curves import Calendar, chunks, hide_white, liveliest_months, on_shared_days, summary, year_days
from .network import Answer, FallowNetwork, Pixels
from .season import Season

_MOST_SAMPLES, _SLIVER = 4000, 0.05


def clear_series(
    series: UnitSeries, bands: Sequence[str], first: np.ndarray | int, last: np.ndarray | int
) -> UnitSeries:
    """These bands, blank outside the ordinal days from ``first`` to ``last`` and under unmasked cloud."""
    inside = (series.days >= first) & (series.days <= last) & (series.days > 0)
    values = np.where(inside[:, None], series.select(bands), np.float32("nan"))
    hide_white(values, bands)
    return replace(series, bands=tuple(bands), values=values)


def local_days(series: UnitSeries, south: np.ndarray) -> np.ndarray:
    """(most dates, units) days of the local year, with NaN where there is no clear NDVI."""
    return np.where(np.isnan(series.values[:, 0]), np.nan, year_days(series.days, south))


def unit_areas_m2(series: UnitSeries) -> np.ndarray | None:
    """With NaN for a unit that has no polygon, or None if no unit has one."""
    if not getattr(series.units, "crs", None):
        return None
    shapes, usable = _polygons(series)
    if not usable.any():
        return None
    areas = np.full(len(shapes), np.nan)
    areas[usable] = shape_areas_m2(shapes.to_numpy()[usable], shapes.crs.to_wkt())
    return areas


def unit_overlaps(series: UnitSeries) -> np.ndarray:
    """Whether each unit shares more than a sliver with another, which images tell from their pixels."""
    found = np.zeros(len(series.units), bool)
    if getattr(series.units, "crs", None):
        frame, usable = _polygons(series)
        shapes = np.where(usable, frame.to_numpy(), None)
        pairs = shapely.STRtree(shapes).query(shapes, "intersects")
        pairs = pairs[:, pairs[0] < pairs[1]]
        shared = shapely.area(shapely.intersection(*shapes[pairs]))
        found[pairs[:, shared > _SLIVER * shapely.area(shapes[pairs]).min(0)]] = True
    return found


def _polygons(series: UnitSeries) -> tuple[Any, np.ndarray]:
    """The repaired shapes, and which of them are polygons."""
    shapes = series.units.geometry.make_valid(method="structure", keep_collapsed=False)
    is_polygon = shapes.geom_type.str.contains("Polygon", na=False).to_numpy()
    return shapes, np.isfinite(shapes.bounds).all(axis=1).to_numpy() & is_polygon


def _groups(
    series: UnitSeries, days: np.ndarray, units: np.ndarray, layers: Mapping[str, np.ndarray]
) -> Iterator[tuple[np.ndarray, Pixels]]:
    for chosen in (units[part] for part in chunks(len(units))):
        shared, values = on_shared_days(days[:, chosen], series.values[..., chosen])
        own = {name: layer[..., None, chosen] for name, layer in layers.items()}
        yield chosen, Pixels(Calendar(shared), series.bands, values[:, :, None], **own)


def classify_units(
    network: FallowNetwork,
    series: UnitSeries,
    season: Season,
    south: np.ndarray,
    layers: Mapping[str, np.ndarray],
    run: Run,
) -> Answer:
    """For a series from ``clear_series``."""
    days = local_days(series, south)
    usable = network.sight.enough(np.isfinite(days))
    answer = Answer(
        np.full(len(south), UNOBSERVED, np.uint8), np.zeros((len(network.legend), len(south)), np.float32)
    )
    if not usable.any():
        return answer
    some = np.flatnonzero(usable)[:: usable.sum() // _MOST_SAMPLES + 1]
    sample = next(_groups(series, days, some, {}))[1].curves()[:, :, 0]
    network.familiarity.check(summary(sample), run)
    if network.has_window:
        network.months = liveliest_months(sample, season.first_month(bool(south.mean() > 0.5)))
    for side in (False, True):
        for chosen, pixels in _groups(series, days, np.flatnonzero(usable & (south == side)), layers):
            classes, chances = network.classify(pixels, season.checks(side))
            answer.classes[chosen], answer.chances[:, chosen] = classes[0], chances[:, 0]
    return answer
