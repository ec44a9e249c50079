from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fieldlens.engine.inference import tiling
from fieldlens.engine.tasks.fallow.curves import BANDS, Calendar, liveliest_months, ndvi_of
from fieldlens.engine.tasks.fallow.layers import decode_embedding
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowPasture
from support import DATA, needs_data
from support.farm import DATES, farm
from support.farm_files import box, read_result, write_fields, write_season, write_table
from support.rasters import read_tif, run, write_tif

EXPECTED = ["fallow", "cropland", "cropland", "fallow"]


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    return write_season(tmp_path_factory.mktemp("season"))


def by_field(folder, inputs, **options):
    """The outcome and the field layer of a run, by default on the farm's own fields."""
    if "fields" not in options:
        options["fields"] = write_fields(folder / "fields.gpkg")
    outcome = run(FallowPasture(inputs=inputs, fields_output=folder / "result.gpkg", **options))
    return outcome, read_result(folder / "result.gpkg")


def test_winter_weeds_are_fallow_and_a_winter_crop_is_not(season, tmp_path):
    outcome, fields = by_field(
        tmp_path, season, output=tmp_path / "map.tif", area_unit="acres", report=tmp_path / "r.html"
    )
    assert fields["class"].tolist() == EXPECTED
    assert read_tif(outcome["OUTPUT"])[15::30, 15::30].tolist() == [[1, 3], [3, 1]]
    assert outcome["FALLOW_AREA_HA"] == pytest.approx(18, rel=0.002)
    assert fields.area_acres[0] == pytest.approx(22.24, rel=0.002)
    assert (fields.peak_date[0], fields.clear_dates[0]) == ("2021-02-15", 12)
    assert fields.peak_ndvi[0] == pytest.approx(0.6, abs=0.01)
    assert fields.ndvi_rule.tolist() == ["fallow", "not fallow", "fallow", "fallow"]
    assert "threshold disagrees" in fields.reason[2] and not fields.review[:2].any()
    assert "Season: 2020-12-16 to 2021-12-15" in outcome.log
    assert "Field 3: cropland" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("bands", [4, 1])
def test_fewer_bands_and_dates_give_the_same_classes(tmp_path, bands):
    values, names = farm()[1:10], ("blue", "green", "red", "nir")
    if bands == 1:
        values, names = ((values[:, 3] - values[:, 2]) / (values[:, 3] + values[:, 2]))[:, None], ("ndvi",)
    inputs = write_season(tmp_path, values[:, :bands], DATES[1:10], names=names)
    assert by_field(tmp_path, inputs)[1]["class"].tolist() == EXPECTED


@pytest.mark.parametrize("hidden", [slice(3, None), slice(4, 9)])
@pytest.mark.parametrize("cloud", [np.nan, 0.5])
def test_land_seen_too_seldom_or_not_in_summer_is_never_fallow(tmp_path, hidden, cloud):
    values = farm()
    values[hidden, :, :30, :30] = cloud
    outcome, fields = by_field(tmp_path, write_season(tmp_path, values), output=tmp_path / "map.tif")
    assert fields["class"].tolist() == ["unobserved", *EXPECTED[1:]]
    assert fields.reason[0] and np.isnan(fields.confidence[0])
    assert (read_tif(outcome["OUTPUT"])[:30, :30] == 255).all()


def test_bad_fields_keep_their_rows(season, tmp_path):
    bow_tie = shapely.Polygon(np.array(box(32, 2, 58, 28).exterior.coords)[[0, 2, 1, 3]])
    shapes = [
        box(0, 0, 30, 30),
        box(5, 5, 20, 20),
        bow_tie,
        box(40, 40, 40.5, 40.5),
        box(90, 0, 99, 9),
        None,
        box(50, 40, 90, 50),
    ]
    outcome, fields = by_field(tmp_path, season, fields=write_fields(tmp_path / "f.gpkg", shapes, 4326))
    assert fields.crs.to_epsg() == 4326
    assert fields["class"].tolist() == ["fallow", "fallow", "cropland", *["unobserved"] * 4]
    assert fields.reason.tolist() == [
        *["overlaps another field"] * 2,
        "",
        "smaller than a pixel",
        "outside the image",
        "no polygon",
        "mostly outside the image",
    ]
    assert "2 fields overlap" in outcome.warnings


def test_shares_show_a_partly_fallowed_field_and_edges_do_not_count(season, tmp_path):
    fields = write_fields(tmp_path / "f.gpkg", [box(9, 0, 39, 10), box(28, 12, 31, 28)])
    result = by_field(tmp_path, season, fields=fields)[1]
    assert result.share_fallow.tolist() == pytest.approx([20 / 28, 1], abs=0.001)
    assert "partly fallow" in result.reason[0]


@pytest.mark.parametrize(
    ("crop", "flagged"), [("Pistachios", True), ("204", True), ("D14", True), ("Peanuts", False)]
)
def test_a_bare_orchard_goes_to_review(season, tmp_path, crop, flagged):
    fields = write_fields(tmp_path / "f.gpkg", crop=[crop, "Almonds", "", ""])
    reasons = by_field(tmp_path, season, fields=fields, crop_field="crop")[1].reason
    assert ["perennial" in reason for reason in reasons[:2]] == [flagged, False]


@pytest.mark.parametrize("codes", [(82, 31), (40, 60), (61, 131)])
def test_land_use_keeps_desert_out(season, tmp_path, codes):
    cover = np.full((20, 20), codes[0], "uint8")
    cover[10:, 10:] = codes[1]
    land_use = write_tif(tmp_path / "cover.tif", cover, None, pixel=30)
    outcome = run(FallowPasture(inputs=season, land_use=land_use, output=tmp_path / "map.tif"))
    assert read_tif(outcome["OUTPUT"])[15::30, 15::30].tolist() == [[1, 3], [3, 0]]
    assert "Nothing limits" not in outcome.warnings


def test_a_mask_is_not_taken_for_crop_codes(season, tmp_path):
    land_use = write_tif(tmp_path / "mask.tif", np.ones((60, 60), "uint8"), None)
    with pytest.raises(InputError, match="LAND_USE_CODES"):
        run(FallowPasture(inputs=season, land_use=land_use, output=tmp_path / "map.tif"))


def test_delineation_drops_specks_and_says_that_nothing_limits_it(tmp_path):
    values = farm()
    values[..., 10:13, 10:13] = values[..., :3, 40:43]
    outcome, patches = by_field(
        tmp_path, write_season(tmp_path, values), fields=None, output=tmp_path / "map.tif"
    )
    assert sorted(patches["class"]) == sorted(EXPECTED)
    assert patches.area_ha.tolist() == pytest.approx([9] * 4, abs=0.03)
    assert "Nothing limits the map to farmland" in outcome.warnings


def test_tiles_do_not_change_the_result(season, tmp_path, monkeypatch):
    def results(name):
        outcome, fields = by_field(tmp_path, season, output=tmp_path / f"{name}.tif")
        return read_tif(outcome["OUTPUT"]), fields

    whole = results("whole")
    monkeypatch.setattr(tiling.Tiling, "following", lambda *_: tiling.Tiling((17, 23), threads=2))
    tiled = results("tiled")
    assert np.array_equal(whole[0], tiled[0]) and whole[1].equals(tiled[1])


def test_an_empty_season_lists_the_dates(season, tmp_path):
    with pytest.raises(InputError, match=r"no images in the season 2019-10-01 to 2020-09-29.*2021-01-15"):
        by_field(tmp_path, season, season_start=date(2019, 10, 1))


def test_half_a_summer_is_refused_until_the_season_says_so(season, tmp_path):
    with pytest.raises(InputError, match="could hide a crop"):
        by_field(tmp_path, season[:6])
    assert (
        by_field(tmp_path, season[:6], season_start="2021-01-01", season_end="2021-06-30")[1].class_code[2]
        == 3
    )


def test_the_default_season_leaves_earlier_years_out(season, tmp_path):
    earlier = write_season(tmp_path, farm(["maize"] * 4), [day.replace(year=2020, day=10) for day in DATES])
    assert by_field(tmp_path, [*earlier, *season])[1]["class"].tolist() == EXPECTED
    assert set(by_field(tmp_path, [*earlier, *season], season_end="2020-12-31")[1]["class"]) == {"cropland"}


def test_a_table_needs_its_hemisphere(tmp_path):
    with pytest.raises(InputError, match="HEMISPHERE"):
        by_field(tmp_path, [write_table(tmp_path / "t.csv")], fields=None)
    for table, options in (
        (write_table(tmp_path / "a.csv", shift=6, lat=-34), {"fields": None}),
        (write_table(tmp_path / "b.csv", shift=6), {"fields": None, "hemisphere": "south"}),
        (write_table(tmp_path / "c.csv"), {"report": tmp_path / "r.html"}),
    ):
        assert by_field(tmp_path, [table], **options)[1]["class"].tolist() == EXPECTED


def test_southern_images_are_read_half_a_year_on(tmp_path):
    inputs = write_season(tmp_path, np.roll(farm(), 6, 0), crs="EPSG:32733")
    outcome = run(FallowPasture(inputs=inputs, output=tmp_path / "map.tif"))
    assert read_tif(outcome["OUTPUT"])[15::30, 15::30].tolist() == [[1, 3], [3, 1]]


def test_water_use_from_monthly_rasters_and_a_daily_table(season, tmp_path):
    year = {"season_start": "2021-01-01", "season_end": "2021-12-31"}
    et = [
        write_tif(tmp_path / f"et_{day:%Y-%m}-01.tif", np.full((20, 20), 25.4, "float32"), None, pixel=30)
        for day in DATES
    ]
    fields = by_field(tmp_path, season, et=et, **year)[1]
    assert fields.et_mm.tolist() == [304.8] * 4
    assert fields.et_acre_ft[0] == pytest.approx(22.24, rel=0.002)
    pd.DataFrame({"id": 2, "date": pd.date_range("2020-06-01", "2022-02-01"), "et": 2.0}).to_csv(
        tmp_path / "et.csv", index=False
    )
    fields = by_field(tmp_path, season, et=[tmp_path / "et.csv"], **year)[1]
    assert fields.et_mm.fillna(-1).tolist() == [-1, 730, -1, -1]
    assert fields.et_m3[1] == pytest.approx(65_700, rel=0.002)


def test_monthly_et_in_another_unit_is_not_taken_for_millimetres(season, tmp_path):
    pd.DataFrame({"id": 1, "date": DATES, "et": 2.0}).to_csv(tmp_path / "et.csv", index=False)
    options = {"et": [tmp_path / "et.csv"], "season_start": "2021-01-01"}
    with pytest.raises(InputError, match="ET_UNIT"):
        by_field(tmp_path, season, **options)
    assert by_field(tmp_path, season, et_unit="mm/day", **options)[1].et_mm[0] == 730


def test_an_embedding_that_the_model_ignores_is_named(season, tmp_path):
    assert "EMBEDDING is ignored" in by_field(tmp_path, season, embedding=season[0])[0].warnings


def test_both_forms_of_an_embedding_agree():
    vector = np.random.default_rng(0).normal(size=(64, 3))
    vector /= np.linalg.norm(vector, axis=0)
    stored = np.rint(np.sign(vector) * np.sqrt(np.abs(vector)) * 127.5)
    stored[:, 2], vector[:, 2] = -128, 0
    for numbers in (stored, stored % 256):
        assert decode_embedding(numbers) == pytest.approx(decode_embedding(vector), abs=0.05)


@given(st.lists(st.tuples(st.floats(0, 365), st.floats(-0.5, 1)), min_size=1, max_size=30))
def test_a_curve_stays_within_its_observations_and_ignores_cloudy_dates(observations):
    days, ndvi = np.array(observations, "float32").T
    curves = Calendar(days).curves(ndvi[:, None, None], BANDS[:1])
    assert ndvi.min() - 1e-4 <= ndvi_of(curves).min() <= ndvi_of(curves).max() <= ndvi.max() + 1e-4
    cloudy = np.append(ndvi, np.float32("nan"))[:, None, None]
    assert Calendar(np.append(days, 100)).curves(cloudy, BANDS[:1]) == pytest.approx(curves, abs=1e-4)


def test_the_window_follows_the_change_across_new_year():
    ndvi = np.full((12, 1, 1), 0.2, "float32")
    ndvi[[11, 0]] = 0.8
    curves = Calendar(np.arange(15, 365, 30.44)).curves(ndvi, BANDS[:1])
    assert liveliest_months(curves, first_month=9).tolist() == [10, 11, 0, 1]


@needs_data
def test_real_flemish_farmland_under_cloud_is_not_fallow(tmp_path):
    folder = DATA / "fallow" / "flanders_s2_cube"
    outcome = run(FallowPasture(inputs=sorted(folder.glob("images/*.tif")), output=tmp_path / "map.tif"))
    farmed = np.isin(read_tif(folder / "label.tif")[0], (11, 13))
    assert np.isin(read_tif(outcome["OUTPUT"])[farmed], (2, 3)).mean() > 0.9
