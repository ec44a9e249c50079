"""Writing inputs and running jobs, for the suites that have rasterio."""

from dataclasses import dataclass

import numpy as np
import rasterio
from rasterio.transform import from_origin

from fieldlens.engine.imagery.series import open_series
from fieldlens.engine.run import Run
from fieldlens.jobs.shared import SeriesOptions
from fieldlens.worker.execute import execute
from support import BANDS, NORTH, WEST


def write_tif(path, values, names=BANDS, crs="EPSG:32633", pixel=10, corner=(WEST, NORTH), **profile):
    values = values.reshape(-1, *values.shape[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    profile = {"driver": "GTiff", "transform": from_origin(*corner, pixel, pixel), **profile}
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, crs=crs, **profile
    ) as dataset:
        dataset.write(values)
        if names:
            dataset.descriptions = tuple(names[:count])
    return path


def read_tif(path):
    with rasterio.open(path) as dataset:
        return dataset.read().squeeze()


def as_numbers(reflectance, offset=0):
    """Sentinel-2's stored integers."""
    return (np.rint(reflectance * 10_000) + offset).astype("uint16")


@dataclass
class Outcome:
    results: dict
    log: str
    warnings: str

    def __getitem__(self, name):
        return self.results[name]


def run(job):
    events = []
    results = execute(job, events.append)
    return Outcome(
        results, *("\n".join(e.value for e in events if e.kind == kind) for kind in ("info", "warning"))
    )


def read_series(inputs, bands=None, **options):
    """The series that these inputs make, and all its values."""
    job = SeriesOptions(
        inputs=inputs, **({"bands": options.pop("told")} if "told" in options else {}), **options
    )
    opened = Run(job)
    with opened.resources:
        series = open_series(job.inputs, job, opened)
        return series, series.read(series.grid.window, bands or series.bands)


def write_endless_vrt(path, lake, size=(400_000, 40_000)):
    """A file of the simulated lake, stretched over this many pixels."""
    bands = "".join(
        f'<VRTRasterBand dataType="Float32" band="{number}"><Description>{name}</Description><SimpleSource>'
        f"<SourceFilename>{lake}</SourceFilename><SourceBand>{number}</SourceBand>"
        '<SrcRect xOff="0" yOff="0" xSize="160" ySize="120"/>'
        f'<DstRect xOff="0" yOff="0" xSize="{size[0]}" ySize="{size[1]}"/></SimpleSource></VRTRasterBand>'
        for number, name in enumerate(BANDS, 1)
    )
    head = "<SRS>EPSG:32633</SRS><GeoTransform>300000,1,0,5000000,0,-1</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="{size[0]}" rasterYSize="{size[1]}">{head}{bands}</VRTDataset>')
    return path
