"""Fields and seasons as a water district really has them."""

import numpy as np
import pandas as pd
import pytest
import shapely

from fieldlens.jobs.accuracy import AssessAccuracy
from fieldlens.jobs.crops import CropStage
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowEvidence, FallowPasture, LandUseChange
from fieldlens.jobs.risk import RiskZoning
from support.farm import BOXES, DATES, NDVI
from support.farm_files import box, read_result, write_fields, write_season, write_table
from support.rasters import run, write_tif
from support.weather import MONTHS, weather

SUMMER = {"start": "2021-05-01", "end": "2021-09-30"}
FEET = "+proj=tmerc +lon_0=14 +datum=WGS84 +units=us-ft"
BOW_TIE = shapely.Polygon(np.array(box(30, 0, 60, 30).exterior.coords)[[0, 2, 1, 3]])
# Twice the fallow field, a twisted maize field, no shape, a field in two parts, and one far away.
MESSY = [
    box(*BOXES[0]), box(*BOXES[0]), BOW_TIE, None, box(0, 30, 10, 60) | box(20, 30, 30, 60), box(900, 0, 930, 30),
]  # fmt: skip


def by_field(job_type, folder, inputs, fields, **options):
    outcome = run(job_type(inputs=inputs, fields=fields, fields_output=folder / "out.gpkg", **options))
    return outcome, read_result(folder / "out.gpkg")


def table(folder, rows):
    pd.DataFrame(rows, columns=["id", "date", "ndvi"]).to_csv(folder / "t.csv", index=False)
    return [folder / "t.csv"]


@pytest.mark.parametrize(("crs", "name"), [(4326, "f.gpkg"), (FEET, "f.shp")])
def test_messy_fields_in_another_crs(crs, name, tmp_path):
    images, fields = write_season(tmp_path), write_fields(tmp_path / name, MESSY, crs, id=[1, 1, 2, 2, 3, 4])
    outcome, fallow = by_field(FallowPasture, tmp_path, images, fields)
    assert fallow["class"].tolist() == [
        "fallow",
        "fallow",
        "cropland",
        "unobserved",
        "cropland",
        "unobserved",
    ]
    assert fallow.area_ha.tolist() == pytest.approx([9, 9, 4.5, np.nan, 6, 9], rel=0.002, nan_ok=True)
    assert "2 fields overlap" in outcome.warnings
    verdicts = by_field(FallowEvidence, tmp_path, images, fields, **SUMMER)[1].verdict
    assert verdicts.tolist() == ["review", "review", "review", "unobserved", "review", "unobserved"]
    stages = by_field(CropStage, tmp_path, images, fields, date="2021-08-15")[1]
    assert stages["class"][[2, 3, 5]].tolist() == ["full canopy", "unobserved", "unobserved"]
    rain = write_tif(tmp_path / "rain.tif", weather()["precipitation"], MONTHS, pixel=100)
    run(RiskZoning(climate=[rain], zones=fields, zones_output=tmp_path / "risk.gpkg"))
    score = read_result(tmp_path / "risk.gpkg").score
    assert score[0] == score[1] and score.isna().tolist() == [False, False, False, True, False, True]


def test_change_between_messy_layers_in_two_crss(tmp_path):
    shapes = MESSY[1:]
    classes = {"class": ["cropland", "cropland", "fallow", "fallow", "unobserved"]}
    before = write_fields(tmp_path / "a.gpkg", shapes, 4326, **classes)
    after = write_fields(tmp_path / "b.gpkg", shapes, FEET, **{"class": ["fallow"] * 3 + ["cropland"] * 2})
    outcome = run(LandUseChange(before=before, after=after, zones=before, table=tmp_path / "t.csv"))
    assert (outcome["NEWLY_FALLOW_AREA_HA"], outcome["NO_LONGER_FALLOW_AREA_HA"]) == pytest.approx(
        (13.5, 6), rel=0.002
    )


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".fgb", ".csv", ".xlsx"])
def test_every_format_keeps_the_rows_in_order(suffix, tmp_path):
    output, fields = tmp_path / f"out{suffix}", write_fields(tmp_path / "f.gpkg", MESSY)
    run(FallowEvidence(inputs=write_season(tmp_path), fields=fields, fields_output=output, **SUMMER))
    result = read_result(output)
    assert list(map(int, result["id"])) == [1, 2, 3, 4, 5, 6]
    if (style := output.with_suffix(".qml")).exists():
        assert any(f'attr="{column}"' in style.read_text() for column in result)


def test_fields_that_share_an_id_never_share_a_series(tmp_path):
    rows = [
        (1, day, ndvi) for cover in ("bare", "maize") for day, ndvi in zip(DATES, NDVI[cover], strict=True)
    ]
    fields = write_fields(tmp_path / "f.gpkg", id=[1, 1, 2, 3])
    with pytest.raises(InputError, match='several rows for these ids in "id": 1'):
        by_field(FallowPasture, tmp_path, table(tmp_path, rows), fields)
    outcome, _ = by_field(FallowPasture, tmp_path, table(tmp_path, rows), None, hemisphere="north")
    assert "1 ids have rows of one day that differ widely" in outcome.warnings
    outcome, parts = by_field(FallowPasture, tmp_path, table(tmp_path, rows[12:]), fields)
    assert parts["class"][:2].tolist() == ["cropland"] * 2 and "parts of one field" in outcome.warnings


def test_zones_that_share_an_id_are_told_so(tmp_path):
    rain = weather()["precipitation"][:, 0, 0]
    pd.DataFrame({"id": 1, "date": MONTHS, "precipitation": rain}).to_csv(tmp_path / "t.csv", index=False)
    zones = write_fields(tmp_path / "f.gpkg", id=[1, 1, 2, 3])
    outcome = run(RiskZoning(climate=[tmp_path / "t.csv"], zones=zones, zones_output=tmp_path / "risk.gpkg"))
    assert 'Zones share ids, such as "1"' in outcome.warnings


@pytest.mark.parametrize("job_type", [FallowPasture, FallowEvidence])
def test_overlaps_are_flagged_with_a_table_too(job_type, tmp_path):
    shapes = [box(0, 0, 30, 30), box(30, 0, 60, 30), box(0, 20, 30, 50), box(29.9, 30, 60, 60)]
    fields = write_fields(tmp_path / "f.gpkg", shapes)
    outcome, result = by_field(job_type, tmp_path, [write_table(tmp_path / "t.csv")], fields)
    assert result.reason.str.contains("overlaps").tolist() == [True, False, True, False]
    assert "2 fields overlap" in outcome.warnings


def test_cloud_that_was_exported_as_zero_is_not_idle_land(tmp_path):
    rows = [(1, day, ndvi * (ndvi < 0.4)) for day, ndvi in zip(DATES, NDVI["maize"], strict=True)]
    outcome, result = by_field(
        FallowEvidence, tmp_path, table(tmp_path, rows), None, hemisphere="north", **SUMMER
    )
    assert result.verdict[0] == "unobserved"
    assert "4 index values are exactly 0" in outcome.warnings


def test_a_gap_that_could_hide_a_crop_is_not_consistent(tmp_path):
    days = {1: ["05-01", "08-31", "09-15"], 2: ["05-31", "08-01", "09-15"]}
    rows = [(field, f"2021-{day}", 0.15) for field in days for day in days[field]]
    result = by_field(FallowEvidence, tmp_path, table(tmp_path, rows), None, hemisphere="north", **SUMMER)[1]
    assert result.unobserved_months.tolist() == [2, 2]
    assert result.verdict.tolist() == ["unobserved", "consistent"]


def test_a_default_season_that_joins_two_summers_says_so(tmp_path):
    rows = [(1, day.replace(year=year), 0.15) for year in (2020, 2021) for day in DATES]
    for count, warns in ((18, True), (24, False)):
        outcome, _ = by_field(
            FallowPasture, tmp_path, table(tmp_path, rows[:count]), None, hemisphere="north"
        )
        assert ("joins the end of one summer" in outcome.warnings) == warns


def test_a_class_that_no_field_got_is_still_the_maps(tmp_path):
    fields = write_fields(tmp_path / "f.gpkg", label=["fallow", "cropland", "pasture", "fallow"])
    assert "pasture" not in set(by_field(FallowPasture, tmp_path, write_season(tmp_path), fields)[1]["class"])
    outcome = run(AssessAccuracy(input=tmp_path / "out.gpkg", reference=fields, table=tmp_path / "t.csv"))
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(0.75)
