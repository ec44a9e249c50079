import os
import sqlite3

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from fieldlens.engine.inference.tiling import Tiling
from fieldlens.jobs.errors import FieldLensError
from fieldlens.jobs.gpu import find_gpus
from fieldlens.jobs.water import WaterExtent
from support import BANDS, DATA, NORTH, WEST, lake, needs_data
from support.rasters import as_numbers, read_tif, run, write_tif

VALUES, WET = lake()


def water(source, folder, **options):
    outcome = run(WaterExtent(input=source, output=folder / "water.tif", **options))
    return read_tif(outcome["OUTPUT"]), outcome


def test_lake_is_mapped_with_every_output(scene, tmp_path):
    outputs = {
        "confidence": tmp_path / "c.tif",
        "polygons": tmp_path / "p.gpkg",
        "report": tmp_path / "r.html",
    }
    classes, outcome = water(scene, tmp_path, **outputs, area_unit="acres")
    assert np.array_equal(classes, WET)
    # UTM shrinks lengths by 0.9996 on its central meridian.
    assert outcome["WATER_AREA_HA"] == pytest.approx(WET.sum() / 100 / 0.9996**2, rel=1e-5)
    assert read_tif(outcome["CONFIDENCE"]).min() >= 0.5
    bodies = gpd.read_file(outcome["POLYGONS"], layer="p")
    assert list(bodies.area_ha) == pytest.approx([outcome["WATER_AREA_HA"]], rel=1e-4)
    assert bodies.area_acres[0] == pytest.approx(bodies.area_ha[0] * 2.47105, rel=1e-5)
    assert "data:image/png" in outputs["report"].read_text()
    assert all(
        word in outcome.log for word in ("Scale 0.0001", "Cloud mask", "Device", "Model", "nir = band 4")
    )
    assert not outcome.warnings
    with rasterio.open(outcome["OUTPUT"]) as dataset:
        assert "lake.tif" in dataset.tags()["FIELDLENS_JOB"]


@pytest.mark.parametrize("form", ["float", "offset", "shuffled", "separate", "four", "landsat", "told"])
def test_one_scene_in_any_form_gives_one_map(form, tmp_path):
    path, options, order = tmp_path / "in" / "scene.tif", {}, [3, 0, 5, 1, 4, 2]
    if form == "separate":
        for values, band in zip(as_numbers(VALUES), ("02", "03", "04", "08", "11", "12"), strict=True):
            path = write_tif(tmp_path / "in" / f"T33TWM_20230818T100031_B{band}.tif", values, None)
    else:
        values, names = {
            "float": (VALUES, BANDS),
            "offset": (as_numbers(VALUES, 1000), BANDS),
            "shuffled": (as_numbers(VALUES)[order], [BANDS[i] for i in order]),
            "four": (as_numbers(VALUES)[:4], BANDS),
            "landsat": (((VALUES + 0.2) / 2.75e-5).astype("uint16"), [f"SR_B{n}" for n in range(2, 8)]),
            "told": (as_numbers(VALUES), None),
        }[form]
        write_tif(path, values, names)
        options = {"bands": ",".join(BANDS)} if form == "told" else {}
    assert np.array_equal(water(path, tmp_path, **options)[0], WET)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=utm +zone=33 +units=us-ft"])
def test_area_is_the_same_in_any_crs(crs, scene, tmp_path):
    with rasterio.open(scene) as dataset, WarpedVRT(dataset, crs=crs, nodata=0) as warped:
        path = write_tif(tmp_path / "warped.tif", warped.read(), crs=crs, transform=warped.transform)
    assert water(path, tmp_path)[1]["WATER_AREA_HA"] == pytest.approx(WET.sum() / 100, rel=0.02)


@pytest.mark.parametrize("linear", [False, True])
def test_radar_in_db_or_power(linear, tmp_path):
    decibels = np.where(WET, [[[-22]], [[-29]]], [[[-8]], [[-14]]]) + np.random.default_rng(0).normal(
        0, 2, WET.shape
    )
    path = write_tif(
        tmp_path / "s1.tif", (10 ** (decibels / 10) if linear else decibels).astype("f4"), ("VV", "VH")
    )
    assert np.mean(water(path, tmp_path)[0] == WET) > 0.97


def test_tiles_and_threads_do_not_change_the_result(tmp_path, monkeypatch):
    random = np.random.default_rng(1)
    mixed = VALUES + random.random(WET.shape, "float32") * (VALUES[:, 60:61, 80:81] - VALUES)
    mixed[:, random.random(WET.shape) < 0.05] = np.nan
    path = write_tif(tmp_path / "mixed.tif", mixed)
    dem = write_tif(tmp_path / "dem.tif", random.random((50, 60), "float32") * 20, None, pixel=30)
    results = []
    for tiling in (Tiling((999, 999)), Tiling((16, 48), (5, 7), 2), Tiling((7, 1), threads=3)):
        monkeypatch.setattr(Tiling, "following", lambda *_, tiling=tiling: tiling)
        classes, outcome = water(path, tmp_path, dem=dem, confidence=tmp_path / "c.tif")
        results.append((classes, read_tif(outcome["CONFIDENCE"])))
    assert set(np.unique(results[0][0])) == {0, 1, 255}
    for classes, confidence in results[1:]:
        assert np.array_equal(classes, results[0][0])
        np.testing.assert_allclose(confidence, results[0][1], atol=0.0011)


def test_cloud_and_land_off_the_image_are_unobserved(scene, tmp_path):
    cloud = np.zeros(WET.shape, "uint8")
    cloud[:60] = 1
    mask = write_tif(tmp_path / "cloud.tif", cloud, None)
    district = shapely.box(WEST - 400, NORTH - 1200, WEST + 1600, NORTH)
    gpd.GeoDataFrame(geometry=[district], crs=32633).to_crs(4326).to_file(tmp_path / "area.gpkg")
    classes, outcome = water(scene, tmp_path, mask=mask, area=tmp_path / "area.gpkg")
    assert (classes[:60] == 255).all()
    assert outcome["UNOBSERVED_AREA_HA"] == pytest.approx(96 + 48, rel=0.002)
    assert sum(outcome[f"{name}_AREA_HA"] for name in ("WATER", "LAND", "UNOBSERVED")) == pytest.approx(
        240, rel=0.002
    )


def test_odd_spectra_bring_a_warning(tmp_path):
    path = write_tif(tmp_path / "odd.tif", VALUES, BANDS[::-1])
    assert "unlike the model's training data" in water(path, tmp_path)[1].warnings


def truncated(path):
    write_tif(path, as_numbers(lake(600, 600)[0]), driver="COG", blocksize=128)
    os.truncate(path, path.stat().st_size * 9 // 10)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda p: write_tif(p, (VALUES[:3] * 255).astype("uint8"), None), {}, "RGB picture"),
        (lambda p: write_tif(p, VALUES[:3]), {}, "lacks nir"),
        (lambda p: write_tif(p, VALUES, None), {}, "several sensors.*BANDS"),
        (lambda p: write_tif(p, (VALUES * 400).astype("uint8")), {}, "uncalibrated"),
        (lambda p: write_tif(p, VALUES, crs=None), {}, "no coordinate system"),
        (truncated, {}, "truncated"),
        (lambda p: None, {}, "does not exist"),
        (lambda p: write_tif(p, VALUES), {"extent": "0,1,0,1 [EPSG:4326]"}, "EXTENT lies outside"),
        (lambda p: write_tif(p, as_numbers(VALUES)), {"scale": 1}, "impossible"),
        (lambda p: write_tif(p, VALUES), {"model": "absent"}, "no model"),
        pytest.param(
            lambda p: write_tif(p, VALUES),
            {"device": "cuda"},
            "DEVICE is cuda, but",
            marks=pytest.mark.skipif(bool(find_gpus()), reason="this computer has a GPU"),
        ),
        (lambda p: write_tif(p, VALUES), {"report": "/dev/null/r.html"}, "cannot write to the folder"),
    ],
)
def test_bad_input_is_named_and_earlier_output_survives(make, options, message, tmp_path):
    make(tmp_path / "in.tif")
    (tmp_path / "water.tif").write_text("earlier")
    before = set(tmp_path.iterdir())
    with pytest.raises(FieldLensError, match=message):
        water(tmp_path / "in.tif", tmp_path, **options)
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "water.tif").read_text() == "earlier"


def test_an_input_is_never_replaced(scene):
    with pytest.raises(FieldLensError, match="would replace the input"):
        run(WaterExtent(input=scene, output=scene))


def test_other_layers_of_a_geopackage_survive(scene, tmp_path):
    path = tmp_path / "district.gpkg"
    gpd.GeoDataFrame(geometry=[shapely.Point(0, 0)], crs=4326).to_file(path, layer="wells")
    for _ in range(2):
        water(scene, tmp_path, polygons=f"{path}|layername=lakes")
    assert [len(gpd.read_file(path, layer=name)) for name in ("wells", "lakes")] == [1, 1]
    assert sqlite3.connect(path).execute("SELECT f_table_name FROM layer_styles").fetchall() == [("lakes",)]


def test_names_stay_text_in_the_report(tmp_path):
    path = write_tif(tmp_path / "<img onerror=x>.tif", VALUES)
    water(path, tmp_path, report=tmp_path / "r.html")
    assert "&lt;img onerror" in (tmp_path / "r.html").read_text()
    assert "<img onerror" not in (tmp_path / "r.html").read_text()


@needs_data
def test_the_hazy_lake_is_not_land(tmp_path):
    images = DATA / "water" / "boadella_series" / "images"
    # The reservoir was low that day, so the reference is its lowest clear date, by NDWI.
    lowest = read_tif(images / "Boadella_2022-03-08.tif")
    lake_pixels = ndimage.binary_erosion(lowest[2] > lowest[7])
    classes, _ = water(images / "Boadella_2020-01-13.tif", tmp_path)
    assert lake_pixels.sum() > 10_000
    assert np.mean(classes[lake_pixels] == 0) < 0.05
