"""Whatever our parsers are given, they return a result or raise a FieldLensError.

``FIELDLENS_FUZZ=100`` runs a hundred times as many cases.
"""

import contextlib
import copy
import io
import json
import os
import shutil
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fieldlens.engine.imagery.dates import ORDERS, read_dates, without_date
from fieldlens.engine.imagery.files import Files
from fieldlens.engine.imagery.unit_series import read_unit_series
from fieldlens.engine.inference.model_file import open_model, read_model
from fieldlens.engine.run import Run
from fieldlens.engine.tasks.risk.months import parse_months
from fieldlens.engine.tasks.risk.names import meaning_of, parse_pairs
from fieldlens.jobs.catalog import JOBS, job_from_json
from fieldlens.jobs.crops import CropStage
from fieldlens.jobs.errors import FieldLensError
from fieldlens.jobs.imagery import DownloadImagery
from fieldlens.jobs.label_map import parse_label_map
from fieldlens.jobs.water import WaterExtent
from support import BANDS, NORTH, WEST, lake
from support.rasters import as_numbers, read_series, run, write_tif
from support.stac_server import StacServer

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBERS = as_numbers(lake(12, 16)[0])
JUNK = [
    None,
    True,
    -1,
    0,
    1e308,
    float("nan"),
    10**30,
    "",
    "x",
    "0",
    "2021-13-45",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
]
WORDS = [
    "2021", "1900", "2099", "9999", "0000", "20210716", "2021366", "07", "7", "13", "31", "00", "-9999", "1e999",
    "nan", "0,5", "0.5", "1.000", "44000", "1626393600000", "July", "sept", "\u017fept", "apr\u0130l", "T10:00:00",
    "\u0662\u0660\u0662\u0661", "\u00b2", "B04", "B8A", "red", "nir", "ndvi", "vv", "scl", "udm2", "S2A", "LC08",
    "id", "date", ".geo", "system:index", "landsat-8", "mean", *"-_/.,;= \t\n\r\"'\0|[",
]  # fmt: skip
texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=7).map("".join)


def fuzz(examples, *strategies):
    chosen = settings(
        max_examples=examples * int(os.environ.get("FIELDLENS_FUZZ", "1")),
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: chosen(given(*strategies)(test))


def clear_or_result():
    return contextlib.suppress(FieldLensError)


def places(value, path=()):
    """The keys that lead to each part of a JSON value. Of a long list, only the start is visited."""
    keys = value if isinstance(value, dict) else range(len(value))[:1] if isinstance(value, list) else ()
    return [path, *(place for key in keys for place in places(value[key], (*path, key)))]


@st.composite
def changed_json(draw, value):
    """With one part missing, or replaced by another kind of value."""
    holder = [copy.deepcopy(value)]
    *path, last = (0, *draw(st.sampled_from(places(value))))
    parent = holder
    for key in path:
        parent = parent[key]
    if path and draw(st.integers(0, 4)) == 0:
        del parent[last]
    else:
        parent[last] = draw(st.sampled_from(JUNK))
    return holder[0]


@st.composite
def changed_bytes(draw, content, pieces=None):
    """With a few stretches replaced, or its end cut off."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        piece = draw(pieces or st.binary(min_size=1, max_size=4))
        content = content[:start] + piece + content[start + draw(st.sampled_from([len(piece), 0, 5])) :]
    return content[: draw(st.integers(0, 8 * len(content)))]


def changed_text(text):
    return changed_bytes(text.encode(), st.sampled_from(WORDS).map(str.encode) | st.binary(max_size=2))


@fuzz(200, st.lists(texts, max_size=3), st.sampled_from([None, *ORDERS]))
def test_dates(cells, order):
    with clear_or_result():
        assert all(1900 <= day.year < 2100 for day in read_dates(cells, order, "Dates").values() if day)
    assert all(len(without_date(cell)) <= len(cell) for cell in cells)


@fuzz(200, texts)
def test_settings(text):
    for parse in (parse_label_map, parse_months, meaning_of, lambda text: parse_pairs(text, "P", "a=b")):
        with clear_or_result():
            parse(text)


@fuzz(200, st.data())
def test_saved_jobs(data):
    job = JOBS[data.draw(st.sampled_from(sorted(JOBS)))]
    given = {name: "a.tif" for name, own in job.parameters().items() if own.required or own.kind.is_output}
    layer = changed_json({"source": "a.tif", "nodata": [[1, 0, 0]], "dates": ["2021-07-16"]})
    given[data.draw(st.sampled_from(list(job.parameters())))] = data.draw(
        st.sampled_from(JUNK) | texts | layer
    )
    with clear_or_result():
        assert all(
            layer.title for layer in job_from_json({"command": job.command, "parameters": given}).layers()
        )


@fuzz(40, texts, st.lists(texts | st.sampled_from(BANDS), min_size=1, max_size=3), st.none() | texts)
def test_file_and_band_names(tmp_path_factory, name, labels, setting):
    name = name.replace("/", "").replace("\0", "")
    path = write_tif(
        tmp_path_factory.mktemp("names") / f"{name}_2021-07-16.tif", NUMBERS[: len(labels)], labels
    )
    with clear_or_result():
        read_series([path], told=setting)


ITEM = {
    "stac_version": "1.0.0", "id": "S2A_33TWM_20230818_0_L2A",
    "properties": {"datetime": "2023-08-18T10:00:00Z", "s2:processing_baseline": "03.00", "landsat:correction": ""},
    "assets": {"red": {"href": "B04.tif", "raster:bands": [{"scale": 0.0001, "offset": 0}]}},
}  # fmt: skip
TILE = {
    "timestamp": "2023-08-18T10:00:00Z", "productName": "S2A_N0300",
    "tileGeometry": {"crs": {"properties": {"name": "EPSG:32633"}}, "coordinates": [[[0, 0], [160, 120]]]},
}  # fmt: skip
METADATA = {
    "item.json": ("B04.tif", json.dumps(ITEM)),
    "tileInfo.json": ("B04.tif", json.dumps(TILE)),
    "MTD_MSIL2A.xml": (
        "B04.tif",
        '<?xml version="1.0" encoding="UTF-8"?><a><PRODUCT_START_TIME>2023-08-21T22:19:41Z</PRODUCT_START_TIME>'
        "<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE><BOA_ADD_OFFSET>0</BOA_ADD_OFFSET></a>",
    ),
    "LC08_MTL.txt": (
        "LC08_B4.tif",
        'SPACECRAFT_ID = "LANDSAT_8"\nDATE_ACQUIRED = 2021-05-03\nSUN_ELEVATION = 50\n'
        "REFLECTANCE_MULT_BAND_4 = 1e-4\nREFLECTANCE_ADD_BAND_4 = 0",
    ),
    "a_AnalyticMS_metadata.xml": (
        "a_AnalyticMS_red.tif",
        "<a><acquisitionDateTime>2017-08-31</acquisitionDateTime>"
        + "<reflectanceCoefficient>0.0001</reflectanceCoefficient>" * 4
        + "</a>",
    ),
}


@pytest.mark.parametrize("name", METADATA)
def test_metadata(name, tmp_path):
    band, text = METADATA[name]
    path = write_tif(tmp_path / band, NUMBERS[2], None)
    (tmp_path / name).write_text(text)
    assert np.nanmedian(read_series([path])[1]) < 0.2
    contents = changed_text(text)
    if name.endswith(".json"):
        contents |= changed_json(json.loads(text)).map(lambda value: json.dumps(value).encode())

    @fuzz(25, contents)
    def check(content):
        (tmp_path / name).write_bytes(content)
        with clear_or_result():
            read_series([path])

    check()


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives(kind, tmp_path):
    (tmp_path / "scene").mkdir()
    (tmp_path / "scene" / "MTL.txt").write_text("metadata" * 20)
    path = tmp_path / shutil.make_archive(tmp_path / "a", kind, tmp_path / "scene")

    @fuzz(50, changed_bytes(path.read_bytes()[:4096]))
    def check(content):
        path.write_bytes(content)
        with clear_or_result():
            for name in (files := Files()).below(str(path)):
                files.read(name)

    check()


def read_as_series(path):
    job = CropStage(inputs=path, fields_output="stage.csv")
    return read_unit_series(job.inputs, job, Run(job))


TABLES = [
    "id,date,ndvi\n007,2021-04-03,0.25\n007,2021-07-16,0.75\n8,2021-07-16,0.5\n",
    "Title\n\nid;2021-04-03;ndvi_2021-07-16\n007;0,25;0,75\n8;;0,5\n",
    'system:index,B4,B8A,SCL,.geo\n20210403_0,500,4000,4,"{""type"":""Point"",""coordinates"":[15,45]}"\n',
]


@pytest.mark.parametrize("text", TABLES, ids=["long", "wide", "earth engine"])
def test_tables(text, tmp_path):
    (path := tmp_path / "a.csv").write_text(text)
    assert "ndvi" in read_as_series(path).bands
    rows = st.lists(st.lists(st.sampled_from(WORDS), max_size=4).map(",".join), max_size=3)
    header = text.splitlines()[0]

    @fuzz(30, changed_text(text) | rows.map(lambda rows: "\n".join([header, *rows]).encode()))
    def check(content):
        path.write_bytes(content)
        with clear_or_result():
            assert not np.isinf(read_as_series(path).values).any()

    check()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in members.items():
            archive.writestr(name, own)
    return content.getvalue()


def test_spreadsheets(tmp_path):
    book, path, sheet = openpyxl.Workbook(), tmp_path / "a.xlsx", "xl/worksheets/sheet1.xml"
    for row in TABLES[0].splitlines():
        book.active.append(row.split(","))
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheets = changed_text(members[sheet].decode()).map(lambda content: zipped({**members, sheet: content}))

    @fuzz(30, sheets | changed_bytes(path.read_bytes()))
    def check(content):
        path.write_bytes(content)
        with clear_or_result():
            read_as_series(path)

    check()


def test_model_files(tmp_path):
    bundled, path = open_model(None, "water"), tmp_path / "a.fieldlens"
    members = {name: bundled.read(name) for name in ("card.json", "optical.onnx")}
    scene = write_tif(tmp_path / "lake.tif", NUMBERS)
    job = WaterExtent(input=scene, model=path, output=tmp_path / "water.tif", report=tmp_path / "water.html")
    cards = changed_json(json.loads(members["card.json"])).map(json.dumps)

    @fuzz(25, cards.map(lambda card: zipped({**members, "card.json": card})) | changed_bytes(zipped(members)))
    def check(content):
        path.write_bytes(content)
        with clear_or_result():
            assert read_model(path).title
            run(job)

    check()


@pytest.mark.parametrize("part", ["landing page", "search"])
def test_catalogue_replies(part, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StacServer(tmp_path) as server:
        server.add("S2A_33TWM", "2023-08-03", {"red": NUMBERS[2]}, scaling={"scale": 1e-4})
        server.items[0]["properties"] |= {
            "eo:cloud_cover": 1,
            "grid:code": "33TWM",
            "platform": "sentinel-2a",
        }
        extent = f"{WEST},{WEST + 100},{NORTH - 100},{NORTH} [EPSG:32633]"
        job = DownloadImagery(
            extent=extent, start="2023-08-01", end="2023-08-31", catalog=server.url, list_only=True
        )
        assert run(job)["SCENE_COUNT"] == 1
        rules = [f"https://api.stacspec.org/v1.0.0/{name}" for name in ("core", "item-search")]
        link = {"rel": "search", "href": f"{server.url}/search", "type": "application/geo+json"}
        reply = {
            "landing page": {
                "type": "Catalog", "id": "a", "stac_version": "1.0.0", "description": "", "conformsTo": rules,
                "links": [link],
            },
            "search": json.loads(json.dumps({"features": server.items, "links": []})),
        }[part]  # fmt: skip

        # Only whole values change, so that no link can come to name another host.
        @fuzz(25, changed_json(reply))
        def check(changed):
            is_search = part == "search"
            content = json.dumps(changed).encode()
            server.fault = lambda path: content if path.endswith("/search") == is_search else None
            with clear_or_result():
                run(job)

        try:
            check()
        finally:
            server.shutdown()
