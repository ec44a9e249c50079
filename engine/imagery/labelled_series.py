"""Training samples: the series under each label, from rasters or from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...jobs.errors import InputError
from ...jobs.shared import TrainingOptions
from ..run import Run
from .columns import identifiers
from .inputs import is_table
from .labels import label_windows, labelled_pixels, read_labels
from .long_table import ID_NAMES
from .series import Series
from .tables import require_column
from .unit_series import UnitSeries, match_ids


@dataclass(frozen=True)
class LabelledSeries:
    """One unit of ``series`` per sample.

    Attributes:
        series: Its ``units`` hold the label layer's own columns, such as a date. Pixels also have
            ``row`` and ``column``.
        labels: Text.
        groups: The field or block that is held out whole.
    """

    series: UnitSeries
    labels: pd.Series
    groups: np.ndarray
    latitudes: np.ndarray | None


def labelled_series(
    source: Series | UnitSeries,
    job: TrainingOptions,
    bands: Sequence[str],
    random: np.random.Generator,
    run: Run,
    dated: bool = False,
) -> LabelledSeries:
    """Read only the labelled windows of rasters, or join LABELS to a table by id."""
    if isinstance(source, UnitSeries):
        return _from_table(source, job, bands, run)
    pixels = labelled_pixels(job.labels, job.label_field, source.grid, random, run, dated)
    values = np.empty((len(source.dates), len(bands), len(pixels)), np.float32)
    for window, cell in label_windows(pixels):
        rows, columns = cell.row - window.row_off, cell.column - window.col_off
        values[..., cell.index] = source.read(window, bands)[..., rows, columns]
    units = pixels[["row", "column"]]
    if is_table(job.labels):
        features = read_labels(job.labels, job.label_field)[0].iloc[pixels.feature]
        units = features.reset_index(drop=True).assign(row=pixels.row, column=pixels.column)
    latitudes = source.grid.latitudes(pixels.row.to_numpy() + 0.5, pixels.column.to_numpy() + 0.5)
    series = UnitSeries.of_cube(units, tuple(bands), source.dates, values)
    return LabelledSeries(series, pixels.label, pixels.group.to_numpy(), latitudes)


def _from_table(source: UnitSeries, job: TrainingOptions, bands: Sequence[str], run: Run) -> LabelledSeries:
    if not is_table(job.labels):
        raise InputError(
            f"INPUTS is a table, so LABELS {job.labels.title} must be a table or a layer with the same ids."
        )
    frame, labels = read_labels(job.labels, job.label_field)
    id_field = getattr(job, "id_field", None)
    ids = identifiers(
        frame[require_column(frame, [id_field] if id_field else ID_NAMES, job.labels.title, "ID_FIELD")]
    )
    position, given = match_ids(ids, source.units.index), (labels != "").to_numpy()
    if not (given & (position >= 0)).any():
        raise InputError(
            f"No labelled id of {job.labels.title} is in the table. Check ID_FIELD and LABEL_FIELD."
        )
    if len(lost := ids[given & (position < 0)].unique()):
        run.warn(f"{len(lost):,} labelled ids have no rows in the table: {', '.join(lost[:50])}.")
    kept = given & (position >= 0)
    position, units = position[kept], frame[kept].reset_index(drop=True)
    series = replace(
        source,
        units=units,
        bands=tuple(bands),
        days=source.days[:, position],
        values=source.select(bands)[..., position],
    )
    latitudes = source.latitudes()
    latitudes = series.latitudes() if latitudes is None else latitudes[position]
    return LabelledSeries(series, labels[kept].reset_index(drop=True), position, latitudes)
