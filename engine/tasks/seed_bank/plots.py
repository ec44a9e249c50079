"""What is known of each plot: its row in PLOTS, its place, and its disturbance, environment and site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ...imagery.columns import identifiers, numbers
from ...imagery.tables import find_column
from ...run import Run
from .community import Community
from .names import listed, plot_count, split_list
from .rows import key_columns, plot_ids, without_totals
from .traits import typed


@dataclass(frozen=True)
class PlotTable:
    """PLOTS as it was read.

    Attributes:
        frame: By row number. A GeoDataFrame of points where the plots have a place.
        row_of: The row of each plot. Plots share one where the table has a row per site.
    """

    title: str
    frame: pd.DataFrame
    row_of: pd.Series

    def by_plot(self, plots: pd.Index) -> pd.DataFrame:
        return self.frame.reindex(self.row_of.reindex(plots)).set_axis(plots)


def join_plots(
    run: Run, layer: Layer, frame: pd.DataFrame, plot_fields: str | None, layers: list[Community]
) -> PlotTable:
    """A table with only the leading columns of the key, such as the site, describes all their plots."""
    title, wanted = layer.title, split_list(plot_fields)
    depth = next((n for n, name in enumerate(wanted) if not find_column(frame, [name])), len(wanted)) or len(
        wanted
    )
    keys = key_columns(frame, ";".join(wanted[:depth]), title)
    frame = without_totals(frame, keys)
    ids = plot_ids(frame, keys, title)
    if ids.duplicated().any():
        twice = ids[ids.duplicated()].iloc[0]
        raise InputError(
            f'{title}, rows {listed(ids.index[ids == twice])}: "{twice}" has several rows. Keep one, or add what tells '
            "the plots apart to PLOT_FIELDS."
        )
    row_of = pd.Series(ids.index, ids.to_numpy())
    sampled = sorted({plot for community in layers for plot in community.table.index})
    if depth < len(wanted):
        run.log(f"{title} is joined by {listed(wanted[:depth])} alone.")
        parents = {
            plot: parent
            for community in layers
            for plot, parent in zip(
                community.ids, plot_ids(community.rows, community.keys[:depth], title), strict=True
            )
        }
        row_of = pd.Series(parents).map(row_of).dropna().astype(int)
    missing = [plot for plot in sampled if plot not in row_of]
    if len(missing) == len(sampled):
        raise InputError(
            f"{title} has none of the sampled plots. It has {listed(ids, 5)}, and they are {listed(sampled, 5)}. "
            "Check the ids, and PLOT_FIELDS."
        )
    if missing:
        run.warn(
            f"{title} has no row for {plot_count(len(missing))} of the species tables: {listed(missing, 100)}."
        )
    if unsampled := sorted(set(row_of.index) - set(sampled)):
        run.warn(f"No species table has {plot_count(len(unsampled))} of {title}: {listed(unsampled, 100)}.")
    return PlotTable(title, _as_points(run, frame, title), row_of)


def _as_points(run: Run, frame: pd.DataFrame, title: str) -> pd.DataFrame:
    if hasattr(frame, "crs"):
        return frame.set_geometry(frame.representative_point())
    east, north = (
        find_column(frame, ("lon", "longitude", "long", "lng")),
        find_column(frame, ("lat", "latitude")),
    )
    if not (east and north):
        if east or north:
            run.warn(f'{title} has only "{east or north}". For a map it needs both lon and lat.')
        elif find_column(frame, ("x", "easting")):
            run.warn(
                f"{title} has coordinates but no coordinate system. For a map, load it as a point layer."
            )
        return frame
    import geopandas

    lon, lat = numbers(frame[east], title), numbers(frame[north], title)
    if (outside := (lon.abs() > 180) | (lat.abs() > 90)).any():
        raise InputError(
            f'{title}, row {outside.idxmax()}: "{east}" and "{north}" are not degrees of longitude and latitude. '
            "Check whether they are swapped, or load the table as a point layer."
        )
    run.log(f'Places come from "{east}" and "{north}", taken as WGS 84.')
    points = np.where(lon.notna() & lat.notna(), geopandas.points_from_xy(lon, lat), None)
    return geopandas.GeoDataFrame(frame, geometry=points, crs=4326)


def find_variable(
    name: str, table: PlotTable | None, layers: list[Community], as_text: bool = False
) -> pd.Series | None:
    """A column by plot, from PLOTS or else from the species tables."""

    def convert(cells: pd.Series, title: str) -> pd.Series:
        return (
            identifiers(cells).astype(object).where(lambda text: text != "")
            if as_text
            else typed(cells, title)
        )

    if table and (column := find_column(table.frame, [name])):
        return table.row_of.map(convert(table.frame[column], table.title))
    found = None
    for community in layers:
        is_covered = found is not None and set(community.ids) <= set(found.index)
        if not is_covered and (column := find_column(community.rows, [name])):
            values = convert(community.rows[column], community.title)
            first = values.groupby(community.ids).transform("first")
            if (odd := values.notna() & (values != first)).any():
                row = odd.idxmax()
                raise InputError(
                    f'{community.title}, row {row}, column "{column}": plot "{community.ids[row]}" has "{values[row]}" '
                    f'here and "{first[row]}" before. Correct one, or give the column in PLOTS.'
                )
            values = values.groupby(community.ids).first()
            found = values if found is None else found.combine_first(values)
    return found
