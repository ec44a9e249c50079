"""What the three crop training jobs share: their samples, their network and their model file."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...engine.imagery.columns import identifiers
from ...engine.imagery.inputs import is_table
from ...engine.imagery.labelled_series import LabelledSeries, labelled_series
from ...engine.imagery.long_table import ID_NAMES
from ...engine.imagery.series import Series
from ...engine.imagery.tables import read_table, require_column
from ...engine.imagery.unit_series import UnitSeries
from ...engine.inference.model_file import Card, Model, write_model
from ...engine.run import Run
from ...engine.tasks.crops.inputs import RasterPass
from ...engine.tasks.crops.network import NETWORK
from ...jobs.crops import TrainCropStage, TrainLandCover
from ...jobs.shared import TrainingOptions
from ..gaarn.series import SeriesConfig, SeriesNetwork
from ..gaarn.series_export import export_series, load_series
from ..gaarn.series_training import Samples, answers, fit_series
from ..training.calibration import fit_temperature
from ..training.comparison import compare
from ..training.loop import Schedule, choose_device
from ..training.splits import macro_f1

BATCH, MOST_HELD = 128, 4000
CLASS_METHOD = "macro F1 on held-out fields or blocks, which also chose the epoch"


def joins_fields(job: TrainCropStage | TrainLandCover) -> bool:
    """Whether LABELS name the FIELDS by id. Labels with places of their own may number them otherwise."""
    if not job.fields or not is_table(job.labels):
        return False
    return job.labels == job.fields or not hasattr(read_table(job.labels), "crs")


def read_labelled(
    source: Series | UnitSeries,
    job: TrainCropStage | TrainLandCover,
    bands: Sequence[str],
    random: np.random.Generator,
    run: Run,
) -> LabelledSeries:
    """The series under each label."""
    if isinstance(source, Series) and job.fields and joins_fields(job):
        series = RasterPass(source, bands, job, run).field_series()
        column = require_column(
            series.units, [job.id_field] if job.id_field else ID_NAMES, job.fields.title, "ID_FIELD"
        )
        ids = pd.Index(identifiers(series.units[column]).to_numpy())
        first = ~ids.duplicated()
        source = UnitSeries(
            series.units.set_axis(ids)[first], series.bands, series.days[:, first], series.values[..., first]
        )
    found = labelled_series(source, job, bands, random, run, dated=isinstance(job, TrainCropStage))
    if isinstance(source, UnitSeries) or not hasattr(found.series.units, "crs"):
        return found
    # A polygon that is rated on several dates is several features, but one place to hold out.
    places = pd.factorize(found.series.units.geometry.to_wkb())[0]
    return replace(found, groups=np.where(found.groups >= 0, places, found.groups))


def starting_network(
    config: SeriesConfig, model: Model | None, job: TrainingOptions, run: Run
) -> tuple[SeriesNetwork, SeriesNetwork | None, float]:
    """The network to train on its device, the base model's, and the learning rate."""
    torch.manual_seed(job.seed)
    base = load_series(model) if model else None
    if model and base and job.preset in ("fast", base.config.preset):
        run.log(f"Fine-tuning {model.title}.")
        network, rate = copy.deepcopy(base), 0.003
    else:
        run.log(f"Training a new {job.preset} network.")
        network, rate = SeriesNetwork(config.with_preset(job.preset)), 0.01
    return (
        network.to(choose_device(job.device, run.log)),
        base,
        min(rate, 0.01 if job.preset == "fast" else 0.002),
    )


def fit_classes(
    networks: tuple[SeriesNetwork, SeriesNetwork | None],
    next_batch: Callable[[], Samples],
    held: tuple[Samples, np.ndarray],
    decide: Callable[[np.ndarray], np.ndarray],
    schedule: Schedule,
    run: Run,
) -> dict[str, Any]:
    """Train and calibrate the first network, and compare it with the second on held-out samples and their groups."""
    (network, base), (samples, groups) = networks, held

    def score() -> float:
        logits = torch.as_tensor(answers(network, samples))
        # Of two epochs that are equally right, the one that is surer of it is kept.
        loss = torch.nn.functional.cross_entropy(logits.T, torch.as_tensor(samples.targets).long()).item()
        return macro_f1(samples.targets, decide(logits.numpy())) - min(loss, 1) / 1000

    fit_series(network, next_batch, schedule, score, run.emit)
    logits = answers(network, samples)
    network.temperature.fill_(
        fit_temperature(torch.as_tensor(logits.T), torch.as_tensor(samples.targets).long())
    )
    return compare(
        run, samples.targets, groups, decide(logits), decide(answers(base, samples)) if base else None
    )


def save(
    run: Run,
    network: SeriesNetwork,
    names: tuple[Sequence[str], Sequence[str]],
    statistics: dict[str, Any],
    base: Model | None,
    scores: dict[str, Any],
) -> None:
    """Stage the model. ``names`` are those of its bands and of its classes."""
    entry, members = export_series(network, *names, statistics)
    own = {"name": run.job.layers()[0].title, "labels": "the user's", "credit": "", "licence": ""}
    sources = [own, *(base.card.training_data if base else [])]
    task, title = run.job.command.removeprefix("train "), run.outputs.target("output").stem
    card = Card(task, title, network.config.preset, {NETWORK: entry}, sources, scores)
    write_model(run.outputs.path("output"), card, members)
