"""Fine-tuning on a few labels, from a base that never saw the region, against that base and a forest."""

from typing import Any

import numpy as np

from ....models.agstella.network import grown_from
from ....models.agstella.tuning import UnitSamples
from ....models.tasks.fallow import tune
from ....models.training.splits import macro_f1
from .sources import BRAZIL, TULARE, source
from .training import train
from .validation import classify, forest_features, new_forest

COUNTS, _DRAWS, _EPOCHS, _MOST_TESTED = (10, 20, 50, 100, 500), 5, 30, 3000


def _draw(classes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """At random, with at least the two of each class that training needs."""
    order = random.permutation(len(classes))
    first = np.concatenate([order[classes[order] == code][:2] for code in np.unique(classes)])
    return np.concatenate([first, order[~np.isin(order, first)]])[:count]


def few_labels(names: tuple[str, ...] = (TULARE, BRAZIL), counts: tuple[int, ...] = COUNTS) -> dict[str, Any]:
    """Mean macro F1 over the draws. Each draw takes its labels from four folds, and is scored on the fifth."""
    found = {}
    for real in map(source, names):
        base, features = train([real.name]), forest_features(real.observed)
        for count in counts:
            scores = []
            for draw in range(_DRAWS):
                random = np.random.default_rng(draw)
                tested = random.permutation(np.flatnonzero(real.folds == draw))[:_MOST_TESTED]
                others = np.flatnonzero(real.folds != draw)
                labelled = others[_draw(real.classes[others], count, random)]
                network = grown_from(base, base.config)
                tune(
                    network,
                    base,
                    UnitSamples(real.observed[labelled], real.classes[labelled], labelled),
                    _EPOCHS,
                    random,
                )
                forest = new_forest(leaf=1).fit(features[labelled], real.classes[labelled])
                answers = [classify(net, real.observed[tested]) for net in (network, base)]
                scores.append(
                    [macro_f1(real.classes[tested], a) for a in (*answers, forest.predict(features[tested]))]
                )
            means = np.mean(scores, 0).round(3).tolist()
            found[f"{real.name}, {count} labels"] = dict(
                zip(("fine-tuned", "base", "forest"), means, strict=True)
            )
    return found
