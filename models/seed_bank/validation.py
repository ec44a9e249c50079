"""Cross-validation. Its models are also the ones that score the plots and are saved."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from ...engine.tasks.seed_bank.aligner import Aligner
from ...engine.tasks.seed_bank.baselines import score_all
from ...engine.tasks.seed_bank.study import Study, deal
from ...engine.tasks.seed_bank.validation import MODEL
from ...jobs.events import Listener
from .config import Config
from .training import CPU, fit_aligner

FOLDS = 5
_FEWEST_SITES, _FEWEST_TO_FIT = 3, 12


def site_folds(study: Study, seed: int = 0) -> np.ndarray | None:
    """Folds of whole sites, or None where there are too few. A plot without a site is its own."""
    if study.sites is None or study.sites.nunique() < _FEWEST_SITES:
        return None
    codes, sites = pd.factorize(study.sites.fillna(study.plots.to_series()), sort=True)
    folds = deal(len(sites), FOLDS, seed)[codes]
    return folds if len(study) - np.bincount(folds).max() >= _FEWEST_TO_FIT else None


def cross_validate(
    study: Study,
    folds: np.ndarray,
    config: Config,
    seed: int = 0,
    device: torch.device = CPU,
    listener: Listener = lambda event: None,
) -> Iterator[tuple[Aligner, pd.DataFrame]]:
    """For each fold, the model that left it out, and the scores of all methods on it."""
    for fold in np.unique(folds):
        training, test = study.take(folds != fold), study.take(folds == fold)
        aligner = fit_aligner(training, config, seed, device, listener)
        yield aligner, score_all(training, test, {MODEL: aligner.answer(test)})
