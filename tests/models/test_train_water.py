import geopandas as gpd
import numpy as np
import pytest

from fieldlens.jobs.errors import InputError
from fieldlens.jobs.water import TrainWater, WaterExtent
from support import NORTH, WEST, lake
from support.rasters import read_tif, run, write_tif


def pond(folder, names=("land", "Water")):
    """A pond under floating plants, which the bundled model takes for land, and 80 labelled points."""
    values, wet = lake()
    values[3:, wet] += np.array([[0.25], [0.1], [0.04]], "float32")
    rows, columns = np.random.default_rng(0).integers(0, wet.shape, (80, 2)).T
    points = gpd.points_from_xy(WEST + columns * 10 + 5, NORTH - rows * 10 - 5, crs=32633)
    gpd.GeoDataFrame({"class": np.take(names, wet[rows, columns].astype(int))}, geometry=points).to_crs(
        4326
    ).to_file(folder / "labels.gpkg")
    return {
        "input": write_tif(folder / "pond.tif", values),
        "labels": folder / "labels.gpkg",
        "output": folder / "pond.fieldlens",
    }, wet


def test_fine_tuning_beats_the_base_and_its_model_maps(tmp_path):
    settings, wet = pond(tmp_path)
    trained = run(TrainWater(**settings, epochs=10))
    assert trained["SCORE"] > trained["BASE_SCORE"]
    mapped = run(WaterExtent(input=settings["input"], model=trained["OUTPUT"], output=tmp_path / "w.tif"))
    assert np.mean(read_tif(mapped["OUTPUT"]) == wet) > 0.95


def test_one_class_is_refused(tmp_path):
    with pytest.raises(InputError, match="one class only"):
        run(TrainWater(**pond(tmp_path, ("land", "land"))[0]))
