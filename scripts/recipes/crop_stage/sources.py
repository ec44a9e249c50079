"""The real stage labels, as daily curves."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fclusterdata

from ....engine.tasks.crops.stages import stage_hints, stage_of_bbch
from ....models.gaarn.crop_simulation import past
from ....models.gaarn.series import STAGE
from ....models.gaarn.series_training import Samples
from .. import DATA

FOLDS = 5
SIMULATED = {
    "name": "Simulated crops, hay and other land",
    "labels": "simulated",
    "credit": "FieldLens",
    "licence": "GPL-3.0-or-later",
}
CREDITS = [
    {
        "name": "US corn and soybean, HLS EVI",
        "labels": "real: stage dates from ground cameras",
        "credit": "Mississippi State University (doi 10.34133/remotesensing.0878), PhenoCam Network, NASA HLS",
        "licence": "BSD-3-Clause",
    },
    {
        "name": "Swiss winter wheat, Sentinel-2",
        "labels": "real: BBCH ratings by field teams of ETH Zurich, Agroscope and HAFL",
        "credit": "Graf et al. 2023 (doi 10.1016/j.rse.2023.113860); modified Copernicus Sentinel data 2022",
        "licence": "GPL-3.0",
    },
    SIMULATED,
]


@dataclass(frozen=True)
class Source:
    """One index over a calendar year, for several places.

    Attributes:
        daily: (curves, 366), NaN on days without a value. Column 0 is 1 January.
        stages: The same shape, -1 where unknown.
        rated: (3, count): the curve, day and stage of each label that is scored.
        folds: Per curve, the fold that leaves it out.
    """

    daily: np.ndarray
    index: str
    crop_type: str
    stages: np.ndarray
    rated: np.ndarray
    folds: np.ndarray

    def rated_in(self, fold: int) -> np.ndarray:
        return self.folds[self.rated[0]] == fold

    def samples(self, told: bool = False) -> Samples:
        """Each scored label with all that was observed up to its day, and the crop type if ``told``."""
        curves, days, stages = self.rated
        values = past(self.daily, curves, days, STAGE.lookback_days)[:, None]
        hints = stage_hints(self.index, self.crop_type if told else "unknown")
        return Samples(values, stages, np.tile(hints[:, None], len(days)))


def _daily(rows: pd.DataFrame, column: str) -> np.ndarray:
    return rows.groupby(rows.date.dt.dayofyear - 1)[column].mean().reindex(range(366)).to_numpy(np.float32)


@cache
def corn_and_soy() -> Source:
    """Every day from 1 April to 30 November. Sites within half a degree of each other share a fold."""
    folder = DATA / "crop_stage" / "us_corn_soy"
    series = pd.read_csv(folder / "series.csv", parse_dates=["date"]).groupby(["site", "year"])
    seasons = pd.read_csv(folder / "seasons.csv")
    seasons = seasons[~seasons.wrong_year_in.fillna("").str.contains("greenup")]
    daily = np.stack(
        [_daily(series.get_group(key), "evi") for key in zip(seasons.site, seasons.year, strict=True)]
    )
    starts = [
        pd.to_datetime(seasons[name]).dt.dayofyear
        for name in ("greenup_start", "maturity_start", "senescence_start")
    ]
    days = np.arange(1, 367)
    stages = sum(days >= start.to_numpy()[:, None] for start in starts)
    stages = np.where(np.isfinite(daily) & (days >= 91) & (days <= 334), stages, -1)
    clusters = fclusterdata(seasons[["longitude", "latitude"]], 0.5, "distance")
    folds = np.zeros(len(seasons), int) - 1
    for cluster in np.argsort(-np.bincount(clusters), kind="stable"):
        folds[clusters == cluster] = np.bincount(folds[folds >= 0], minlength=FOLDS).argmin()
    return Source(
        daily,
        "evi",
        "maize-or-soybean",
        stages,
        np.vstack([np.nonzero(stages >= 0), stages[stages >= 0]]),
        folds,
    )


@cache
def swiss_wheat() -> Source:
    """Each farm is a fold. Training also uses the days between a point's ratings."""
    folder, keys = DATA / "crop_stage" / "swiss_wheat", ["farm", "parcel", "point_id"]
    series = pd.read_csv(folder / "series.csv", parse_dates=["date"]).groupby(keys)
    daily, stages, rated, farms = [], [], [], []
    for curve, (key, rows) in enumerate(pd.read_csv(folder / "bbch.csv", parse_dates=["date"]).groupby(keys)):
        daily.append(_daily(series.get_group(key), "ndvi"))
        between = pd.Series(_daily(rows, "bbch")).interpolate(limit_area="inside").to_numpy()
        stages.append(np.where(np.isnan(between), -1, stage_of_bbch(between)))
        rated.append(
            [np.full(len(rows), curve), rows.date.dt.dayofyear - 1, stage_of_bbch(rows.bbch.to_numpy())]
        )
        farms.append(key[0])
    return Source(
        np.stack(daily),
        "ndvi",
        "winter-cereal",
        np.stack(stages),
        np.hstack(rated),
        pd.factorize(np.array(farms))[0],
    )
