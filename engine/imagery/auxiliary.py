"""Soil, weather or terrain values that do not change over a series: the AUXILIARY layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from rasterio.enums import Resampling
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import TableOptions
from ..run import Run
from .band import list_bands, require_georeferencing
from .inputs import is_table
from .reader import Reader

if TYPE_CHECKING:
    import pandas as pd

MOST_VARIABLES = 100


class AuxiliaryRasters:
    """Every band of some rasters, interpolated to the working grid.

    Attributes:
        names: A band's description, or else its layer's name.
    """

    def __init__(self, layers: Sequence[Layer], reader: Reader, run: Run) -> None:
        self._reader, self._bands, self.names = reader, [], []
        for layer in layers:
            if is_table(layer):
                raise InputError(f"INPUTS are rasters, so AUXILIARY {layer.title} must be a raster too.")
            bands = list_bands(layer)
            for band in bands:
                require_georeferencing(band)
                if not reader.grid.crop(band.grid.bounds_in(reader.grid.crs)):
                    raise InputError(
                        f"AUXILIARY {layer.title} does not overlap the images. Choose another layer."
                    )
                run.outputs.protect(band.files)
                self._bands.append(replace(band, resampling=Resampling.bilinear))
                stem = layer.title.strip('"').removesuffix(".tif")
                self.names.append(band.label or (stem if len(bands) == 1 else f"{stem} {band.index}"))
        _check_names(self.names)

    def read(self, window: Window) -> np.ndarray:
        """(variables, height, width), with NaN where there is no value."""
        return self._reader.read(self._bands, window)


def read_auxiliary_tables(
    layers: Sequence[Layer], ids: "pd.Series", options: TableOptions, left_out: Sequence[str] = ()
) -> tuple[list[str], np.ndarray]:
    """The names of the columns of numbers, and their (variables, ids) values. An id's rows are averaged."""
    import pandas as pd

    from .long_table import read_long_table
    from .tables import without_geometry
    from .unit_series import match_ids

    names, rows = [], []
    for layer in layers:
        if not is_table(layer):
            raise InputError(
                f"INPUTS is a table, so AUXILIARY {layer.title} must be a table with the same ids."
            )
        table, found = read_long_table(layer, replace(options, date_field=None), None, dated=False), {}
        for name, cells in without_geometry(table.cells).items():
            has_numbers = (
                pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce").notna().any()
            )
            if has_numbers and str(name).casefold() not in left_out:
                found[str(name)] = table.numbers(str(name)).to_numpy()
        if not found:
            raise InputError(f"AUXILIARY {layer.title} has no column of numbers. Choose another table.")
        means = pd.DataFrame(found).groupby(table.ids.to_numpy()).mean()
        position = match_ids(ids, means.index)
        if (position < 0).all():
            raise InputError(f"No id of INPUTS is in AUXILIARY {layer.title}. Check ID_FIELD.")
        names += list(found)
        rows.append(np.where(position >= 0, means.to_numpy()[position].T, np.nan))
    _check_names(names)
    return names, np.vstack(rows)


def _check_names(names: list[str]) -> None:
    if len(names) > MOST_VARIABLES:
        raise InputError(
            f"AUXILIARY has {len(names)} variables, over the limit of {MOST_VARIABLES}. Use fewer."
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f'AUXILIARY has two variables called "{repeated[0]}". Rename one of them.')
