import subprocess
import sys
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from fieldlens.engine.imagery.inputs import open_inputs
from fieldlens.engine.run import Run
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.shared import SeriesOptions

CLEAN = "id,date,ndvi\n007,2021-04-03,0.25\n007,2021-07-16,0.75\nb,2021-07-16,0.5\n"


def read(source, **options):
    job = SeriesOptions(inputs=source, **options)
    opened = Run(job)
    return open_inputs(job, opened), opened


def assert_clean(series):
    assert list(series.units.index) == ["007", "b"]
    assert series.dates == [date(2021, 4, 3), date(2021, 7, 16)]
    np.testing.assert_allclose(series.select(["ndvi"])[:, 0], [[0.25, 0.5], [0.75, np.nan]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Season 2021\n\nID;Date;NDVI\n007;03.04.2021;0,25\n\n007;16.07.2021;0,75\nb;16.07.2021;0,5\n;;\n",
        "id\tdate\tndvi\r\n007\t7/16/2021\t7500\r\n007\t4/3/2021\t2500\r\nb\t7/16/2021\t5000\r\n",
        "id,2021-04-03,2021-07-16\n007,0.25,0.75\nb,,0.5\n",
        "id,NDVI_20210403,NDVI_20210716\n007,0.25,0.75\nb,NA,0.5\n",
        "system:index,id,system:time_start,mean,.geo\na,007,1617444000000,0.25,\nb,007,1626429600000,0.7,\n"
        "c,007,1626429660000,0.8,\nd,b,1617444000000,-9999,\ne,b,1626429600000,0.5,\n",
        "id,date,B4,B8\n007,2021-04-03,600,1000\n007,2021-07-16,500,3500\nb,2021-07-16,700,2100\n".replace(
            "B8", "nir"
        ).replace("B4", "red"),
    ],
)
def test_a_table_as_people_save_it(text, encoding, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert_clean(read(tmp_path / "t.csv")[0])


@pytest.mark.parametrize("suffix", ["xlsx", "gpkg"])
def test_sheets_and_layers(suffix, tmp_path):
    days = pd.to_datetime(["2021-04-03", "2021-07-16", "2021-07-16"])
    frame, path = (
        pd.DataFrame({"id": ["007", "007", "b"], "date": days, "ndvi": [0.25, 0.75, 0.5]}),
        tmp_path / f"t.{suffix}",
    )
    if suffix == "xlsx":
        frame.to_excel(path, index=False, startrow=2)
    else:
        gpd.GeoDataFrame(frame, geometry=[shapely.Point(15, 45)] * 3, crs=4326).to_file(path)
    assert_clean(read(path)[0])


def test_a_table_is_read_in_a_process_that_has_not_loaded_geopandas(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    code = (
        "from fieldlens.engine.imagery.long_table import *;"
        "print(len(read_long_table(Layer('t.csv'), TableOptions(), None).units))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "2\n"


def test_unmatched_ids_are_listed(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    gpd.GeoDataFrame({"id": [9, 7]}, geometry=[shapely.box(0, 0, 1, 1)] * 2, crs=4326).to_file(
        tmp_path / "f.gpkg"
    )
    series, opened = read(tmp_path / "t.csv", fields=tmp_path / "f.gpkg")
    np.testing.assert_allclose(series.values[0, 0], [np.nan, 0.25])
    assert opened.warnings == [
        "1 fields have no rows in the table: 9.",
        "1 ids of the table are not in FIELDS: b.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,date,ndvi\na,03/04/2021,0.5\n", "DATE_ORDER"),
        (CLEAN.replace("0.75", "high"), 'row 3, column "ndvi": "high" is not a number'),
        (CLEAN.replace("2021-04-03", "spring"), 'row 2, column "date"'),
        (CLEAN.replace("date", "seen"), "DATE_FIELD"),
        (CLEAN.replace("id,", "name,"), "ID_FIELD"),
        (CLEAN.replace("ndvi", "height"), "BANDS"),
        (CLEAN.replace("0.", ""), "SCALE"),
        ("", "no rows|not a table"),
    ],
)
def test_an_unclear_table_names_the_cause(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")
