"""Input past a limit in docs/limits.md is refused by name, with little memory to spare."""

import gzip
import io
import resource
import sys
import tarfile
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import psutil
import pytest
import python_calamine  # noqa: F401 - loaded before memory is capped

from fieldlens.engine.imagery import files, tables
from fieldlens.engine.imagery.unit_series import read_unit_series
from fieldlens.engine.inference.model_file import open_model
from fieldlens.engine.run import Run
from fieldlens.jobs.crops import CropStage
from fieldlens.jobs.errors import FieldLensError, InputError
from fieldlens.jobs.layer import Layer
from support.rasters import read_series, write_tif

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
_SPARE_BYTES = 400 << 20


def refused(work, message):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + _SPARE_BYTES, before[1]))
    try:
        with pytest.raises(FieldLensError, match=message):
            work()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def zip_of_zeros(path, name, megabytes, method=zipfile.ZIP_DEFLATED, claimed=None):
    """``claimed`` is the size that its index gives, which spares the test from packing gigabytes."""
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr(name, bytes(megabytes << 20))
        archive.getinfo(name).file_size = claimed or megabytes << 20
    return str(path)


def listing(path):
    return lambda: files.Files().below(str(path))


def test_a_zip_with_an_endless_index(tmp_path):
    with (tmp_path / "many.zip").open("wb") as file:
        file.truncate(1 << 30)
        file.seek(1 << 30)
        file.write(b"PK\5\6" + bytes(8) + (1 << 30).to_bytes(4, "little") + bytes(6))
    refused(listing(tmp_path / "many.zip"), r"many\.zip has an index over the limit")
    refused(lambda: open_model(str(tmp_path / "many.zip"), "water"), r"many\.zip is refused")


def test_too_many_files_in_an_archive_or_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_FILES", 20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped, tarfile.open(tmp_path / "a.tar", "w") as tar:
        for name in map(str, range(21)):
            zipped.writestr(name, "")
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
            (tmp_path / name).touch()
    for path in (tmp_path / "a.zip", tmp_path / "a.tar", tmp_path):
        refused(listing(path), "holds more than 20 files")


@pytest.mark.parametrize(
    ("kind", "message"), [(tarfile.REGTYPE, "unpacks to over"), (tarfile.GNUTYPE_LONGNAME, "index over")]
)
def test_a_tar_that_unpacks_without_end(kind, message, tmp_path):
    member = tarfile.TarInfo("B04.tif")
    member.size, member.type = 100 << 30, kind
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20)))
    refused(listing(tmp_path / "a.tar.gz"), message)


@pytest.mark.parametrize(
    ("method", "message"), [(zipfile.ZIP_DEFLATED, "limit of 20 MB"), (zipfile.ZIP_BZIP2, "Deflate")]
)
def test_a_metadata_file_that_unpacks_without_end(method, message, tmp_path):
    path = zip_of_zeros(tmp_path / "a.zip", "MTD_MSIL2A.xml", 21, method)
    refused(lambda: files.Files().read(f"/vsizip/{path}/MTD_MSIL2A.xml"), message)


@pytest.mark.parametrize("claimed", [1 << 30, 5 << 30])
def test_a_small_file_cannot_be_a_large_model(claimed, tmp_path):
    (path := tmp_path / "big.fieldlens").write_bytes(open_model(None, "water").path.read_bytes())
    zip_of_zeros(path, "more.onnx", 1, claimed=claimed)
    refused(lambda: open_model(str(path), "water"), r"big\.fieldlens is refused: it exceeds the limit")


def table(path):
    return lambda: tables.read_table(Layer(str(path)))


def test_text_tables(tmp_path):
    with (path := tmp_path / "a.csv").open("wb") as file:
        file.truncate(tables.MOST_TABLE_BYTES + 1)
    refused(table(path), "limit of 2 GB")
    for text in ("a," * 100_000 + "\n1\n", "a," * 10_000 + "\n1" * 100_000):
        path.write_text(text)
        refused(table(path), "The limits are 40,000 columns and 200,000,000 cells")


def test_a_workbook_with_a_stray_cell_far_away(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "ndvi"], [1, 0.5]):
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    assert table(tmp_path / "a.xlsx")().shape == (1, 2)
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    refused(table(tmp_path / "a.xlsx"), "row 1,048,576 and column XFD, over the limit")


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_workbook_that_unpacks_without_end(name, tmp_path):
    refused(table(zip_of_zeros(tmp_path / name, "content.xml", 1, claimed=1 << 30)), "unpacks to over")


def test_an_open_document_sheet_that_repeats_a_cell_without_end(tmp_path):
    cell = (
        '<table:table-cell table:number-columns-repeated="16384" office:value-type="float" office:value="1"/>'
    )
    row = f'<table:table-row table:number-rows-repeated="1048576">{cell}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{row}</table:table>')
    refused(table(tmp_path / "a.ods"), r"a\.ods")


def days(count):
    return [date(1990, 1, 1) + timedelta(step) for step in range(count)]


def test_one_long_series_among_many_short_ones(tmp_path):
    rows = [f"0,{day},0.5" for day in days(8000)] + [f"{number},2021-07-16,0.5" for number in range(30_000)]
    (tmp_path / "a.csv").write_text("\n".join(["id,date,ndvi", *rows]))
    job = CropStage(inputs=tmp_path / "a.csv", fields_output="stage.csv")
    refused(lambda: read_unit_series(job.inputs, job, Run(job)), "30,000 ids and 8,001 dates")


def test_too_many_dates(tmp_path):
    path = write_tif(tmp_path / "ndvi.tif", np.ones((3001, 1, 1), "float32"), list(map(str, days(3001))))
    refused(lambda: read_series([path]), "more than 3,000 dates")


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31", "0202-07-16"])
def test_a_date_beyond_the_years_of_any_record(day):
    with pytest.raises(InputError, match=r"DATE.*1900 to 2099"):
        CropStage(inputs="a.tif", output="b.tif", date=day)
