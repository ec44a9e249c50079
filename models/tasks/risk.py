"""Training a risk model on the user's labels."""

import copy
import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from ...engine.inference.model_file import Card, open_model, write_model
from ...engine.run import Run
from ...engine.tasks.risk.features import STEPS, Input, features, value_channels
from ...engine.tasks.risk.names import plain
from ...engine.tasks.risk.network import RiskModel, classify, score_of
from ...engine.tasks.risk.selection import history_of, match, shared_period
from ...engine.tasks.risk.sources import open_variables
from ...engine.tasks.risk.study import Read, working_place
from ...engine.tasks.risk.units import Units, on_units
from ...engine.tasks.risk.variable import Variable
from ...jobs.errors import InputError
from ...jobs.risk import TrainRisk
from ..arfn.config import ArfnConfig
from ..arfn.inputs import design_inputs
from ..arfn.labels import Labels, order_labels, read_labels
from ..arfn.network import Arfn
from ..arfn.training import Samples, batches, export_arfn, fit_arfn, fit_cuts, load_arfn, predict
from ..training.calibration import calibration_error, fit_temperature
from ..training.classes import check_classes
from ..training.comparison import compare
from ..training.loop import Schedule, choose_device
from ..training.splits import hold_out

_MOST_FEATURE_BYTES, _MOST_SCORED = 2 << 30, 20_000
_LEAST_YEARS, _HELD_SHARE, _BLOCKS_PER_SIDE = 4, 0.25, 6


def train_risk(job: TrainRisk, run: Run) -> dict[str, Any]:
    torch.manual_seed(job.seed)
    random = np.random.default_rng(job.seed)
    variables = open_variables(job, run)
    rasters = [variable for variable in variables if variable.bands]
    labels = read_labels(job, working_place(rasters, job, run) if rasters else None, random, run)
    labels = _on_zones(labels, job)
    codes, classes = order_labels(labels.values, job, run)
    variables = [variable for variable in variables if plain(variable.name) != plain(labels.column)]
    if labels.months is not None and not any(variable.days for variable in variables):
        run.log("No source has dates, so those of the labels are ignored.")
        labels = replace(labels, months=None)
    if job.lead and labels.months is None:
        raise InputError("LEAD needs dated labels and a dated source. Add the dates, or set it to 0.")
    base = _base(job, labels, classes)
    read = cache(lambda variable: on_units(variable, labels.units))
    if base:
        inputs, chosen, classes = base.inputs, match(base.inputs, variables, job, run), base.classes
    else:
        inputs, chosen = design_inputs(variables, read, labels.months is not None, job, run)
    samples, years = _samples(labels, codes, inputs, chosen, read, job, run)
    held, groups, method = _split(samples, years, labels.units, classes, random, run)
    before = load_arfn(base.file) if base else None
    network = _network(job, inputs, len(classes), labels, before, run)
    taught, tested = samples[~held], samples[held]
    _fit(network, taught, tested, before is not None, job, random, run)
    chances = predict(network, tested).softmax(1).numpy()
    cuts = fit_cuts(predict(network, taught).softmax(1).numpy(), taught.labels)
    old = (predict(before, tested).softmax(1).numpy(), base.cuts) if before and base else None
    results = _scores(tested.labels, groups[held], chances, cuts, old, run)
    cuts = _finish(network, samples, job, random)
    months = range(12) if labels.months is None else sorted(set((labels.months % 12).tolist()))
    hazard = job.hazard or (base.hazard if base else plain(labels.column))
    statistics = {"cuts": cuts, "lead": job.lead, "calendar": list(months), "hazard": hazard}
    networks, members = export_arfn(network, classes, statistics)
    own = {"name": job.labels.title, "labels": "the user's", "credit": "", "licence": ""}
    scores = {
        "method": f"On {method}, which also chose the epoch, before a last pass over all labels.",
        **results,
    }
    credits = [own, *(base.file.card.training_data if base else [])]
    preset = "fast" if network.config.width == ArfnConfig.width else "paper"
    card = Card("risk", run.outputs.target("output").stem, preset, networks, credits, scores)
    write_model(run.outputs.path("output"), card, members)
    return results


def _on_zones(labels: Labels, job: TrainRisk) -> Labels:
    """Labels without a geometry take that of their zone."""
    if not job.zones or labels.units.has_shapes:
        return labels
    zones = Units.of_zones(job.zones, job.id_field)
    pairs, owners = zones.weights_of(labels.units).tocoo(), np.full(len(labels.units), -1)
    owners[pairs.col] = pairs.row
    return replace(labels, units=zones, owners=owners[labels.owners])


def _base(job: TrainRisk, labels: Labels, classes: list[str]) -> RiskModel | None:
    """The drought model is no start for another hazard: it holds that less rain is worse."""
    is_drought = re.search("drought|usdm", job.hazard or labels.column, re.IGNORECASE) or "D2" in classes
    if job.base_model == "none" or (job.base_model in (None, "risk") and not is_drought):
        return None
    base = RiskModel(open_model(job.base_model, "risk"))
    if len(base.classes) == len(classes) and (base.steps > 1) == (labels.months is not None):
        return base
    if job.base_model in (None, "risk"):
        return None
    raise InputError(
        f"BASE_MODEL has {len(base.classes)} classes and {'a' if base.steps > 1 else 'no'} time axis, which the "
        "labels do not match. Set it to none."
    )


def _samples(
    labels: Labels,
    codes: np.ndarray,
    inputs: list[Input],
    chosen: list[Variable | None],
    read: Read,
    job: TrainRisk,
    run: Run,
) -> tuple[Samples, np.ndarray]:
    """The labels that the sources cover, and the year of each."""
    period, steps = shared_period(chosen) or range(1), 1 if labels.months is None else STEPS
    ends = np.full(len(codes), period[-1]) if labels.months is None else labels.months - job.lead
    given = (codes >= 0) & (labels.owners >= 0)
    kept = given & (ends >= period.start) & (ends < period.stop)
    if not kept.any():
        raise InputError(
            f"{job.labels.title} and the sources share no period. Check the labels' dates, and LEAD."
        )
    months = range(ends[kept].min() - steps + 1, ends[kept].max() + 1)
    if 4 * len(labels.units) * len(months) * sum(item.width for item in inputs) > _MOST_FEATURE_BYTES:
        raise InputError(
            "The labelled places, months and variables are over the limit of 2 GB. Use fewer of them."
        )
    values = features(inputs, [history_of(v, read(v), job) if v else None for v in chosen], months)
    seen = np.asarray(values[:, :, [span.start - 2 for span in value_channels(inputs)]].any(2))
    kept[kept] = seen[labels.owners[kept], ends[kept] - months.start]
    if not kept.any():
        raise InputError(
            f"No label of {job.labels.title} has data in the sources. Check its place and its ids."
        )
    if lost := np.sum(given & ~kept):
        run.warn(
            f"{lost:,} of {given.sum():,} labels lie outside the sources' place or period, and are not used."
        )
    samples = Samples(values, labels.owners[kept], ends[kept] - months.start, codes[kept])
    return samples, (ends[kept] + job.lead) // 12


def _split(
    samples: Samples,
    years: np.ndarray,
    units: Units,
    classes: list[str],
    random: np.random.Generator,
    run: Run,
) -> tuple[np.ndarray, np.ndarray, str]:
    """Which samples are held out, the group of each, and the method in words."""
    places = samples.units
    if units.has_shapes:
        centres = units.centres[:, samples.units]
        low, size = centres.min(1, keepdims=True), np.ptp(centres, axis=1, keepdims=True) + 1e-9
        places = np.array([_BLOCKS_PER_SIDE, 1]) @ ((centres - low) / size * _BLOCKS_PER_SIDE).astype(int)
    distinct = np.unique(years)
    groups = places * 10_000 + years if len(distinct) >= _LEAST_YEARS else places
    check_classes(samples.labels, groups, classes, run, np.ones(len(groups), bool))
    if len(distinct) >= _LEAST_YEARS:
        first = distinct[-round(_HELD_SHARE * len(distinct))]
        held = years >= first
        if len(set(samples.labels[held])) > 1 and set(samples.labels[held]) <= set(samples.labels[~held]):
            run.log(f"Held out: the years from {first}.")
            return held, groups, f"the years from {first}"
        run.log("Held out: whole years, since the latest lack some classes.")
        return hold_out(samples.labels, years, random, _HELD_SHARE), groups, "held-out years"
    method = "held-out blocks of the area" if units.has_shapes else "held-out ids"
    run.log(f"Scored on {method}.")
    return hold_out(samples.labels, places, random, _HELD_SHARE), groups, method


def _network(
    job: TrainRisk, inputs: list[Input], classes: int, labels: Labels, base: Arfn | None, run: Run
) -> Arfn:
    if base and job.preset == "fast":
        run.log("Fine-tuning the base model.")
        return copy.deepcopy(base)
    run.log(f"Training a new {job.preset} network.")
    # Points stand for pixels, whose result must not depend on what else is mapped.
    are_zones = labels.units.has_polygons or not labels.units.has_shapes
    config = ArfnConfig(temporal=job.temporal, zone_graph=are_zones).with_preset(job.preset)
    return Arfn(inputs, classes, 1 if labels.months is None else STEPS, config)


def _fit(
    network: Arfn,
    taught: Samples,
    tested: Samples,
    is_tuned: bool,
    job: TrainRisk,
    random: np.random.Generator,
    run: Run,
) -> None:
    scored = tested[random.permutation(len(tested.labels))[: _MOST_SCORED // 4]]
    truth = torch.as_tensor(scored.labels)

    def score() -> float:
        return float(torch.exp(-torch.nn.functional.cross_entropy(predict(network, scored), truth)))

    network.to(choose_device(job.device, run.log))
    rate = 0.001 if is_tuned or job.preset == "paper" else 0.01
    fit_arfn(
        network,
        batches(taught, network, random),
        Schedule(job.epochs, _steps(taught), rate, 0.05, 10),
        score,
        run.emit,
    )
    network.temperature.fill_(fit_temperature(predict(network, scored), truth))


def _finish(network: Arfn, samples: Samples, job: TrainRisk, random: np.random.Generator) -> list[float]:
    """Learn briefly from the held-out labels too, since the latest years matter most. Returns the new cuts."""
    temperature = network.temperature.item()
    schedule = Schedule(min(job.epochs, 4), _steps(samples), 0.003 if job.preset == "fast" else 0.0003, 0.05)
    fit_arfn(network, batches(samples, network, random), schedule)
    network.temperature.fill_(temperature)
    return fit_cuts(predict(network, samples).softmax(1).numpy(), samples.labels)


def _steps(samples: Samples) -> int:
    return int(np.clip(len(samples.labels) // 200, 8, 40))


def _scores(
    truth: np.ndarray, groups: np.ndarray, chances: np.ndarray, cuts: list[float],
    old: tuple[np.ndarray, list[float]] | None, run: Run,
) -> dict[str, Any]:  # fmt: skip
    """Two classes are scored by AUC, and more by macro F1."""
    score, top = score_of(chances), chances.shape[1] - 1
    given = classify(chances, cuts)
    if top == 1:
        results = compare(run, truth, groups, score, score_of(old[0]) if old else None, _auc, "AUC")
    else:
        results = compare(run, truth, groups, given, classify(*old) if old else None)
    confidence = chances[np.arange(len(given)), given]
    more = {
        "MEAN_ABSOLUTE_ERROR": np.abs(score - truth / top).mean(),
        "TOP_CLASS_MISS_RATE": np.mean(given[truth == truth.max()] < truth.max()),
        "CALIBRATION_ERROR": calibration_error(confidence, given == truth),
    }
    run.log(
        ", ".join(f"{name.replace('_', ' ').capitalize()} {value:.3f}" for name, value in more.items()) + "."
    )
    if results["SCORE"] > 0.98:
        run.warn(
            "The score is nearly perfect. If a variable is derived from the labels, leave it out in VARIABLES."
        )
    return results | {name: round(float(value), 4) for name, value in more.items()}


def _auc(truth: np.ndarray, score: np.ndarray) -> float:
    return float(roc_auc_score(truth, score)) if np.ptp(truth) else np.nan
