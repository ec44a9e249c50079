"""Water extent against QGIS's raster calculator and a random forest."""

from collections.abc import Iterator

from .scenes import scene
from .timing import FOLDER, Timing, baseline, command_line, processing, timed


def cases() -> Iterator[Timing]:
    image, output = scene("scene.tif", 5490), FOLDER / "out.tif"
    yield (floor := timed("reading 5,490 px once", baseline("read", image)))
    formula = '("scene@2" - "scene@5") / ("scene@2" + "scene@5") > 0'
    command = processing("native:rastercalc", layers=image, expression=formula, output=output)
    yield (calculator := timed("the raster calculator", command))
    yield (forest := timed("a 100-tree forest", baseline("water_forest", image, output), 1))
    command = processing("fieldlens:waterextent", input=image, output=output)
    yield timed("Water extent, 5,490 px, qgis_process", command).against(calculator, forest)
    command = command_line("water-extent", input=image, output=output)
    yield (direct := timed("Water extent, 5,490 px", command).against(floor, forest))
    command = command_line("water-extent", input=scene("tile.tif", 10980), output=output)
    yield timed("Water extent, 10,980 px", command, 1).against(direct)
