"""Training an NDVI forecast on the user's own series."""

from typing import Any

import numpy as np
import pandas as pd

from ...engine.imagery.inputs import open_inputs
from ...engine.imagery.series import Series
from ...engine.imagery.unit_cubes import by_age, only_bands
from ...engine.imagery.unit_series import UnitSeries
from ...engine.inference.model_file import open_model
from ...engine.run import Run
from ...engine.tasks.crops.inputs import RasterPass, choose_index
from ...engine.tasks.crops.ndvi_forecast import LEAST_VIEWS, LONGEST_HORIZON_DAYS
from ...jobs.crops import TrainNdviForecast
from ...jobs.errors import InputError
from ..gaarn.series import FORECAST
from ..gaarn.series_export import describe
from ..gaarn.series_training import Samples, answers, fit_series, interval_factor, with_neighbours
from ..training.comparison import compare
from ..training.loop import Schedule
from .crop_samples import BATCH, MOST_HELD, save, starting_network

_LEAST_DATES, _LEAST_FORECASTS, _PIXELS = 8, 40, 5000


def train_forecast(job: TrainNdviForecast, run: Run) -> dict[str, Any]:
    random = np.random.default_rng(job.seed)
    model = None if job.base_model == "none" else open_model(job.base_model, "ndvi-forecast")
    if job.labels:
        run.warn("A forecast learns from the series itself, so LABELS is ignored.")
    series = _read(job, run)
    rows, units = _targets(series, random)
    days = series.days[rows, units]
    if len(dates := np.unique(days)) < _LEAST_DATES or len(days) < _LEAST_FORECASTS:
        raise InputError(
            f"INPUTS gives {len(days)} values to forecast on {len(dates)} dates, and training needs at least "
            f"{_LEAST_FORECASTS} on {_LEAST_DATES}. Use a longer series, or more fields."
        )
    held = days >= dates[len(dates) * 3 // 4]

    def samples(chosen: np.ndarray) -> Samples:
        values = by_age(series, units[chosen], days[chosen], FORECAST.lookback_days)
        values[0] = np.nan
        return Samples(values, series.values[rows[chosen], 0, units[chosen]], np.zeros((0, len(chosen))))

    def next_batch() -> Samples:
        return with_neighbours(_further_ahead(samples(random.choice(earlier, BATCH)), random), random)

    network, base, rate = starting_network(FORECAST, model, job, run)
    earlier, later = np.flatnonzero(~held), np.flatnonzero(held)[:MOST_HELD]
    tested, schedule = samples(later), Schedule(job.epochs, 25, rate, weight_decay=0.05)
    fit_series(
        network,
        next_batch,
        schedule,
        lambda: _explained(tested.targets, answers(network, tested)[0]),
        run.emit,
    )
    answer = answers(network, tested)
    network.temperature.fill_(interval_factor(answer, tested.targets))
    before = answers(base, tested)[0] if base else None
    results = compare(run, tested.targets, days[later], answer[0], before, _explained, "R squared", "dates")
    results["RMSE"] = round(float(np.sqrt(np.mean((answer[0] - tested.targets) ** 2))), 4)
    run.log(f"RMSE on the held-out dates: {results['RMSE']:.3f}. The interval is set to cover 90% of them.")
    scores = {
        "method": "the last quarter of the dates, which also chose the epoch and the interval",
        **results,
    }
    save(run, network, (["ndvi"], []), describe(samples(np.arange(min(len(days), 2000)))), model, scores)
    return results


def _read(job: TrainNdviForecast, run: Run) -> UnitSeries:
    """The series of each id or field, or of a sample of the pixels."""
    source = open_inputs(job, run)
    choose_index(source, ("ndvi",), run)
    if not isinstance(source, Series):
        table = only_bands(source, ["ndvi"])
        order = np.argsort(table.days == 0, 0, kind="stable")
        days, values = (
            np.take_along_axis(table.days, order, 0),
            np.take_along_axis(table.values, order[:, None], 0),
        )
        return UnitSeries(table.units, table.bands, days, values)
    rasters = RasterPass(source, ["ndvi"], job, run, sampled=_PIXELS)
    if job.fields:
        return rasters.field_series()
    pixels = rasters.sample()
    return UnitSeries.of_cube(pd.DataFrame(index=range(pixels.shape[2])), ("ndvi",), source.dates, pixels)


def _targets(series: UnitSeries, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The row and the unit of each observation that could have been forecast, in random order."""
    gaps = np.diff(series.days, axis=0, prepend=0)
    possible = (series.days > 0) & (gaps <= LONGEST_HORIZON_DAYS)
    possible[:LEAST_VIEWS] = False
    rows, units = random.permutation(np.argwhere(possible)).T
    return rows, units


def _further_ahead(batch: Samples, random: np.random.Generator) -> Samples:
    """Hide the latest weeks of some units, which teaches the longer horizons."""
    hidden = random.integers(LONGEST_HORIZON_DAYS, size=len(batch)) * (random.random(len(batch)) < 0.25)
    ages = np.arange(len(batch.values))[:, None]
    hidden *= (np.isfinite(batch.values[:, 0]) & (ages >= hidden)).any(0)
    batch.values[:, 0][ages < hidden] = np.nan
    return batch


def _explained(truth: np.ndarray, forecast: np.ndarray) -> float:
    return float(1 - np.mean((truth - forecast) ** 2) / max(truth.var(), 1e-6))
