"""Water extent against QGIS's raster calculator and a random forest, and how it grows."""

from collections.abc import Iterator

from ..scripts.commands import command_line, processing
from .scenes import scene
from .timing import FOLDER, Timing, baseline, on_one_core, timed


def cases() -> Iterator[Timing]:
    image, output = scene("scene.tif", 5490), FOLDER / "out.tif"
    yield (floor := timed("reading", baseline("read", image)))
    formula = '("scene@2" - "scene@5") / ("scene@2" + "scene@5") > 0'
    command = processing("native:rastercalc", layers=image, expression=formula, output=output)
    yield (calculator := timed("the raster calculator", command, 3))
    yield (forest := timed("the forest", baseline("forest", output, image), 1))
    command = processing("fieldlens:waterextent", input=image, output=output)
    yield timed("Water extent, qgis_process", command, 3).against(calculator, forest)
    command = command_line("water-extent", input=image, output=output)
    yield (direct := timed("Water extent", command).against(floor, forest))
    command = command_line("water-extent", input=scene("huge.tif", 17361), output=output)
    yield (huge := timed("ten times the pixels", command, 1).against(direct))
    yield timed("the same on one core", on_one_core(command), 1).against(huge)
