"""Risk on a grid, tile by tile."""

import contextlib
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from rasterio.warp import transform
from rasterio.windows import Window

from ....jobs.errors import InputError
from ...imagery.grid import LON_LAT
from ...imagery.reader import Reader
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, Ramp
from ...outputs.preview import Preview
from ...outputs.rasters import RasterFormat, write_raster
from ...run import Run
from .indices import NAMES
from .question import DRIVERS
from .study import Read, Study, working_place
from .variable import Variable, blank

if TYPE_CHECKING:
    from .units import Units

_INDEX_RAMP: Ramp = ((-2.5, "#8c510a"), (0.0, "#f5f5f5"), (2.5, "#01665e"))
# Pixels times months whose probabilities are held at once.
_ROWS = 200_000
Tile = tuple[ClassTile, Arrays]


class RiskMap:
    """Writes the raster outputs.

    Attributes:
        drivers, indices: Small copies for the report.
    """

    def __init__(self, study: Study, zones: "Units | None", run: Run) -> None:
        self._study, self._run, job = study, run, study.job
        self._place = working_place(study.rasters, job, run)
        self._grid = self._place.grid
        self._reader = run.resources.enter_context(Reader(self._grid))
        self._used = [*filter(None, study.chosen), *study.for_indices.values()]
        self._painters = {}
        if tables := [variable for variable in self._used if variable.column]:
            from .units import Painter

            self._painters = {variable: Painter(variable, zones, self._grid) for variable in tables}
        if job.indices and not study.for_indices:
            raise InputError(
                "INDICES needs five years of precipitation amounts or of NDVI. Add them, or skip it."
            )
        self.result = ClassMap(run, self._place, study.question.legend)
        self.drivers, self.indices = Preview(self._grid), Preview(self._grid, len(NAMES))

    def write(self) -> None:
        run, question = self._run, self._study.question
        shades, top = question.legend, 1.5 * question.breaks[-1] if question.breaks else 1
        ramp = tuple((round(top * entry.code / (len(shades) - 1), 3), entry.colour) for entry in shades)
        layouts = {
            "score": RasterFormat.of_values(
                ramp, ["share of months at high risk" if question.breaks else "score"]
            ),
            "driver": RasterFormat.of_classes(DRIVERS, ["driver"]),
            "indices": RasterFormat.of_values(_INDEX_RAMP, NAMES),
        }
        rows = sum(len(variable.days) + 1 for variable in set(self._used))
        tiling = Tiling.following(self._study.rasters[0].bands[0], self._grid, 2 * rows + 30)
        with contextlib.ExitStack() as stack:
            writers = {
                name: stack.enter_context(write_raster(run, name, self._grid, layout))
                for name, layout in layouts.items()
                if run.outputs.wanted(name)
            }

            def classes() -> Iterator[tuple[Window, ClassTile]]:
                for window, (tile, planes) in map_tiles(
                    self._grid, tiling, blank, self._compute, 0, run.progress
                ):
                    for name, writer in writers.items():
                        writer.write(planes[name], window)
                    yield window, tile

            self.result.write(classes())
        if sum(self.result.areas_m2.values()) == self.result.areas_m2[UNOBSERVED]:
            raise InputError(
                "No pixel has data in the months asked for. Check the layers' no-data values and dates."
            )

    def _compute(self, arrays: Arrays, window: Window) -> Tile:
        study, job, shape = self._study, self._study.job, (window.height, window.width)

        @cache
        def read(variable: Variable) -> np.ndarray:
            painter = self._painters.get(variable)
            return painter.read(window) if painter else variable.monthly(variable.read(self._reader, window))

        histories, months, parts = study.histories(read), study.question.months, []
        size = _ROWS // len(months) + 1
        for start in range(0, window.height * window.width, size):
            some = [history and history.of(slice(start, start + size)) for history in histories]
            verdict = study.question.answer(study.network.assess(some, months, explain=bool(job.driver)))
            drivers = verdict.drivers(study.network.sources) if job.driver else verdict.codes
            parts.append((verdict.codes, verdict.confidence, verdict.score, drivers))
        codes, confidence, score, drivers = (
            np.concatenate(part).reshape(shape) for part in zip(*parts, strict=True)
        )
        tile = self.result.tile(codes, confidence, window)
        hidden = tile.classes == UNOBSERVED
        planes = {
            "score": np.where(hidden, np.nan, score.round(4)),
            "driver": np.where(hidden, UNOBSERVED, drivers),
        }
        self.drivers.add(planes["driver"], window)
        if study.for_indices and (job.indices or job.report):
            planes["indices"] = np.where(hidden, np.nan, self._indices(read, window))
            self.indices.add(planes["indices"], window)
        return tile, planes

    def _indices(self, read: Read, window: Window) -> np.ndarray:
        rows, columns = np.mgrid[window.toslices()].reshape(2, -1) + 0.5
        xs, ys = self._grid.coordinates(rows, columns)
        latitudes = (
            ys if self._grid.crs.is_geographic else np.array(transform(self._grid.crs, LON_LAT, xs, ys)[1])
        )
        found = self._study.indices(read, latitudes, self._study.question.months[-1:])
        planes = [found[name][0] if name in found else np.full(len(rows), np.nan) for name in NAMES]
        return np.reshape(planes, (-1, window.height, window.width)).round(2)
