"""The figures of docs/seed-bank.md. Run it with any of ``real``, ``simulated`` and ``ablations``."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..engine.run import Run
from ..engine.tasks.seed_bank.aligner import Aligner
from ..engine.tasks.seed_bank.baselines import score_all
from ..engine.tasks.seed_bank.metrics import top
from ..engine.tasks.seed_bank.study import Study, deal
from ..engine.tasks.seed_bank.survey import read_survey
from ..engine.tasks.seed_bank.validation import MODEL, summarise
from ..jobs.seed_bank import SeedBankAlignment
from ..models.seed_bank.config import Config
from ..models.seed_bank.simulation import shuffled, simulate
from ..models.seed_bank.training import fit_aligner
from ..models.seed_bank.validation import FOLDS, site_folds
from ..scripts.recipes import DATA
from .seed_bank_siamese import siamese_top_1

_STUDIES = DATA / "seed_bank"
_DISTURBANCES = {
    "boulder_grassland": "dung_cover",
    "santa_fe_pasture": "treatment, fire",
    "hot_pot_fire": "burned, burn_severity",
}
_WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "rare-species grouping": {"rare_below": 0},
    "trait and diversity features": {"summarises": False},
    "mixing": {"mixing": 0},
    "noise": {"noise": 0},
    "MMD": {"mmd": 0},
    "the Transformer": {"transformer": False},
    "rotary positions": {"rotary": False},
    "the convolution": {"convolution": False},
    "disturbance-aware attention": {"disturbance_attention": False},
    "adaptive normalisation": {"adaptive_norm": False},
}
Split = tuple[Study, Study]


def _real_study(name: str) -> tuple[Study, list[np.ndarray]]:
    """The study, and each repeat of its given folds."""
    tables: dict[str, Any] = {
        table: _STUDIES / name / f"{table}.csv" for table in ("seed_bank", "vegetation", "plots", "traits")
    }
    job = SeedBankAlignment(**tables, disturbance_fields=_DISTURBANCES[name], output="unused.csv")
    study = read_survey(Run(job), job).study
    return study, list(
        pd.read_csv(_STUDIES / name / "folds.csv", index_col="plot").loc[study.plots].to_numpy().T
    )


def _splits(study: Study, repeats: Iterable[Any]) -> list[Split]:
    return [
        (study.take(folds != fold), study.take(folds == fold))
        for folds in repeats
        for fold in np.unique(folds)
    ]


def _simulated_splits(study: Study) -> list[Split]:
    return _splits(study, [deal(len(study), FOLDS)])


def _weighted(aligner: Aligner, network: float) -> Aligner:
    return replace(aligner, settings=replace(aligner.settings, network=network))


def _scores(splits: list[Split], also_untold: bool = False) -> Iterator[pd.DataFrame]:
    for training, test in splits:
        aligner = fit_aligner(training, Config())
        answers = {
            MODEL: aligner.answer(test),
            "Its classical part": _weighted(aligner, 0).answer(test),
            "Its network": _weighted(aligner, 1).answer(test),
        }
        if also_untold:
            untold = replace(training, variables=training.variables[[]], disturbances=())
            answers["Model without disturbance"] = fit_aligner(untold, Config()).answer(test)
        yield score_all(training, test, answers)


def _show(title: str, scores: Iterable[pd.DataFrame]) -> None:
    print(f"\n{title}\n{pd.DataFrame(summarise(pd.concat(scores))).to_string(index=False)}", flush=True)


def real() -> None:
    for name in _DISTURBANCES:
        study, repeats = _real_study(name)
        _show(name, _scores(_splits(study, repeats), True))
        by_site = [site_folds(study, seed) for seed in range(2)]
        _show(f"{name}, whole sites left out", _scores(_splits(study, by_site), True))


def simulated() -> None:
    study = simulate()
    splits = _simulated_splits(study)
    _show("Simulated", _scores(splits))
    for name, is_informed in (("Plain Siamese MLP", False), ("Siamese MLP with disturbance", True)):
        print(f"{name}: {np.mean([siamese_top_1(*split, is_informed) for split in splits]):.4f}", flush=True)
    _show("Simulated, pairing shuffled", _scores(_simulated_splits(shuffled(study))))


def _top_1(splits: list[Split], config: Config) -> list[float]:
    """Of the whole model, and of its network alone."""
    fits = [(fit_aligner(training, config), test) for training, test in splits]
    hits = [
        np.array([top(model.answer(test).similarity, 1) for model in (aligner, _weighted(aligner, 1))])
        for aligner, test in fits
    ]
    return np.hstack(hits).mean(1).tolist()


def ablations() -> None:
    boulder, repeats = _real_study("boulder_grassland")
    studies = _simulated_splits(simulate())[:2], _splits(boulder, repeats[:2])
    print("| Without | Simulated | Its network | Boulder | Its network |\n|---|---:|---:|---:|---:|")
    for name, switches in _WITHOUT.items():
        figures = [f"{100 * share:.1f}" for splits in studies for share in _top_1(splits, Config(**switches))]
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    for part in (real, simulated, ablations):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
