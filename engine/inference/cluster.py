"""The tiled runner on Dask distributed. Each task is a square of tiles, run by the same code as on one machine."""

import contextlib
import importlib.util
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rasterio.windows import Window

from ... import __version__
from ...jobs.errors import FieldLensError, SetupError
from ..imagery.grid import Grid
from .collector import Parts, deliver, held_back
from .tiling import Arrays, Result, Tiling, local_tiles

_TILES_PER_SIDE, _CONNECT_S, _PATIENCE_S = 4, 15, 120
_PACKAGE = __name__.split(".")[0]


def cluster_tiles(
    address: str,
    grid: Grid,
    tiling: Tiling,
    read: Callable[[Window], Arrays],
    compute: Callable[[Arrays, Window], Result],
    halo: int,
) -> Generator[tuple[Window, Result], None, None]:
    """Results in order. Dask repeats the tasks of a worker that dies, and each is delivered once."""
    if not importlib.util.find_spec("distributed"):
        raise SetupError("SCHEDULER needs Dask. Install the package with its dask extra.")
    import cloudpickle
    from distributed import KilledWorker

    rows, columns = (tiling.edges(axis, size, 0) for axis, size in enumerate((grid.height, grid.width)))
    rows, columns = ([*edges[:-1:_TILES_PER_SIDE], edges[-1]] for edges in (rows, columns))
    squares = (Window.from_slices(down, across) for down in pairwise(rows) for across in pairwise(columns))
    with _connect(address) as client:
        # As a task, the functions can be rebuilt wherever they are lost.
        functions = client.submit(
            cloudpickle.loads, cloudpickle.dumps((read, compute)), key=f"fieldlens-{uuid.uuid4()}"
        )
        pending: deque[Any] = deque()
        try:
            while True:
                while len(pending) < 2 * max(1, sum(client.nthreads().values())) and (
                    square := next(squares, None)
                ):
                    pending.append(
                        client.submit(_run_square, functions, grid, tiling, square, halo, pure=False)
                    )
                if not pending:
                    return
                tiles, parts = _wait(client, pending.popleft())
                deliver(parts)
                yield from tiles
        except KilledWorker as error:
            raise FieldLensError(
                "Dask workers keep dying on this job. Give each at least 2 GB per thread."
            ) from error
        except (OSError, CancelledError) as error:
            raise FieldLensError(
                f"The cluster at {address} was lost or has no workers ({error!r}). Restart it."
            ) from error


@contextlib.contextmanager
def _connect(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FieldLensError(
            f"No Dask scheduler answers at {address}. Check SCHEDULER, as in tcp://host:8786."
        ) from error
    with client:
        # Only the standard library can be assumed there, so this must be sent by value.
        versions = client.run(lambda: importlib.import_module(_PACKAGE).__version__, on_error="return")
        if wrong := [worker for worker, version in versions.items() if version != __version__]:
            raise SetupError(
                f"The Dask worker {wrong[0]} lacks FieldLens {__version__}. Install that version there."
            )
        yield client


def _wait(client: Any, future: Any) -> Any:
    while True:
        try:
            return future.result(_PATIENCE_S)
        except TimeoutError:
            if not client.nthreads():
                raise


def _run_square(
    functions: Any, grid: Grid, tiling: Tiling, square: Window, halo: int
) -> tuple[list[Any], Parts]:
    read, compute = functions

    def placed(window: Window) -> Window:
        return Window(
            window.col_off + square.col_off, window.row_off + square.row_off, window.width, window.height
        )

    phase = tiling.phase[0] + square.row_off, tiling.phase[1] + square.col_off
    with held_back() as parts:
        tiles = local_tiles(
            grid.part(square),
            replace(tiling, phase=phase, threads=1),
            lambda window: read(placed(window)),
            lambda arrays, window: compute(arrays, placed(window)),
            halo,
        )
        return [(placed(window), result) for window, result in tiles], parts
