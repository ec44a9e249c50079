import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from fieldlens.jobs.errors import InputError
from fieldlens.jobs.water_change import FloodExtent, WaterDynamics
from support import CROP, NORTH, WATER, WEST
from support.rasters import read_tif, run, write_tif


def shore(folder, day, columns, cloud_rows=0, radar=False):
    """40 x 100 pixels of 10 m, with water in the westernmost columns."""
    wet = np.broadcast_to(np.arange(100) < columns, (40, 100))
    values = np.array([(-8, -14), (-23, -30)] if radar else [CROP, WATER], "float32").T[:, wet.astype(int)]
    values[:, :cloud_rows] = np.nan
    return write_tif(folder / f"image_{day}.tif", values, *[("VV", "VH")] * radar)


def test_a_flood_is_measured_from_the_last_date_before_it(tmp_path):
    (series := tmp_path / "series").mkdir()
    for day, columns in (("2020-03-01", 45), ("2020-12-20", 20), ("2021-06-01", 30)):
        shore(series, day, columns)
    job = FloodExtent(before=series, after=shore(tmp_path, "2021-01-05", 50), output=tmp_path / "f.tif")
    assert run(job)["FLOODED_AREA_HA"] == pytest.approx(12, rel=0.01)


@pytest.mark.parametrize("radar", [False, True])
def test_flood_by_zone(radar, tmp_path):
    boxes = [
        shapely.box(WEST + a, NORTH - 400, WEST + b, NORTH) for a, b in ((0, 400), (700, 1000), (5000, 5100))
    ]
    gpd.GeoDataFrame({"name": ["west", "east", "away"]}, geometry=boxes, crs=32633).to_file(
        tmp_path / "z.gpkg"
    )
    images = {
        "before": shore(tmp_path, "2021-01-01", 20, 10),
        "after": shore(tmp_path, "2021-02-01", 60, radar=radar),
    }
    outputs = {"output": "f.tif", "zones_output": "o.gpkg", "report": "r.html", "confidence": "c.tif"}
    outcome = run(
        FloodExtent(**images, zones=tmp_path / "z.gpkg", **{k: tmp_path / v for k, v in outputs.items()})
    )
    classes, zones = read_tif(outcome["OUTPUT"]), gpd.read_file(outcome["ZONES_OUTPUT"], layer="o")
    assert classes[[5, 30]][:, [10, 40, 80]].tolist() == [[255, 255, 0], [1, 2, 0]]
    assert outcome["FLOODED_AREA_HA"] == pytest.approx(12, rel=0.06)
    np.testing.assert_allclose(zones.flooded_ha, [6, 0, np.nan], rtol=0.002)
    np.testing.assert_allclose(zones.unobserved_ha, [4, 0, 4], rtol=0.002)
    assert ("in towns, under trees" in (tmp_path / "r.html").read_text()) == radar


def test_a_dem_rules_out_steep_ground(tmp_path):
    hill = np.broadcast_to((np.arange(100) - 40).clip(0) * 1.2, (40, 100)).astype("float32")
    images = {"before": shore(tmp_path, "2021-01-01", 20), "after": shore(tmp_path, "2021-02-01", 60)}
    outcome = run(
        FloodExtent(**images, dem=write_tif(tmp_path / "dem.tif", hill, None), output=tmp_path / "f.tif")
    )
    assert read_tif(outcome["OUTPUT"])[20].tolist() == [1] * 20 + [2] * 21 + [0] * 59


@pytest.mark.parametrize(("before", "message"), [("2021-03-01", "Swap"), ("2021-02-01", "same image")])
def test_images_in_the_wrong_order_are_refused(before, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(
            FloodExtent(
                before=shore(tmp_path, before, 9),
                after=shore(tmp_path, "2021-02-01", 9),
                output=tmp_path / "f.tif",
            )
        )


def test_regimes_change_and_hidden_area(tmp_path):
    levels = [40, 40, 60, 40, 20, 20]
    images = [
        shore(tmp_path, f"2021-0{i + 1}-01", level, 20 * (i == 1), i == 3) for i, level in enumerate(levels)
    ]
    outputs = {
        "output": "o.tif",
        "frequency": "f.tif",
        "change": "c.tif",
        "table": "t.csv",
        "report": "r.html",
    }
    outcome = run(WaterDynamics(inputs=images, **{name: tmp_path / file for name, file in outputs.items()}))
    probes = [10, 30, 50, 80]
    assert read_tif(outcome["OUTPUT"])[30, probes].tolist() == [3, 2, 1, 0]
    np.testing.assert_allclose(
        read_tif(outcome["FREQUENCY"])[[5, 30]][:, probes], [[1, 3 / 5, 1 / 5, 0], [1, 4 / 6, 1 / 6, 0]]
    )
    assert read_tif(outcome["CHANGE"])[30, probes].tolist() == [3, 1, 0, 0]
    assert (outcome["GAIN_HA"], outcome["LOSS_HA"]) == pytest.approx((0, 8), abs=0.01)
    cloudy = pd.read_csv(outcome["TABLE"]).iloc[1]
    assert cloudy[["water_ha", "land_ha", "hidden_ha", "hidden_wet_ha"]].tolist() == pytest.approx(
        [8, 12, 20, 12], rel=0.002
    )


def test_too_few_views_are_unobserved_and_too_few_dates_an_error(tmp_path):
    images = [shore(tmp_path, f"2021-0{month}-01", 20, 10 * (month == 1)) for month in (1, 2, 3)]
    assert read_tif(run(WaterDynamics(inputs=images, output=tmp_path / "o.tif"))["OUTPUT"])[
        [5, 30], 5
    ].tolist() == [255, 3]
    with pytest.raises(InputError, match="too few dates"):
        run(WaterDynamics(inputs=images[:2], output=tmp_path / "o.tif"))
