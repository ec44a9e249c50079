import pytest
from hypothesis import settings

from support import lake
from support.rasters import as_numbers, write_tif

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def scene(tmp_path):
    return write_tif(tmp_path / "lake.tif", as_numbers(lake()[0]))
