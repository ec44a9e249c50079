"""Risk for each zone, or for each id of a table."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ...outputs.legend import UNOBSERVED
from ...outputs.units import area_columns, class_columns, class_fill, write_units
from ...run import Run
from .months import first_day
from .names import LATITUDE, PEOPLE, plain
from .network import classify, score_of
from .question import DRIVERS, Question, Verdict
from .selection import with_role
from .study import Study
from .units import Units, on_units

MOST_ZONE_MONTHS = 10_000_000


def table_units(study: Study) -> Units:
    """Without ZONES, the rows are those of the table with polygons, or else of the one with the most ids."""
    tables = [variable.column.units for variable in study.chosen if variable and variable.column]
    return max(tables, key=lambda units: (units.has_polygons, len(units)))


class ZoneRisk:
    """The answer for every unit.

    Attributes:
        columns: What is added to the user's rows.
        at_high_risk: Per month, the share of the units whose status was high risk.
    """

    def __init__(self, study: Study, units: Units, run: Run) -> None:
        self.study, self.units, question = study, units, study.question
        if len(units) * len(question.months) > MOST_ZONE_MONTHS:
            raise InputError(
                f"{len(units):,} zones in {len(question.months)} months are over the limit of {MOST_ZONE_MONTHS:,} "
                "zone-months. Use fewer zones, or set START, END or MONTHS."
            )
        self._read = cache(lambda variable: on_units(variable, units))
        histories = study.histories(self._read)
        self._monthly = study.network.assess(histories, question.months, True, True, run.progress)
        self.verdict = question.answer(self._monthly)
        if (unseen := self.verdict.codes == UNOBSERVED).all():
            raise InputError(
                f"No zone of {units.layer.title} has data in the months asked for. Check the sources."
            )
        if unseen.any():
            run.warn(f"{unseen.sum():,} of {len(units):,} zones have too little data, and are unobserved.")
        tables = [variable.column.units for variable in study.chosen if variable and variable.column]
        if units.ids is not None and not units.ids.is_unique and any(map(units.joins_by_id, tables)):
            run.warn(
                f'Zones share ids, such as "{units.ids[units.ids.duplicated()][0]}", and so share their rows of the '
                "table. If they are different places, set ID_FIELD to a column that is unique."
            )
        scores = score_of(self._monthly.chances)
        high = classify(self._monthly.chances, study.model.cuts) >= question.high
        self.at_high_risk = high.sum(0) / np.isfinite(scores).sum(0).clip(1)
        self.columns = self._described(question, self.verdict)
        self.columns["rank"] = (
            pd.Series(self.verdict.score).rank(method="min", ascending=False).astype("Int32")
        )
        if study.model.steps > 1:
            earlier = study.network.assess(
                histories, question.months[-1:] - question.trend_months, False, True
            )
            self.columns["trend"] = _rounded(scores[:, -1] - score_of(earlier.chances)[:, 0])
        self.columns |= self._indices(question.months[-1:])
        if units.has_polygons:
            self.columns |= area_columns(units.areas_m2, study.job.area_unit)
        for exposure in study.exposures:
            if np.isfinite(totals := exposure.of_units(units, study.last_day)).any():
                self.columns[exposure.name] = totals.round(0 if exposure.name == PEOPLE else 2)

    def _described(self, question: Question, verdict: Verdict) -> dict[str, Any]:
        sources = self.study.network.sources
        assert verdict.contributions is not None
        drivers = pd.Series(verdict.drivers(sources)).map(
            {entry.code: entry.name.lower() for entry in DRIVERS}
        )
        names = [f"p_{plain(entry.name).replace(' ', '_')}" for entry in question.legend]
        return {
            **class_columns(question.legend, verdict.codes, verdict.confidence),
            "score": _rounded(verdict.score),
            "driver": drivers,
            **dict(zip(names, _rounded(verdict.chances.T), strict=True)),
            **{f"from_{s}": own for s, own in zip(sources, _rounded(verdict.contributions.T), strict=True)},
        }

    def _indices(self, months: np.ndarray) -> dict[str, np.ndarray]:
        if not self.study.for_indices:
            return {}
        given = None if self.units.has_shapes else with_role(self.study.variables, LATITUDE)
        latitudes = (
            self.units.centres[1] if self.units.has_shapes else self._read(given)[0] if given else None
        )
        found = self.study.indices(self._read, latitudes, months)
        return {name: values.T.ravel().astype(float).round(2) for name, values in found.items()}

    def write(self, run: Run) -> None:
        question, frame, columns = self.study.question, self.units.frame, self.columns
        if self.study.job.every_date and question.breaks:
            question, months = question.as_status, question.months
            frame = frame.iloc[np.arange(len(frame)).repeat(len(months))]
            days = [str(first_day(month + question.model.lead)) for month in months]
            described = self._described(question, question.answer(self._monthly))
            columns = {"date": np.tile(days, len(self.units)), **described, **self._indices(months)}
        symbol = "fill" if self.units.has_polygons else "marker"
        write_units(run, "zones_output", frame, columns, class_fill(question.legend, symbol))


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.astype(float).round(4)
