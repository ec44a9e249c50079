"""The way into the engine, for the command line, the server and Python."""

import os
from typing import Any

from ..jobs.events import Listener
from ..jobs.job import Job

_GDAL_SETTINGS = {
    # Tiles are read once, so GDAL's default of 5% of memory would only make memory grow with the raster.
    "GDAL_CACHEMAX": "128",
    "GDAL_HTTP_MAX_RETRY": "4",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
}


def prepare_process() -> None:
    """Settings that must be in place before NumPy and GDAL load."""
    # Each core has its own tile, so BLAS threads would only compete with them. PyTorch's
    # threads must sleep and not spin, or a busy computer slows training thirtyfold.
    for name, value in {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE", **_GDAL_SETTINGS}.items():
        os.environ.setdefault(name, value)
    if os.name == "posix":
        import resource

        # macOS allows 256 open files, and a season of products has more.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 4096:
            resource.setrlimit(resource.RLIMIT_NOFILE, (4096 if hard < 0 else min(4096, hard), hard))


def execute(job: Job, listener: Listener = lambda event: None) -> dict[str, Any]:
    """Run a job in this process. Returns its outputs and figures by their public names."""
    # NumPy and GDAL must not load before prepare_process has run.
    from ..engine.execution import run_job

    return run_job(job, listener)
