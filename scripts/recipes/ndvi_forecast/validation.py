"""Forecasts of dates that the model never saw, beside gradient boosting and the last value."""

import numpy as np
import pandas as pd

from ....models.gaarn.series import SeriesNetwork
from ....models.gaarn.series_training import answers
from .sources import Cube

_EARLIER = 12


def forecasts(network: SeriesNetwork, source: Cube, indices: np.ndarray) -> np.ndarray:
    """(3, forecasts) for every pixel on these dates."""
    return np.hstack([answers(network, source.samples(index)) for index in indices])


def targets(source: Cube, indices: np.ndarray) -> np.ndarray:
    return source.ndvi[indices].ravel()


def earlier_values(source: Cube, indices: np.ndarray, count: int = _EARLIER) -> np.ndarray:
    """(forecasts, count), the latest first. A gap holds the value before it."""
    filled = pd.DataFrame(source.ndvi.reshape(len(source.ndvi), -1)).ffill().to_numpy()
    return np.vstack([filled[(index - 1 - np.arange(count)).clip(0)].T for index in indices])


def boosted(source: Cube, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """LightGBM on 12 earlier values and the time of year."""
    from lightgbm import LGBMRegressor

    def features(indices: np.ndarray) -> np.ndarray:
        season = np.repeat(source.days[indices] % 365.25, source.ndvi[0].size)
        return np.column_stack([earlier_values(source, indices), season])

    known = np.isfinite(targets(source, earlier))
    model = LGBMRegressor(n_jobs=1, verbose=-1).fit(features(earlier)[known], targets(source, earlier)[known])
    return np.asarray(model.predict(features(later)))


def rmse(truth: np.ndarray, answer: np.ndarray) -> float:
    return round(float(np.sqrt(np.nanmean((truth - answer) ** 2))), 4)


def scores(answer: np.ndarray, source: Cube, indices: np.ndarray) -> dict[str, float]:
    truth, last = targets(source, indices), earlier_values(source, indices, 1)[:, 0]
    known = np.isfinite(truth + last)
    (value, lower, upper), truth = answer[:, known], truth[known]
    return {
        "RMSE": rmse(truth, value),
        "RMSE of the last value": rmse(truth, last[known]),
        "coverage": round(float(np.mean((truth >= lower) & (truth <= upper))), 3),
        "mean width": round(float(np.mean(upper - lower)), 3),
    }
