"""What a few labels are worth: fine-tuning on the Spain chip, from a base that never saw Spain.

Labels are random pixels of alternate 64-pixel squares, and the scores are from the other squares.
"""

import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

from ....engine.inference.model_file import Card, write_model
from ....jobs.water import TrainWater, WaterExtent
from ....models.gaarn.water_training import export_water
from ....worker.execute import execute
from .. import DATA
from .sources import UNKNOWN, optical_sources
from .training import familiarity, train_without

COUNTS, DRAWS = (10, 20, 50, 150, 500), 5


def _base(folder: Path) -> Path:
    path = folder / "base.fieldlens"
    if not path.exists():
        network, members = export_water(
            "optical", train_without("optical", ("Spain",)).network, familiarity("optical", ("Spain",))
        )
        write_model(path, Card("water", "base", "fast", {"optical": network}), members)
    return path


def main(folder: Path) -> None:
    image, base = next(DATA.glob("water/sen1floods11_s2/images/*.tif")), _base(folder)
    source = next(source for source in optical_sources() if source.region == "Spain")
    rows, columns = np.indices(source.labels.shape)
    drawn_from, scored = (
        (source.labels != UNKNOWN) & ((rows // 64 + columns // 64) % 2 == side) for side in (0, 1)
    )
    green, red, nir, swir = source.values[1:5].clip(1e-4)
    features = np.stack([*source.values, green / nir, green / swir, nir / red], -1)

    def iou(water: np.ndarray) -> float:
        truth = source.labels[scored] == 1
        return (truth & water).sum() / (truth | water).sum()

    def mapped(model: Path) -> float:
        with rasterio.open(
            execute(WaterExtent(input=image, model=str(model), output=str(folder / "map.tif")))["OUTPUT"]
        ) as result:
            return iou(result.read(1)[scored] == 1)

    def draw(count: int, seed: int) -> tuple[float, float]:
        random = np.random.default_rng(seed)
        # Someone who draws labels gives each class its share.
        picks = np.concatenate(
            [random.permutation(np.argwhere(drawn_from & (source.labels == c)))[: count // 2] for c in (0, 1)]
        ).T
        labels = source.labels[*picks]
        with rasterio.open(image) as dataset:
            points = gpd.points_from_xy(*dataset.xy(*picks), crs=dataset.crs)
        gpd.GeoDataFrame({"class": labels}, geometry=points).to_file(folder / "labels.gpkg")
        settings = {
            "input": image,
            "labels": folder / "labels.gpkg",
            "base_model": base,
            "output": folder / "new.fieldlens",
        }
        execute(TrainWater(**settings, seed=seed))
        forest = RandomForestClassifier(100, random_state=seed).fit(features[*picks], labels)
        return mapped(folder / "new.fieldlens"), iou(forest.predict(features[scored]) == 1)

    print(f"Base: {mapped(base):.3f}\n\n| Labels | Fine-tuned | Forest |\n|---:|---:|---:|")
    for count in COUNTS:
        tuned, forest = np.mean([draw(count, seed) for seed in range(DRAWS)], 0)
        print(f"| {count} | {tuned:.3f} | {forest:.3f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
