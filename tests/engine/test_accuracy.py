import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial.distance import pdist

from fieldlens.engine.outputs.accuracy import estimate_accuracy
from fieldlens.jobs.accuracy import AssessAccuracy, SamplePoints
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.water import WaterExtent
from support import NORTH, WEST, lake
from support.rasters import run, write_tif


def test_the_worked_example_of_olofsson_2014():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    found = estimate_accuracy(counts, np.array([200_000, 150_000, 3_200_000, 6_450_000]) * 0.09)
    np.testing.assert_allclose(found.areas.value, [21_158, 11_686, 285_770, 581_386], atol=1)
    np.testing.assert_allclose(found.areas.margin, [6158, 3756, 15_510, 16_282], atol=1)
    np.testing.assert_allclose([found.overall.value, found.overall.margin], [0.95, 0.02], atol=0.005)
    np.testing.assert_allclose(found.users.value, [0.88, 0.73, 0.93, 0.96], atol=0.005)
    np.testing.assert_allclose(found.producers.value, [0.75, 0.85, 0.93, 0.96], atol=0.005)
    assert found.producers.margin[0] == pytest.approx(0.21, abs=0.005)


def test_simulated_intervals_cover_the_truth():
    random, areas = np.random.default_rng(0), np.array([100.0, 300, 600])
    truth = np.array([[0.75, 0.1, 0.15], [0.08, 0.8, 0.12], [0.05, 0.1, 0.85]])
    estimates = [
        estimate_accuracy(random.multinomial([100, 150, 250], truth), areas).areas for _ in range(2000)
    ]
    coverage = np.mean([np.abs(e.value - areas @ truth) <= e.margin for e in estimates], 0)
    np.testing.assert_allclose(coverage, 0.95, atol=0.02)


@pytest.fixture
def water_map(scene, tmp_path):
    return run(WaterExtent(input=scene, output=tmp_path / "map.tif"))["OUTPUT"]


def test_a_sample_corrects_the_area(water_map, tmp_path):
    points = gpd.read_file(
        run(SamplePoints(input=water_map, count=600, output=tmp_path / "p.gpkg"))["OUTPUT"], layer="p"
    )
    assert len(points) == 600 and points.label.isna().all()
    # The truth: the eastern half of the mapped lake is dry.
    points["label"] = np.where((points.map_class == "water") & (points.geometry.x < WEST + 800), "Water", "0")
    points.to_crs(4326).to_file(tmp_path / "r.gpkg")
    outputs = {"table": tmp_path / "t.csv", "report": tmp_path / "r.html"}
    outcome = run(AssessAccuracy(input=water_map, reference=tmp_path / "r.gpkg", **outputs))
    water = pd.read_csv(outcome["TABLE"]).set_index("class").loc["water"]
    # One random sample, so three standard errors.
    assert abs(water.adjusted_ha - lake()[1][:, :80].sum() / 100) < 1.5 * water.margin_ha < 6
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(
        1 - lake()[1][:, 80:].sum() / lake()[1].size, abs=0.03
    )
    assert not outcome.warnings


def test_a_reference_raster_is_counted_whole(water_map, tmp_path):
    truth = write_tif(tmp_path / "truth.tif", np.zeros(lake()[1].shape, "uint8"), None)
    assert run(AssessAccuracy(input=water_map, reference=truth))["OVERALL_ACCURACY"] == pytest.approx(
        1 - lake()[1].mean(), abs=1e-4
    )


def test_least_certain_points_are_spread_and_cannot_assess(water_map, tmp_path):
    doubt = np.random.default_rng(0).uniform(0.9, 1, lake()[1].shape).astype("float32")
    doubt[:, :60] -= 0.4
    job = SamplePoints(
        input=water_map,
        confidence=write_tif(tmp_path / "c.tif", doubt, None),
        count=12,
        output=tmp_path / "p.gpkg",
    )
    points = gpd.read_file(run(job)["OUTPUT"], layer="p")
    assert (points.geometry.x < WEST + 600).all()
    assert pdist(shapely.get_coordinates(points.geometry)).min() > 100
    points.assign(label="land").to_file(tmp_path / "r.gpkg")
    with pytest.raises(InputError, match="would bias"):
        run(AssessAccuracy(input=water_map, reference=tmp_path / "r.gpkg"))


def test_fields_are_sampled_and_assessed_by_area(tmp_path):
    boxes = [
        shapely.box(WEST + a, NORTH, WEST + b, NORTH + 100) for a, b in ((0, 100), (100, 400), (400, 500))
    ]
    columns = {"id": [1, 2, 3], "class": ["fallow", "cropland", "unobserved"]}
    gpd.GeoDataFrame(columns, geometry=boxes, crs=32633).to_file(fields := tmp_path / "f.gpkg")
    points = gpd.read_file(
        run(SamplePoints(input=fields, count=20, output=tmp_path / "p.gpkg"))["OUTPUT"], layer="p"
    )
    assert points.map_class.value_counts().to_dict() == {"cropland": 12, "fallow": 8}
    points.assign(label="Idle").to_file(tmp_path / "r.gpkg")
    (tmp_path / "r.csv").write_text("id,label\n2,Idle\n1,Idle\n")
    for reference in ("r.gpkg", "r.csv"):
        job = AssessAccuracy(input=fields, reference=tmp_path / reference, label_map="idle=Fallow")
        assert run(job)["OVERALL_ACCURACY"] == pytest.approx(0.25)
    with pytest.raises(InputError, match=r'"Idle", which is none of.*LABEL_MAP'):
        run(AssessAccuracy(input=fields, reference=tmp_path / "r.csv"))


def test_a_class_that_was_never_sampled_has_no_estimates():
    found = estimate_accuracy(np.array([[9, 1, 0], [2, 8, 0], [0, 0, 0]]), np.array([100, 100, 50]))
    np.testing.assert_allclose(found.areas.value, [110, 90, np.nan])
    assert np.isnan([found.areas.margin[2], found.producers.value[2], found.f1[2]]).all()
