"""The user's own classes, from a season of images and a model trained on them."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
from rasterio.windows import Window

from ....jobs.crops import LandCover
from ....jobs.errors import InputError, ModelError
from ...imagery.auxiliary import AuxiliaryRasters, read_auxiliary_tables
from ...imagery.series import Series
from ...inference.model_file import damaged, open_model
from ...inference.tiling import Arrays
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.report import Section, write_report
from ...run import Run
from .inputs import ordinals
from .network import CropNetwork
from .run import CropRun, count_section, open_source, probability_of, softmax
from .stages import best_class

if TYPE_CHECKING:
    from ...imagery.unit_series import UnitSeries

YEAR_DAYS = 365.25
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288", "#882255")


@dataclass(frozen=True)
class Season:
    """What a land cover model was trained on, from its card.

    Attributes:
        end: The ordinal of the last day of the training season. Other years end a whole year apart.
        months: Those with training images, from 1.
        least_views: Fewer clear views than this give no class.
        auxiliary: The mean and the spread of each variable, by name.
    """

    end: int
    months: list[int]
    least_views: int
    auxiliary: dict[str, list[float]]

    def ends(self, days: np.ndarray) -> np.ndarray:
        """For each column of (dates, units) ordinals, the end of the latest season that it covers well."""
        latest = np.ceil((days.max(0) - self.end - 1) / YEAR_DAYS)
        options = [self.end + np.round(years * YEAR_DAYS).astype(int) for years in (latest, latest - 1)]
        newer, older = (self.covered(days, end) for end in options)
        return np.where(newer >= 0.9 * older, *options)

    def covered(self, days: np.ndarray, end: np.ndarray | int) -> np.ndarray:
        """The share of the training months in which each column has a date, in the year up to ``end``."""
        months = months_of(days) * ((days <= end) & (days > end - YEAR_DAYS))
        return np.mean([(months == month).any(0) for month in self.months], 0)

    def standardised(self, names: Sequence[str], values: np.ndarray) -> np.ndarray:
        """(variables, ...) values in the model's order and scale. What is missing is 0, the mean."""
        result = np.zeros((len(self.auxiliary), *values.shape[1:]), np.float32)
        for row, (name, (mean, spread)) in enumerate(self.auxiliary.items()):
            if name in names:
                result[row] = np.nan_to_num((values[names.index(name)] - mean) / spread).clip(-4, 4)
        return result


def months_of(days: np.ndarray) -> np.ndarray:
    return (np.datetime64("0000-12-31") + days).astype("datetime64[M]").astype(int) % 12 + 1


def legend_of(names: Sequence[str]) -> Legend:
    """A colour-blind-safe palette for the first nine classes, and evenly spread hues after them."""

    def colour(code: int) -> str:
        shades = colorsys.hls_to_rgb(code * 0.618 % 1, 0.3 + code % 3 * 0.2, 0.6)
        return _COLOURS[code] if code < len(_COLOURS) else "#" + bytes(int(255 * s) for s in shades).hex()

    return tuple(LegendEntry(code, name, colour(code)) for code, name in enumerate(names))


def require_bands(source: "Series | UnitSeries", bands: Sequence[str], run: Run) -> None:
    if missing := [band for band in bands if band not in source.bands]:
        raise InputError(
            f"INPUTS lacks {', '.join(missing)}, which the model was trained on. Use a series with "
            f"{', '.join(bands)}, set BANDS if they have other names, or train a model on these bands."
        )
    unused = [band for band in source.bands if band not in (*bands, "evi")]
    run.log(f"The model reads {', '.join(bands)}." + (f" It ignores {', '.join(unused)}." if unused else ""))


def map_land_cover(job: LandCover, run: Run) -> dict[str, Any]:
    if not job.model:
        raise ModelError("MODEL is required, since none is bundled. Make one with Train a land cover model.")
    model = open_model(job.model, "land-cover")
    source = open_source(job, run)
    network = CropNetwork(model, job.device, run.log, 1, 366)
    try:
        season = Season(**network.card.statistics["season"])
    except (KeyError, TypeError) as error:
        raise damaged(model.path, error) from error
    network.least_views, legend = season.least_views, legend_of(network.card.classes)
    require_bands(source, network.card.inputs, run)
    day = _season_end(source.dates, job.date or date.max, season, run)
    if isinstance(source, Series):
        sections, crops = _from_rasters(source, job, network, season, day, run)
    else:
        sections, crops = _from_table(source, job, network, season, day, run)
    crops.check_familiarity()
    if job.report:
        headline = f"{len(legend)} classes of {model.card.name}, for the season that ends on {day}."
        write_report(run, headline, [*sections, *crops.evidence()], model)
    return {"DATE": day.isoformat()}


def _season_end(dates: list[date], last: date, season: Season, run: Run) -> date:
    """The last day of the season to map. Stops if the series misses most of the months that the model knows."""
    days = ordinals([day for day in dates if day <= last])[:, None]
    if not len(days):
        raise InputError(f"DATE {last} is before the first image, of {dates[0]}. Choose a later DATE.")
    end = int(season.ends(days)[0])
    covered, months = season.covered(days, end)[0], ", ".join(f"{date(2000, m, 1):%b}" for m in season.months)
    problem = f"The model was trained on images of {months}, and INPUTS covers {covered:.0%} of those months"
    if covered < 0.5:
        raise InputError(f"{problem}. Add images of the others, or train a model on this season.")
    if covered < 0.8:
        run.warn(f"{problem}, so the result may be wrong.")
    run.log(f"Season: the year up to {date.fromordinal(end)}.")
    return date.fromordinal(end)


def _check_auxiliary(names: Sequence[str], season: Season, run: Run) -> None:
    missing, unknown = (
        [n for n in season.auxiliary if n not in names],
        [n for n in names if n not in season.auxiliary],
    )
    if missing and unknown:
        raise InputError(
            f"AUXILIARY has {', '.join(unknown)}, but the model knows {', '.join(season.auxiliary)}. "
            "Give the layers, bands or columns the names that they had in training."
        )
    if missing:
        run.warn(
            f"The model was trained with {', '.join(missing)}, which AUXILIARY lacks. It is less accurate without."
        )
    if unknown:
        run.warn(f"The model was not trained with {', '.join(unknown)}, and ignores that part of AUXILIARY.")


def _from_rasters(
    source: Series, job: LandCover, network: CropNetwork, season: Season, day: date, run: Run
) -> tuple[list[Section], CropRun]:
    source = source.only(lambda other: 0 <= (day - other).days <= 365 and other <= (job.date or day))
    layers = AuxiliaryRasters(job.auxiliary, source.reader, run) if job.auxiliary else None
    names, sections = layers.names if layers else [], []
    _check_auxiliary(names, season, run)
    crops = CropRun(source, network.card.inputs, network, day, run, layers)
    assert crops.rasters
    if job.output:
        result = ClassMap(run, source.place, legend_of(network.card.classes))

        def compute(arrays: Arrays, window: Window) -> ClassTile:
            auxiliary = season.standardised(names, arrays["auxiliary"]) if layers else None
            logits, usable = network.pixels(arrays["values"], crops.ages, auxiliary)
            codes = best_class(logits)[0] | ~usable * np.uint8(UNOBSERVED)
            return result.tile(
                codes, probability_of(logits, codes) if result.wants_confidence else None, window
            )

        result.write(crops.rasters.tiles(compute, network.card.halo))
        picture = "Land cover", result.preview.class_picture(result.legend)
        sections.append(Section("Areas", table=result.area_table(job.area_unit), pictures=[picture]))
    if series := crops.unit_series():
        means = crops.rasters.field_auxiliary()
        sections.append(
            _write_fields(crops, series, None if means is None else season.standardised(names, means), run)
        )
    return sections, crops


def _from_table(
    source: "UnitSeries", job: LandCover, network: CropNetwork, season: Season, day: date, run: Run
) -> tuple[list[Section], CropRun]:
    """Ids may be of different years. Each is moved by whole years onto the season that ends on ``day``."""
    crops = CropRun(source, network.card.inputs, network, day, run)
    series = crops.unit_series()
    assert series
    days = series.days * (series.days <= (job.date or date.max).toordinal())
    shifts = np.where(days.any(0), day.toordinal() - season.ends(days), 0)
    names: list[str] = []
    auxiliary = None
    if job.auxiliary:
        names, values = read_auxiliary_tables(job.auxiliary, series.units.index.to_series(), job)
        auxiliary = season.standardised(names, values)
    _check_auxiliary(names, season, run)
    return [
        _write_fields(crops, replace(series, days=(days + shifts) * (days > 0)), auxiliary, run, shifts)
    ], crops


def _write_fields(
    crops: CropRun, series: "UnitSeries", auxiliary: np.ndarray | None, run: Run, shifts: np.ndarray | int = 0
) -> Section:
    from ...outputs.units import class_columns, class_fill, probability_columns

    units = crops.answer(series, auxiliary)
    names, codes = units.network.card.classes, np.where(units.usable, best_class(units.answer)[0], UNOBSERVED)
    legend = legend_of(names)
    columns = class_columns(legend, codes, probability_of(units.answer, codes))
    columns |= probability_columns(legend, softmax(units.answer), codes)
    # The names are the user's, so they keep their capitals.
    columns["class"] = np.where(
        units.usable, np.array(names, object).take(codes, mode="clip"), columns["class"]
    )
    units.write(run, columns, class_fill(legend, units.symbol), shifts)
    return count_section((*legend, LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR)), codes)
