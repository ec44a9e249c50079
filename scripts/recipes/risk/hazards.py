"""Other hazards through the product's own jobs: ``python -m fieldlens.scripts.recipes.risk.hazards``."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import torch
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from ....engine.tasks.risk.features import anomalies
from ....engine.tasks.risk.network import classify
from ....jobs.risk import RiskZoning, TrainRisk
from ....models.arfn.training import fit_cuts
from ....worker.execute import execute
from .data import FOLDER, counties, weather
from .validation import scores

TERRAIN = ["slope", "cplan", "cprof", "elev", "log10_carea"]
LAST_TAUGHT, HARVEST = 2010, 9


def landslides(folder: Path) -> dict[str, float]:
    """Mean AUC over five folds of 500 m blocks."""
    points = pd.read_csv(FOLDER / "ecuador_landslides/points.csv")
    sources: dict = {"soil": [FOLDER / f"ecuador_landslides/{name}.tif" for name in TERRAIN]}
    files: dict = {"labels": folder / "points.csv", "output": folder / "slides.fieldlens"}
    maps: dict = {"model": files["output"], "output": folder / "risk.tif", "score": folder / "score.tif"}
    found = []
    for taught, tested in GroupKFold(5).split(points, groups=points.x // 500 * 1e6 + points.y // 500):
        known, unknown = points.iloc[taught], points.iloc[tested]
        known.to_csv(files["labels"], index=False)
        execute(TrainRisk(**sources, **files, label_field="landslide"))
        with rasterio.open(execute(RiskZoning(**sources, **maps))["SCORE"]) as dataset:
            ours = np.concatenate(list(dataset.sample(unknown[["x", "y"]].to_numpy())))
        forest = RandomForestClassifier(300, min_samples_leaf=3, class_weight="balanced", random_state=0)
        theirs = forest.fit(known[TERRAIN], known.landslide).predict_proba(unknown[TERRAIN])[:, 1]
        found.append([roc_auc_score(unknown.landslide, answer) for answer in (ours, theirs)])
    return dict(zip(("FieldLens", "random forest"), np.mean(found, 0).round(3).tolist(), strict=True))


def _losses() -> pd.DataFrame:
    """The shortfall from each county's trend, which is fitted to the training years. Every third county."""
    table = pd.read_csv(FOLDER / "us_counties/maize_yield.csv", dtype={"fips": str}).query(
        "maize_yield_t_ha > 0"
    )
    early = table[table.year <= LAST_TAUGHT].groupby("fips").filter(lambda rows: len(rows) >= 10)
    means = early.groupby("fips")[["year", "maize_yield_t_ha"]].mean()
    centred = early[list(means)] - means.loc[early.fips].to_numpy()
    slope = np.polyfit(centred.year, centred.maize_yield_t_ha, 1)[0]
    table = table[table.fips.isin(means.index.intersection(counties().index)[::3])]
    trend = table.fips.map(means.maize_yield_t_ha) + slope * (table.year - table.fips.map(means.year))
    return table.assign(loss=1 - table.maize_yield_t_ha / trend)[["fips", "year", "loss"]]


def maize(folder: Path) -> dict[str, dict[str, float]]:
    """Four classes of yield loss in 2011-2016, learned from the years before."""
    losses = _losses()
    fips, early = pd.Index(losses.fips.unique()), (losses.year <= LAST_TAUGHT).to_numpy()
    rain, heat = weather(fips)
    rows = pd.MultiIndex.from_product(
        [pd.period_range("1971", "2016-12", freq="M"), fips], names=["month", "fips"]
    )
    pd.DataFrame({"precip_mm": rain.values.ravel(), "temp_c": heat.values.ravel()}, rows).to_csv(
        folder / "w.csv"
    )
    soil = counties().loc[fips, ["clay", "sand", "division_awc_mm"]]
    soil.rename_axis("fips").to_csv(folder / "soil.csv")
    losses[early].to_csv(folder / "loss.csv", index=False)
    sources: dict = {"climate": folder / "w.csv", "soil": folder / "soil.csv", "id_field": "fips"}
    files: dict = {"labels": folder / "loss.csv", "output": folder / "maize.fieldlens"}
    execute(TrainRisk(**sources, **files, label_field="loss", season_end=HARVEST))
    asked: dict = {
        "model": files["output"],
        "start": f"{LAST_TAUGHT + 1}-01-01",
        "zones_output": folder / "z.csv",
    }
    mapped = pd.read_csv(
        execute(RiskZoning(**sources, **asked, every_date=True))["ZONES_OUTPUT"], dtype={"fips": str}
    )
    mapped = losses[~early].merge(mapped.assign(year=mapped.date.str[:4].astype(int)))
    truth = np.searchsorted(losses.loss[early].quantile([0.5, 0.75, 0.9]), losses.loss)
    unit = fips.get_indexer(losses.fips)[:, None]
    months = ((losses.year.to_numpy() - 1971) * 12 + HARVEST - 12)[:, None] + np.arange(12)
    planes = [own[months, unit] for own in (rain.values, heat.values, anomalies(rain), anomalies(heat))]
    table = np.hstack([*planes, soil.to_numpy()[unit[:, 0]]])
    model: Any = LGBMClassifier(n_estimators=60, num_leaves=15, reg_lambda=5, n_jobs=1, verbose=-1)
    chances = model.fit(table[early], truth[early]).predict_proba(table[~early])
    cuts = fit_cuts(model.predict_proba(table[early]), truth[early])
    return {
        "FieldLens": scores(
            truth[~early], mapped.class_code.to_numpy(), mapped.filter(regex="^p_").to_numpy()
        ),
        "LightGBM": scores(truth[~early], chances.argmax(1), chances),
        "LightGBM, cuts": scores(truth[~early], classify(chances, cuts), chances),
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        print("Maize", maize(Path(scratch)), flush=True)
        print("Landslides", landslides(Path(scratch)))
