"""Crop stage and NDVI forecast against reading their input once."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .scenes import season
from .timing import FOLDER, Timing, baseline, command_line, timed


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
    images, rows = season(2745), table(100_000)
    yield (floor := timed("reading 12 dates of 2,745 px once", baseline("read", *images)))
    for title, name in (("Crop stage", "crop-stage"), ("NDVI forecast", "ndvi-forecast")):
        command = command_line(name, inputs=images, output=FOLDER / "out.tif")
        yield timed(f"{title}, 12 dates of 2,745 px", command).against(floor)
        command = command_line(name, inputs=rows, fields_output=FOLDER / "out.csv")
        yield timed(f"{title}, 100,000 table series of 24 dates", command, 1)
