import numpy as np
import pandas as pd
import pytest

from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowEvidence
from support.farm import farm
from support.farm_files import box, read_result, write_fields, write_season, write_table
from support.rasters import run

SUMMER = {"start": "2021-06-01", "end": "2021-10-31"}


def evidence(folder, inputs, fields, **options):
    outputs = {"fields_output": folder / "out.gpkg", "table": folder / "out.csv", "report": folder / "r.html"}
    outcome = run(FallowEvidence(inputs=inputs, fields=fields, **outputs, **options))
    return outcome, read_result(folder / "out.gpkg")


def test_months_verdicts_areas_and_sheets(tmp_path):
    values = farm()
    values[6:9, :, 30:, 30:] = np.nan
    fields = write_fields(tmp_path / "f.gpkg", owner=["<b>Ann</b>", "<b>Ann</b>", "=Bo", "=Bo"])
    outcome, result = evidence(
        tmp_path, write_season(tmp_path, values), fields, group_field="owner", area_unit="acres", **SUMMER
    )
    assert result.verdict.tolist() == ["consistent", "review", "consistent", "unobserved"]
    assert result.m2021_07.tolist() == ["idle", "green", "idle", "unobserved"]
    assert (outcome["CONSISTENT_COUNT"], outcome["REVIEW_COUNT"], outcome["UNOBSERVED_COUNT"]) == (2, 1, 1)
    july = pd.read_csv(tmp_path / "out.csv").query("month == '2021-07'").set_index("owner")
    areas = july.loc[["<b>Ann</b>", "'=Bo"], ["idle_acres", "green_acres", "unobserved_acres"]]
    assert areas.to_numpy() == pytest.approx(np.array([[22.25, 22.25, 0], [22.25, 0, 22.25]]), abs=0.02)
    page = (tmp_path / "r.html").read_text()
    assert "<b>Ann" not in page and page.count('class="new-page"') == 4
    assert page.count("data:image/jpeg") == 5 + 5 + 5 + 2
    assert "scene 2021-07-15" in page and "Model fallow (fast" in page


def test_each_field_has_its_own_period(tmp_path):
    starts, ends = (
        ["2021-01-01", "2021-10-01", "", "2021-09-01"],
        ["2021-04-30", "2021-12-31", "2021-12-31", "2021-03-01"],
    )
    fields = write_fields(tmp_path / "f.gpkg", begins=starts, ends=ends)
    result = evidence(
        tmp_path, [write_table(tmp_path / "t.csv")], fields, start_field="begins", end_field="ends"
    )[1]
    assert result.verdict.tolist() == ["review", "consistent", "unobserved", "unobserved"]
    assert result.m2021_02.tolist() == ["green", "", "", ""]
    assert result.reason[2] == "no valid contract period"


def test_a_partly_cropped_field_is_green_although_its_mean_is_not(tmp_path):
    fields = write_fields(tmp_path / "f.gpkg", [box(9, 0, 39, 30), box(90, 0, 99, 9)])
    result = evidence(tmp_path, write_season(tmp_path), fields, **SUMMER)[1]
    assert result.peak_ndvi[0] < 0.4
    assert result.verdict.tolist() == ["review", "unobserved"]
    assert result.reason[1] == "outside the image"


def test_unmasked_cloud_is_not_idle(tmp_path):
    values = farm()
    values[5:9, :, :30, 30:] = 0.5
    result = evidence(tmp_path, write_season(tmp_path, values), write_fields(tmp_path / "f.gpkg"), **SUMMER)[
        1
    ]
    assert result.verdict[1] == "unobserved"


def test_a_period_with_no_images_lists_the_dates(tmp_path):
    with pytest.raises(InputError, match=r"no images in the contract period.*2021-01-15"):
        evidence(
            tmp_path,
            write_season(tmp_path),
            write_fields(tmp_path / "f.gpkg"),
            start="2019-01-01",
            end="2019-09-01",
        )
