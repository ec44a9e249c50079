"""The way into the engine, for the command line, the server and Python."""

import os
import re
import traceback
from typing import Any

from ..jobs.errors import DeviceError, FieldLensError, ModelError
from ..jobs.events import Event, Listener
from ..jobs.job import Job
from ..jobs.parameters import Kind

_GDAL_SETTINGS = {
    # Tiles are read once, so GDAL's default of 5% of memory would only make memory grow with the raster.
    "GDAL_CACHEMAX": "128",
    "GDAL_HTTP_MAX_RETRY": "4",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
}
# How ONNX Runtime, GDAL, PyTorch, zlib, the loader and threads each report it.
_NO_MEMORY = re.compile(
    r"bad.alloc|(failed to|cannot|can't|unable to) allocate|out of memory|Error -4 while|failed to map segment"
    "|can't start new thread",
    re.IGNORECASE,
)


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

    try:
        return run_job(job, listener)
    except Exception as error:
        if _lacks_memory(error):
            raise FieldLensError(
                "The computer ran out of memory. Close other programs, or use a smaller area or fewer dates."
            ) from error
        if isinstance(error, OSError) and error.filename:
            raise FieldLensError(
                f"{error.filename} cannot be read or written ({error.strerror}). Check that it and its drive are "
                "still there and that you may use them, and run again."
            ) from error
        if isinstance(error, (TypeError, ValueError, LookupError)) and (model := _own_model(job)):
            # Only a task knows what its card's statistics and settings must hold.
            listener(Event("debug", traceback.format_exc()))
            raise ModelError(
                f"The run failed with the model {model} ({error!r}), which may be damaged. Get a fresh copy of it. "
                "If that fails too, please report it."
            ) from error
        raise


def _own_model(job: Job) -> str | None:
    """The model that the job names, unless it is the bundled one."""
    models = ((getattr(job, name), own) for name, own in job.parameters().items() if own.kind is Kind.MODEL)
    return next((model for model, own in models if model not in (None, "none", own.of)), None)


def _lacks_memory(error: BaseException | None) -> bool:
    """Looks at the causes too, since a failure to allocate can pass for a damaged file."""
    if error is None or isinstance(error, DeviceError) or "CUDA" in str(error):
        return False
    is_library_message = not isinstance(error, FieldLensError) and _NO_MEMORY.search(str(error))
    return isinstance(error, MemoryError) or bool(is_library_message) or _lacks_memory(error.__cause__)
