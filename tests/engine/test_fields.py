import geopandas as gpd
import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from rasterio.transform import from_origin
from rasterio.windows import Window

from fieldlens.engine.imagery.fields import Fields, FieldSums, Spans
from fieldlens.engine.imagery.grid import Grid
from fieldlens.jobs.layer import Layer
from support import NORTH, WEST

GRID = Grid(CRS.from_epsg(32633), from_origin(WEST, NORTH, 10, 10), 30, 20)


@given(st.integers(0, 999), st.integers(1, 29))
def test_sums_over_overlapping_polygons_with_holes(seed, cut):
    random = np.random.default_rng(seed)
    tangles = shapely.polygons(random.uniform(-5, 35, (4, 7, 2)))
    shapes = shapely.make_valid(tangles, method="structure", keep_collapsed=False) - shapely.Point(
        15, 10
    ).buffer(3.1)
    values = np.where(random.random((20, 30)) < 0.2, np.nan, random.random((20, 30)))
    sums = FieldSums(Spans(shapes, GRID), 1)
    for window in (Window(0, 0, cut, 20), Window(cut, 0, 30 - cut, 7), Window(cut, 7, 30 - cut, 13)):
        sums.add(values[window.toslices()], window)
    inside = [
        shapely.contains_xy(shape, *np.meshgrid(np.arange(30) + 0.5, np.arange(20) + 0.5)) for shape in shapes
    ]
    np.testing.assert_allclose(sums.sums[0], [np.nansum(values[mask]) for mask in inside])
    assert sums.counts[0].tolist() == [np.isfinite(values[mask]).sum() for mask in inside]


def test_every_row_has_pixels_or_a_reason(tmp_path):
    boxes = [(0, 0, 50, 50), (0, 0, 100, 10), (0, 0, 6, 6), (900, 0, 950, 50), (280, 0, 320, 40)]
    shapes = [shapely.box(WEST + a, NORTH - d, WEST + c, NORTH - b) for a, b, c, d in boxes]
    gpd.GeoDataFrame(geometry=[*shapes, None], crs=32633).to_crs(4326).to_file(tmp_path / "f.gpkg")
    fields = Fields(Layer(str(tmp_path / "f.gpkg")), GRID)
    assert fields.reasons.tolist() == ["", "", "smaller than a pixel", "outside the image", "", "no polygon"]
    assert fields.whole.counts.tolist() == [25, 10, 0, 0, 8, 0]
    assert fields.core.counts.tolist() == [9, 10, 0, 0, 2, 0]
    np.testing.assert_allclose(fields.covered, [1, 1, 1, 0, 0.5, 0], atol=1e-5)
