import base64
from datetime import date

import geopandas as gpd
import numpy as np
import shapely
from defusedxml import ElementTree

from fieldlens.engine.imagery.field_series import FieldSeries
from fieldlens.engine.imagery.fields import Fields
from fieldlens.engine.imagery.inputs import open_inputs
from fieldlens.engine.imagery.labelled_series import labelled_series
from fieldlens.engine.outputs.charts import Line, bar_chart, line_chart
from fieldlens.engine.run import Run
from fieldlens.jobs.shared import SeriesOptions, TrainingOptions
from support import NORTH, WEST
from support.rasters import write_tif

DAYS = [date(2021, 4, 3), date(2021, 7, 16)]


def farm(folder):
    """Two fields. The western one is under cloud on the first date."""
    ndvi = np.tile(np.array([[0.2, 0.4], [0.6, 0.8]], "float32").repeat(10, 1)[:, None], (1, 10, 1))
    ndvi[0, :, :10] = np.nan
    shapes = [shapely.box(WEST + x, NORTH - 100, WEST + x + 100, NORTH) for x in (0, 100)]
    gpd.GeoDataFrame({"id": [1, 2], "class": ["idle", "crop"]}, geometry=shapes, crs=32633).to_file(
        folder / "f.gpkg"
    )
    (folder / "t.csv").write_text("id,date,ndvi\n2,2021-04-03,0.4\n2,2021-07-16,0.8\n1,2021-07-16,0.6\n")
    return SeriesOptions(
        inputs=write_tif(folder / "ndvi.tif", ndvi, list(map(str, DAYS))), fields=folder / "f.gpkg"
    )


def test_field_means_are_packed_by_date(tmp_path):
    job = farm(tmp_path)
    series = open_inputs(job, Run(job))
    gathered = FieldSeries(Fields(job.fields, series.grid), series, ["ndvi"])
    gathered.add(series.read(series.grid.window, ["ndvi"]), series.grid.window)
    np.testing.assert_allclose(gathered.result().values[:, 0], [[0.6, 0.4], [np.nan, 0.8]])
    assert gathered.result().days[:, 0].tolist() == [DAYS[1].toordinal(), 0]


def test_rasters_and_tables_give_the_same_samples(tmp_path):
    for job in (farm(tmp_path), SeriesOptions(inputs=tmp_path / "t.csv")):
        training = TrainingOptions(labels=tmp_path / "f.gpkg", output="unused")
        samples = labelled_series(
            open_inputs(job, Run(job)), training, ["ndvi"], np.random.default_rng(0), Run(job)
        )
        np.testing.assert_allclose(samples.series.values[0, 0], np.where(samples.labels == "idle", 0.6, 0.4))
        np.testing.assert_allclose(samples.latitudes, 45.15, atol=0.01)
        assert len(set(samples.groups)) == 2
        assert list(samples.series.units["class"]) == list(samples.labels)


def test_names_stay_text_in_charts():
    for url in (line_chart([Line("<b>&", DAYS, [0.2, np.nan]), Line("", [], [])]), bar_chart(["<b>&"], [0])):
        assert "<b>&" in "".join(ElementTree.fromstring(base64.b64decode(url.split(",")[1])).itertext())
