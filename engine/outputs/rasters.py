"""Compressed, tiled GeoTIFFs that carry their style and their provenance."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.windows import Window

from ...jobs.errors import OutputError
from ..imagery.grid import Grid, overlap, within
from ..inference.tiling import cores
from ..run import Run
from .legend import UNOBSERVED, Legend, Ramp
from .styles import class_style, ramp_style
from .templates import render

BLOCK = 256
_SMALLEST_WITH_OVERVIEWS = 2048


@dataclass(frozen=True)
class RasterFormat:
    """What a raster output holds.

    Attributes:
        bands: Their descriptions.
        scales: Per band, for stored integers.
    """

    bands: Sequence[str]
    dtype: str
    nodata: float
    style: str
    legend: Legend = ()
    scales: Sequence[float] = ()

    @classmethod
    def of_classes(cls, legend: Legend, bands: Sequence[str] = ("class",)) -> "RasterFormat":
        return cls(bands, "uint8", UNOBSERVED, class_style(legend), legend)

    @classmethod
    def of_values(cls, ramp: Ramp, bands: Sequence[str]) -> "RasterFormat":
        return cls(bands, "float32", np.nan, ramp_style(ramp))


class RasterWriter:
    """Takes windows of any shape, each pixel once, and hands GDAL only whole blocks."""

    def __init__(self, dataset: rasterio.io.DatasetWriter) -> None:
        self.dataset = dataset
        self._partial: dict[tuple[int, int, int], tuple[np.ndarray, int]] = {}

    def write(self, values: np.ndarray, window: Window, first_band: int = 1) -> None:
        """Write (height, width) or (bands, height, width), from ``first_band`` on."""
        values = values.reshape(-1, window.height, window.width)
        indexes = range(first_band, first_band + len(values))
        rows, columns = (range(start // BLOCK * BLOCK, stop, BLOCK) for start, stop in window.toranges())
        for top in rows:
            for left in columns:
                block = Window(
                    left, top, min(BLOCK, self.dataset.width - left), min(BLOCK, self.dataset.height - top)
                )
                part = overlap(block, window) or block
                empty = np.empty((len(values), block.height, block.width), self.dataset.dtypes[0]), 0
                buffer, filled = self._partial.pop((first_band, top, left), empty)
                buffer[:, *within(part, block)] = values[:, *within(part, window)]
                filled += part.width * part.height
                if filled < block.width * block.height:
                    self._partial[first_band, top, left] = buffer, filled
                else:
                    self.dataset.write(buffer, indexes, block)


@contextlib.contextmanager
def write_raster(run: Run, name: str, grid: Grid, layout: RasterFormat) -> Iterator[RasterWriter]:
    """Stage the raster output of the parameter ``name``."""
    path = run.outputs.path(name)
    profile = {
        "driver": "GTiff", "count": len(layout.bands), "dtype": layout.dtype, "nodata": layout.nodata,
        "crs": grid.crs, "transform": grid.transform, "width": grid.width, "height": grid.height,
        "tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "interleave": "band", "bigtiff": "if_safer",
        "num_threads": cores(),
        "compress": "deflate", "zlevel": 1, "predictor": 2 if layout.dtype == "int16" else 1,
        "photometric": "palette" if layout.legend and len(layout.bands) == 1 else "minisblack",
    }  # fmt: skip
    try:
        with rasterio.open(path, "w", **profile) as dataset:
            dataset.descriptions = tuple(layout.bands)
            if layout.scales:
                dataset.scales = tuple(layout.scales)
            if profile["photometric"] == "palette":
                dataset.write_colormap(1, {entry.code: entry.rgb for entry in layout.legend})
            yield RasterWriter(dataset)
            dataset.update_tags(**run.provenance())
            if layout.legend:
                dataset.update_tags(
                    FIELDLENS_CLASSES=json.dumps({entry.code: entry.name for entry in layout.legend})
                )
            if max(grid.width, grid.height) > _SMALLEST_WITH_OVERVIEWS:
                _add_overviews(dataset)
        _require_complete(path)
    except RasterioError as error:
        raise OutputError(
            f"{name.upper()}: writing {run.outputs.target(name)} failed. Check that the disk is not full. "
            f"({error.__cause__ or error})"
        ) from error
    path.with_suffix(".qml").write_text(layout.style, encoding="utf-8")
    if layout.legend:
        # The attribute table gives the class names to any GDAL program, with or without the style.
        Path(f"{path}.aux.xml").write_text(render("attributes.xml", legend=layout.legend), encoding="utf-8")


def _add_overviews(dataset: rasterio.io.DatasetWriter) -> None:
    factors = [factor for factor in (4, 16, 64, 256, 1024) if max(dataset.shape) > BLOCK * factor]
    # GDAL goes through one row of blocks at a time, and would keep them all up to the size of its cache.
    with rasterio.Env(GDAL_CACHEMAX=3 * BLOCK * dataset.width * np.dtype(dataset.dtypes[0]).itemsize):
        dataset.build_overviews(factors, Resampling.nearest)


def _require_complete(path: Path) -> None:
    """GDAL writes its last blocks on closing, where a full disk raises no error."""
    with rasterio.open(path) as dataset:
        row, column = (dataset.height - 1) // BLOCK, (dataset.width - 1) // BLOCK
        dataset.block_size(dataset.count, row, column)
        dataset.read(dataset.count, window=dataset.block_window(dataset.count, row, column))
        if "FIELDLENS_JOB" not in dataset.tags():
            raise RasterioError("the file is incomplete")
