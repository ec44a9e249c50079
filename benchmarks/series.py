"""The series algorithms against reading their input once and against a forest, and how they grow."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..jobs.catalog import JOBS
from ..scripts.commands import command_line
from .scenes import fields, season
from .timing import FOLDER, Timing, baseline, timed

_SIDE = 2745
_COMMANDS = ("prepare-imagery", "water-dynamics", "fallow-pasture", "crop-stage", "ndvi-forecast")


def table(count: int, dates: int = 24) -> Path:
    """Simulated NDVI seasons, a row per id and date."""
    path = FOLDER / f"seasons_{count}.csv"
    if not path.exists():
        random, days = np.random.default_rng(0), np.arange(dates) * 10
        peaks = random.normal(140, 20, (count, 1))
        ndvi = 0.2 + 0.65 * np.exp(-(((days - peaks) / 45) ** 2)) + random.normal(0, 0.02, (count, dates))
        rows = {
            "id": np.repeat(np.arange(count), dates),
            "crop": np.repeat(random.choice(["maize", "soybean"], count), dates),
            "date": np.tile(np.datetime64("2021-03-01") + days, count),
            "ndvi": ndvi.ravel().round(4),
        }
        pd.DataFrame(rows).to_csv(path.with_suffix(".part"), index=False)
        path.with_suffix(".part").replace(path)
    return path


def cases() -> Iterator[Timing]:
    def run(name: str, command: str, **options: object) -> Timing:
        return timed(name, command_line(command, **options), 1)

    images, output, layer = season(_SIDE), FOLDER / "out.tif", FOLDER / "out.gpkg"
    yield (floor := timed("reading", baseline("read", *images)))
    yield (forest := timed("the forest", baseline("forest", output, *images), 1))
    for command in _COMMANDS:
        yield run(JOBS[command].title, command, inputs=images, output=output).against(floor, forest)
    for command in ("water-dynamics", "fallow-pasture", "crop-stage"):
        few = run("12 dates", command, inputs=season(1024), output=output)
        name = f"{JOBS[command].title}, 120 dates of 1,024 px"
        yield run(name, command, inputs=season(1024, 120), output=output).against(few)
    for command in ("fallow-pasture", "fallow-evidence", "crop-stage"):
        options = {"inputs": images, "fields_output": layer}
        huge, some, tiny = (
            run(f"{count:,} fields", command, fields=fields(_SIDE, count), **options)
            for count in (4, 5000, 50_000)
        )
        for timing in (huge.against(floor), tiny.against(floor, some)):
            yield replace(timing, name=f"{JOBS[command].title}, {timing.name}")
    for command in ("crop-stage", "ndvi-forecast", "fallow-pasture"):
        options = {"fields_output": FOLDER / "out.csv"} | (
            {"hemisphere": "north"} if "fallow" in command else {}
        )
        some = run("10,000", command, inputs=table(10_000), **options)
        name = f"{JOBS[command].title}, 100,000 table series"
        yield run(name, command, inputs=table(100_000), **options).against(some)
