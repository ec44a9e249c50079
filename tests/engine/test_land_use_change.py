import numpy as np
import pandas as pd
import pytest

from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowPasture, LandUseChange
from fieldlens.jobs.water import WaterExtent
from support.farm import BOXES, farm
from support.farm_files import box, read_result, write_fields, write_season
from support.rasters import read_tif, run, write_tif


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """Field 1 stays fallow, 2 becomes fallow, 3 is lost to cloud and 4 is cropped again."""
    later = farm(("fallow", "fallow", "wheat", "maize"))
    later[..., 30:, :30] = np.nan
    results = []
    for values in (farm(), later):
        folder = tmp_path_factory.mktemp("year")
        inputs = {"inputs": write_season(folder, values), "fields": write_fields(folder / "f.gpkg")}
        results.append(
            run(FallowPasture(**inputs, output=folder / "map.tif", fields_output=folder / "r.gpkg"))
        )
    return results


@pytest.mark.parametrize("kind", ["OUTPUT", "FIELDS_OUTPUT"])
def test_areas_by_zone_from_rasters_and_from_fields(years, tmp_path, kind):
    zones = write_fields(
        tmp_path / "z.gpkg", [box(0, 0, 45, 30), box(0, 30, 60, 60)], 4326, name=["North", "South"]
    )
    outputs = {"output": "c.tif", "fields_output": "c.gpkg", "table": "t.csv", "report": "r.html"}
    outputs = {name: tmp_path / file for name, file in outputs.items()}
    outcome = run(LandUseChange(before=years[0][kind], after=years[1][kind], zones=zones, **outputs))
    totals = [outcome[f"{name}_AREA_HA"] for name in ("CHANGED", "NEWLY_FALLOW", "NO_LONGER_FALLOW")]
    assert totals == pytest.approx([18, 9, 9], rel=0.002)
    table = (
        pd.read_csv(outputs["table"]).query("area_ha > 0.01").set_index(["zone", "from_class", "to_class"])
    )
    assert table.area_ha.round(1).to_dict() == {
        ("North", "fallow", "fallow"): 9,
        ("North", "cropland", "fallow"): 4.5,
        ("South", "fallow", "cropland"): 9,
        ("South", "cropland", "unobserved"): 9,
    }
    if kind == "OUTPUT":
        assert read_tif(outcome["OUTPUT"])[15::30, 15::30].tolist() == [[11, 31], [255, 13]]
    else:
        assert read_result(outcome["FIELDS_OUTPUT"]).change_code.tolist() == [11, 31, 255, 13]


def test_maps_on_different_grids(years, tmp_path):
    coarse = write_tif(tmp_path / "old.tif", np.full((20, 20), 3, "uint8"), None, pixel=30)
    assert run(LandUseChange(before=coarse, after=years[0]["OUTPUT"]))[
        "NEWLY_FALLOW_AREA_HA"
    ] == pytest.approx(18, rel=0.002)


def test_other_maps_are_refused(years, scene, tmp_path):
    water = run(WaterExtent(input=scene, output=tmp_path / "water.tif"))["OUTPUT"]
    crops = write_tif(tmp_path / "cdl.tif", np.full((60, 60), 61, "uint8"), None)
    for wrong, message in (
        (water, "no result of Fallow"),
        (crops, "value 61"),
        (years[0]["FIELDS_OUTPUT"], "must both"),
    ):
        with pytest.raises(InputError, match=message):
            run(LandUseChange(before=wrong, after=years[1]["OUTPUT"]))


def test_ids_that_name_other_places_are_refused(years, tmp_path):
    shuffled = write_fields(
        tmp_path / "f.gpkg", [box(*corners) for corners in BOXES[::-1]], **{"class": ["fallow"] * 4}
    )
    with pytest.raises(InputError, match="same id and place"):
        run(LandUseChange(before=shuffled, after=years[1]["FIELDS_OUTPUT"]))
