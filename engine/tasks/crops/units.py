"""A series network's answer for each field, or for each id of a table."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from ...imagery.fields import Fields
from ...imagery.unit_cubes import cubes, some_units
from ...imagery.unit_series import UnitSeries
from ...outputs.areas import shape_areas_m2
from ...outputs.units import area_columns, write_units
from ...run import Run
from .network import CropNetwork
from .parcel_graph import parcel_edges

_ATTENDED_DATES, _SAMPLED = 3, 2000


def date_texts(days: np.ndarray) -> np.ndarray:
    """Ordinals as ISO dates, which every table format keeps. NaN and 0 become None."""
    distinct, position = np.unique(np.nan_to_num(days).astype(int), return_inverse=True)
    texts = np.array([date.fromordinal(day).isoformat() if day > 0 else None for day in distinct], object)
    return texts[position]


@dataclass(frozen=True)
class UnitAnswers:
    """The network's (outputs, units) ``answer`` on ``day``, an ordinal. Only ``usable`` units have one."""

    series: UnitSeries
    network: CropNetwork
    day: int
    answer: np.ndarray
    usable: np.ndarray
    fields: Fields | None

    @property
    def symbol(self) -> str:
        kinds = getattr(self.series.units, "geom_type", None)
        return "marker" if kinds is not None and kinds.dropna().str.contains("Point").all() else "fill"

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The ordinals and the (days, bands, units) values of some units, for the report."""
        chosen = np.flatnonzero(self.usable) if self.usable.any() else np.arange(len(self.usable))
        some = some_units(self.series, chosen[:: len(chosen) // _SAMPLED + 1])
        return next(cubes(some, self.day - self.network.lookback_days, self.day))

    def write(self, run: Run, columns: dict[str, Any], style: str, shifts: np.ndarray | int = 0) -> None:
        """Stage FIELDS_OUTPUT, with the columns that every crop task adds.

        Args:
            shifts: The days that were added to each unit's real dates.
        """
        if not run.outputs.wanted("fields_output"):
            return
        import pandas as pd

        last = np.where(self.series.days <= self.day, self.series.days, 0).max(0)
        shared = {
            "date": date_texts(np.full(len(last), self.day) - shifts),
            "days_since_clear": pd.array(np.where(last > 0, self.day - last, np.nan), "Int32"),
            "attended_dates": self._attended(shifts),
            "note": self._notes(last),
        }
        areas = self._areas_m2()
        sizes = {} if areas is None else area_columns(areas, getattr(run.job, "area_unit", None))
        write_units(run, "fields_output", self.series.units, {**columns, **sizes, **shared}, style)

    def _attended(self, shifts: np.ndarray | int) -> list[str | None]:
        """Per unit, the dates that got the most attention, the strongest first."""
        parts = []
        for days, values in cubes(self.series, self.day - self.network.lookback_days, self.day):
            shares = np.pad(self.network.attention(values, self.day - days), ((0, _ATTENDED_DATES), (0, 0)))
            top = np.argsort(-shares, 0, kind="stable")[:_ATTENDED_DATES]
            parts.append(np.pad(days, (0, _ATTENDED_DATES))[top] * (np.take_along_axis(shares, top, 0) > 0))
        best = np.hstack(parts) * self.usable
        return [", ".join(filter(None, own)) or None for own in date_texts((best - shifts) * (best > 0)).T]

    def _notes(self, last: np.ndarray) -> np.ndarray:
        stale = self.network.stale_days
        problems = [self.usable, last == 0, self.day - last > stale]
        notes = np.select(
            problems, ["", "no clear view", f"no clear view in {stale} days"], "too few clear views"
        )
        return (
            notes if self.fields is None else np.where(self.fields.reasons != "", self.fields.reasons, notes)
        )

    def _areas_m2(self) -> np.ndarray | None:
        units = self.series.units
        if self.fields:
            return self.fields.areas_m2
        if not getattr(units, "crs", None) or self.symbol == "marker":
            return None
        areas, shaped = np.full(len(units), np.nan), units.geometry.notna().to_numpy()
        areas[shaped] = shape_areas_m2(units.geometry.to_numpy()[shaped], units.crs)
        return areas


def answer_units(
    series: UnitSeries,
    network: CropNetwork,
    day: int,
    auxiliary: np.ndarray | None,
    fields: Fields | None,
    run: Run,
) -> UnitAnswers:
    """Summarise each unit by itself, and then answer for all of them together on the parcel graph."""
    parts = [
        network.summary(values, day - days)
        for days, values in cubes(series, day - network.lookback_days, day)
    ]
    summary, usable = (np.concatenate(part, -1) for part in zip(*parts, strict=True))
    edges = parcel_edges(series.units, summary, usable)
    run.log(f"Parcel graph: {usable.sum():,} fields or ids, with {edges.shape[1]:,} links.")
    if not usable.all():
        run.warn(
            f"{np.sum(~usable):,} of {len(usable):,} fields or ids have no result on {date.fromordinal(day)}, since "
            "they lack recent clear views. The column note gives the reason for each."
        )
    return UnitAnswers(series, network, day, network.parcels(summary, edges, auxiliary), usable, fields)
