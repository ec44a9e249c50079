"""Learning from the user's seed-bank tables: to score them at once, or to save the model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...engine.inference.model_file import Card, write_model
from ...engine.run import Run
from ...engine.tasks.seed_bank.aligner import Aligner
from ...engine.tasks.seed_bank.alignment import align, tell
from ...engine.tasks.seed_bank.committee import TASK, Committee, describe
from ...engine.tasks.seed_bank.study import Study, deal
from ...engine.tasks.seed_bank.survey import read_survey
from ...engine.tasks.seed_bank.validation import (
    FEWEST_PAIRS,
    HELD_OUT,
    MODEL,
    NEW_SITES,
    best_simpler,
    summarise,
    verdict,
)
from ...jobs.errors import InputError
from ...jobs.events import Event
from ...jobs.seed_bank import SeedBankAlignment, SeedBankInputs, TrainSeedBank
from ..seed_bank.config import PRESETS
from ..seed_bank.training import to_network_file
from ..seed_bank.validation import FOLDS, cross_validate, site_folds
from ..training.comparison import compare
from ..training.loop import choose_device

_SHARE_OF_PROGRESS = 0.92


def fit_and_align(job: SeedBankAlignment, run: Run) -> dict[str, Any]:
    if not job.vegetation:
        raise InputError(
            "VEGETATION is missing. Give it, or choose a saved MODEL to predict it from the seed bank."
        )
    survey = read_survey(run, job)
    paired = survey.study.take(survey.study.is_paired)
    if len(paired) < FEWEST_PAIRS:
        run.warn(
            f"{_too_few(paired)} You get the classical measures alone: no alignment score or expected vegetation."
        )
        return align(run, survey, None)
    return align(run, survey, _learn(run, job, paired)[0])


def train_seed_bank(job: TrainSeedBank, run: Run) -> dict[str, Any]:
    study = read_survey(run, job).study
    paired = study.take(study.is_paired)
    if len(paired) < FEWEST_PAIRS:
        raise InputError(f"{_too_few(paired)} Seed-bank alignment still gives the classical measures.")
    committee, scores = _learn(run, job, paired)
    tell(run, committee.scores)
    rival = best_simpler(committee.scores[HELD_OUT])["method"]
    run.log(f"The base model is the best simpler method: {rival}.")
    hits = scores.pivot(index="plot", columns="method", values="top_1")
    plots = np.arange(len(hits))
    new, base = hits[MODEL].to_numpy(), hits[rival].to_numpy()
    results = compare(run, plots, plots, new, base, lambda _, found: found.mean(), "top-1", "plots")
    results["VERDICT"] = verdict(committee.scores[HELD_OUT], HELD_OUT)[0]
    networks, members = describe(committee, job.rare_below)
    members |= {
        f"{name}.onnx": to_network_file(member)
        for name, member in zip(networks, committee.members, strict=True)
    }
    source = {
        "name": f"{job.seed_bank.title} and {job.vegetation.title}",
        "labels": f"{len(paired)} paired plots",
    }
    figures = {**results, "method": f"{FOLDS}-fold cross-validation over plots", "tests": committee.scores}
    card = Card(TASK, run.outputs.target("output").stem, job.preset, networks, [source], figures)
    write_model(run.outputs.path("output"), card, members)
    run.progress(1)
    return results


def _too_few(paired: Study) -> str:
    return (
        f"Only {len(paired)} plots have both layers, which is too few to learn from: it takes {FEWEST_PAIRS}."
    )


def _learn(run: Run, job: SeedBankInputs, paired: Study) -> tuple[Committee, pd.DataFrame]:
    """The committee, and the scores of all methods on its held-out plots."""
    config = replace(PRESETS[job.preset], epochs=job.epochs, rare_below=job.rare_below)
    device, splits = choose_device(job.device, run.log), {HELD_OUT: deal(len(paired), FOLDS, job.seed)}
    if (by_site := site_folds(paired, job.seed)) is not None:
        splits[NEW_SITES] = by_site
    else:
        run.log("There is no test on whole sites left out: that takes a SITE_FIELD with three sites or more.")
    total = sum(len(np.unique(folds)) for folds in splits.values())
    fits: list[tuple[Aligner, pd.DataFrame]] = []

    def listen(event: Event) -> None:
        if event.kind == "progress":
            run.progress((len(fits) + event.value) / total * _SHARE_OF_PROGRESS)
        elif len(fits) < FOLDS:
            run.emit(event)

    for test, folds in splits.items():
        for aligner, found in cross_validate(paired, folds, config, job.seed, device, listen):
            fits.append((aligner, found.assign(test=test)))
    scores, members = pd.concat(found for _, found in fits), [aligner for aligner, _ in fits[:FOLDS]]
    weights = ", ".join(f"{member.settings.network:.0%}" for member in members)
    run.log(
        f"Learned from {len(paired)} plots in {FOLDS} folds. Inner validation gave the network {weights} of the score."
    )
    summaries = {test: summarise(scores[scores["test"] == test]) for test in splits}
    return Committee(paired, splits[HELD_OUT], members, summaries), scores[scores["test"] == HELD_OUT]
