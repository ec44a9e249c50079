"""Labelled pixels from points, polygons or a raster. What has no label is not sampled."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.label_map import LABEL_COLUMNS
from ...jobs.layer import Layer
from ..run import Run
from .band import single_band
from .columns import identifiers
from .grid import Grid, overlap
from .inputs import is_table
from .reader import Reader
from .tables import read_features, read_table, require_column

_MOST_PER_POLYGON, _MOST_PER_CLASS, _MOST_CANDIDATES = 200, 20_000, 40_000
_BLOCKS_PER_SIDE, _STRIP_PIXELS, _CELL = 8, 1 << 20, 256


def labelled_pixels(
    layer: Layer, field: str | None, grid: Grid, random: np.random.Generator, run: Run, dated: bool = False
) -> pd.DataFrame:
    """Columns ``row``, ``column``, ``label`` as text, and ``group``: the polygon or block that is held out whole.

    Pixels from a vector layer also have ``feature``, the position of their row in it. Labels that are
    ``dated`` may differ on one pixel.
    """
    pixels = (
        feature_pixels(layer, field, grid, random) if is_table(layer) else _from_raster(layer, grid, random)
    )
    on_image = pixels.row.between(0, grid.height - 1) & pixels.column.between(0, grid.width - 1)
    if on_image.any() and not on_image.all():
        run.warn(f"{(~on_image).sum():,} labels of {layer.title} lie outside the image, and are not used.")
    pixels = pixels[on_image]
    if pixels.empty:
        raise InputError(
            f"No label of {layer.title} lies on the image. Check the layer and its coordinate system."
        )
    disputed = pixels.groupby(["row", "column"]).label.transform("nunique") > 1
    if disputed.any() and not dated:
        names = " and ".join(sorted(set(pixels.label[disputed]))[:6])
        if disputed.mean() > 0.2:
            raise InputError(
                f"Many labels of {layer.title} conflict: {names} cover the same places. Correct them."
            )
        run.warn(f"{layer.title} has conflicting labels ({names}) on the same places, which are not used.")
        pixels = pixels[~disputed]
    block_rows, block_columns = (
        (a - a.min()) * _BLOCKS_PER_SIDE // (np.ptp(a) + 1) for a in (pixels.row, pixels.column)
    )
    pixels = pixels.assign(
        group=pixels.group.where(pixels.group >= 0, -1 - block_rows * _BLOCKS_PER_SIDE - block_columns)
    )
    return (
        pixels.sample(frac=1, random_state=random)
        .groupby("label")
        .head(_MOST_PER_CLASS)
        .reset_index(drop=True)
    )


def label_windows(pixels: pd.DataFrame) -> Iterator[tuple[Window, pd.DataFrame]]:
    """Small windows that together hold every labelled pixel, each with its pixels."""
    for _, cell in pixels.groupby([pixels.row // _CELL, pixels.column // _CELL]):
        top, left = int(cell.row.min()), int(cell.column.min())
        yield Window(left, top, int(cell.column.max()) - left + 1, int(cell.row.max()) - top + 1), cell


def read_labels(
    layer: Layer, field: str | None, read: Callable[[Layer], Any] = read_table
) -> tuple[Any, pd.Series]:
    """A label layer's rows, and the label of each as text, which is "" where there is none."""
    frame = read(layer)
    labels = identifiers(
        frame[require_column(frame, [field] if field else LABEL_COLUMNS, layer.title, "LABEL_FIELD")]
    )
    # A corrected FieldLens output serves as labels, and this is no class in it.
    return frame, labels.mask(labels == "unobserved", "")


def feature_pixels(layer: Layer, field: str | None, grid: Grid, random: np.random.Generator) -> pd.DataFrame:
    """A sample of the pixels under each labelled feature. They may lie beyond the grid."""
    features, labels = read_labels(layer, field, read_features)
    features = features.to_crs(grid.crs.to_wkt())
    parts = []
    for group, (shape, label) in enumerate(zip(features.geometry, labels, strict=True)):
        if not label or shape is None or not np.isfinite(shapely.bounds(shape)).all():
            continue
        rows, columns = _covered(shape, grid, random) if shape.area else (np.empty(0), np.empty(0))
        if not len(rows):  # Points, lines, and polygons that hold no pixel's centre.
            points = shapely.get_coordinates(shape.representative_point() if shape.area else shape)
            rows, columns = np.floor(grid.positions(*points.T)).astype(int)
        parts.append(
            pd.DataFrame(
                {
                    "row": rows,
                    "column": columns,
                    "label": label,
                    "feature": group,
                    "group": group if shape.area else -1,
                }
            )
        )
    return (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["row", "column", "label", "feature", "group"])
    )


def _covered(
    shape: shapely.Geometry, grid: Grid, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    window = overlap(grid.window_of(shape.bounds), grid.window) or Window(0, 0, 1, 1)
    count = window.width * window.height
    rows, columns = np.divmod(random.choice(count, min(count, _MOST_CANDIDATES), replace=False), window.width)
    rows, columns = rows + window.row_off, columns + window.col_off
    inside = shapely.contains_xy(shape, *grid.coordinates(rows + 0.5, columns + 0.5))
    return rows[inside][:_MOST_PER_POLYGON], columns[inside][:_MOST_PER_POLYGON]


def _from_raster(layer: Layer, grid: Grid, random: np.random.Generator) -> pd.DataFrame:
    band = single_band(layer)
    area = overlap(grid.window_of(band.grid.bounds_in(grid.crs)), grid.window) or Window(0, 0, 1, 1)
    kept, step = None, max(1, _STRIP_PIXELS // area.width)
    with Reader(grid) as reader:
        for top in range(area.row_off, area.row_off + area.height, step):
            values = reader.read([band], Window(area.col_off, top, area.width, step))[0]
            # 255 is unobserved in every class raster of FieldLens, declared or not.
            rows, columns = np.nonzero(np.isfinite(values) & (values != 255))
            found = {"row": rows + top, "column": columns + area.col_off, "label": values[rows, columns]}
            strip = pd.DataFrame({**found, "group": -1, "lot": random.random(len(rows))})
            kept = (
                pd.concat([kept, strip], ignore_index=True)
                .sort_values("lot")
                .groupby("label")
                .head(_MOST_PER_CLASS)
            )
    assert kept is not None
    return kept.drop(columns="lot").assign(label=identifiers(kept.label))
