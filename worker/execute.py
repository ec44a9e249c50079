"""Running one job, from any interface."""

import errno
import importlib
import os
from typing import Any

from ..jobs.errors import FieldLensError, OutputError
from ..jobs.events import Listener
from ..jobs.job import Job

_ROOT = __name__.rsplit(".", 2)[0]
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
    from ..engine.inference.tiling import SCHEDULER
    from ..engine.run import Run

    module, function = job.entry_point().split(":")
    run = Run(job, listener)
    SCHEDULER.set(getattr(job, "scheduler", None))
    try:
        run.outputs.open()
        with run.resources:
            figures = getattr(importlib.import_module(f"{_ROOT}.{module}"), function)(job, run)
        return {**run.outputs.commit(), **figures}
    except MemoryError as error:
        raise FieldLensError("The computer ran out of memory. Use a smaller area or fewer dates.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):
            raise OutputError("The disk is full. Free some space, or write the outputs elsewhere.") from error
        raise
    finally:
        run.outputs.close()
