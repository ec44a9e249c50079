"""Training a fallow model on the user's labels."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from ...engine.inference.familiarity import Familiarity
from ...engine.inference.model_file import Card, Model, open_model, write_model
from ...engine.run import Run
from ...engine.tasks.fallow.curves import summary
from ...jobs.events import STOP_TRAINING, Listener
from ...jobs.fallow import TrainFallow
from ..agstella.chips import ChipSamples
from ..agstella.config import StellaConfig
from ..agstella.network import AgStella, grown_from
from ..agstella.samples import TrainingSet, read_samples
from ..agstella.training import ALL_MONTHS, export_stella, fit_stella, load_stella
from ..agstella.tuning import UnitSamples
from ..training.calibration import fit_familiarity, fit_temperature
from ..training.comparison import compare
from ..training.loop import Schedule, choose_device
from ..training.splits import hold_out, macro_f1

_PAPER = StellaConfig(width=32, window=True, whole_curve=False)
_STEPS, _LAST_STEPS, _FEW = 8, 80, 1000
_TUNING_RATE, _NEW_RATE, _PAPER_RATE = 0.001, 0.008, 1e-4


def train_fallow(job: TrainFallow, run: Run) -> dict[str, Any]:
    torch.manual_seed(job.seed)
    random = np.random.default_rng(job.seed)
    model = None if job.base_model == "none" else open_model(job.base_model, "fallow")
    base = load_stella(model) if model else None
    parent = base if base and (job.preset == "fast" or base.config.is_paper) else None
    config = _configure(job, parent)
    known = model.card.networks["fallow"].classes if model else list(job.classes)
    data = read_samples(job, config, known, random, run)
    samples, config = data.samples, replace(config, classes=len(data.names))
    network = grown_from(parent, config) if parent else _new_network(job, config, run)
    run.log(f"Fine-tuning {model.title}." if model and parent else f"Training a new {job.preset} network.")
    months = samples.window(data.first_month) if config.window else ALL_MONTHS
    network.to(choose_device(job.device, run.log))
    held, logits = tune(network, parent, samples, job.epochs, random, months, run.emit)
    truth = samples.classes[held]
    if len(samples.classes) < _FEW:
        run.log("The labels are few, so after it was scored the model also learned from the held-out ones.")
    before = (
        samples.logits(base, held, months if base.config.window else ALL_MONTHS).argmax(1) if base else None
    )
    results = compare(run, truth, samples.groups[held], logits.argmax(1), before)
    _save(job, run, network, data, model if parent else None, results)
    return results


def tune(
    network: AgStella,
    parent: AgStella | None,
    samples: UnitSamples | ChipSamples,
    epochs: int,
    random: np.random.Generator,
    months: np.ndarray = ALL_MONTHS,
    listener: Listener = lambda event: None,
) -> tuple[np.ndarray, np.ndarray]:
    """Train and calibrate. Returns the held-out samples, and their logits from before the network saw them."""
    is_held, config = hold_out(samples.classes, samples.groups, random), network.config
    held, truth = np.flatnonzero(is_held), samples.classes[is_held]
    is_like_parent = parent and (config.classes, config.context) == (
        parent.config.classes,
        parent.config.context,
    )
    rate = _PAPER_RATE if config.is_paper else _TUNING_RATE if is_like_parent else _NEW_RATE

    def score() -> float:
        return _smooth_f1(truth, samples.logits(network, held, months))

    next_batch = samples.batches(np.flatnonzero(~is_held), config.classes, parent, random)
    steps = _STEPS * (1 if len(samples.classes) < _FEW else 4)
    fit_stella(network, next_batch, Schedule(epochs, steps, rate), months, score, listener)
    logits = samples.logits(network, held, months)
    if len(samples.classes) < _FEW and not STOP_TRAINING.is_set():
        # So few labels cannot spare a third of their number.
        next_batch = samples.batches(np.arange(len(is_held)), config.classes, parent, random)
        fit_stella(network, next_batch, Schedule(1, _LAST_STEPS, rate), months)
    network.temperature.fill_(fit_temperature(torch.as_tensor(logits), torch.as_tensor(truth)))
    return held, logits


def _smooth_f1(truth: np.ndarray, logits: np.ndarray) -> float:
    """Macro F1. A few held-out labels give many ties, which the likelihood breaks."""
    likelihood = torch.as_tensor(logits).softmax(1)[np.arange(len(truth)), truth].mean().item()
    return macro_f1(truth, logits.argmax(1)) - 0.01 * (1 - likelihood)


def _configure(job: TrainFallow, parent: AgStella | None) -> StellaConfig:
    config = (
        parent.config
        if parent
        else replace(_PAPER, encoder=job.prithvi)
        if job.preset == "paper"
        else StellaConfig()
    )
    context = config.context or (job.neighbours and not config.is_paper)
    return replace(config, context=context, embedding=config.embedding or bool(job.embedding))


def _new_network(job: TrainFallow, config: StellaConfig, run: Run) -> AgStella:
    if not config.is_paper:
        return AgStella(config)
    from ..agstella.paper import PrithviBackbone
    from ..agstella.prithvi import find_checkpoint

    path = find_checkpoint(config.encoder, job.prithvi_folder)
    network = AgStella(config)
    assert isinstance(network.backbone, PrithviBackbone)
    network.backbone.encoder.load_checkpoint(path)
    run.log(f"Encoder: {path.name}, with its last six layers tuned.")
    return network


def _statistics(network: AgStella, data: TrainingSet, parent: Model | None) -> dict[str, Any]:
    inherited = parent.card.networks["fallow"].statistics if parent else {}
    known = Familiarity(**inherited["familiarity"]) if parent else None
    features = summary(data.samples.curves_sample())
    usual = (
        np.mean(known.prototypes, 0)
        if known
        else np.nansum(features, 0) / np.isfinite(features).sum(0).clip(1)
    )
    own = fit_familiarity(np.where(np.isnan(features), usual, features), clusters=24)
    # A class that was labelled here is no longer new to the region.
    trust = [*inherited.get("trust", ()), *[1.0] * network.config.classes][: network.config.classes]
    return {
        "familiarity": asdict(known.with_prototypes(own.prototypes) if known else own),
        "sight": asdict(data.sight),
        "trust": [1.0 if code in data.samples.classes else share for code, share in enumerate(trust)],
    }


def _save(
    job: TrainFallow,
    run: Run,
    network: AgStella,
    data: TrainingSet,
    parent: Model | None,
    results: dict[str, Any],
) -> None:
    networks, members = export_stella(network, data.names, _statistics(network, data, parent))
    sources = [
        {
            "name": f"{job.labels.title} on {job.inputs[0].title}",
            "labels": "the user's",
            "credit": "",
            "licence": "",
        }
    ]
    if network.config.is_paper and not parent:
        name = f"Prithvi-EO-2.0-{network.config.encoder}"
        sources.append(
            {"name": name, "labels": "none: pretrained", "credit": "IBM and NASA", "licence": "Apache-2.0"}
        )
    scores = {
        "method": "macro F1 on held-out fields or blocks, which also chose the epoch "
        "and, if the labels are few, were then trained on too",
        **results,
    }
    preset = "paper" if network.config.is_paper else "fast"
    sources += parent.card.training_data if parent else []
    write_model(
        run.outputs.path("output"),
        Card("fallow", run.outputs.target("output").stem, preset, networks, sources, scores),
        members,
    )
