"""The two tables that a run writes: a row per plot, and the expected vegetation."""

import numpy as np
import pandas as pd

from ...imagery.tables import find_column
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.styles import feature_style
from ...outputs.units import write_units
from ...outputs.vectors import write_vector
from ...run import Run
from . import measures
from .scoring import Findings
from .survey import Survey

_COLOURS = ("#d55e00", "#f0c571", "#92c5de", "#0072b2")
# By the column that is mapped: where each class starts, and its name.
_CLASSES = {
    "alignment": {
        -1: "Mismatched",
        0.2: "Weakly aligned",
        0.4: "Moderately aligned",
        0.6: "Strongly aligned",
    },
    "sorensen": {
        0: "Few species shared",
        0.25: "Some species shared",
        0.5: "Most species shared",
        0.75: "Nearly all shared",
    },
}
_LEAST_KNOWN_ORIGIN = 0.5
_LEAST_EXPECTED = 0.001


def legend(column: str) -> Legend:
    starts = list(_CLASSES[column])
    return tuple(
        LegendEntry(code, f"{name} ({column} {start:g} to {[*starts, 1][code + 1]:g})", _COLOURS[code])
        for code, (start, name) in enumerate(_CLASSES[column].items())
    )


def _lists(survey: Survey, amounts: np.ndarray) -> list[str]:
    """The species of each row, the most abundant first."""
    names = survey.study.spelled(survey.study.seeds.columns)
    return ["; ".join(names[np.argsort(-row, kind="stable")[: np.count_nonzero(row)]]) for row in amounts]


def _native_share(native: np.ndarray, abundance: np.ndarray) -> np.ndarray:
    """Among plants of known origin. A share of a small remainder would mislead, so that is left blank."""
    known = measures.shares(abundance) @ np.isfinite(native)
    return measures.ratio(measures.shares(abundance) @ (native == 1), known * (known >= _LEAST_KNOWN_ORIGIN))


def plot_table(survey: Survey, findings: Findings | None) -> pd.DataFrame:
    """By plot. A layer that was not sampled gives blanks, and an empty one gives zeros."""
    study, native = survey.study, survey.native
    seeds, vegetation = study.seeds.to_numpy(), study.vegetation.to_numpy()
    only_below, only_above = seeds * (vegetation == 0), vegetation * (seeds == 0)
    both = {
        "jaccard": measures.jaccard(seeds, vegetation),
        "sorensen": measures.sorensen(seeds, vegetation),
        "bray_curtis": measures.bray_curtis(seeds, vegetation),
        "only_below": _lists(survey, only_below),
        "only_above": _lists(survey, only_above),
    }
    if native is not None:
        both["native_only_below"] = _lists(survey, only_below * (native == 1))

    parts = [
        pd.DataFrame({"status": _status(survey)}, study.plots),
        findings.scores if findings else pd.DataFrame({"alignment": np.nan}, study.plots),
        pd.DataFrame(both, study.plots)[survey.has_core & survey.has_record],
        pd.DataFrame({"seed_total": seeds.sum(1)}, study.plots)[survey.has_core],
    ]
    for layer, values, sampled in (
        ("seed_bank", seeds, survey.has_core),
        ("vegetation", vegetation, survey.has_record),
    ):
        columns = {
            f"{measure.__name__}_{layer}": measure(values)
            for measure in (measures.richness, measures.shannon, measures.pielou)
        }
        if native is not None:
            columns[f"native_share_{layer}"] = _native_share(native, values)
        columns[f"dominant_{layer}"] = np.array(
            [names.partition("; ")[0] for names in _lists(survey, values)], object
        )
        parts.append(pd.DataFrame(columns, study.plots)[sampled])
    table = pd.concat(parts, axis=1)
    mapped = "alignment" if findings else "sorensen"
    codes = np.where(table[mapped].isna(), UNOBSERVED, np.digitize(table[mapped], list(_CLASSES[mapped])) - 1)
    classes = pd.Series(codes).map(dict(enumerate(_CLASSES[mapped].values()))).fillna("No score").str.lower()
    return table.assign(**{"class": classes.to_numpy(), "class_code": codes.astype(np.int32)})


def _status(survey: Survey) -> np.ndarray:
    cases = {
        "not sampled": ~survey.has_core & ~survey.has_record,
        "vegetation only": ~survey.has_core,
        "empty seed bank": ~survey.study.has_seeds,
        "seed bank only": ~survey.has_record,
        "no plants above ground": ~survey.study.has_vegetation,
    }
    return np.select(list(cases.values()), list(cases), "paired")


def write_plots(run: Run, survey: Survey, table: pd.DataFrame, has_model: bool) -> None:
    units, columns = survey.units, {str(name): table[name] for name in table}
    own = find_column(units, ["plot"])
    # The user's column stays as it is where it already says everything.
    if own and (units[own].astype(str) == table.index).all():
        units = units.rename(columns={own: "plot"})
    else:
        is_same = own and (units[own].isna() | (units[own].astype(str) == table.index)).all()
        units, columns = units.drop(columns=[own] if is_same else []), {"plot": table.index, **columns}
    entries = (
        *legend("alignment" if has_model else "sorensen"),
        LegendEntry(UNOBSERVED, "No score", UNOBSERVED_COLOUR),
    )
    write_units(run, "output", units, columns, feature_style(entries, "class_code", "marker"))


def write_expected(run: Run, survey: Survey, findings: Findings) -> None:
    """Long, like the inputs. ``abundance`` is percent of the plot's total."""
    study = survey.study
    plots, species = np.nonzero(findings.expected >= _LEAST_EXPECTED)
    table = pd.DataFrame(
        {
            "plot": study.plots[plots],
            "species": study.spelled(study.seeds.columns)[species],
            "abundance": (100 * findings.expected[plots, species]).round(2),
            "in_seed_bank": (study.seeds.to_numpy()[plots, species] > 0).astype(np.int32),
            "observed": np.where(
                survey.has_record[plots],
                100 * measures.shares(study.vegetation.to_numpy())[plots, species],
                np.nan,
            ).round(2),
        }
    )
    write_vector(run, "predicted", table.sort_values(["plot", "abundance"], ascending=[True, False]))
