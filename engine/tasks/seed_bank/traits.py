"""The trait table, and which species are native."""

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ...imagery.columns import identifiers, numbers
from ...imagery.tables import find_column, read_table, require_column, without_geometry
from ...run import Run
from .names import SPECIES_COLUMNS, SpeciesNames, listed, name_key
from .rows import without_totals

_ORIGIN_COLUMNS = ("origin", "native", "is_native", "nativity", "native_status", "provenance", "status")
_NATIVE = ("native", "indigenous", "endemic")
_NOT_NATIVE = (
    "exotic",
    "nonnative",
    "notnative",
    "introduced",
    "alien",
    "invasive",
    "naturalised",
    "naturalized",
)
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")


def typed(column: pd.Series, title: str) -> pd.Series:
    """Floats where most cells are numbers, else text with one spelling per value. Blanks are NaN."""
    text = identifiers(column).astype(str)
    text = text.mask(text.str.casefold().isin(_MISSING))
    if text.count() == 0 or text.dropna().str.fullmatch(r"[+\u2212-]?[\d\s.,]+([eE][+-]?\d+)?").mean() > 0.5:
        return numbers(column.where(text.notna()), title)
    keys = text.map(name_key, na_action="ignore")
    return keys.map(text.groupby(keys).agg(lambda spellings: spellings.mode().iloc[-1])).astype(object)


def read_traits(run: Run, layer: Layer, species_field: str | None, names: SpeciesNames) -> pd.DataFrame:
    """By species key. Rows of one species, as under two synonyms, must not contradict each other."""
    frame = without_geometry(read_table(layer))
    column = require_column(
        frame, [*filter(None, [species_field]), *SPECIES_COLUMNS, "id"], layer.title, "SPECIES_FIELD"
    )
    frame = without_totals(frame, [column])
    written = identifiers(frame[column])
    keys = written[written != ""].map(lambda name: name_key(names.accepted(name)))
    columns = sorted(set(frame) - {column, "fid", "id"})
    traits = pd.DataFrame({name: typed(frame[name], layer.title) for name in columns}, frame.index).loc[
        keys.index
    ]
    for name in columns:
        if (clash := traits[name].groupby(keys).transform("nunique") > 1).any():
            rows = keys.index[keys == keys[clash.idxmax()]]
            raise InputError(
                f'{layer.title}, rows {listed(rows, 8)}: "{written[rows[0]]}" has two values '
                f'in column "{name}". Keep one.'
            )
    run.log(f"Traits: {listed(columns)}, for {keys.nunique()} species.")
    return traits.groupby(keys).first().rename_axis(index=None)


def native_status(run: Run, traits: pd.DataFrame) -> pd.Series | None:
    """By species key: 1 for native, 0 for not, and NaN for unknown. None where the traits do not say."""
    column = find_column(traits, _ORIGIN_COLUMNS)
    if column is None:
        return None
    words = identifiers(traits[column]).map(name_key).str.replace("-", "")
    meaning = {**dict.fromkeys(_NATIVE, 1.0), **dict.fromkeys(_NOT_NATIVE, 0.0)}
    if name_key(column) in ("native", "isnative"):
        meaning |= {
            **dict.fromkeys(("yes", "y", "true", "1"), 1.0),
            **dict.fromkeys(("no", "false", "0"), 0.0),
        }
    # N is "no" beside Y, and "native" beside I for introduced.
    letters = set(words)
    meaning |= {"n": 0.0} if "y" in letters & set(meaning) else {"n": 1.0, "i": 0.0} if "i" in letters else {}
    status = words.map(meaning).astype(float)
    if unclear := sorted(set(identifiers(traits[column])[np.isnan(status)]) - {""}):
        run.warn(
            f'Trait "{column}": {listed(unclear)} count as unknown origin. Write native or exotic where you know.'
        )
    return status if status.notna().any() else None
