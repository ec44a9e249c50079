"""What the network reads: composition with rare species grouped, traits and diversity (formulas 1 to 4)."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from . import measures
from .study import Study

_MOST_CATEGORIES = 12
_GROUPING_TRAITS = 3
# Further out, one mistyped value would drown every other input.
_MOST_DEVIATIONS = 4


class Communities(NamedTuple):
    """The network's inputs for one layer, as float32 with a row per plot.

    Attributes:
        composition: The share of each common species and each group of rare ones.
        summary: Standardised community-weighted traits, Shannon, Pielou and richness.
        conditions: Standardised disturbance and environment. They are zero for vegetation, since on both
            sides they would identify the plot.
        layer: One column: 0 for a seed bank and 1 for vegetation.
    """

    composition: np.ndarray
    summary: np.ndarray
    conditions: np.ndarray
    layer: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Communities":
        return Communities(*(values[rows] for values in self))


class Standardiser:
    """Numbers and categories as centred columns. A blank or a new category is the average."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._numeric = list(table.select_dtypes("number"))
        self._categories = {
            name: sorted(table[name].dropna().unique()) for name in table if name not in self._numeric
        }
        spread = self._spread(table)
        self._mean, self._scale = spread.mean(), spread.std().where(spread.std() > 1e-9)
        self._scale.iloc[len(self._numeric) :] = 0.5

    def _spread(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = [table[name].to_numpy(float) for name in self._numeric]
        for name, categories in self._categories.items():
            known = table[name].isin(categories)
            columns += [np.where(known, table[name] == category, np.nan) for category in categories]
        # One constant column keeps the shapes alive where there are no variables.
        return pd.DataFrame(np.column_stack([*columns, np.zeros(len(table))]))

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        values = ((self._spread(table) - self._mean) / self._scale).fillna(0).to_numpy()
        return values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


class Encoding:
    """Turns any plots into Communities, with the vocabulary and the statistics of the training plots.

    Attributes:
        tokens: The keys of the common species, then the names of the groups of rare ones.
    """

    def __init__(self, training: Study, rare_below: float, summarises: bool = True) -> None:
        found = (pd.concat([training.seeds, training.vegetation]) > 0).mean()
        common = list(found.index[(found > 0) & (found >= rare_below)])
        traits = _usable(training.traits)
        self._token_of = {**_functional_groups(traits), **{key: key for key in common}}
        groups = {self._token_of.get(key, "Other rare species") for key in found.index[found > 0]}
        self.tokens = pd.Index(
            [*common, *sorted(groups - {*common, "Other rare species"}), "Other rare species"]
        )
        self._traits = pd.DataFrame(Standardiser(traits)(traits), traits.index)
        self._summarises = summarises
        self._conditions = Standardiser(training.variables)
        self._summaries = [
            Standardiser(self._summary(table)) for table in (training.seeds, training.vegetation)
        ]

    def _summary(self, table: pd.DataFrame) -> pd.DataFrame:
        values = table.to_numpy()
        traits = measures.shares(values) @ self._traits.reindex(table.columns, fill_value=0).to_numpy()
        # No total: a saved model may meet other core volumes or cover units.
        structure = [measures.shannon(values), measures.pielou(values), np.log1p(measures.richness(values))]
        return pd.DataFrame(np.column_stack([traits, *structure]) * self._summarises)

    def _communities(self, table: pd.DataFrame, conditions: np.ndarray, layer: int) -> Communities:
        tokens = self.tokens.get_indexer(pd.Index([self._token_of.get(key, "") for key in table.columns]))
        # A species with no token gets -1, which is the last group.
        composition = measures.shares(table.to_numpy()) @ np.eye(len(self.tokens))[tokens]
        summary = self._summaries[layer](self._summary(table))
        parts = composition, summary, conditions, np.full((len(table), 1), layer)
        return Communities(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def __call__(self, study: Study) -> tuple[Communities, Communities]:
        """The seed banks and the vegetation."""
        conditions = self._conditions(study.variables)
        return self._communities(study.seeds, conditions, 0), self._communities(
            study.vegetation, 0 * conditions, 1
        )


def _usable(traits: pd.DataFrame) -> pd.DataFrame:
    """Without constant columns, and text such as notes or references."""
    numeric = set(traits.select_dtypes("number"))
    counts = traits.nunique()
    return traits[
        [
            name
            for name in traits
            if counts[name] > 1 and (name in numeric or counts[name] <= _MOST_CATEGORIES)
        ]
    ]


def _functional_groups(traits: pd.DataFrame) -> dict[str, str]:
    """A group name per species, from the best-filled traits. Categories come before measurements."""
    numeric = set(traits.select_dtypes("number"))
    chosen = sorted(traits, key=lambda name: (name in numeric, -traits[name].count(), name))[
        :_GROUPING_TRAITS
    ]
    words = traits[chosen].astype(object)
    for name in numeric.intersection(chosen):
        side = (traits[name] > traits[name].median()).map({True: f"high {name}", False: f"low {name}"})
        words[name] = side.where(traits[name].notna())
    return {key: "Rare: " + ", ".join(row.dropna()) for key, row in words.iterrows() if row.notna().any()}
