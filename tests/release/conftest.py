"""Each way of installing, for real and outside the checkout: ``make release-check``."""

import os
import shutil
import sys
import zipfile

import pytest

from support import lake
from support.installs import ZIP, fieldlens
from support.rasters import write_tif


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A user's folder. It is the working folder, and holds lake.tif and FieldLens's home."""
    folder = tmp_path / "Zoë Müller"
    folder.mkdir()
    write_tif(folder / "lake.tif", lake()[0])
    monkeypatch.chdir(folder)
    monkeypatch.setenv("FIELDLENS_HOME", str(folder / "home"))
    # Compiling takes most of an installation's time, so only the test of kills does it.
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "0")
    yield folder
    os.chdir(tmp_path)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def unzipped(tmp_path_factory):
    """The plugin's folder, as the ZIP leaves it."""
    folder = tmp_path_factory.mktemp("zip") / "mes téléchargements"
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(folder)
    return folder / "fieldlens"


@pytest.fixture(scope="session")
def wheel_folder(unzipped, tmp_path_factory):
    """Filled for this Python and for QGIS's."""
    folder = tmp_path_factory.mktemp("offline") / "clé USB"
    for version in {"{}.{}".format(*sys.version_info), "3.12"}:
        options = ["--wheel-folder", folder, "--python-version", version]
        fieldlens(unzipped, "offline-folder", *options, FIELDLENS_HOME=str(folder.parent))
    return folder
