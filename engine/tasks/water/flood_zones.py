"""The flooded area of each zone."""

import numpy as np
from rasterio.windows import Window

from ....jobs.layer import Layer
from ....jobs.water_change import FloodExtent
from ...imagery.fields import Fields, FieldSums
from ...imagery.grid import Grid
from ...imagery.tables import row_names
from ...outputs.areas import M2_PER_HECTARE
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.report import Section, Table
from ...outputs.styles import feature_style
from ...outputs.units import area_columns, write_units
from ...run import Run

_PARTS = ("dry", "water_before", "flooded")
_SHARES, _LISTED = (0.01, 0.1, 0.5), 30
_LEVELS = (
    LegendEntry(0, "Under 1% flooded", "#f7f7f7"),
    LegendEntry(1, "1 to 10%", "#fdd0a2"),
    LegendEntry(2, "10 to 50%", "#fd8d3c"),
    LegendEntry(3, "Over half", "#a63603"),
    LegendEntry(UNOBSERVED, "Mostly unobserved", "#999999"),
)


class FloodZones:
    """Counts each zone's classes while tiles pass by."""

    def __init__(self, layer: Layer, grid: Grid) -> None:
        self._zones = Fields(layer, grid)
        self._sums = FieldSums(self._zones.whole, len(_PARTS))

    def add(self, classes: np.ndarray, window: Window) -> None:
        self._sums.add(classes == np.arange(len(_PARTS))[:, None, None], window)

    def write(self, job: FloodExtent, run: Run) -> Section:
        """Stage ZONES_OUTPUT, and return the report's section on the worst zones."""
        zones = self._zones
        shares = dict(zip(_PARTS, np.nan_to_num(self._sums.means()) * zones.covered, strict=True))
        unseen = np.maximum(1 - sum(shares.values()), 0)
        flooded = np.where(unseen > 0.999, np.nan, shares["flooded"])
        level = np.digitize(flooded, _SHARES)
        columns = area_columns(zones.areas_m2, job.area_unit)
        for name, share in (
            ("flooded", flooded),
            ("water_before", shares["water_before"]),
            ("unobserved", unseen),
        ):
            columns |= area_columns(share * zones.areas_m2, job.area_unit, name)
        # A zone that was hardly seen must not look safe.
        level[(unseen > 0.5) & ~(flooded >= _SHARES[0])] = UNOBSERVED
        if job.zones_output:
            columns |= {"flooded_share": flooded.round(4), "flood_level": level, "reason": zones.reasons}
            write_units(run, "zones_output", zones.frame, columns, feature_style(_LEVELS, "flood_level"))
        names, hectares = row_names(zones.frame), zones.areas_m2 / M2_PER_HECTARE
        worst = np.argsort(-np.nan_to_num(flooded * hectares), kind="stable")[:_LISTED]
        rows = [
            [names[i], *(float(share * hectares[i]) for share in (flooded[i], unseen[i], 1))] for i in worst
        ]
        return Section(
            "The most flooded zones", table=Table(["Zone", "Flooded ha", "Unobserved ha", "Total ha"], rows)
        )
