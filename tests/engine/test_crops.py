from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fieldlens.engine.inference import tiling
from fieldlens.engine.tasks.crops.parcel_graph import parcel_edges
from fieldlens.engine.tasks.crops.stage_dates import days_ahead, stage_starts
from fieldlens.jobs.crops import CropStage, LandCover, NdviForecast
from fieldlens.jobs.errors import InputError, ModelError
from support import DATA, NORTH, WEST, needs_data
from support.crops import DAYS, STAGE_DAYS, START, band_names, day, farmland, summer_crop, write_table
from support.rasters import read_tif, run, write_tif

STRIPS = [5, 15, 25, 35]


@pytest.fixture
def fields(tmp_path):
    """The four strips, and a field off the image."""
    boxes = [shapely.box(WEST + x, NORTH - 400, WEST + x + 100, NORTH) for x in (0, 100, 200, 300, 9000)]
    gpd.GeoDataFrame({"id": range(5)}, geometry=boxes, crs=32633).to_file(tmp_path / "fields.gpkg")
    return tmp_path / "fields.gpkg"


def mapped(job, folder, ndvi, **settings):
    """The raster, and the fields if there are any."""
    source = write_tif(folder / "series.tif", ndvi, band_names(), tiled=True, blockxsize=16, blockysize=16)
    results = run(job(inputs=source, output=folder / "out.tif", fields_output=folder / "out.csv", **settings))
    return read_tif(results["OUTPUT"]), pd.read_csv(folder / "out.csv") if "fields" in settings else None


def by_id(job, folder, curves, table=None, **settings):
    source = write_table(folder / "series.csv", curves, **table or {})
    run(job(inputs=source, fields_output=folder / "out.csv", **settings))
    return pd.read_csv(folder / "out.csv").set_index("id")


@pytest.mark.parametrize("stage", range(4))
def test_pixels_and_fields_follow_the_season(tmp_path, fields, stage):
    pixels, table = mapped(CropStage, tmp_path, farmland(), date=day(STAGE_DAYS[stage]), fields=fields)
    assert np.mean(pixels[:, :10] == stage) > 0.95
    assert table.class_code[0] == stage


def test_land_without_a_crop_and_unseen_land_are_nodata(tmp_path, fields):
    ndvi = farmland()
    ndvi[:, :, 10:20] = np.nan
    pixels, table = mapped(CropStage, tmp_path, ndvi, fields=fields, report=tmp_path / "r.html")
    assert pixels[20, STRIPS].tolist() == [3, 255, 255, 255]
    assert table["class"].tolist() == [
        "senescent",
        "unobserved",
        "no crop cycle",
        "no crop cycle",
        "unobserved",
    ]
    assert table.class_code.tolist() == [3, 255, 255, 255, 255]
    assert table.note[[1, 4]].tolist() == ["no clear view", "outside the image"]
    assert "attended to" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(("job", "first_unread"), [(CropStage, 151), (NdviForecast, 150)])
def test_later_observations_change_nothing(tmp_path, fields, job, first_unread):
    changed, later = farmland(), first_unread <= DAYS
    changed[later] = np.random.default_rng(1).uniform(-0.2, 0.9, changed[later].shape)
    changed[-3:, :20] = np.nan
    maps = [mapped(job, tmp_path, ndvi, date=day(150), fields=fields) for ndvi in (farmland(), changed)]
    np.testing.assert_array_equal(maps[0][0], maps[1][0])
    pd.testing.assert_frame_equal(maps[0][1], maps[1][1])
    tables = [by_id(job, tmp_path, dict(enumerate(v[:, 0].T)), date=day(150)) for v in (farmland(), changed)]
    pd.testing.assert_frame_equal(*tables)


def test_the_other_hemisphere_gives_the_same_answer(tmp_path):
    curves = {delay: summer_crop(DAYS, delay) for delay in range(0, 90, 10)}
    north, south = (
        by_id(CropStage, tmp_path, curves, {"start": start}, date=day(132, start))
        for start in (START, day(183))
    )
    assert north.class_code.nunique() == 3
    assert north[["class", "confidence"]].equals(south[["class", "confidence"]])


@pytest.mark.parametrize("job", [CropStage, NdviForecast])
def test_neither_tiles_nor_an_integer_scale_change_the_map(tmp_path, monkeypatch, job):
    numbers = np.rint(farmland() * 10_000).astype("int16")
    whole = mapped(job, tmp_path, numbers * np.float32(1e-4), date=day(108))[0]
    monkeypatch.setattr(tiling, "_TILE_SIDE", 16)
    np.testing.assert_allclose(mapped(job, tmp_path, numbers, date=day(108))[0], whole, atol=0.0011)


def test_fields_get_their_dates_and_their_lead(tmp_path):
    curves = {
        name: summer_crop(DAYS, delay) for name, delay in zip("abcdez", (-12, 0, 0, 0, 12, 0), strict=True)
    }
    curves["b"][DAYS > 140] = np.nan
    crops = {"crop": lambda name: "soy" if name == "z" else "maize"}
    table = by_id(CropStage, tmp_path, curves, crops, date=day(156))
    assert table.days_ahead[:5].tolist() == pytest.approx([12, 0, 0, 0, -12], abs=4)
    assert np.isnan(table.days_ahead["z"])
    assert table.days_since_clear.tolist() == [0, 18, 0, 0, 0, 0]
    assert abs((date.fromisoformat(table.development_start["c"]) - day(85)).days) <= 8
    assert table.development_start["c"] < table.full_canopy_start["c"]
    assert table.senescent_start.isna().all()
    assert max(table.attended_dates["b"].split(", ")) <= str(day(138))


@pytest.mark.parametrize(
    ("knots", "expected"),
    [
        (  # A winter cereal, green but early all winter.
            ([0, 50, 160, 200, 225, 265, 285, 305], [0.18, 0.42, 0.42, 0.75, 0.9, 0.86, 0.55, 0.2]),
            {120: 0, 222: 1, 300: 3},
        ),
        (  # Two crops in a year.
            (
                [40, 75, 90, 125, 160, 185, 220, 240, 275, 310],
                [0.2, 0.7, 0.88, 0.86, 0.25, 0.22, 0.7, 0.86, 0.84, 0.25],
            ),
            {102: 2, 156: 3, 246: 2, 306: 3},
        ),
        (  # Hay, cut three times.
            (
                [0, 40, 65, 89, 90, 115, 131, 132, 157, 173, 174, 200],
                [0.45, 0.5, *[0.85, 0.88, 0.42] * 3, 0.85],
            ),
            {168: 2, 174: 0, 204: 2},
        ),
    ],
)
def test_other_kinds_of_season(tmp_path, knots, expected):
    days = np.arange(0, 320, 6)
    curve = {1: np.interp(days, *knots)}
    found = {
        n: by_id(CropStage, tmp_path, curve, {"days": days}, date=day(n)).class_code[1] for n in expected
    }
    assert found == expected


def test_each_band_of_the_series_is_the_map_of_its_date(tmp_path):
    last, _ = mapped(CropStage, tmp_path, farmland(), series_output=tmp_path / "steps.tif")
    steps = read_tif(tmp_path / "steps.tif")
    assert (steps[0] == 255).all()
    np.testing.assert_array_equal(steps[-1], last)
    np.testing.assert_array_equal(steps[18], mapped(CropStage, tmp_path, farmland(), date=day(DAYS[18]))[0])


def test_a_forecast_continues_the_curve_inside_its_interval(tmp_path, fields):
    (value, lower, upper), table = mapped(NdviForecast, tmp_path, farmland(), date=day(108), fields=fields)
    truth = farmland()[DAYS == 108][0, :, :10]
    assert np.abs(value[:, :10] - truth).mean() < np.abs(farmland()[DAYS == 102][0, :, :10] - truth).mean()
    assert (lower < value).all() and (value < upper).all()
    assert table.ndvi_lower[0] < truth.mean() < table.ndvi_upper[0]
    assert np.isnan(table.ndvi[4])
    assert by_id(NdviForecast, tmp_path, {1: summer_crop(DAYS)}).date[1] == str(day(DAYS[-1] + 6))


@pytest.mark.parametrize(
    ("job", "table", "settings", "message"),
    [
        (CropStage, {"days": DAYS[:2]}, {}, "only 2 dates"),
        (CropStage, {}, {"date": day(400)}, "136 days after the last image"),
        (CropStage, {}, {"date": day(-90)}, "Choose a later DATE"),
        (CropStage, {}, {"crop_field": "variety"}, "CROP_FIELD"),
        (NdviForecast, {}, {"date": day(400)}, "the limit is 64"),
        (NdviForecast, {"column": "evi"}, {}, "needs NDVI"),
        (LandCover, {}, {}, "MODEL is required"),
    ],
)
def test_bad_input_is_explained(tmp_path, job, table, settings, message):
    with pytest.raises((InputError, ModelError), match=message):
        by_id(job, tmp_path, {1: summer_crop(DAYS)}, table, **settings)
    assert not (tmp_path / "out.csv").exists()


def test_the_graph_links_touching_and_similar_fields():
    boxes = [shapely.box(x, 0, x + 1, 1) for x in (0, 2, 4, 6, 7, 9, 11, 13, 14)]
    summary = np.array([[0, 0.01, 0.02, 0.03, 1, 1.01, 1.02, 1.03, 1]], "float32")
    edges = parcel_edges(gpd.GeoDataFrame(geometry=boxes), summary, np.arange(9) < 8)
    alike = {(a, b) for a in range(8) for b in range(8) if a != b and a // 4 == b // 4}
    assert set(map(tuple, edges.T)) == alike | {(3, 4), (4, 3)}


@given(st.lists(st.integers(4, 9), min_size=8, max_size=8), st.integers(0, 3))
def test_starts_are_those_of_the_latest_crop_despite_one_odd_step(lengths, current):
    stages = np.repeat(np.arange(8) % 4, lengths)[: sum(lengths[: 5 + current])]
    logits, days = np.eye(5)[stages, :, None] * 9, np.arange(len(stages)) * 4
    logits[sum(lengths[:4]) + 2] = np.eye(5)[2, :, None] * 9
    starts = stage_starts(logits, np.ones((len(days), 1), bool), days, np.array([current]))[:, 0]
    assert starts[0] == sum(lengths[:4]) * 4 - 2
    assert starts[2 : current + 1].tolist() == (np.cumsum(lengths)[5 : 4 + current] * 4 - 2).tolist()
    assert np.isnan(starts[current + 1 :]).all()


def test_a_field_that_has_not_reached_its_peers_stage_is_behind():
    starts = np.full((4, 4), np.nan)
    starts[1, :3] = 100, 104, 108
    assert days_ahead(starts, np.array([1, 1, 1, 0]), np.zeros(4, int), 130).tolist() == [6, 2, -2, -24]


@needs_data
@pytest.mark.parametrize(
    ("when", "stage"), [("04-25", "early"), ("07-10", "full canopy"), ("09-10", "senescent")]
)
def test_raw_cloudy_bands_agree_with_the_camera(tmp_path, when, stage):
    folder = DATA / "crop_stage" / "missouri_hls_2023"
    inputs = [folder / f"{name}.tif" for name in ("red", "nir", "fmask")]
    run(
        CropStage(
            inputs=inputs,
            fields=folder / "fields.gpkg",
            date=f"2023-{when}",
            fields_output=tmp_path / "f.csv",
        )
    )
    assert pd.read_csv(tmp_path / "f.csv").set_index("field_id")["class"][5] == stage
