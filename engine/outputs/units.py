"""A copy of the user's fields, zones or ids, with a result on each row."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..run import Run
from .areas import area_units
from .legend import UNOBSERVED, Legend, LegendEntry
from .preview import UNOBSERVED_COLOUR
from .styles import feature_style
from .vectors import write_vector


def class_columns(legend: Legend, codes: np.ndarray, confidence: np.ndarray) -> dict[str, Any]:
    """``class``, ``class_code`` and ``confidence``. The code 255 is unobserved, and has no confidence."""
    names = pd.Series(codes).map(
        {UNOBSERVED: "unobserved", **{entry.code: entry.name.lower() for entry in legend}}
    )
    certainty = np.where(codes == UNOBSERVED, np.nan, np.round(confidence.astype(float), 3))
    return {"class": names.to_numpy(), "class_code": codes.astype(np.int32), "confidence": certainty}


def probability_columns(legend: Legend, chances: np.ndarray, codes: np.ndarray) -> dict[str, np.ndarray]:
    """``p_<class>`` from (classes, units) probabilities. An unobserved unit has none."""
    names = (re.sub(r"\W+", "_", entry.name.lower()) for entry in legend)
    known = np.where(codes == UNOBSERVED, np.nan, chances.astype(float).round(3))
    return {f"p_{name}": row for name, row in zip(names, known, strict=True)}


def area_columns(areas_m2: np.ndarray, unit: str | None, prefix: str = "area") -> dict[str, np.ndarray]:
    return {f"{prefix}_{name}": np.round(areas_m2 / size, 4) for name, size in area_units(unit).items()}


def class_fill(legend: Legend, symbol: str = "fill", review: bool = False) -> str:
    """The style that goes with ``class_columns``."""
    return feature_style(
        (*legend, LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR)), "class_code", symbol, review
    )


def write_units(
    run: Run, name: str, units: pd.DataFrame, columns: Mapping[str, Any], style: str | None = None
) -> None:
    """Stage the output ``name``. A user's column that has the name of a new one is kept under another."""
    new = {column.lower() for column in columns}
    taken, renamed = new | {str(column).lower() for column in units.columns}, {}
    for column in (column for column in units.columns if str(column).lower() in new):
        renamed[column] = f"input_{column}"
        while renamed[column].lower() in taken:
            renamed[column] += "_"
        run.log(f'Your column "{column}" is kept as "{renamed[column]}".')
    frame = units.rename(columns=renamed).reset_index(drop=True)
    frame = frame.assign(**{key: getattr(values, "array", values) for key, values in columns.items()})
    write_vector(run, name, frame, style if hasattr(frame, "crs") else None)
