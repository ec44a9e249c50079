"""Reference labels beside what a map says at the same places."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ...jobs.accuracy import AssessAccuracy
from ...jobs.errors import InputError
from ..imagery.band import single_band
from ..imagery.classified import ClassLayer, ClassRaster
from ..imagery.columns import identifiers
from ..imagery.inputs import is_table
from ..imagery.labels import feature_pixels, label_windows, read_labels
from ..imagery.long_table import ID_NAMES
from ..imagery.tables import find_column
from ..imagery.unit_series import match_ids
from ..outputs.legend import UNOBSERVED
from ..run import Run


@dataclass(frozen=True)
class Pairs:
    """What was compared.

    Attributes:
        rows: ``mapped`` and ``label`` as text, and a ``weight``. The pixels of one polygon weigh 1 together.
            ``mapped`` is "" where the map has no class.
        sizes: The square metres of each map class, or its rows where ``has_areas`` is false.
        names: The map's own classes by code, where it has them.
    """

    rows: pd.DataFrame
    sizes: pd.Series
    names: dict[int, str]
    has_areas: bool = True


def pair_up(job: AssessAccuracy, run: Run) -> Pairs:
    return _with_layer(job) if is_table(job.input) else _with_raster(job, run)


def _with_raster(job: AssessAccuracy, run: Run) -> Pairs:
    raster, areas, parts = ClassRaster(job.input, run), pd.Series(dtype=float), []
    dense = None if is_table(job.reference) else single_band(job.reference)
    for window, codes in raster.tiles(run):
        seen = codes >= 0
        areas = areas.add(
            pd.Series(np.bincount(codes[seen], raster.pixel_areas.of(window)[seen])), fill_value=0
        )
        if dense:
            labels = raster.reader.read([dense], window)[0]
            known = np.isfinite(labels) & (labels != UNOBSERVED)
            found = pd.DataFrame({"code": codes[known], "label": labels[known]})
            parts.append(found.value_counts().rename("weight").reset_index())
    if dense:
        run.warn(
            "Neighbouring pixels of a reference raster are not independent, so the intervals are too narrow."
        )
        rows = pd.concat(parts, ignore_index=True)
        rows = rows.assign(label=identifiers(rows.label))
    else:
        rows = feature_pixels(job.reference, job.label_field, raster.grid, np.random.default_rng(0))
        rows = rows.assign(code=-1, weight=1 / rows.groupby("feature").label.transform("size"))
        on_map = rows.row.between(0, raster.grid.height - 1) & rows.column.between(0, raster.grid.width - 1)
        for window, cell in label_windows(rows[on_map]):
            rows.loc[cell.index, "code"] = _at(raster, window, cell)
    rows = rows.assign(mapped=["" if code < 0 else raster.name(code) for code in rows.code])
    return Pairs(rows, areas[areas > 0].rename(raster.name), raster.names)


def _at(raster: ClassRaster, window: Window, pixels: pd.DataFrame) -> np.ndarray:
    return raster.read(window)[pixels.row - window.row_off, pixels.column - window.col_off]


def _with_layer(job: AssessAccuracy) -> Pairs:
    if not is_table(job.reference):
        raise InputError(
            "INPUT is a layer of fields, so REFERENCE must be points, polygons or a table with its ids."
        )
    layer, (reference, labels) = (
        ClassLayer(job.input, job.class_field),
        read_labels(job.reference, job.label_field),
    )
    id_columns = [find_column(frame, ID_NAMES) for frame in (reference, layer.frame)]
    if job.reference == job.input:
        position = np.arange(len(labels))
    elif layer.has_areas and getattr(reference, "crs", None):
        points = reference.geometry.to_crs(layer.frame.crs).make_valid().representative_point()
        which, field = layer.frame.sindex.query(points, "intersects")
        position = np.full(len(labels), -1)
        position[which] = field
    elif all(id_columns):
        known = pd.Index(identifiers(layer.frame[id_columns[1]]))
        if not known.is_unique:
            raise InputError(f'{job.input.title} repeats ids in "{id_columns[1]}". Give each id one row.')
        position = match_ids(identifiers(reference[id_columns[0]]), known)
    else:
        raise InputError(
            "INPUT and REFERENCE cannot be joined. Give both a geometry, or both a column called id."
        )
    mapped = np.where(position >= 0, layer.classes.to_numpy()[position], "")
    rows = pd.DataFrame({"mapped": mapped, "label": labels.to_numpy(), "weight": 1.0})
    sizes = pd.Series(layer.sizes).groupby(layer.classes.to_numpy()).sum().drop("", errors="ignore")
    return Pairs(rows[rows.label != ""], sizes, layer.names, layer.has_areas)
