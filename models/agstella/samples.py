"""A training job's inputs as samples."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from ...engine.imagery.inputs import open_inputs
from ...engine.imagery.labelled_series import LabelledSeries, labelled_series
from ...engine.imagery.series import Series
from ...engine.imagery.unit_series import UnitSeries
from ...engine.run import Run
from ...engine.tasks.fallow.curves import BANDS, on_shared_days
from ...engine.tasks.fallow.images import SeasonImages
from ...engine.tasks.fallow.layers import unit_layers
from ...engine.tasks.fallow.season import LEAST_DATES, Season, Sight, choose_season, southern, usable_bands
from ...engine.tasks.fallow.tables import clear_series, local_days
from ...engine.tasks.fallow.water_use import rain_correlation
from ...jobs.errors import InputError
from ...jobs.fallow import TrainFallow
from ..training.classes import assign_classes, check_classes
from .chips import ChipSamples
from .config import StellaConfig
from .tuning import UnitSamples
from .views import Observed

_MOST_PER_CLASS = 6000
_SYNONYMS = {
    **dict.fromkeys(("idle", "fallowed", "fallow/idle", "fallow/idle cropland"), "fallow"),
    **dict.fromkeys(("crop", "crops", "cropped"), "cropland"),
    **dict.fromkeys(("grass", "grassland", "grass/pasture"), "pasture"),
}


@dataclass(frozen=True)
class TrainingSet:
    """The samples, the names of their classes, how well they were seen, and the month that opens their season."""

    samples: UnitSamples | ChipSamples
    names: list[str]
    sight: Sight
    first_month: int


def read_samples(
    job: TrainFallow, config: StellaConfig, known: list[str], random: np.random.Generator, run: Run
) -> TrainingSet:
    """``known`` are the base model's classes, which keep their codes."""
    source = open_inputs(job, run)
    labelled, season, south, images = _open(job, source, config, random, run)
    series = clear_series(
        labelled.series, labelled.series.bands, season.start.toordinal(), season.end.toordinal()
    )
    days, values = on_shared_days(local_days(series, south), series.select(BANDS))
    codes, names = _classes(job, labelled.labels, known, run)
    seen, mostly_south = np.isfinite(values[:, 0]), bool(south.mean() > 0.5)
    least = int(np.clip(np.median(seen.sum(0)), 1, LEAST_DATES))
    sight = Sight(
        least,
        least == LEAST_DATES and bool(Sight().watched(seen, days, season.checks(mostly_south)).mean() > 0.5),
    )
    clear = sight.enough(seen)
    check_classes(codes[codes >= 0], labelled.groups[codes >= 0], names, run, clear[codes >= 0])
    shuffled = random.permutation(np.flatnonzero(clear & (codes >= 0)))
    kept = np.sort(shuffled[pd.Series(codes[shuffled]).groupby(codes[shuffled]).cumcount() < _MOST_PER_CLASS])
    places = _places(source, labelled).iloc[kept]
    correlation = _correlation(job, season, places, run)
    samples: UnitSamples | ChipSamples
    if images and config.halo:
        pixels = pd.DataFrame(labelled.series.units[["row", "column"]]).iloc[kept]
        own = {
            "code": codes[kept],
            "group": labelled.groups[kept],
            "correlation": correlation.get("correlation", np.nan),
        }
        samples = ChipSamples(images, pixels.assign(**own), config)
    else:
        layers = unit_layers(job, places, config.embedding, run) | correlation
        samples = UnitSamples(Observed(days, values)[kept], codes[kept], labelled.groups[kept], layers)
    return TrainingSet(samples, names, sight, season.first_month(mostly_south))


def _open(
    job: TrainFallow, source: Series | UnitSeries, config: StellaConfig, random: np.random.Generator, run: Run
) -> tuple[LabelledSeries, Season, np.ndarray, SeasonImages | None]:
    if isinstance(source, Series):
        images = SeasonImages(job, source, config.embedding, run)
        if config.is_paper:
            images.series.require(BANDS[1:])
        labelled = labelled_series(images.series, job, images.bands, random, run)
        return labelled, images.season, np.full(len(labelled.labels), images.south), images
    if config.is_paper or job.neighbours:
        raise InputError(
            "The paper network and NEIGHBOURS need images, but INPUTS is a table. Use the fast network alone."
        )
    season = choose_season(job, source.dates, run)
    labelled = labelled_series(source, job, usable_bands(source.bands, job.inputs[0].title, run), random, run)
    return labelled, season, southern(job, labelled.latitudes, len(labelled.labels), run), None


def _classes(job: TrainFallow, labels: pd.Series, known: list[str], run: Run) -> tuple[np.ndarray, list[str]]:
    own = {name.casefold(): name for name in known[len(job.classes) :]}
    codes, names = assign_classes(labels, job, run, _SYNONYMS | own)
    merged = known + [name for name in names if name.casefold() not in map(str.casefold, known)]
    lower = [name.casefold() for name in merged]
    return np.array([*(lower.index(name.casefold()) for name in names), -1])[codes], merged


def _places(source: Series | UnitSeries, labelled: LabelledSeries) -> Any:
    """A frame that says where each sample is, and for a table has its id as the index."""
    units = labelled.series.units
    if isinstance(source, Series):
        xs, ys = source.grid.coordinates(units.row.to_numpy() + 0.5, units.column.to_numpy() + 0.5)
        columns = pd.DataFrame(units).drop(columns="geometry", errors="ignore")
        return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(xs, ys), crs=source.grid.crs.to_wkt())
    own = source.units.iloc[labelled.groups]
    return units.set_axis(own.index) if getattr(units, "crs", None) and not hasattr(own, "crs") else own


def _correlation(job: TrainFallow, season: Season, places: pd.DataFrame, run: Run) -> dict[str, np.ndarray]:
    if bool(job.et) != bool(job.precipitation):
        run.warn("ET and PRECIPITATION guide the training only together, so the one given is ignored.")
    if not (job.et and job.precipitation):
        return {}
    correlation = rain_correlation(job, job.precipitation, season, places, run)
    if np.isnan(correlation).all():
        raise InputError(
            "ET and PRECIPITATION share fewer than four months of the season at every label. Check their dates."
        )
    run.log(
        f"The hydroclimatic loss uses ET and precipitation at {np.isfinite(correlation).mean():.0%} of the labels."
    )
    return {"correlation": correlation}
