import json

import pytest

from fieldlens.jobs.catalog import JOBS, job_from_json
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.layer import Layer
from fieldlens.jobs.water import WaterExtent
from fieldlens.scripts import reference


def test_the_parameters_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run scripts/reference.py."


def test_a_job_survives_json():
    layer = Layer("a.tif", "Lac Léman", nodata=((1, 0.0, 5.0),), dates=("2021-07-16",))
    job = WaterExtent(input=layer, output="b.tif", date="2021-07-16", extent="-1,2,3,4 [EPSG:4326]")
    assert job_from_json(json.loads(json.dumps(job.to_json()))) == job


@pytest.mark.parametrize(
    "setting",
    [
        {"device": "gpu"},
        {"min_area_ha": -1},
        {"scale": "nan"},
        {"date": "July"},
        {"extent": "2,1,3,4"},
        {"output": ""},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting)).upper()):
        WaterExtent(**{"input": "a.tif", "output": "b.tif", **setting})


@pytest.mark.parametrize("job", JOBS.values())
def test_every_job_explains_itself(job):
    assert not job.__doc__.startswith(job.__name__ + "(")
    assert all(parameter.label and parameter.help for parameter in job.parameters().values())
