import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import torch

from fieldlens.engine.inference.model_file import Card, read_model, write_model
from fieldlens.engine.tasks.crops.network import CropNetwork
from fieldlens.jobs.crops import (
    CropStage,
    LandCover,
    NdviForecast,
    TrainCropStage,
    TrainLandCover,
    TrainNdviForecast,
)
from fieldlens.jobs.errors import InputError
from fieldlens.models.gaarn.series import SeriesNetwork, land_cover_config
from fieldlens.models.gaarn.series_export import describe, export_series
from fieldlens.models.gaarn.series_training import Samples, answers, grid_edges
from support import NORTH, WEST
from support.crops import DAYS, band_names, day, farmland, summer_crop, write_table
from support.rasters import read_tif, run, write_tif

torch.set_num_threads(1)


def plots(path, **columns):
    """Squares of 4 pixels, five in each strip of ``farmland``, repeated to fit the columns."""
    boxes = [
        shapely.box(WEST + x, NORTH - y - 40, WEST + x + 40, NORTH - y)
        for x in (30, 130, 230, 330)
        for y in range(0, 400, 80)
    ]
    count = len(next(iter(columns.values())))
    gpd.GeoDataFrame(columns, geometry=(boxes * count)[:count], crs=32633).to_file(path)
    return path


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_onnx_on_pixels_and_on_parcels_equals_pytorch(tmp_path, preset):
    torch.manual_seed(0)
    random, ages = np.random.default_rng(0), np.array([200, 90, 41, 40, 12, 3, 0])
    cube = np.where(random.random((7, 2, 48)) < 0.2, np.nan, random.random((7, 2, 48))).astype("float32")
    values = np.full((366, 2, 48), np.nan, "float32")
    values[ages] = cube
    samples = Samples(values, np.zeros(48), random.random((1, 48), "float32"), grid_edges(6, 8))
    network = SeriesNetwork(land_cover_config(2, 3, 1).with_preset(preset))
    network.standardise.running_mean.uniform_()
    entry, members = export_series(network, ["red", "nir"], "abc", describe(samples))
    write_model(tmp_path / "m.fieldlens", Card("land-cover", "m", preset, {"series": entry}), members)
    exported, expected = (
        CropNetwork(read_model(tmp_path / "m.fieldlens"), "cpu", print, 1, 365),
        answers(network, samples),
    )
    parcels = exported.parcels(exported.summary(cube, ages)[0], samples.edges, samples.auxiliary)
    np.testing.assert_allclose(parcels, expected, atol=1e-4)
    assert not np.allclose(answers(network, samples[:]), expected, atol=1e-4)
    margin = [(0, 0), (entry.halo,) * 2, (entry.halo,) * 2]
    padded = np.pad(cube.reshape(7, 2, 6, 8), [(0, 0), *margin], constant_values=np.nan)
    pixels = exported.pixels(padded, ages, np.pad(samples.auxiliary.reshape(1, 6, 8), margin))[0]
    np.testing.assert_allclose(pixels.reshape(3, -1), expected, atol=1e-4)
    cube[2] = np.nan
    shares = exported.attention(cube, ages)
    assert not shares[2].any()
    np.testing.assert_allclose(shares.sum(0), 1, atol=0.5 if preset == "fast" else 1e-4)


def test_bbch_ratings_of_the_same_plots_move_the_stages(tmp_path):
    """The ratings call the crop BBCH 45 where the bundled model sees a full canopy."""
    ratings = {30: 12, 132: 45, 168: 69, 228: 89}
    series = write_tif(tmp_path / "series.tif", farmland()[:, :, :10].repeat(4, 2), band_names())
    dates = [str(day(number)) for number in np.repeat(list(ratings), 20)]
    labels = plots(tmp_path / "plots.gpkg", bbch=np.repeat(list(ratings.values()), 20), date=dates)
    # Labels that have places are not joined to FIELDS by id.
    settings = {"labels": labels, "fields": plots(tmp_path / "fields.gpkg", id=range(3)), "epochs": 5}
    trained = run(TrainCropStage(inputs=series, output=tmp_path / "m.fieldlens", **settings))
    assert trained["SCORE"] > trained["BASE_SCORE"]
    assert "development 320 in 20 places" in trained.log
    result = run(CropStage(inputs=series, date=day(132), model=trained["OUTPUT"], output=tmp_path / "s.tif"))
    assert np.mean(read_tif(result["OUTPUT"]) == 1) > 0.9


def test_stage_labels_need_dates(tmp_path):
    table, labels = write_table(tmp_path / "s.csv", {1: summer_crop(DAYS)}), tmp_path / "l.csv"
    labels.write_text("id,stage\n1,early")
    with pytest.raises(InputError, match="LABEL_DATE_FIELD"):
        run(TrainCropStage(inputs=table, labels=labels, output=tmp_path / "m.fieldlens"))


def test_a_forecast_learns_a_rhythm_that_the_base_lacks(tmp_path):
    curves = {n: 0.5 + 0.25 * np.sin((DAYS + 5 * n) / 6) for n in range(30)}
    table = write_table(tmp_path / "s.csv", curves)
    trained = run(TrainNdviForecast(inputs=table, epochs=8, output=tmp_path / "m.fieldlens"))
    assert trained["SCORE"] > trained["BASE_SCORE"] + 0.2
    run(NdviForecast(inputs=table, model=trained["OUTPUT"], fields_output=tmp_path / "f.csv"))
    truth = 0.5 + 0.25 * np.sin((DAYS[-1] + 6 + 5 * np.arange(30)) / 6)
    assert np.abs(pd.read_csv(tmp_path / "f.csv").ndvi - truth).mean() < 0.08


@pytest.mark.parametrize("by_field", [False, True])
def test_land_cover_uses_soil_and_carries_to_the_next_year(tmp_path, by_field):
    """Only the clay layer tells the last two strips apart."""
    ndvi, names = farmland(), ["Early maize", "Late maize", "Oak", "Pine"]
    ndvi[..., 30:] = ndvi[..., 20:30]
    clay = write_tif(
        tmp_path / "clay.tif", np.tile(np.repeat([20, 20, 10, 40], 10), (40, 1)).astype("float32"), None
    )
    labels = plots(tmp_path / "plots.gpkg", label=np.repeat(names, 5), id=range(20))
    series, fields = write_tif(tmp_path / "a.tif", ndvi, band_names()), labels if by_field else None
    model = tmp_path / "m.fieldlens"
    run(TrainLandCover(inputs=series, labels=labels, fields=fields, auxiliary=clay, epochs=4, output=model))
    settings = {
        "model": model,
        "auxiliary": clay,
        "output": tmp_path / "c.tif",
        "report": tmp_path / "r.html",
    }
    later = write_tif(tmp_path / "b.tif", ndvi, band_names(start=day(367)))
    run(LandCover(inputs=later, fields=labels, fields_output=tmp_path / "f.csv", **settings))
    classes = read_model(model).card.networks["series"].classes
    assert np.mean(np.take(classes, read_tif(tmp_path / "c.tif")) == np.repeat(names, 10)) > 0.95
    assert pd.read_csv(tmp_path / "f.csv")["class"].tolist() == np.repeat(names, 5).tolist()
    with pytest.raises(InputError, match="of those months"):
        run(LandCover(inputs=later, date=day(420), **settings))


def test_land_cover_from_tables_of_different_years(tmp_path):
    days = np.concatenate([DAYS, DAYS + 365])
    curves = {
        n: np.where(days // 365 == n % 2, summer_crop(days % 365, 40 * (n < 10)), np.nan) for n in range(20)
    }
    table, labels = write_table(tmp_path / "s.csv", curves, days), tmp_path / "l.csv"
    truth = pd.DataFrame(
        {"id": range(20), "class": ["late"] * 10 + ["early"] * 10, "clay": np.arange(20) % 3}
    )
    truth.to_csv(labels, index=False)
    trained = run(
        TrainLandCover(
            inputs=table, labels=labels, auxiliary=labels, epochs=2, output=tmp_path / "m.fieldlens"
        )
    )
    result = run(LandCover(inputs=table, model=trained["OUTPUT"], fields_output=tmp_path / "f.csv"))
    found = pd.read_csv(tmp_path / "f.csv")
    assert found["class"].equals(truth["class"])
    assert found.date.str[:4].tolist() == ["2021", "2022"] * 10
    assert "trained with clay" in result.warnings
