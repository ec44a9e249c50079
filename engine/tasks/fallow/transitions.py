"""Pairs of classes: their codes, their colours and their areas."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.fallow import CLASSES, LandUseChange
from ...imagery.columns import identifiers
from ...imagery.tables import require_column, row_names
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry

# A pair's code has a digit for each class. Tables of pairs have one more row and column, for unobserved.
UNSEEN, SLOTS = 10, 11
# What stayed is pale, what became fallow is warm, and what stopped being fallow is blue.
_COLOURS = {
    0: "#f7f7f7", 11: "#f3d9c4", 22: "#f7f3c8", 33: "#d3e8df",
    31: "#d55e00", 21: "#e69f00", 1: "#7f3b08",
    13: "#0072b2", 12: "#56b4e9", 10: "#332288",
    23: "#009e73", 32: "#cc79a7", 3: "#117733", 2: "#999933", 30: "#882255", 20: "#aa4499",
}  # fmt: skip
_OWN_STAYED, _OWN_CHANGED = "#e5e0ee", "#222222"


@dataclass(frozen=True)
class Changes:
    """(1 + zones, SLOTS, SLOTS) amounts from one class to another, with the whole area first.

    Attributes:
        in_m2: False for a table with no areas, whose amounts are counts of fields.
    """

    names: list[str]
    zones: list[str]
    amounts: np.ndarray
    picture: str
    in_m2: bool = True


def class_names(found: Mapping[str, Collection[str]]) -> list[str]:
    """The four classes, then those of the user's own models, from the names in each titled result."""
    for title, names in found.items():
        if names and not set(names) & set(CLASSES[1:]):
            raise InputError(
                f"{title} has the classes {', '.join(list(names)[:8])}, so it is no result of Fallow and pasture."
            )
    names = list(dict.fromkeys([*CLASSES, *(name for own in found.values() for name in own)]))
    if len(names) > UNSEEN:
        raise InputError(
            f"BEFORE and AFTER have {len(names)} classes, over the limit of {UNSEEN}. Merge some."
        )
    return names


def change_codes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.where(np.maximum(before, after) == UNSEEN, UNOBSERVED, 10 * before + after).astype(np.uint8)


def change_legend(names: list[str]) -> Legend:
    entries = {}
    for (before, old), (after, new) in product(enumerate(names), repeat=2):
        code, stayed = 10 * before + after, before == after
        colour = _COLOURS.get(code, _OWN_STAYED if stayed else _OWN_CHANGED)
        entries[code] = LegendEntry(
            code, f"Stayed {old}" if stayed else f"{old.capitalize()} to {new}", colour
        )
    return tuple(entries[code] for code in dict.fromkeys([*_COLOURS, *entries]))


def zone_names(job: LandUseChange, zones: pd.DataFrame) -> list[str]:
    if not job.zone_field:
        return row_names(zones)
    return identifiers(zones[require_column(zones, [job.zone_field], "ZONES", "ZONE_FIELD")]).tolist()
