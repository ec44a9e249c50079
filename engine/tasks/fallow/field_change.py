"""Land-use change between two field layers, joined by id."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from ....jobs.errors import InputError
from ....jobs.fallow import LandUseChange
from ....jobs.layer import Layer
from ...imagery.classified import ClassLayer
from ...imagery.columns import identifiers, numbers
from ...imagery.long_table import ID_NAMES
from ...imagery.tables import find_column, read_features, require_column
from ...imagery.unit_series import match_ids
from ...outputs.areas import M2_PER_HECTARE, shape_areas_m2
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.styles import feature_style
from ...outputs.units import write_units
from ...run import Run
from .report import field_picture
from .transitions import SLOTS, UNSEEN, Changes, change_codes, change_legend, class_names, zone_names


def compare_fields(job: LandUseChange, run: Run) -> Changes:
    if job.extent or job.area:
        raise InputError("EXTENT and AREA limit rasters only. Select the fields, or give ZONES.")
    old, new = (ClassLayer(layer, None) for layer in (job.before, job.after))
    texts = [side.classes.str.lower() for side in (old, new)]
    names = class_names(
        {
            layer.title: sorted(set(text) - {""})
            for layer, text in zip((job.before, job.after), texts, strict=True)
        }
    )
    earlier, after = (
        text.map({"": UNSEEN} | {n: i for i, n in enumerate(names)}).to_numpy(int) for text in texts
    )
    position = _match(job, old, new, run)
    before = np.where(position >= 0, earlier[position], UNSEEN)
    sizes, in_m2 = _sizes(new, job.after)
    zones, amounts = _by_zone(job, new, before * SLOTS + after, sizes)
    codes, legend = change_codes(before, after), change_legend(names)
    if job.fields_output:
        labels = {UNOBSERVED: "unobserved"} | {entry.code: entry.name.lower() for entry in legend}
        columns = {
            "class_before": np.array([*names, *["unobserved"] * SLOTS])[before],
            "change": pd.Series(codes).map(labels).to_numpy(),
            "change_code": codes.astype(np.int32),
        }
        shown = (*legend, LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR))
        style = feature_style(shown, "change_code", "fill" if new.has_areas else "marker")
        write_units(run, "fields_output", new.frame, columns, style)
    if job.output:
        run.log("BEFORE and AFTER are field layers, so no raster is written.")
    picture = field_picture(new.frame, codes, legend) if job.report and new.has_areas else ""
    return Changes(names, zones, amounts.reshape(-1, SLOTS, SLOTS), picture, in_m2)


def _match(job: LandUseChange, old: ClassLayer, new: ClassLayer, run: Run) -> np.ndarray:
    """The earlier row of each later field, or -1."""
    ids = []
    for side, layer in ((old, job.before), (new, job.after)):
        column = require_column(
            side.frame, [job.id_field] if job.id_field else ID_NAMES, layer.title, "ID_FIELD"
        )
        ids.append(identifiers(side.frame[column]))
        if not ids[-1].is_unique:
            twice = ids[-1][ids[-1].duplicated()].iloc[0]
            raise InputError(
                f'{layer.title} has the id "{twice}" twice. Set ID_FIELD to a column that is unique.'
            )
    position = match_ids(ids[1], pd.Index(ids[0]))
    if old.has_areas and new.has_areas:
        first, second = (
            old.frame.geometry.to_crs(new.frame.crs).to_numpy()[position],
            new.frame.geometry.to_numpy(),
        )
        shared = shapely.area(shapely.intersection(first, second))
        position[shared < 0.5 * np.maximum(shapely.area(first), shapely.area(second))] = -1
    if (position < 0).mean() > 0.5:
        raise InputError(
            "Most fields of AFTER have no field with the same id and place in BEFORE. "
            "Check ID_FIELD, or compare the two class rasters."
        )
    if (position < 0).any():
        run.warn(
            f"{np.sum(position < 0):,} fields of AFTER are new or redrawn, so their earlier class is unobserved."
        )
    if gone := len(ids[0]) - np.sum(position >= 0):
        run.warn(f"{gone:,} fields of BEFORE have no match in AFTER, and are left out.")
    return position


def _sizes(side: ClassLayer, layer: Layer) -> tuple[np.ndarray, bool]:
    if not side.has_areas and (column := find_column(side.frame, ["area_ha"])):
        return numbers(side.frame[column], layer.title).fillna(0).to_numpy() * M2_PER_HECTARE, True
    return side.sizes, side.has_areas


def _by_zone(
    job: LandUseChange, side: ClassLayer, pairs: np.ndarray, sizes: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """A field that crosses a zone's boundary is divided there."""
    whole = np.bincount(pairs, sizes, SLOTS**2)
    if not job.zones:
        return [], whole
    if not side.has_areas:
        raise InputError(f"ZONES needs polygons, and {job.after.title} has none. Use the GeoPackage result.")
    zones: Any = read_features(job.zones).to_crs(side.frame.crs)
    outlines, fields = zones.make_valid().to_numpy(), side.frame.geometry.to_numpy()
    zone, field = shapely.STRtree(fields).query(outlines, "intersects")
    if not len(zone):
        raise InputError(f"No zone of {job.zones.title} touches a field. Check its coordinate system.")
    shapely.prepare(outlines)
    areas, cut = sizes[field], ~shapely.contains(outlines[zone], fields[field])
    areas[cut] = shape_areas_m2(shapely.intersection(outlines[zone[cut]], fields[field[cut]]), side.frame.crs)
    parts = np.bincount(zone * SLOTS**2 + pairs[field], areas, len(zones) * SLOTS**2)
    return zone_names(job, zones), np.append(whole, parts)
