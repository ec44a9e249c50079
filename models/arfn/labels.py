"""A risk model's labels: ordered classes, event points or a number, with or without dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd

from ...engine.imagery import columns
from ...engine.imagery.grid import Grid
from ...engine.imagery.inputs import is_table
from ...engine.imagery.labels import labelled_pixels
from ...engine.imagery.long_table import LongTable
from ...engine.imagery.place import Place
from ...engine.imagery.tables import find_column, read_table, require_column
from ...engine.run import Run
from ...engine.tasks.risk.months import month_of
from ...engine.tasks.risk.names import Meaning, plain
from ...engine.tasks.risk.sources import layer_name, raster_variables
from ...engine.tasks.risk.table_sources import feature_rows, read_rows
from ...engine.tasks.risk.units import Units, on_units
from ...jobs.errors import InputError
from ...jobs.label_map import LABEL_COLUMNS, LEFT_OUT, parse_label_map
from ...jobs.risk import TrainRisk

# Words whose order needs no telling.
_RISING = (
    "no", "false", "absent", "stable", "none", "no drought", "normal", "d0", "d1", "d2", "d3", "d4", "very low", "low",
    "mild", "medium", "moderate", "high", "very high", "severe", "extreme", "exceptional", "yes", "true", "present",
)  # fmt: skip
_MOST_CLASSES, _MOST_PIXELS, _BACKGROUND = 10, 4000, 5
_QUANTILES = {"Low": 0.5, "Moderate": 0.75, "High": 0.9, "Very high": 1.0}


@dataclass(frozen=True)
class Labels:
    """A row per label.

    Attributes:
        owners: The position of each label's unit.
        months: The month of each, or None without a time axis.
        values: As text, where they have not yet been put in order.
        column: The name of the label column.
    """

    units: Units
    owners: np.ndarray
    months: np.ndarray | None
    values: pd.Series
    column: str


def read_labels(job: TrainRisk, place: Place | None, random: np.random.Generator, run: Run) -> Labels:
    if not is_table(job.labels):
        if not place:
            raise InputError(
                f"{job.labels.title} is a raster, but no source is. Use labels with the tables' ids."
            )
        return _from_raster(job, place.grid, random, run)
    table, units = _rows(job, place)
    names = [job.label_field] if job.label_field else LABEL_COLUMNS
    are_events = units.has_shapes and not job.label_field and not find_column(table.cells, names)
    column = "" if are_events else require_column(table.cells, names, job.labels.title, "LABEL_FIELD")
    values = columns.identifiers(table.cells[column]) if column else pd.Series("1", table.cells.index)
    values.attrs = table.cells.attrs
    months = (
        None
        if table.dates is None
        else table.dates.map({d: month_of(d) for d in set(table.dates)}).to_numpy(int)
    )
    labels = Labels(
        units, table.units.index.get_indexer(table.ids), months, values, column or layer_name(job.labels)
    )
    if values[values != ""].nunique() == 1 and units.has_shapes and place:
        return _with_background(labels, place, random, run)
    return labels


def _rows(job: TrainRisk, place: Place | None) -> tuple[LongTable, Units]:
    """Rows with coordinates or a geometry meet rasters by place. Otherwise they join by id."""
    if place and not job.id_field:
        frame = read_table(job.labels)
        x, y = find_column(frame, ["x", "lon", "longitude"]), find_column(frame, ["y", "lat", "latitude"])
        if x and y and not hasattr(frame, "crs"):
            xs, ys = (columns.numbers(frame[name], job.labels.title) for name in (x, y))
            crs = 4326 if xs.abs().max() <= 180 and ys.abs().max() <= 90 else place.grid.crs.to_wkt()
            frame = gpd.GeoDataFrame(frame, geometry=gpd.points_from_xy(xs, ys), crs=job.labels.crs or crs)
        if hasattr(frame, "crs"):
            return feature_rows(job.labels, frame, job, job.season_end)
    return read_rows(job.labels, job, job.season_end)


def _centres(grid: Grid, rows: np.ndarray, across: np.ndarray) -> gpd.GeoSeries:
    return gpd.GeoSeries.from_xy(*grid.coordinates(rows + 0.5, across + 0.5), crs=grid.crs.to_wkt())


def _from_raster(job: TrainRisk, grid: Grid, random: np.random.Generator, run: Run) -> Labels:
    variable = raster_variables([job.labels], "labels", job, lambda name, layer: Meaning(""))[0]
    pixels = labelled_pixels(job.labels, None, grid, random, run).head(_MOST_PIXELS)
    points = _centres(grid, pixels.row.to_numpy(), pixels.column.to_numpy())
    units = Units(job.labels, gpd.GeoDataFrame(geometry=points), None, None)
    values = on_units(variable, units)
    rows, owners = np.nonzero(np.isfinite(values) & (values != 255))
    months = None
    if calendar := variable.calendar:
        months = rows + calendar.months.start
        months = months // 12 * 12 + job.season_end - 1 if calendar.is_yearly else months
    return Labels(units, owners, months, columns.identifiers(pd.Series(values[rows, owners])), variable.name)


def _with_background(labels: Labels, place: Place, random: np.random.Generator, run: Run) -> Labels:
    """Events alone are compared with random places where they were mapped, in the years when they were."""
    frame, events = labels.units.frame, (labels.values != "").to_numpy()
    count = max(500, _BACKGROUND * events.sum())
    shapes = frame.geometry.to_crs(place.grid.crs.to_wkt())
    # Beyond the events' extent, nobody may have looked.
    grid = (
        place.grid
        if place.polygons is not None
        else place.grid.crop(tuple(shapes.total_bounds)) or place.grid
    )
    points = _centres(grid, random.integers(grid.height, size=count), random.integers(grid.width, size=count))
    if place.polygons is not None:
        points = points[points.within(gpd.GeoSeries(place.polygons).union_all())]
    points = points[~points.intersects(shapes.make_valid().union_all())]
    run.log(
        f"{events.sum():,} events are compared with {len(points):,} random places, so scores are relative."
    )
    months = labels.months
    if months is not None:
        months = np.append(months[events], random.integers(months.min(), months.max() + 1, len(points)))
    units = Units(
        labels.units.layer,
        gpd.GeoDataFrame(geometry=pd.concat([shapes, points], ignore_index=True)),
        None,
        None,
    )
    owners = np.append(labels.owners[events], len(frame) + np.arange(len(points)))
    values = pd.Series(["1"] * events.sum() + ["0"] * len(points))
    return replace(labels, units=units, owners=owners, months=months, values=values)


def order_labels(values: pd.Series, job: TrainRisk, run: Run) -> tuple[np.ndarray, list[str]]:
    """The code of each label from the lowest risk up, or -1 for none, and the names of the codes."""
    told = parse_label_map(job.label_map)
    values = values.map({value: told.get(value.casefold(), value) for value in values.unique()})
    values = values.mask(values.str.lower().isin([LEFT_OUT, "na", "nan", "n/a", "null", "-9999"]), "")
    distinct = [value for value in values.unique() if value]
    if len(distinct) < 2:
        raise InputError(
            f"The labels of {job.labels.title} have one value only. Give at least a low and a high one."
        )
    if job.class_order or not all(re.fullmatch(r"[-+\d.,e]+", value) for value in distinct):
        names = _in_order(distinct, job)
        known = [plain(name) for name in names]
        codes = values.map({"": -1, **{value: known.index(plain(value)) for value in distinct}}).to_numpy(int)
    else:
        codes, names = _from_numbers(columns.numbers(values, job.labels.title).to_numpy(), job.low_is_risk)
    run.log(f"Classes from the lowest risk up: {'; '.join(names)}.")
    return codes, names


def _in_order(distinct: Sequence[str], job: TrainRisk) -> list[str]:
    given = [name.strip() for name in re.split("[;,]", job.class_order or "") if name.strip()]
    order = [plain(name) for name in given] or list(_RISING)
    if unknown := [value for value in distinct if plain(value) not in order]:
        raise InputError(
            f'{job.labels.title} has the label "{unknown[0]}", whose rank is not known. List the classes from the '
            f"lowest risk to the highest in CLASS_ORDER: {'; '.join(sorted(distinct)[:_MOST_CLASSES])}."
        )
    names = {plain(value): value for value in distinct}
    return [names[name] for name in order if name in names]


def _from_numbers(numbers: np.ndarray, low_is_risk: bool) -> tuple[np.ndarray, list[str]]:
    sign = -1 if low_is_risk else 1
    risk = sign * numbers
    distinct = np.unique(risk[np.isfinite(risk)])
    if len(distinct) <= _MOST_CLASSES:
        tops, names = distinct, [f"Class {sign * value:g}" for value in distinct]
        names = ["Low", "High"] if len(distinct) == 2 else names
    else:
        # Where most values are zero, several quantiles coincide and there are fewer classes.
        tops = np.unique([*np.nanquantile(risk, list(_QUANTILES.values()), method="lower")])
        words = ["Low", *list(_QUANTILES)[len(_QUANTILES) + 1 - len(tops) :]]
        limit = "down to" if low_is_risk else "up to"
        names = [f"{word} ({limit} {sign * top:.3g})" for word, top in zip(words, tops, strict=True)]
    return np.where(np.isfinite(risk), np.searchsorted(tops, risk), -1), names
