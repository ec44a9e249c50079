"""Training a model of the user's own land cover classes."""

from dataclasses import asdict, replace
from datetime import date
from typing import Any

import numpy as np
import torch

from ...engine.imagery.auxiliary import AuxiliaryRasters, read_auxiliary_tables
from ...engine.imagery.columns import identifiers
from ...engine.imagery.inputs import open_inputs
from ...engine.imagery.labelled_series import LabelledSeries
from ...engine.imagery.labels import label_windows
from ...engine.imagery.long_table import ID_NAMES
from ...engine.imagery.series import Series
from ...engine.imagery.tables import require_column
from ...engine.imagery.unit_cubes import by_age, only_bands
from ...engine.imagery.unit_series import UnitSeries
from ...engine.inference.model_file import Model, open_model
from ...engine.run import Run
from ...engine.tasks.crops.inputs import RasterPass
from ...engine.tasks.crops.land_cover import Season, months_of, require_bands
from ...engine.tasks.crops.network import NETWORK
from ...engine.tasks.crops.stages import best_class
from ...jobs.crops import TrainLandCover
from ...jobs.errors import InputError, ModelError
from ..gaarn.series import SeriesNetwork, land_cover_config
from ..gaarn.series_export import describe
from ..gaarn.series_training import Samples, with_neighbours
from ..training.classes import assign_classes, check_classes
from ..training.loop import Schedule
from ..training.splits import hold_out
from .crop_samples import (
    BATCH,
    CLASS_METHOD,
    MOST_HELD,
    fit_classes,
    joins_fields,
    read_labelled,
    save,
    starting_network,
)

_LOOKBACK_DAYS = 365


def train_land_cover(job: TrainLandCover, run: Run) -> dict[str, Any]:
    random = np.random.default_rng(job.seed)
    model = None if job.base_model in (None, "none") else open_model(job.base_model, "land-cover")
    source = open_inputs(job, run)
    bands = _bands(source, model, run)
    found = read_labelled(source, job, bands, random, run)
    series = only_bands(found.series, bands)
    series = replace(series, days=series.days * (series.days <= (job.date or date.max).toordinal()))
    codes, classes = assign_classes(found.labels, job, run)
    variables, values = _auxiliary(source, found, job, run)
    season, ends = _season(series, variables, values, model, run)
    if model:
        codes, classes = _as_in_base(codes, classes, model), model.card.networks[NETWORK].classes
    clear = ((series.days <= ends) & (series.days >= ends - _LOOKBACK_DAYS) & (series.days > 0)).any(0)
    check_classes(codes[codes >= 0], found.groups[codes >= 0], classes, run, clear[codes >= 0])
    units = random.permutation(np.flatnonzero(clear & (codes >= 0)))
    held, auxiliary = (
        hold_out(codes[units], found.groups[units], random),
        season.standardised(variables, values),
    )

    def samples(chosen: np.ndarray, moved: np.ndarray | int = 0) -> Samples:
        return Samples(
            by_age(series, chosen, ends[chosen] + moved, _LOOKBACK_DAYS), codes[chosen], auxiliary[:, chosen]
        )

    network, base, rate = starting_network(
        land_cover_config(len(bands), len(classes), len(auxiliary)), model, job, run
    )
    if not base or network.config != base.config:
        _set_scale(network, series.values[..., units[:5000]])
    weights = np.bincount(codes[units[~held]])[codes[units[~held]]] ** -0.5

    def next_batch() -> Samples:
        batch = samples(
            random.choice(units[~held], BATCH, p=weights / weights.sum()), random.integers(-8, 9, BATCH)
        )
        return with_neighbours(_with_gaps(batch, random), random, network.span.cpu().numpy() / 50)

    tested = units[held][:MOST_HELD]
    held_out, schedule = (
        (samples(tested), found.groups[tested]),
        Schedule(job.epochs, 25, rate, weight_decay=0.01),
    )
    results = fit_classes(
        (network, base), next_batch, held_out, lambda logits: best_class(logits)[0], schedule, run
    )
    statistics = {**describe(samples(units[:3000])), "season": asdict(season)}
    save(run, network, (bands, classes), statistics, model, {"method": CLASS_METHOD, **results})
    return results


def _set_scale(network: SeriesNetwork, values: np.ndarray) -> None:
    low, high = np.nan_to_num(np.nanquantile(values, (0.01, 0.99), (0, 2)))[..., None]
    network.low.copy_(torch.as_tensor(low))
    network.span.copy_(torch.as_tensor(high - low).clamp(min=1e-3))


def _with_gaps(batch: Samples, random: np.random.Generator) -> Samples:
    """Hide dates and auxiliary values at random, but never all the dates of a unit."""
    chances = random.random((len(batch.values), 1, len(batch)), np.float32)
    cloudy = chances < random.uniform(-0.3, 0.4, len(batch))
    cloudy &= (np.isfinite(batch.values) & ~cloudy).any((0, 1))
    auxiliary = batch.auxiliary * (random.random(batch.auxiliary.shape) < 0.8)
    return Samples(np.where(cloudy, np.float32("nan"), batch.values), batch.targets, auxiliary)


def _bands(source: Series | UnitSeries, model: Model | None, run: Run) -> list[str]:
    """Those of the base model, or else every band and one index, which comes first since the report charts it."""
    index = [name for name in ("ndvi", "evi") if name in source.bands][:1]
    own = [*index, *(band for band in source.bands if band not in ("ndvi", "evi"))]
    bands = model.card.networks[NETWORK].inputs if model else own
    require_bands(source, bands, run)
    return bands


def _auxiliary(
    source: Series | UnitSeries, found: LabelledSeries, job: TrainLandCover, run: Run
) -> tuple[list[str], np.ndarray]:
    """The names of the AUXILIARY variables, and their (variables, samples) values."""
    units = found.series.units
    if not job.auxiliary:
        return [], np.zeros((0, len(units)))
    if not isinstance(source, Series):
        column = require_column(
            units, [job.id_field] if job.id_field else ID_NAMES, job.labels.title, "ID_FIELD"
        )
        # The labels may be a column of the same table, and would give the answer away.
        left_out = [name.casefold() for name in (job.label_field or "class", "label", "class_code")]
        return read_auxiliary_tables(job.auxiliary, identifiers(units[column]), job, left_out)
    layers = AuxiliaryRasters(job.auxiliary, source.reader, run)
    if job.fields and joins_fields(job):
        rasters = RasterPass(source.only(source.dates[0].__eq__), found.series.bands, job, run, layers)
        means, frame = rasters.field_auxiliary(), rasters.field_series().units
        assert means is not None
        column = require_column(
            frame, [job.id_field] if job.id_field else ID_NAMES, job.fields.title, "ID_FIELD"
        )
        return layers.names, means[:, ~identifiers(frame[column]).duplicated().to_numpy()][:, found.groups]
    values = np.empty((len(layers.names), len(units)), np.float32)
    for window, cell in label_windows(units):
        values[:, cell.index] = layers.read(window)[
            :, cell.row - window.row_off, cell.column - window.col_off
        ]
    return layers.names, values


def _season(
    series: UnitSeries, variables: list[str], values: np.ndarray, model: Model | None, run: Run
) -> tuple[Season, np.ndarray]:
    """The season to learn, and the day on which each sample's own ends."""
    if not series.days.any():
        raise InputError("No label has a clear image up to DATE. Check DATE, INPUTS and LABELS.")
    if empty := [name for name, row in zip(variables, values, strict=True) if np.isnan(row).all()]:
        raise InputError(
            f'AUXILIARY has no value of "{empty[0]}" at any label. Remove it, or check its area.'
        )
    if model:
        season = Season(**model.card.networks[NETWORK].statistics["season"])
        if set(variables) - set(season.auxiliary):
            raise ModelError(
                f"{model.path.name} was not trained with these AUXILIARY layers. Leave BASE_MODEL empty."
            )
        return season, season.ends(series.days)
    # Ten days of room keep the last image inside the season in a year when it comes a little later.
    end, views = (
        int(series.days.max()) + 10,
        series.days * (series.days > series.days.max(0) - _LOOKBACK_DAYS + 10),
    )
    months = np.unique(months_of(np.unique(views[views > 0]))).tolist()
    scales = {
        n: [float(np.nanmean(row)), float(np.nanstd(row)) or 1]
        for n, row in zip(variables, values, strict=True)
    }
    season = Season(end, months, max(1, int(np.median((views > 0).sum(0))) // 4), scales)
    run.log(
        f"Season: the year up to {date.fromordinal(end):%d %B}. Auxiliary: {', '.join(variables) or 'none'}."
    )
    return season, season.ends(series.days)


def _as_in_base(codes: np.ndarray, classes: list[str], model: Model) -> np.ndarray:
    known = [name.casefold() for name in model.card.networks[NETWORK].classes]
    if new := [name for name in classes if name.casefold() not in known]:
        raise ModelError(
            f'{model.path.name} has no class "{new[0]}". Leave BASE_MODEL empty to train a new model.'
        )
    return np.array([*(known.index(name.casefold()) for name in classes), -1])[codes]
