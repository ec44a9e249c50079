"""Sample points: for an assessment, or for the next round of labelling."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from ...jobs.accuracy import SamplePoints
from ...jobs.errors import InputError
from ..imagery import columns
from ..imagery.band import single_band
from ..imagery.classified import ClassLayer, ClassRaster
from ..imagery.inputs import is_table
from ..imagery.tables import require_column
from ..outputs.styles import label_style
from ..outputs.vectors import write_vector
from ..run import Run

STRATIFIED, LEAST_CERTAIN = "stratified random", "least certain"


def sample_points(job: SamplePoints, run: Run) -> dict[str, Any]:
    random, is_targeted = np.random.default_rng(job.seed), bool(job.confidence or job.least_certain)
    candidates, areas, crs = (_from_fields if is_table(job.input) else _from_raster)(job, random, run)
    if is_targeted:
        chosen = _spread(candidates.dropna().sort_values("rank", kind="stable"), job.count)
    else:
        shares = allocate(areas, job.count)
        ordered = candidates.sort_values("rank")
        chosen = ordered[ordered.groupby("map_class").cumcount() < ordered.map_class.map(shares)]
        # In a random order, so that the order does not hint at the class.
        chosen = chosen.sample(frac=1, random_state=random)
    if chosen.empty:
        raise InputError("The map and its confidence have no place in common. Use the outputs of one run.")
    if len(chosen) < job.count:
        run.warn(f"The map has room for only {len(chosen):,} of the {job.count:,} points.")
    run.log(
        "Points: " + ", ".join(f"{name} {n}" for name, n in chosen.map_class.value_counts().items()) + "."
    )
    table = {
        "id": np.arange(len(chosen)) + 1,
        "label": pd.array([None] * len(chosen), "string"),
        "map_class": chosen.map_class.to_numpy(),
        "design": LEAST_CERTAIN if is_targeted else STRATIFIED,
    }
    points = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(chosen.x, chosen.y), crs=crs)
    write_vector(run, "output", points, label_style(list(areas.index)))
    return {}


def allocate(areas: pd.Series, count: int) -> pd.Series:
    """Half of the points equally and half by area, so that rare classes are assessed too."""
    areas = areas[areas > 0]
    if count < 2 * len(areas):
        raise InputError(f"COUNT must be at least {2 * len(areas)}, which is two points for each class.")
    shares = (areas / areas.sum() + 1 / len(areas)) / 2
    return 2 + pd.Series(np.diff(np.rint(shares.cumsum() * (count - 2 * len(areas))), prepend=0), areas.index)


def _spread(ranked: pd.DataFrame, count: int) -> pd.DataFrame:
    """The first rows that keep their distance from each other, at the widest spacing that gives enough."""
    places, chosen = ranked[["x", "y"]].to_numpy(), list[int]()
    if len(places) <= count:
        return ranked
    tree, spacing = KDTree(places), np.ptp(places, axis=0).max() / count**0.5 / 2
    for distance in spacing / 2.0 ** np.arange(20):
        chosen, free = [], np.ones(len(places), bool)
        for index in range(len(places)):
            if free[index] and len(chosen) < count:
                chosen.append(index)
                free[tree.query_ball_point(places[index], distance)] = False
        if len(chosen) == count:
            break
    return ranked.iloc[chosen]


def _from_raster(
    job: SamplePoints, random: np.random.Generator, run: Run
) -> tuple[pd.DataFrame, pd.Series, str]:
    """Candidates with a ``rank``, of which the lowest are taken; each class's area; and the CRS."""
    if job.least_certain and not job.confidence:
        raise InputError("For the least certain places of a raster, set CONFIDENCE to its confidence layer.")
    raster, areas, kept = ClassRaster(job.input, run), pd.Series(dtype=float), None
    grid, confidence = raster.grid, single_band(job.confidence) if job.confidence else None
    cell = max(1, int((grid.width * grid.height / (16 * job.count)) ** 0.5))
    for window, codes in raster.tiles(run):
        rows, columns = np.nonzero(codes >= 0)
        sizes, codes = raster.pixel_areas.of(window)[rows, columns], codes[rows, columns]
        areas = areas.add(pd.Series(np.bincount(codes, sizes)), fill_value=0)
        # The lowest of these draws are a sample in proportion to ground area.
        rank = random.exponential(size=len(rows)) / sizes
        if confidence:
            rank = raster.reader.read([confidence], window)[0, rows, columns]
        rows, columns = rows + window.row_off, columns + window.col_off
        group = rows // cell * grid.width + columns // cell if confidence else codes
        found = pd.DataFrame({"row": rows, "column": columns, "code": codes, "rank": rank, "group": group})
        if kept is not None and not confidence:
            full = kept.groupby("group")["rank"].agg(["max", "size"]).query("size >= @job.count")["max"]
            found = found[~(found["rank"] > found.group.map(full))]
        kept = (
            pd.concat([kept, found]).sort_values("rank").groupby("group").head(1 if confidence else job.count)
        )
    assert kept is not None
    xs, ys = grid.coordinates(kept.row.to_numpy() + 0.5, kept.column.to_numpy() + 0.5)
    found = pd.DataFrame(
        {"x": xs, "y": ys, "map_class": list(map(raster.name, kept.code)), "rank": kept["rank"].to_numpy()}
    )
    areas = areas[areas > 0].reindex(sorted({*raster.names, *areas.index[areas > 0]}), fill_value=0)
    return found, areas.rename(raster.name), grid.crs.to_wkt()


def _from_fields(
    job: SamplePoints, random: np.random.Generator, run: Run
) -> tuple[pd.DataFrame, pd.Series, str]:
    layer = ClassLayer(job.input, job.class_field)
    if not layer.has_areas:
        raise InputError(
            f"{job.input.title} has no polygons to put points in. Choose a field layer or a raster."
        )
    if job.confidence:
        raise InputError(
            "A field layer has its own confidence. Leave CONFIDENCE empty, and set LEAST_CERTAIN."
        )
    usable = (layer.classes != "").to_numpy() & (layer.sizes > 0)
    frame, classes, sizes = (
        layer.frame[usable],
        layer.classes[usable],
        pd.Series(layer.sizes[usable], layer.frame.index[usable]),
    )
    areas = sizes.groupby(classes).sum()
    if job.least_certain:
        rank = columns.numbers(
            frame[require_column(frame, ["confidence"], job.input.title, "INPUT")], job.input.title
        )
    else:
        # A field may be drawn twice, which keeps each hectare equally likely.
        draws = [
            random.choice(sizes.index[classes == name], int(count), p=sizes[classes == name] / areas[name])
            for name, count in allocate(areas, job.count).items()
        ]
        rank = pd.Series(0.0, np.concatenate(draws))
    xs, ys = shapely.get_coordinates(frame.geometry[rank.index].representative_point()).T
    found = {"x": xs, "y": ys, "map_class": classes[rank.index].to_numpy(), "rank": rank.to_numpy()}
    return pd.DataFrame(found), areas, frame.crs.to_wkt()
