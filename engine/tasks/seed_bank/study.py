"""Both layers of a set of plots, with what is known of the plots and the species."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

_MOST_LEVELS = 5


@dataclass(frozen=True)
class Study:
    """Plots and species are sorted, so the order of a file's rows and columns changes nothing.

    Attributes:
        seeds: Plots by species keys. A row of zeros is empty or was not sampled.
        vegetation: With the same rows and columns.
        variables: Disturbance and environment by plot, as floats or text, with NaN for blanks.
        disturbances: The variables that are disturbances.
        traits: By species key, as floats or text.
        names: How the user spells each species key.
    """

    seeds: pd.DataFrame
    vegetation: pd.DataFrame
    variables: pd.DataFrame
    disturbances: tuple[str, ...] = ()
    traits: pd.DataFrame = field(default_factory=pd.DataFrame)
    sites: pd.Series | None = None
    names: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def plots(self) -> pd.Index:
        return self.seeds.index

    @property
    def has_seeds(self) -> np.ndarray:
        return self.seeds.to_numpy().any(1)

    @property
    def has_vegetation(self) -> np.ndarray:
        return self.vegetation.to_numpy().any(1)

    @property
    def is_paired(self) -> np.ndarray:
        return self.has_seeds & self.has_vegetation

    def take(self, rows: np.ndarray) -> "Study":
        """The plots picked by a mask or by positions."""
        return replace(
            self,
            seeds=self.seeds.iloc[rows],
            vegetation=self.vegetation.iloc[rows],
            variables=self.variables.iloc[rows],
            sites=None if self.sites is None else self.sites.iloc[rows],
        )

    def averaged(self, names: Iterable[str]) -> "Study":
        """With these variables blank, which the model takes as average."""
        return replace(self, variables=self.variables.assign(**dict.fromkeys(names, np.nan)))

    def spelled(self, species: pd.Index) -> np.ndarray:
        return np.array([self.names.get(key, key) for key in species], object)


def levels(variable: pd.Series) -> pd.Series:
    """A variable as ordered categories: its own values where they are few, else thirds of the plots."""
    if not pd.api.types.is_numeric_dtype(variable):
        return variable.astype("category")
    if variable.nunique() <= _MOST_LEVELS:
        return variable.astype("category").cat.rename_categories(lambda value: f"{value:.10g}")
    # Tied values stay together, so that the undisturbed half of a study is one level.
    third = np.ceil(variable.rank(pct=True) * 3)
    spans = variable.groupby(third).agg(["min", "max"])
    names = {
        key: f"{low:g} to {high:g}" if low < high else f"{low:g}" for key, low, high in spans.itertuples()
    }
    return third.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))


def deal(count: int, folds: int, seed: int = 0) -> np.ndarray:
    """A fold number for each of ``count`` things, at random and evenly."""
    return np.random.default_rng(seed).permutation(count) % folds
