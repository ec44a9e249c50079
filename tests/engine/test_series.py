from datetime import date, timedelta

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from scipy.io import netcdf_file

from fieldlens.engine.imagery.composites import clear_median, fill_months
from fieldlens.engine.imagery.dates import read_dates
from fieldlens.engine.imagery.grid import Grid, padded
from fieldlens.engine.inference.tiling import Tiling, map_tiles
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.imagery import PrepareImagery
from fieldlens.jobs.layer import Layer
from fieldlens.jobs.water import WaterExtent
from support import BANDS, NORTH, WEST, lake
from support.rasters import as_numbers, read_series, read_tif, run, write_tif

DAYS = [date(2021, 4, 3), date(2021, 4, 23), date(2021, 7, 16)]
CUBE = np.stack([lake(40, 50, seed)[0] for seed in range(3)])
UTM = CRS.from_epsg(32633)


def per_date(folder, cube=CUBE):
    return [write_tif(folder / f"field_{day}.tif", as_numbers(v)) for day, v in zip(DAYS, cube, strict=True)]


def per_band(folder):
    return [
        write_tif(folder / f"{band}.tif", CUBE[:, i], list(map(str, DAYS))) for i, band in enumerate(BANDS)
    ]


def to_bands(folder):
    names = [f"{d:%Y%m%d}T100031_{d:%Y%m%d}T100512_T33TWM_B{n}" for d in DAYS for n in (2, 3, 4, 8, 11, 12)]
    return [write_tif(folder / "export.tif", as_numbers(CUBE), names)]


def temporal_settings(folder):
    paths = [write_tif(folder / f"{name}.tif", values) for name, values in zip("cba", CUBE, strict=True)]
    return [Layer(str(path), dates=(str(day),)) for path, day in zip(paths, DAYS, strict=True)]


def netcdf(folder):
    axes = {
        "time": [(day - date(2021, 1, 1)).days for day in DAYS],
        "lat": 45 - np.arange(40) / 1e4,
        "lon": 15 + np.arange(50) / 1e4,
    }
    with netcdf_file(folder / "cube.nc", "w") as file:
        for (name, values), units in zip(
            axes.items(), ("days since 2021-01-01", "degrees_north", "degrees_east"), strict=True
        ):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        for index, band in enumerate(BANDS):
            file.createVariable(band, "f", tuple(axes))[:] = CUBE[:, index]
    return [folder / "cube.nc"]


def prepared(folder):
    return [run(PrepareImagery(inputs=per_date(folder / "raw"), output=folder / "series.tif"))["OUTPUT"]]


@pytest.mark.parametrize("layout", [per_date, per_band, to_bands, temporal_settings, netcdf, prepared])
def test_every_layout_gives_the_same_series(layout, tmp_path):
    series, values = read_series(layout(tmp_path), BANDS)
    assert series.dates == DAYS
    np.testing.assert_allclose(values, CUBE, atol=1e-4)


def test_tiles_of_a_day_are_mosaicked_and_other_grids_aligned(tmp_path):
    west = write_tif(tmp_path / "a_2021-04-03.tif", CUBE[0, ..., :30])
    east = write_tif(tmp_path / "b_2021-04-03.tif", CUBE[0, ..., 20:], corner=(WEST + 200, NORTH))
    with (
        rasterio.open(write_tif(tmp_path / "c.tif", CUBE[1, :, ::2, ::2], pixel=20)) as d,
        WarpedVRT(d, crs=4326) as w,
    ):
        other = write_tif(tmp_path / "d_2021-05-01.tif", w.read(), crs="EPSG:4326", transform=w.transform)
    series, values = read_series(
        [west, east, other], BANDS, extent=f"{WEST},{WEST + 500},{NORTH - 400},{NORTH}"
    )
    assert series.grid.crs == UTM
    np.testing.assert_allclose(values[0], CUBE[0])
    assert np.mean(np.abs(values[1, 3] - CUBE[1, 3]) < 0.06) > 0.85


def test_thick_cloud_in_a_series_does_not_pass_for_landsat_numbers(tmp_path):
    cube = CUBE.copy()
    cube[1] = np.array([0.86, 0.84, 0.85, 0.88, 0.75, 0.72])[:, None, None]
    np.testing.assert_allclose(read_series(per_date(tmp_path, cube), BANDS)[1], cube, atol=1e-4)


def test_layer_overrides_of_nodata_and_crs(tmp_path):
    path = write_tif(tmp_path / "ndvi_2021-04-03.tif", np.array([[0.5, 0.25]], "float32"), None, crs=None)
    series, values = read_series(Layer(str(path), crs="EPSG:32633", nodata=((1, 0.25, 0.25),)))
    assert series.grid.crs == UTM
    np.testing.assert_equal(values.ravel(), [0.5, np.nan])


@pytest.mark.parametrize(
    ("name", "corner", "message"),
    [
        ("undated.tif", (WEST, NORTH), "has no date"),
        ("s_03.04.2021.tif", (WEST, NORTH), "3 April 2021 or 4 March 2021. Set DATE_ORDER"),
        ("far_2021-01-01.tif", (WEST + 9000, NORTH), "does not overlap"),
    ],
)
def test_unusable_layers_stop_the_run(name, corner, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_series([*per_date(tmp_path), write_tif(tmp_path / name, CUBE[0], corner=corner)])


def test_monthly_composites_flag_filled_months_which_never_count_as_seen(tmp_path):
    job = PrepareImagery(
        inputs=per_date(tmp_path), interval="month", fill_gaps=True, output=tmp_path / "m.tif"
    )
    stored = read_tif(run(job)["OUTPUT"]).reshape(4, 7, 40, 50)
    april = CUBE[:2].mean(0)
    np.testing.assert_allclose(stored[1, :6] / 1e4, april + (CUBE[2] - april) / 3, atol=2e-4)
    assert stored[:, 6].mean((1, 2)).tolist() == [0, 1, 1, 0]
    series, values = read_series(job.output, BANDS)
    assert [day.month for day in series.dates] == [4, 5, 6, 7]
    assert np.isnan(values[1:3]).all()
    np.testing.assert_allclose(values[0], april, atol=2e-4)


def test_a_prepared_series_ignores_metadata_beside_it(tmp_path):
    (series,) = prepared(tmp_path)
    (tmp_path / "MTD_MSIL2A.xml").write_text(
        "<p><PRODUCT_START_TIME>2023-08-21</PRODUCT_START_TIME><BOA_ADD_OFFSET>-1000</BOA_ADD_OFFSET></p>"
    )
    outcome = run(WaterExtent(input=series, date=DAYS[0], output=tmp_path / "w.tif"))
    assert np.array_equal(read_tif(outcome["OUTPUT"]), lake(40, 50)[1])


def test_long_gaps_follow_the_season():
    curve = (0.4 + 0.3 * np.cos(np.arange(12) * np.pi / 6)).astype("float32")[:, None]
    gappy = curve.copy()
    gappy[4:8] = np.nan
    np.testing.assert_allclose(fill_months(gappy), curve, atol=0.005)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_clear_median_equals_numpy():
    random = np.random.default_rng(0)
    values = np.where(random.random((4, 500)) < 0.5, np.nan, random.random((4, 500)))
    np.testing.assert_allclose(clear_median(values), np.nanmedian(values, 0))


SPELLINGS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "S2_%Y_%m_%d_B4",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y%jT101010",
    "%Y/%m/%d 10:30",
    "%d.%m.%Y",
]


@given(st.dates(date(1982, 1, 1), date(2050, 1, 1)), st.sampled_from(SPELLINGS))
def test_any_spelling_of_a_date_reads_back(day, spelling):
    assert read_dates([f"{day:{spelling}}"], "day-first", "") == {f"{day:{spelling}}": day}


@given(st.dates(date(1982, 1, 1), date(2050, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y"]))
def test_a_month_of_dates_settles_the_order(first, spelling):
    days = [first + timedelta(step) for step in range(0, 30, 5)]
    assert list(read_dates([f"{day:{spelling}}" for day in days], None, "").values()) == days


windows = st.builds(
    Window, st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 60), st.integers(1, 60)
)


@given(windows, st.floats(1e-4, 500), st.floats(-1e4, 1e4))
def test_a_window_survives_the_trip_through_coordinates(window, pixel, origin):
    grid = Grid(UTM, from_origin(origin, origin, pixel, pixel), 40, 40)
    assert grid.window_of(grid.part(window).bounds) == window


@given(st.tuples(*[st.integers(1, 40)] * 4), st.tuples(*[st.integers(0, 9)] * 2), st.integers(0, 4))
def test_tiles_cover_the_grid_once_with_true_halos(sizes, phase, halo):
    grid, cover = Grid(UTM, from_origin(0, 0, 1, 1), *sizes[:2]), np.zeros(sizes[1::-1], int)

    def read(window):
        rows, columns = (np.arange(*span) for span in window.toranges())
        return {"place": rows[:, None] * 1000 + columns}

    def compute(arrays, window):
        return np.array_equal(arrays["place"], read(padded(window, halo))["place"])

    for window, is_right in map_tiles(grid, Tiling(sizes[2:], phase, 2), read, compute, halo):
        cover[window.toslices()] += 1
        assert is_right
    assert (cover == 1).all()


def test_zero_in_a_lone_index_is_cloud_and_not_bare_ground(tmp_path):
    ndvi = np.random.default_rng(0).uniform(0.3, 0.8, (3, 40, 50)).astype("float32")
    ndvi[1, :10] = 0
    values = read_series([write_tif(tmp_path / "ndvi.tif", ndvi, list(map(str, DAYS)))])[1]
    np.testing.assert_array_equal(np.isnan(values[:, 0]), ndvi == 0)
