"""Fallow and pasture, from images or from a table."""

import calendar
from typing import TYPE_CHECKING, Any

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.fallow import FallowPasture
from ...imagery.inputs import open_inputs
from ...imagery.series import Series
from ...inference.blocks import trim
from ...inference.model_file import open_model
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import M2_PER_HECTARE
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED
from ...outputs.preview import Preview
from ...run import Run
from .curves import liveliest_months, summary
from .images import SeasonImages
from .layers import UNKNOWN
from .network import CROPLAND, FALLOW, PASTURE, FallowNetwork
from .report import Outcome, write_fallow_report
from .season import check_gaps, choose_season, southern, usable_bands

if TYPE_CHECKING:
    from ...imagery.unit_series import UnitSeries
    from .votes import FieldVotes

_AREAS = {"FALLOW": FALLOW.code, "PASTURE": PASTURE.code, "CROPLAND": CROPLAND.code, "UNOBSERVED": UNOBSERVED}
_SAMPLE_SIDE = 64


def map_fallow(job: FallowPasture, run: Run) -> dict[str, Any]:
    network = FallowNetwork(open_model(job.model, "fallow"), job.device, run.log, job.min_dates)
    source = open_inputs(job, run)
    outcome = (
        _map_images(job, source, network, run)
        if isinstance(source, Series)
        else _map_table(job, source, network, run)
    )
    if outcome.has(PASTURE.code) and network.trust[PASTURE.code] < 1:
        run.warn(
            "Pasture is the least reliable class in a new region, and its confidence is low for that reason. "
            f"It is confused with hay, orchards and wild grass. {'Fine' if job.land_use else 'Give LAND_USE, or fine'}"
            "-tune the model on a few of your own fields."
        )
    if job.report:
        write_fallow_report(job, outcome, network, run)
    areas = outcome.areas_m2
    results = {
        f"{name}_AREA_HA": round(areas[code] / M2_PER_HECTARE, 4) for name, code in _AREAS.items() if areas
    }
    return results | ({"REVIEW_COUNT": int(outcome.units.columns["review"].sum())} if outcome.units else {})


def _map_images(job: FallowPasture, series: Series, network: FallowNetwork, run: Run) -> Outcome:
    if not job.output and (job.confidence or not job.fields):
        raise InputError("OUTPUT is required, unless only the results of FIELDS are wanted.")
    images = SeasonImages(job, series, network.reads_embedding, run)
    _prepare(job, images, network, run)
    votes = None
    if job.fields:
        from .votes import FieldVotes

        votes = FieldVotes(job, images, len(network.legend))
    result = _classify(job, images, network, votes, run)
    outcome = Outcome(images.season, result)
    if votes:
        from .fields import describe_fields

        findings = votes.findings(network.sight)
        outcome = Outcome(images.season, result, describe_fields(job, findings, images.season, network, run))
    elif job.fields_output:
        from .delineation import write_patches

        write_patches(job, result, run)
    return outcome


def _prepare(job: FallowPasture, images: SeasonImages, network: FallowNetwork, run: Run) -> None:
    if len(images.ordinals) < network.sight.least_dates:
        raise InputError(
            f"The season {images.season} has only these dates: {', '.join(map(str, images.series.dates))}. "
            f"Telling fallow from a harvested crop takes {network.sight.least_dates}. Add images, or lower MIN_DATES."
        )
    if network.sight.needs_summer:
        check_gaps(images.calendar.days, images.season, images.south, run)
    if not (job.fields or job.land_use or job.area):
        run.warn(
            "Nothing limits the map to farmland, so desert, bare rock and dry range are counted as fallow. "
            "Give FIELDS or LAND_USE before you use the areas."
        )
    if job.et and not job.fields:
        run.warn("ET is ignored, since water use is given per field. Give FIELDS.")
    if network.has_window:
        network.months = liveliest_months(images.sample_curves(), images.season.first_month(images.south))
        names = (
            calendar.month_name[(month + 6 * images.south) % 12 + 1] for month in network.months.tolist()
        )
        run.log(f"The model reads the months of most change: {', '.join(names)}.")


def _classify(
    job: FallowPasture, images: SeasonImages, network: FallowNetwork, votes: "FieldVotes | None", run: Run
) -> ClassMap:
    grid, halo, checks = images.series.grid, network.halo, images.season.checks(images.south)
    result = ClassMap(run, images.series.place, network.legend)
    shape = len(images.ordinals), len(images.bands)
    sample, land_use = Preview(grid, shape[0] * shape[1], _SAMPLE_SIDE), Preview(grid)

    def compute(arrays: Arrays, window: Window) -> ClassTile:
        answer = network.classify(images.pixels(arrays), checks, window)
        inner = {name: trim(array, halo) for name, array in arrays.items()}
        sample.add(inner["values"].reshape(-1, window.height, window.width), window)
        if job.land_use:
            land_use.add(inner["land_use"], window)
        tile = result.tile(answer.classes, answer.confidence() if result.wants_confidence else None, window)
        if votes:
            votes.add(answer._replace(classes=tile.classes), inner, window)
        return tile

    tiling = Tiling.following(images.series.leading_band, grid, images.values_per_pixel)
    tiles = map_tiles(grid, tiling, images.read, compute, halo, run.progress)
    if job.output:
        result.write(tiles)
    else:
        for _, tile in tiles:
            result.areas_m2.update(tile.areas_m2)
    values = sample.values.reshape(*shape, -1)
    values = values[..., network.sight.enough(np.isfinite(values[:, 0]))]
    network.familiarity.check(summary(images.calendar.curves(values, images.bands)), run)
    if (
        job.land_use
        and (share := np.mean(land_use.values[0][np.isfinite(result.preview.values[0])] == UNKNOWN)) > 0.05
    ):
        run.warn(
            f"LAND_USE has no data for {share:.0%} of the area, where nothing limits the map to farmland."
        )
    return result


def _map_table(job: FallowPasture, series: "UnitSeries", network: FallowNetwork, run: Run) -> Outcome:
    # These import pandas, which a raster run can do without.
    from .fields import Findings, describe_fields
    from .layers import not_farmland, unit_layers
    from .tables import classify_units, clear_series, local_days, unit_areas_m2

    if not (job.fields_output or job.report):
        raise InputError("INPUTS is a table, which gives no raster. Set FIELDS_OUTPUT.")
    if job.output or job.confidence:
        run.log("INPUTS is a table, so no raster is written.")
    season = choose_season(job, series.dates, run)
    south = southern(job, None if job.hemisphere else series.latitudes(), len(series.units), run)
    bands = usable_bands(series.bands, job.inputs[0].title, run)
    series = clear_series(series, bands, season.start.toordinal(), season.end.toordinal())
    days = local_days(series, south)
    if network.sight.needs_summer and np.isfinite(days).any():
        check_gaps(np.unique(days[np.isfinite(days)]), season, bool(south.mean() > 0.5), run)
    layers = unit_layers(job, series.units, network.reads_embedding, run)
    answer = classify_units(network, series, season, south, layers, run)
    too_few = np.where(
        network.sight.enough(np.isfinite(days)), "not seen through the growing season", "too few clear dates"
    )
    doubts = (
        {"LAND_USE says that it is not farmland": not_farmland(layers["land_use"])} if job.land_use else {}
    )
    reasons = np.where(answer.classes == UNOBSERVED, too_few, "")
    findings = Findings(series, south, answer, reasons, unit_areas_m2(series), doubts)
    return Outcome(season, None, describe_fields(job, findings, season, network, run))
