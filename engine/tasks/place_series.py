"""The series of one pixel or field, from the inputs of a job, for the inspector."""

from dataclasses import fields
from datetime import date
from typing import Any

import numpy as np

from ...jobs.layer import Layer
from ...jobs.parameters import Extent
from ...jobs.shared import SeriesOptions
from ..imagery.columns import identifiers
from ..imagery.field_series import FieldSeries
from ..imagery.fields import Fields
from ..imagery.inputs import open_inputs
from ..imagery.long_table import ID_NAMES
from ..imagery.series import Series
from ..imagery.tables import require_column
from ..imagery.unit_series import match_ids
from ..run import Run


def place_series(original: Any, place: Any, layer: Layer, run: Run) -> dict[str, Any] | None:
    """Its ``name``, ``dates`` and ``values``, or None for a job that has no series.

    ``place`` is a row of a result, and ``layer`` holds that row alone.
    """
    if not getattr(original, "inputs", None):
        return None
    left, bottom, right, top = place.total_bounds.tolist()
    settings = {field.name: getattr(original, field.name, None) for field in fields(SeriesOptions)}
    options = SeriesOptions(
        **{
            **settings,
            "area": None,
            "fields": None,
            "extent": Extent(left, right, bottom, top, place.crs.to_wkt()),
        }
    )
    quiet = Run(options)
    run.resources.enter_context(quiet.resources)
    source = open_inputs(options, quiet)
    is_water = original.command.startswith("water") and {"green", "nir"} <= set(source.bands)
    bands = (
        ["green", "nir"]
        if is_water
        else [next(b for b in ("ndvi", "evi", *source.bands) if b in source.bands)]
    )
    if isinstance(source, Series):
        gathered = FieldSeries(Fields(layer, source.grid), source, bands)
        gathered.add(source.read(source.grid.window, bands), source.grid.window)
        source, unit = gathered.result(), 0
    else:
        column = require_column(
            place, [options.id_field] if options.id_field else ID_NAMES, "The result", "ID_FIELD"
        )
        if (unit := match_ids(identifiers(place[column]), source.units.index)[0]) < 0:
            return None
    days = [date.fromordinal(max(1, day)) for day in source.days[:, unit]]
    values = source.select(bands)[..., unit]
    curve = (values[:, 0] - values[:, 1]) / values.sum(1).clip(1e-4) if is_water else values[:, 0]
    clear = [
        (str(day), round(float(value), 3))
        for day, value in zip(days, curve, strict=True)
        if np.isfinite(value)
    ]
    name = "NDWI" if is_water else bands[0].upper()
    return {
        "name": f"{name}, {len(clear)} clear dates",
        "dates": [c[0] for c in clear],
        "values": [c[1] for c in clear],
    }
