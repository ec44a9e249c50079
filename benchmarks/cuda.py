"""The GPU against the CPU of the same computer. Without a GPU there are no rows."""

from collections.abc import Iterator
from dataclasses import replace

import rasterio

from ..jobs.catalog import JOBS
from ..jobs.gpu import find_gpus
from ..scripts.commands import command_line
from . import training
from .risk import five_sources
from .scenes import scene, season
from .timing import FOLDER, Timing, timed


def _mapping(name: str, command: str, **options: object) -> Timing:
    paths = {device: FOLDER / f"{device}.tif" for device in ("cpu", "cuda")}
    cpu, cuda = (
        timed("the CPU", command_line(command, **options, device=device, output=path), 1)
        for device, path in paths.items()
    )
    with rasterio.open(paths["cpu"]) as first, rasterio.open(paths["cuda"]) as second:
        differing = (abs(first.read(1).astype("float32") - second.read(1)) > 0.01).mean()
    ratios = f"{cuda.against(cpu).ratios}; {differing:.4%} of pixels differ"
    return replace(cuda, name=f"{JOBS[command].title}, {name}", ratios=ratios)


def maps() -> Iterator[Timing]:
    yield _mapping("512 px", "water-extent", input=scene("chip.tif", 512))
    yield _mapping("5,490 px", "water-extent", input=scene("scene.tif", 5490))
    yield _mapping("17,361 px", "water-extent", input=scene("huge.tif", 17361))
    for command in ("water-dynamics", "fallow-pasture", "crop-stage", "ndvi-forecast"):
        yield _mapping("12 dates of 2,745 px", command, inputs=season(2745))
    yield _mapping("a million pixels", "risk-zoning", **five_sources())


def cases() -> Iterator[Timing]:
    if find_gpus():
        yield from maps()
        for cpu, cuda in zip(training.cases("cpu"), training.cases("cuda"), strict=True):
            yield cuda.against(replace(cpu, name="the CPU"))
