"""Land-use change between two results of Fallow and pasture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.fallow import LandUseChange
from ..imagery.band import single_band
from ..imagery.classified import ClassRaster
from ..imagery.fields import Fields
from ..imagery.inputs import is_table
from ..imagery.place import find_place
from ..imagery.reader import Reader
from ..inference.tiling import Arrays, Tiling, map_tiles
from ..outputs.areas import M2_PER_HECTARE, PixelAreas, area_units, describe_area, unit_label
from ..outputs.class_map import ClassMap, ClassTile
from ..outputs.legend import UNOBSERVED
from ..outputs.report import Section, Table, write_report
from ..outputs.vectors import write_vector
from ..run import Run
from .fallow.network import FALLOW
from .fallow.transitions import SLOTS, UNSEEN, Changes, change_codes, change_legend, class_names, zone_names

_MOST_ZONES_LISTED = 60


def map_change(job: LandUseChange, run: Run) -> dict[str, Any]:
    if is_table(job.before) != is_table(job.after):
        raise InputError("BEFORE and AFTER must both be class rasters, or both be field layers.")
    if is_table(job.before):
        from .fallow.field_change import compare_fields

        changes = compare_fields(job, run)
    else:
        changes = _compare_rasters(job, run)
    known = changes.amounts[0, :UNSEEN, :UNSEEN]
    if not known.any():
        raise InputError("No land has a class in both BEFORE and AFTER. Check that they cover the same area.")
    if (unseen := 1 - known.sum() / changes.amounts[0].sum()) > 0.1:
        run.warn(f"{unseen:.0%} is unobserved in one year or both, and does not count as change.")
    if job.table:
        write_vector(run, "table", _from_to(job, changes))
    totals = _totals(changes.amounts[0])
    if job.report:
        _report(job, changes, totals, run)
    return {
        f"{name}_AREA_HA": round(area / M2_PER_HECTARE, 4) for name, area in totals.items() if changes.in_m2
    }


def _totals(amounts: np.ndarray) -> dict[str, float]:
    known = amounts[:UNSEEN, :UNSEEN]
    stayed = known[FALLOW.code, FALLOW.code]
    return {
        "CHANGED": float(known.sum() - known.trace()),
        "NEWLY_FALLOW": float(known[:, FALLOW.code].sum() - stayed),
        "NO_LONGER_FALLOW": float(known[FALLOW.code].sum() - stayed),
    }


def _compare_rasters(job: LandUseChange, run: Run) -> Changes:
    maps = [ClassRaster(layer, run) for layer in (job.before, job.after)]
    names = class_names({side.title: side.names.values() for side in maps})
    finest = min((side.grid for side in reversed(maps)), key=lambda grid: round(grid.pixel_size_m, 1))
    if not all(finest.crop(side.grid.bounds_in(finest.crs)) for side in maps):
        raise InputError("BEFORE and AFTER do not overlap. Check the layers and their coordinate systems.")
    if maps[0].grid != maps[1].grid:
        run.log(
            f"The two grids differ. Both are read on that of {finest.pixel_size_m:.3g} m, by nearest neighbour."
        )
    place = find_place(finest, job, job.after.title, run)
    grid, bands = place.grid, [single_band(layer) for layer in (job.before, job.after)]
    reader, pixel_areas = run.resources.enter_context(Reader(grid)), PixelAreas(grid)
    zones = Fields(job.zones, grid) if job.zones else None
    titles = zone_names(job, zones.frame) if zones else []
    amounts, result = np.zeros((1 + len(titles), SLOTS**2)), ClassMap(run, place, change_legend(names))

    def compute(arrays: Arrays, window: Window) -> tuple[ClassTile, np.ndarray, np.ndarray]:
        before, after = (
            _slots(values, side, names) for values, side in zip(arrays["codes"], maps, strict=True)
        )
        pairs, areas, inside = (before * SLOTS + after).ravel(), pixel_areas.of(window), place.inside(window)
        weights = (areas if inside is None else areas * inside).ravel()
        rows, sums = np.zeros(1, int), np.bincount(pairs, weights, SLOTS**2)
        if zones:
            owners, pixels, starts = zones.whole.members(window)
            keys = (
                np.repeat(np.arange(len(owners)) * SLOTS**2, np.diff(starts, append=len(pixels)))
                + pairs[pixels]
            )
            rows, sums = (
                np.append(0, owners + 1),
                np.append(sums, np.bincount(keys, weights[pixels], len(owners) * SLOTS**2)),
            )
        return result.tile(change_codes(before, after), None, window), rows, sums.reshape(len(rows), -1)

    def tiles() -> Iterator[tuple[Window, ClassTile]]:
        tiling = Tiling.following(bands[1], grid, 8)
        for window, (tile, rows, sums) in map_tiles(
            grid, tiling, lambda w: {"codes": reader.read(bands, w)}, compute, 0, run.progress
        ):
            amounts[rows] += sums
            yield window, tile

    if job.output:
        result.write(tiles())
    else:
        for _ in tiles():
            pass
    if zones:
        amounts[1:, -1] += np.nan_to_num(zones.areas_m2 * (1 - zones.covered))
        if lost := np.sum(zones.reasons != ""):
            run.warn(f"{lost:,} zones hold no pixel of the maps.")
    picture = result.preview.class_picture(result.legend) if job.report else ""
    return Changes(names, titles, amounts.reshape(-1, SLOTS, SLOTS), picture)


def _slots(values: np.ndarray, side: ClassRaster, names: list[str]) -> np.ndarray:
    """The position in ``names`` of each pixel's class, or UNSEEN."""
    table = np.full(UNOBSERVED + 1, -1, np.int16)
    for code, name in (side.names or dict(enumerate(names[:4]))).items():
        table[code] = names.index(name)
    table[UNOBSERVED] = UNSEEN
    values = np.nan_to_num(values, nan=UNOBSERVED)
    codes = values.clip(0, UNOBSERVED).astype(np.uint8)
    slots = table[codes]
    if (wrong := (slots < 0) | (codes != values)).any():
        raise InputError(
            f"{side.title} has the value {values[wrong][0]:g}, which is no class of Fallow and pasture. "
            "Choose the class raster of that algorithm."
        )
    return slots


def _label(changes: Changes, slot: int) -> str:
    return "unobserved" if slot == UNSEEN else changes.names[slot]


def _from_to(job: LandUseChange, changes: Changes) -> pd.DataFrame:
    amounts = changes.amounts[1:] if changes.zones else changes.amounts
    zone, before, after = np.nonzero(amounts)
    found = amounts[zone, before, after]
    sizes = (
        {f"area_{name}": size for name, size in area_units(job.area_unit).items()}
        if changes.in_m2
        else {"fields": 1.0}
    )
    return pd.DataFrame(
        {
            **({"zone": np.take(changes.zones, zone)} if changes.zones else {}),
            "from_class": [_label(changes, slot) for slot in before.tolist()],
            "to_class": [_label(changes, slot) for slot in after.tolist()],
            **{name: (found / size).round(4) for name, size in sizes.items()},
            "share": (found / amounts.sum((1, 2))[zone]).round(4),
        }
    )


def _report(job: LandUseChange, changes: Changes, totals: dict[str, float], run: Run) -> None:
    unit, size = list(area_units(job.area_unit).items())[-1] if changes.in_m2 else ("fields", 1.0)
    whole, slots = changes.amounts[0] / size, [*range(len(changes.names)), UNSEEN]
    labels = [_label(changes, slot).capitalize() for slot in slots]
    rows = [
        [label, *whole[slot, slots].tolist(), float(whole[slot].sum())]
        for label, slot in zip(labels, slots, strict=True)
    ]
    rows.append(["Total after", *whole[:, slots].sum(0).tolist(), float(whole.sum())])
    caution = "An error in either map appears as change, so small amounts may not be real."
    sections = [
        Section(
            f"From (rows) and to (columns), in {unit_label(unit)}",
            caution,
            Table(["", *labels, "Total before"], rows),
        )
    ]
    if changes.picture:
        shown = [entry for entry in change_legend(changes.names) if whole[divmod(entry.code, 10)]]
        key = [[entry.name, float(whole[divmod(entry.code, 10)])] for entry in shown]
        table = Table(["Change", unit_label(unit)], key, [entry.colour for entry in shown])
        sections.append(Section("Map", "Grey is unobserved.", table, [("Land-use change", changes.picture)]))
    if changes.zones:
        rows = [
            [name, *(value / size for value in _totals(own).values())]
            for name, own in zip(changes.zones, changes.amounts[1:], strict=True)
        ]
        rows = sorted(rows, key=lambda row: row[1], reverse=True)[:_MOST_ZONES_LISTED]
        table = Table(["Zone", "Changed", "Newly fallow", "No longer fallow"], rows)
        sections.append(Section(f"The zones that changed most, in {unit_label(unit)}", table=table))
    new, gone = (
        describe_area(totals[name], job.area_unit) if changes.in_m2 else f"{totals[name]:,.0f} fields"
        for name in ("NEWLY_FALLOW", "NO_LONGER_FALLOW")
    )
    write_report(run, f"Newly fallow: {new}. No longer fallow: {gone}.", sections)
