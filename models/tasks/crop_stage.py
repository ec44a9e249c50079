"""Training a crop stage model on the user's dated observations."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...engine.imagery import columns
from ...engine.imagery.inputs import is_table, open_inputs
from ...engine.imagery.tables import find_column, read_table, require_column
from ...engine.imagery.unit_cubes import by_age, only_bands
from ...engine.inference.model_file import open_model
from ...engine.run import Run
from ...engine.tasks.crops.inputs import choose_index
from ...engine.tasks.crops.stages import (
    CLASSES,
    LEAST_VIEWS,
    NO_CYCLE,
    STALE_DAYS,
    decide,
    stage_hints,
    stage_of_bbch,
)
from ...jobs.crops import TrainCropStage
from ...jobs.errors import InputError
from ...jobs.label_map import parse_label_map
from ..gaarn.crop_simulation import simulate, stage_samples
from ..gaarn.series import STAGE
from ..gaarn.series_export import describe
from ..gaarn.series_training import Samples, joined, with_neighbours
from ..training.classes import assign_classes, check_classes
from ..training.loop import Schedule
from ..training.splits import hold_out
from .crop_samples import BATCH, CLASS_METHOD, MOST_HELD, fit_classes, read_labelled, save, starting_network

_SYNONYMS = {"bare": "early", "mature": "full canopy", "harvested": "senescent", "senescence": "senescent"}
_REPLAYED = 40


def train_crop_stage(job: TrainCropStage, run: Run) -> dict[str, Any]:
    random = np.random.default_rng(job.seed)
    model = None if job.base_model == "none" else open_model(job.base_model, "crop-stage")
    source = open_inputs(job, run)
    index = choose_index(source, ("ndvi", "evi"), run)
    if not job.label_field and is_table(job.labels):
        job = replace(
            job, label_field=find_column(read_table(job.labels), ("class", "label", "stage", "bbch"))
        )
    found = read_labelled(source, job, [index], random, run)
    series, days = only_bands(found.series, [index]), _label_days(found.series.units, job)
    codes = assign_classes(_as_stages(found.labels, job, run), job, run, _SYNONYMS)[0]
    ages = np.where(series.days > 0, days - series.days, -1)
    read = (ages >= 0) & (ages <= STAGE.lookback_days)
    clear = (read.sum(0) >= LEAST_VIEWS) & (read & (ages <= STALE_DAYS)).any(0)
    if not clear.any():
        raise InputError(
            f"No label of {job.labels.title} has clear images before its date. Check the labels' dates."
        )
    check_classes(codes[codes >= 0], found.groups[codes >= 0], CLASSES, run, clear[codes >= 0])
    units = random.permutation(np.flatnonzero(clear & (codes >= 0)))
    held = hold_out(codes[units], found.groups[units], random)
    hints, pool = stage_hints(index, job.crop_type)[:, None], simulate(400, random)

    def samples(chosen: np.ndarray) -> Samples:
        return Samples(
            by_age(series, chosen, days[chosen], STAGE.lookback_days),
            codes[chosen],
            np.tile(hints, len(chosen)),
        )

    def next_batch() -> Samples:
        own = samples(random.choice(units[~held], BATCH))
        own.values[random.random(own.values.shape, np.float32) < random.uniform(-0.4, 0.4, BATCH)] = np.nan
        own.auxiliary[1:] *= random.random(BATCH) < 0.7
        # Simulated series keep the crops, stages and other land that the labels lack from being forgotten.
        return with_neighbours(joined([own, stage_samples(pool, _REPLAYED, random)]), random)

    network, base, rate = starting_network(STAGE, model, job, run)
    tested, schedule = units[held][:MOST_HELD], Schedule(job.epochs, 25, rate)
    results = fit_classes(
        (network, base), next_batch, (samples(tested), found.groups[tested]), decide, schedule, run
    )
    statistics = describe(joined([samples(units[:2000]), stage_samples(pool, 2000, random)]))
    save(run, network, (["ndvi or evi"], CLASSES), statistics, model, {"method": CLASS_METHOD, **results})
    return results


def _label_days(units: pd.DataFrame, job: TrainCropStage) -> np.ndarray:
    """The ordinal of each label's date."""
    names = [job.label_date_field] if job.label_date_field else ["date"]
    if job.date and not job.label_date_field:
        return np.full(len(units), job.date.toordinal())
    if not is_table(job.labels):
        raise InputError(f"The raster {job.labels.title} has no dates. Set DATE to the day that it shows.")
    column = require_column(units, names, job.labels.title, "LABEL_DATE_FIELD")
    days = columns.dates(units[column], job.labels.title, job.date_order)
    if days.isna().any():
        raise InputError(f'{job.labels.title} has labels with no "{column}". Give each its date.')
    return np.array([day.toordinal() for day in days])


def _as_stages(labels: pd.Series, job: TrainCropStage, run: Run) -> pd.Series:
    """Name the stage of each BBCH code that LABEL_MAP does not settle. Numbers that are all under 5 are class codes."""
    text = labels.str.casefold()
    numbers = pd.to_numeric(text.str.removeprefix("bbch").str.strip(), errors="coerce")
    numbers = numbers.mask(text.isin(parse_label_map(job.label_map)))
    is_named = "bbch" in (job.label_field or "").casefold() or text.str.startswith("bbch").any()
    if not is_named and not numbers.max() > NO_CYCLE:
        return labels
    if len(wrong := labels[(numbers < 0) | (numbers > 99)]):
        raise InputError(
            f'{job.labels.title} has the label "{wrong.iloc[0]}", but BBCH runs from 0 to 99. Correct it.'
        )
    run.log(
        "Numbers are read as BBCH: under 30 early, under 60 development, under 80 full canopy, then senescent."
    )
    return labels.where(numbers.isna(), np.take(CLASSES, stage_of_bbch(numbers.fillna(0).to_numpy())))
