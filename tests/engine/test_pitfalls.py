"""What goes wrong in similar tools, where no task's own tests cover it."""

import json
import os
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from fieldlens.engine.imagery.band import single_band
from fieldlens.engine.imagery.labels import labelled_pixels
from fieldlens.engine.run import Run
from fieldlens.jobs.accuracy import AssessAccuracy
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowPasture, LandUseChange
from fieldlens.jobs.layer import Layer
from fieldlens.jobs.water import WaterExtent
from support import BIN, NORTH, WEST, lake
from support.farm_files import box, write_fields, write_season
from support.rasters import as_numbers, read_series, read_tif, run, write_endless_vrt, write_tif

VALUES, WET = lake()


@pytest.mark.parametrize(
    ("dtype", "scale"), [("uint8", 0.002), ("int16", 1e-4), ("uint16", 1e-4), ("float32", 1)]
)
def test_every_data_type_gives_one_map(dtype, scale, tmp_path):
    path = write_tif(tmp_path / "in.tif", (VALUES / scale).astype(dtype))
    # Only 8-bit numbers cannot show their scale.
    outcome = run(
        WaterExtent(input=path, output=tmp_path / "w.tif", scale=scale if dtype == "uint8" else None)
    )
    assert np.array_equal(read_tif(outcome["OUTPUT"]), WET)


def test_a_declared_offset_that_the_pixels_contradict_is_logged_and_can_be_overruled(tmp_path):
    assets = {}
    for name, numbers in zip(("B02", "B03", "B04", "B08"), as_numbers(VALUES), strict=False):
        path = write_tif(tmp_path / "in" / f"{name}.tif", numbers, None)
        assets[name] = {"href": path.name, "raster:bands": [{"scale": 1e-4, "offset": -0.1}]}
    item = {
        "stac_version": "1",
        "id": "S2A_33TWM",
        "properties": {"datetime": "2023-08-18"},
        "assets": assets,
    }
    path.with_name("item.json").write_text(json.dumps(item))
    outcome = run(WaterExtent(input=path, output=tmp_path / "w.tif"))
    assert np.array_equal(read_tif(outcome["OUTPUT"]), WET)
    assert "although the metadata declares one" in outcome.warnings
    assert "nir = B8" in outcome.log
    np.testing.assert_allclose(
        read_series(path, ["nir"], offset=-0.005)[1][0, 0], VALUES[3] - 0.005, atol=1e-4
    )


def test_a_sensors_own_band_names_are_accepted_and_a_missing_band_is_listed(tmp_path):
    path = write_tif(tmp_path / "in.tif", as_numbers(VALUES), None)
    assert np.array_equal(
        read_tif(
            run(WaterExtent(input=path, bands="B2,B3,B4,B8A,B11,B12", output=tmp_path / "w.tif"))["OUTPUT"]
        ),
        WET,
    )
    with pytest.raises(InputError, match=r"Needed: .*nir.* Found: blue, green, red\."):
        run(WaterExtent(input=path, bands="blue,green,red,-,-,-", output=tmp_path / "w.tif"))


def test_every_report_has_the_same_true_areas(tmp_path):
    fallow = run(FallowPasture(inputs=write_season(tmp_path), output=tmp_path / "map.tif"))
    run(LandUseChange(before=fallow["OUTPUT"], after=fallow["OUTPUT"], table=tmp_path / "change.csv"))
    labels = write_fields(tmp_path / "f.gpkg", label=["fallow", "cropland", "cropland", "fallow"])
    run(AssessAccuracy(input=fallow["OUTPUT"], reference=labels, table=tmp_path / "accuracy.csv"))
    areas = [
        fallow["FALLOW_AREA_HA"],
        pd.read_csv(tmp_path / "change.csv").set_index("to_class").area_ha["fallow"],
        pd.read_csv(tmp_path / "accuracy.csv").set_index("class").mapped_ha["fallow"],
    ]
    assert areas == pytest.approx([(read_tif(fallow["OUTPUT"]) == 1).sum() / 100 / 0.9996**2] * 3, rel=1e-4)


def labels_on(scene, path, field=None):
    job = WaterExtent(input=scene, output="unused.tif")
    return labelled_pixels(
        Layer(str(path)), field, single_band(job.input).grid, np.random.default_rng(0), Run(job)
    )


@pytest.mark.parametrize("as_points", [False, True])
@pytest.mark.parametrize("values", [["wet", "dry", None], [7, 8, None]], ids=["text", "numbers"])
def test_labels_in_another_crs_mark_only_their_own_pixels(values, as_points, scene, tmp_path):
    shapes = [box(10, 20, 13, 23), box(50, 60, 53, 63), box(0, 0, 5, 5)]
    shapes = list(gpd.GeoSeries(shapes).centroid) if as_points else shapes
    path = write_fields(tmp_path / "labels.gpkg", shapes, 4326, kind=values)
    found = labels_on(scene, path, "kind").groupby("label")
    assert found.size().tolist() == [1 if as_points else 9] * 2
    assert found[["row", "column"]].mean().loc[str(values[0])].tolist() == [21, 11]
    with pytest.raises(
        InputError, match=r'"labels.gpkg" has no column "sort". Set LABEL_FIELD to one of: .*kind'
    ):
        labels_on(scene, path, "sort")


def test_unlabelled_pixels_of_a_raster_are_no_class(scene, tmp_path):
    codes = np.full(WET.shape, -1, "int16")
    codes[:2], codes[2:3], codes[3:9] = 0, 1, 255
    found = labels_on(scene, write_tif(tmp_path / "labels.tif", codes, None, nodata=-1))
    assert found.label.value_counts().to_dict() == {"0": 320, "1": 160}


def test_another_origin_gives_the_same_map(tmp_path):
    random = np.random.default_rng(1)
    mixed = VALUES + random.random(WET.shape, "float32") * (VALUES[:, 60:61, 80:81] - VALUES)
    path, maps = write_tif(tmp_path / "mixed.tif", mixed), []
    for extent in (None, f"{WEST + 370},{WEST + 1600},{NORTH - 1200},{NORTH - 130}"):
        maps.append(
            read_tif(run(WaterExtent(input=path, extent=extent, output=tmp_path / "w.tif"))["OUTPUT"])
        )
    assert np.array_equal(maps[0][13:, 37:], maps[1])


def test_a_small_extent_of_a_huge_raster_is_a_small_job(tmp_path):
    huge = write_endless_vrt(tmp_path / "huge.vrt", write_tif(tmp_path / "lake.tif", VALUES))
    outcome = run(WaterExtent(input=huge, extent="500000,500100,4980000,4980100", output=tmp_path / "w.tif"))
    assert read_tif(outcome["OUTPUT"]).tolist() == [[1] * 100] * 100


@pytest.mark.skipif(sys.platform != "linux", reason="the unit of peak memory varies")
def test_peak_memory_is_flat_as_the_raster_grows(tmp_path):
    source, peaks_mb = write_tif(tmp_path / "lake.tif", VALUES), []
    script = "import resource, subprocess as s, sys; s.check_output(sys.argv[1:]); print(resource.getrusage(-1)[2])"
    for side in (1500, 4500):
        path = write_endless_vrt(tmp_path / "in.vrt", source, (side, side))
        command = [BIN / "fieldlens", "water-extent", "--input", path, "--output", tmp_path / "w.tif"]
        said = subprocess.check_output(
            [sys.executable, "-c", script, *command], env={**os.environ, "FIELDLENS_THREADS": "1"}
        )
        peaks_mb.append(int(said) >> 10)
    # The larger raster holds 430 MB more.
    assert peaks_mb[1] < peaks_mb[0] + 80
