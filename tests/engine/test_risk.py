from datetime import date, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlens.engine.inference.model_file import open_model
from fieldlens.engine.tasks.risk import indices
from fieldlens.engine.tasks.risk.features import History
from fieldlens.engine.tasks.risk.months import Calendar, parse_months
from fieldlens.engine.tasks.risk.names import meaning_of
from fieldlens.engine.tasks.risk.network import RiskModel, RiskNetwork, at_least
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.risk import RiskZoning
from support import DATA, NORTH, WEST, needs_data
from support.rasters import read_tif, run, write_tif
from support.weather import MONTHS, weather

SOURCE = {"precipitation": "climate", "temperature": "climate", "soil_moisture": "soil", "ndvi": "vegetation"}
LAST = "2016-12-31"


def layers(folder, values, months=MONTHS, **where):
    found = {}
    for name, own in values.items():
        path = write_tif(folder / f"{name}.tif", own, months, **{"pixel": 1000, **where})
        found.setdefault(SOURCE.get(name, "climate"), []).append(path)
    return found


def zoning(folder, **options):
    rasters = {name: folder / f"out_{name}.tif" for name in ("output", "score", "driver")}
    return run(RiskZoning(**rasters, **options))


def boxes(path, corners, **columns):
    shapes = [shapely.box(WEST + a, NORTH - d, WEST + c, NORTH - b) for a, b, c, d in corners]
    gpd.GeoDataFrame(columns, geometry=shapes, crs=32633).to_file(path)
    return path


def table(path, values, ids):
    rows = pd.MultiIndex.from_product([MONTHS, ids], names=["date", "id"])
    pd.DataFrame({name: own.ravel() for name, own in values.items()}, rows).to_csv(path)
    return path


@pytest.mark.parametrize(
    ("name", "change", "driver"), [("precipitation", 0.3, 0), ("soil_moisture", 0.7, 1), ("ndvi", 0.7, 2)]
)
def test_the_one_cause_is_named_as_the_driver(tmp_path, name, change, driver):
    values = weather()
    values[name][-10:, :, :4] *= change
    outcome = zoning(tmp_path, **layers(tmp_path, values), date=LAST)
    score = read_tif(outcome["SCORE"])
    assert score[:, :4].mean() > score[:, 4:].mean() + 0.1
    assert np.mean(read_tif(outcome["DRIVER"])[:, :4] == driver) > 0.9
    assert outcome["TITLE"] == "Drought status, December 2016"


def test_the_default_zones_by_frequency_and_not_by_the_last_month(tmp_path):
    rain = weather()["precipitation"]
    rain[30:90, :, :4] *= 0.4
    rain[-5:, :, 4:] *= 0.2
    sources = layers(tmp_path, {"precipitation": rain})
    for options, sign in (({}, 1), ({"date": LAST}, -1), ({"start": "2016-01-01", "months": "10-12"}, -1)):
        score = read_tif(zoning(tmp_path, **sources, **options)["SCORE"])
        assert sign * (score[:, :4].mean() - score[:, 4:].mean()) > 0.03


def test_kelvin_and_metres_give_the_same_zones_and_indices(tmp_path):
    values, found = weather(), []
    for gain, offset in ((1, 0), (0.001, 273.15)):
        own = {"precipitation": values["precipitation"] * gain, "temperature": values["temperature"] + offset}
        outcome = zoning(tmp_path, **layers(tmp_path, own), indices=tmp_path / "i.tif")
        found.append([read_tif(outcome[name]) for name in ("OUTPUT", "SCORE", "INDICES")])
    assert np.isfinite(found[0][2][:2]).all()
    for first, second, margin in zip(*found, (0, 2e-4, 0.011), strict=True):
        np.testing.assert_allclose(first, second, atol=margin)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans(), st.lists(st.booleans(), min_size=5, max_size=5))
def test_less_rain_never_lowers_the_risk(seed, as_zones, others):
    random = np.random.default_rng(seed)
    values = random.normal(0, 1.5, (6, 60, 50)).astype("float32")
    drier = values.copy()
    drier[:2] -= (random.random((2, 60, 50)) < 0.1) * random.exponential(1, (2, 60, 50))
    present = [True, *others]
    network = RiskNetwork(RiskModel(open_model(None, "risk")), present, "cpu", lambda text: None)

    def reached(own):
        histories = [History(plane, 0, True) if ok else None for plane, ok in zip(own, present, strict=True)]
        return at_least(network.assess(histories, np.array([59]), False, as_zones).chances)

    change = reached(drier) - reached(values)
    assert change.min() > -1e-5
    assert change.mean() > 0


def test_a_pixel_does_not_depend_on_the_extent(tmp_path):
    sources = layers(tmp_path, weather())
    whole = read_tif(zoning(tmp_path, **sources)["SCORE"])
    part = zoning(tmp_path, **sources, extent=f"{WEST + 2000},{WEST + 5000},{NORTH - 3000},{NORTH}")
    np.testing.assert_allclose(read_tif(part["SCORE"]), whole[:3, 2:5], atol=1e-4)


def test_a_table_and_rasters_give_the_same_zones_and_small_fields_take_their_pixel(tmp_path):
    values, ids = weather((1, 8)), [f"0{n}" for n in range(8)]
    zones = boxes(
        tmp_path / "f.gpkg", [(n * 1000 + 50, 50, n * 1000 + 150, 150) for n in range(8)], id=range(8)
    )
    found = [
        pd.read_csv(run(RiskZoning(**sources, zones=zones, zones_output=tmp_path / "z.csv"))["ZONES_OUTPUT"])
        for sources in (layers(tmp_path, values), {"climate": table(tmp_path / "t.csv", values, ids)})
    ]
    assert {"class", "p_very_high", "from_soil", "driver", "trend", "spi", "spei", "vci", "vhi"} <= set(
        found[0]
    )
    assert found[0].score.notna().all()
    pd.testing.assert_frame_equal(*found, atol=2e-3)


def test_a_table_is_painted_through_the_zones_beside_a_raster(tmp_path):
    rain = weather((2,))["precipitation"]
    rain[-10:, 0] *= 0.2
    outcome = zoning(
        tmp_path,
        **layers(tmp_path, {"ndvi": weather()["ndvi"]}),
        climate=table(tmp_path / "t.csv", {"RF": rain}, ["a", "b"]),
        variables="RF=precipitation",
        zones=boxes(tmp_path / "z.gpkg", [(0, 0, 4000, 6000), (4000, 0, 8000, 6000)], id=["a", "b"]),
        date=LAST,
    )
    score = read_tif(outcome["SCORE"])
    assert score[:, :4].min() > score[:, 4:].mean()


def test_every_date_repeats_the_status_of_each_month(tmp_path):
    options = {
        "climate": table(tmp_path / "t.csv", weather((12,)), range(12)),
        "zones_output": tmp_path / "z.csv",
    }
    every = pd.read_csv(run(RiskZoning(**options, every_date=True))["ZONES_OUTPUT"])
    one = pd.read_csv(run(RiskZoning(**options, date="2010-06-20"))["ZONES_OUTPUT"])
    assert len(every) == 12 * (len(MONTHS) - 11)
    columns = ["id", "score", "spi", "vhi"]
    np.testing.assert_allclose(every[every.date == "2010-06-01"][columns], one[columns], atol=2e-3)


@pytest.mark.parametrize("pixel", [250, 2000])
@pytest.mark.parametrize("zoned", [False, True])
def test_people_and_cropland_keep_their_totals_on_any_grid(tmp_path, pixel, zoned):
    shape = 6000 // pixel, 8000 // pixel
    cover = np.where(np.arange(shape[1]) < shape[1] / 2, 40, 10) * np.ones(shape, "uint8")
    zoning(
        tmp_path,
        **layers(tmp_path, {"ndvi": weather()["ndvi"]}),
        crop=write_tif(tmp_path / "landcover.tif", cover.astype("uint8"), None, pixel=pixel),
        pressure=write_tif(tmp_path / "population.tif", np.full(shape, 7680 / cover.size), None, pixel=pixel),
        zones=boxes(tmp_path / "z.gpkg", [(0, 0, 8000, 6000)], name=["<b>North"]) if zoned else None,
        report=tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text()
    assert page.split("Total")[1].split("</tr>")[0].split()[-2:] == ["<td>2,402</td>", "<td>7,680</td>"]
    assert "<b>North" not in page


def test_a_year_of_z_scores_is_enough_for_a_status(tmp_path):
    spi = np.broadcast_to(np.where(np.arange(8) < 4, -2, 1), (12, 6, 8)).astype("float32")
    outcome = zoning(tmp_path, **layers(tmp_path, {"spi3": spi}))
    classes = read_tif(outcome["OUTPUT"])
    assert classes[:, :4].min() >= 3
    assert classes[:, 4:].max() == 0
    assert "status" in outcome["TITLE"]
    assert "From one variable" in outcome.warnings


def test_a_source_that_lags_does_not_hold_back_the_status(tmp_path):
    values = weather()
    sources = layers(tmp_path, {"precipitation": values["precipitation"], "ndvi": values["ndvi"][:-1]})
    outcome = zoning(tmp_path, **sources, date=LAST)
    assert "ends in November 2016" in outcome.warnings
    assert np.isfinite(read_tif(outcome["SCORE"])).all()


def test_bad_input_is_named(tmp_path):
    values = weather()
    rain = layers(tmp_path, {"precipitation": values["precipitation"]})
    ndvi, earlier = {"ndvi": values["ndvi"]}, [f"{int(month[:4]) - 20}{month[4:]}" for month in MONTHS]
    cases = {
        "too short for anomalies": layers(tmp_path / "a", {"ndvi": values["ndvi"][:24]}),
        "share no place": rain | layers(tmp_path / "b", ndvi, corner=(WEST + 90_000, NORTH)),
        "share no period": rain | layers(tmp_path / "c", ndvi, earlier),
        "needs at least one of: precipitation": layers(tmp_path / "d", {"x17": values["ndvi"]}),
        "needs ndvi in VEGETATION": rain | {"vegetation": tmp_path / "d/x17.tif"},
        "not each has a date": layers(tmp_path / "e", ndvi, None),
        "Choose a date": rain | {"date": "2020-01-01"},
        "which no source has": rain | {"variables": "rian=precipitation"},
    }
    for message, options in cases.items():
        with pytest.raises(InputError, match=message):
            zoning(tmp_path, **options)
    assert not list(tmp_path.glob("out_*"))


def test_sums_stay_sums_and_means_stay_means():
    daily = Calendar([date(2021, 1, 1) + timedelta(day) for day in range(65)])
    np.testing.assert_allclose(daily.monthly(np.full((65, 1), 2.0), True)[:, 0], [62, 56, np.nan])
    np.testing.assert_allclose(daily.monthly(np.full((65, 1), 2.0), False)[:, 0], [2, 2, 2])
    dekads = Calendar([date(2021, month, day) for month in (1, 2) for day in (1, 11, 21)])
    np.testing.assert_allclose(dekads.monthly(np.arange(6.0)[:, None], True)[:, 0], [3, 12])
    assert parse_months("Nov - 2, 6") == [0, 1, 5, 10, 11]


def test_usual_names():
    roles = {
        "total_precipitation_sum": "precipitation",
        "temperature_2m": "temperature",
        "LST_Day_1km": "surface temperature",
        "SoilMoi0_10cm_inst": "soil moisture",
        "SPI-3": "precipitation index",
        "spi_12": None,
        "ndvi_qa": None,
        "soil_fractions": None,
    }
    assert {name: meaning_of(name).role for name in roles} == roles


@needs_data
def test_spi_and_spei_agree_with_the_published_series():
    def load(name, first):
        frame = pd.read_csv(DATA / f"risk/spi_spei_reference/{name}.csv")
        series = {own: History(frame[[own]].to_numpy(), 12 * first) for own in frame.select_dtypes("number")}
        return frame, series, 12 * first + np.arange(len(frame))

    frame, series, months = load("lat25n", 1895)
    for scale in (1, 6):
        ours = indices.spi(series["precip_mm"], scale, months)[:, 0]
        np.testing.assert_allclose(ours, frame[f"spi_{scale}_gamma"], atol=0.001)
    frame, series, months = load("wichita", 1980)
    demand = indices.thornthwaite(series["tmean_c"], np.array([37.6475]))
    np.testing.assert_allclose(demand.values[:, 0], frame.pet_thornthwaite_mm, atol=0.5)
    for scale in (1, 12):
        ours = indices.spei(series["precip_mm"], series["pet_thornthwaite_mm"], scale, months)[:, 0]
        np.testing.assert_allclose(ours, frame[f"spei_{scale}"].clip(-3.09, 3.09), atol=0.01)


@needs_data
def test_the_texas_rasters_run_as_they_are_and_show_the_drought_of_2011(tmp_path):
    folder = DATA / "risk/texas/rasters"
    sources = {
        "climate": [folder / "precip_index3_monthly.nc", folder / "lst_zscore_monthly.nc"],
        "soil": [folder / "soil_moisture_zscore_monthly.nc", folder / "soil_fractions.tif"],
        "vegetation": folder / "ndvi_monthly.tif",
    }
    truth = read_tif(folder / "usdm_class_monthly.tif")
    for day, band in (("2011-09-01", 128), ("2007-07-01", 78)):
        classes = read_tif(zoning(tmp_path, **sources, date=day)["OUTPUT"]).astype(int)
        assert np.mean(np.abs(classes - truth[band])[truth[band] < 255] <= 1) > 0.9


@needs_data
def test_mixed_grids_align(tmp_path):
    folder = DATA / "risk/mixed_grids"
    bali = sorted(folder.glob("bali/*.nc"))
    found = read_tif(zoning(tmp_path, climate=bali, date="1982-11-01", indices=tmp_path / "i.tif")["INDICES"])
    # The driest September to November in the file.
    assert np.nanmean(found[:2]) < -1
    with pytest.raises(InputError, match="too short"):
        zoning(tmp_path, climate=folder / "sierra_de_neiba/chirps_precip_monthly_2010.tif")
