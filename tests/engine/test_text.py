"""Layer names, field values and class names stay text in everything that we write."""

import base64
import csv
import re
import sqlite3
import urllib.parse
from html.parser import HTMLParser
from xml.etree import ElementTree

import openpyxl
import pytest

from fieldlens.engine.imagery.tables import read_table
from fieldlens.jobs.accuracy import AssessAccuracy, SamplePoints
from fieldlens.jobs.crops import CropStage, NdviForecast
from fieldlens.jobs.fallow import FallowEvidence, FallowPasture, LandUseChange
from fieldlens.jobs.layer import Layer
from fieldlens.jobs.risk import RiskZoning
from fieldlens.jobs.water_change import FloodExtent
from support.farm_files import read_result, write_fields, write_season
from support.rasters import run, write_tif
from support.weather import MONTHS, risk_model, weather

MARKUP = "\"'><script>x</script>&{{ 1 }}\x0b."
NAMES = [f"=1+1{MARKUP}", f"@a{MARKUP}", f"-b{MARKUP}", "+c'); DROP TABLE gpkg_contents; --"]


class Page(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag != "script" and all(re.fullmatch(r"[a-z-]+", name) for name, _ in attributes)
        kind, _, content = dict(attributes).get("src", "").partition(",")
        if "svg" in kind:
            assert_plain_xml(base64.b64decode(content) if "base64" in kind else urllib.parse.unquote(content))


def assert_plain_xml(text):
    assert not [element for element in ElementTree.fromstring(text).iter() if "script" in element.tag]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A folder of outputs, from inputs and a model in which every name is hostile."""
    inputs, out = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("outputs")
    images = [Layer(str(path), MARKUP) for path in write_season(inputs)]
    columns = {"id": NAMES, "name": NAMES, NAMES[0]: NAMES, "label": [NAMES[1]] * 4}
    fields = Layer(str(write_fields(inputs / "f.gpkg", **columns)), MARKUP)
    rain = write_tif(inputs / "rain.tif", weather()["precipitation"], MONTHS, pixel=100)
    risk = {"climate": [rain], "zones": fields, "date": "2016-12-01", "output": out / "risk.tif"}
    risk["model"] = risk_model(inputs / "mine.fieldlens", NAMES[1])
    series, fallow = {"inputs": images, "fields": fields}, out / "fallow.tif"
    layer = f'{out}/all.gpkg|layername=a{NAMES[3]}"x'
    for number, (job, settings) in enumerate([
        (FallowPasture, {**series, "output": fallow, "fields_output": out / "fallow.csv"}),
        (FallowPasture, {**series, "fields_output": out / "fallow.xlsx"}),
        (FallowEvidence, {**series, "group_field": NAMES[0], "fields_output": out / "e.csv", "table": out / "o.csv"}),
        (CropStage, {**series, "crop_field": "name", "date": "2021-08-15", "fields_output": out / "stage.csv"}),
        (NdviForecast, {**series, "fields_output": out / "forecast.csv"}),
        (FloodExtent, {"before": images[0], "after": images[1], "zones": fields, "output": out / "flood.tif"}),
        (RiskZoning, {**risk, "zones_output": out / "risk.csv"}),
        (RiskZoning, {**risk, "zones_output": layer}),
        (LandUseChange, {"before": fallow, "after": fallow, "zones": fields, "table": out / "change.csv"}),
        (AssessAccuracy, {"input": risk["output"], "reference": fields, "table": out / "accuracy.csv"}),
    ]):  # fmt: skip
        run(job(**settings, report=out / f"{number}.html"))
    run(SamplePoints(input=risk["output"], count=20, output=out / "points.geojson"))
    return out


def test_reports(results):
    pages = [path.read_text() for path in results.glob("*.html")]
    for page in pages:
        Page().feed(page)
    # A few reports have no names in them.
    assert sum("&lt;script&gt;" in page for page in pages) > len(pages) / 2


def test_styles_and_sql(results):
    database = sqlite3.connect(results / "all.gpkg")
    ((layer, stored),) = database.execute("SELECT f_table_name, styleQML FROM layer_styles").fetchall()
    assert layer == f'a{NAMES[3]}"x'
    assert read_result(results / "all.gpkg")["id"].tolist() == NAMES
    files = [results / name for name in ("risk.qml", "points.qml", "risk.tif.aux.xml")]
    for text in [stored, *(path.read_text() for path in files)]:
        assert_plain_xml(text)
        assert "&lt;script&gt;" in text.lower()


def test_spreadsheets_get_no_formula(results):
    for path in results.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'") for cell in cells), path.name
        assert not [cell for cell in cells if re.match(r"[=+@]|-(?![\d.]+$)", cell)]
    sheet = openpyxl.load_workbook(results / "fallow.xlsx").active
    assert {cell.data_type for row in sheet for cell in row if str(cell.value).startswith("=")} == {"s"}


def test_our_own_csv_reads_back_as_it_was(results):
    assert read_table(Layer(str(results / "stage.csv")))[NAMES[0]].tolist() == NAMES
