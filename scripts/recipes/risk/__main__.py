"""Score the design on left-out years, then train on every year and write the bundled model."""

import json
from typing import Any

import torch

from ....engine.inference.model_file import Card, write_model
from ....jobs.home import RESOURCES
from ....models.arfn.training import export_arfn
from .data import CLASSES, CREDITS, INPUTS, texas, united_states
from .training import Trained, train_without
from .validation import FOLDS, answers, lightgbm, scores

METHOD = "Five folds of consecutive years, each left out in turn. The design was chosen on these same folds."


def write(trained: Trained, found: dict[str, Any]) -> None:
    statistics = {"cuts": trained.cuts, "lead": 0, "calendar": list(range(12)), "hazard": "drought"}
    networks, members = export_arfn(trained.network, CLASSES, statistics)
    card = Card("risk", "risk", "fast", networks, CREDITS, found)
    write_model(RESOURCES / "models" / "risk.fieldlens", card, members)


def main() -> None:
    # The network is too small to gain from more threads.
    torch.set_num_threads(1)
    folds = [train_without(years) for years in FOLDS]
    names = [item.name for item in INPUTS]
    subsets = {
        **{f"without {source}": [source] for source in ("climate", "soil", "vegetation")},
        **{f"{name} alone": [other for other in names if other != name] for name in names},
    }
    found = {
        "method": METHOD,
        "Texas": {
            "FieldLens": scores(*answers(texas(), folds)),
            "as pixels": scores(*answers(texas(), folds, as_zones=False)),
            **{name: scores(*answers(texas(), folds, without)) for name, without in subsets.items()},
            **lightgbm(texas()),
        },
        "US counties": {"FieldLens": scores(*answers(united_states(), folds)), **lightgbm(united_states())},
    }
    write(train_without(()), found)
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
