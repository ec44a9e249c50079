"""The model as users know it: one Aligner per fold, so that every plot has one that never saw it. And its file."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...inference.model_file import Model, NetworkCard, damaged
from ...inference.session import Session
from ...run import Run
from .aligner import Aligner, Settings
from .community import MOST_PLOTS, MOST_SPECIES
from .features import Communities, Encoding
from .measures import shares
from .study import Study

TASK = "seed-bank"
_STUDY = "study.json"
_LAYERS, _TABLES = ("seeds", "vegetation"), ("variables", "traits")


@dataclass(frozen=True)
class Committee:
    """Member ``k`` learned from the plots of ``study`` whose fold is not ``k``.

    Attributes:
        scores: From ``validation.summarise``, by the name of the test.
    """

    study: Study
    folds: np.ndarray
    members: list[Aligner]
    scores: dict[str, list[dict[str, Any]]]

    def positions(self, study: Study) -> np.ndarray:
        """Where each plot is among the training plots, or -1. A renamed plot is known by its seed bank."""
        own = _fingerprints(self.study.seeds.reindex(columns=study.seeds.columns, fill_value=0.0))
        unique = own[~own.duplicated(keep=False)]
        by_content = _fingerprints(study.seeds).map(pd.Series(unique.index, unique.to_numpy())).fillna(-1)
        return np.where(by_content >= 0, by_content, self.study.plots.get_indexer(study.plots)).astype(int)

    def assignments(self, study: Study) -> Iterator[tuple[Aligner, np.ndarray]]:
        """Each member with the rows that it may judge: those that it held out, and new ones."""
        positions = self.positions(study)
        for fold, member in enumerate(self.members):
            rows = np.flatnonzero(study.has_seeds & ((positions < 0) | (self.folds[positions] == fold)))
            if len(rows):
                yield member, rows


def _fingerprints(table: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(pd.DataFrame(shares(table.to_numpy()).round(6)), index=False)


def describe(committee: Committee, rare_below: float) -> tuple[dict[str, NetworkCard], dict[str, bytes]]:
    """The cards of the networks, and every member of the file but the networks themselves."""
    study = committee.study
    stored = {
        **{name: _as_records(getattr(study, name)) for name in _LAYERS},
        **{name: _as_json(getattr(study, name)) for name in _TABLES},
        "disturbances": study.disturbances,
        "sites": None if study.sites is None else _as_json(study.sites.to_frame("site")),
        "names": study.names,
        "folds": committee.folds.tolist(),
    }
    cards = {
        f"fold_{fold}": NetworkCard(
            list(member.encoding.tokens),
            [],
            config={"rare_below": rare_below, "settings": asdict(member.settings)},
        )
        for fold, member in enumerate(committee.members)
    }
    return cards, {_STUDY: json.dumps(stored, sort_keys=True).encode()}


def _as_records(layer: pd.DataFrame) -> dict[str, Any]:
    """Without the zeros, which would pack so tightly that a large model is refused as a zip bomb."""
    cells = np.nonzero(layer.to_numpy())
    records = [part.tolist() for part in (*cells, layer.to_numpy()[cells])]
    return {"plots": list(layer.index), "species": list(layer.columns), "records": records}


def _from_records(stored: dict[str, Any]) -> pd.DataFrame:
    plots, species, (rows, columns, amounts) = stored["plots"], stored["species"], stored["records"]
    if len(plots) > MOST_PLOTS or len(species) > len(_LAYERS) * MOST_SPECIES:
        raise ValueError("its study is too large")
    values = np.zeros((len(plots), len(species)))
    values[rows, columns] = amounts
    return pd.DataFrame(values, plots, species)


def _as_json(table: pd.DataFrame) -> dict[str, Any]:
    columns = {name: table[name].astype(object).where(table[name].notna(), None).tolist() for name in table}
    return {"index": list(table.index), "columns": columns}


def _from_json(stored: dict[str, Any]) -> pd.DataFrame:
    columns = {
        name: pd.Series(values, stored["index"], object if any(isinstance(v, str) for v in values) else float)
        for name, values in stored["columns"].items()
    }
    return pd.DataFrame(columns, stored["index"])


def read_committee(run: Run, model: Model, device: str) -> Committee:
    try:
        stored = json.loads(model.read(_STUDY))
        seeds, vegetation = (_from_records(stored[name]) for name in _LAYERS)
        variables, traits = (_from_json(stored[name]) for name in _TABLES)
        sites = _from_json(stored["sites"])["site"] if stored["sites"] else None
        study = Study(
            seeds, vegetation, variables, tuple(stored["disturbances"]), traits, sites, stored["names"]
        )
        committee = Committee(study, np.array(stored["folds"]), [], model.card.scores["tests"])
        members = [_read_member(run, model, committee, fold, device) for fold in np.unique(committee.folds)]
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise damaged(model.path, error) from error
    return replace(committee, members=members)


def _read_member(run: Run, model: Model, committee: Committee, fold: int, device: str) -> Aligner:
    card, training = model.card.networks[f"fold_{fold}"], committee.study.take(committee.folds != fold)
    encoding = Encoding(training, card.config["rare_below"])
    if list(encoding.tokens) != card.inputs:
        raise ValueError("its species do not fit its networks")
    trial = encoding(training)[0].take(slice(2))._asdict()
    session = Session(model, f"fold_{fold}", device, trial, run.log if fold == 0 else lambda text: None)

    def network(communities: Communities) -> list[np.ndarray]:
        return session.run(communities._asdict())

    return Aligner(training, encoding, network, Settings(**card.config["settings"]))
