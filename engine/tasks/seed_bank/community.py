"""One species table, long or wide, as plots by species."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ....jobs.seed_bank import SeedBankInputs
from ...imagery.columns import identifiers
from ...imagery.tables import find_column, read_table, require_column, without_geometry
from ...run import Run
from .cover import BRAUN_BLANQUET_MARKS, abundances, refuse
from .names import SPECIES_COLUMNS, SpeciesNames, listed, name_key, split_list
from .rows import PLOT_COLUMNS, filtered, key_columns, plot_ids, without_totals

MOST_PLOTS, MOST_SPECIES = 5000, 2000
_ABUNDANCE_COLUMNS = (
    *("abundance", "count", "cover", "coverage", "percent_cover", "cover_class", "seedlings", "seeds"),
    *("individuals", "density", "number", "value", "n"),
)
# Headings that are not plots, where each plot has a column.
_ABOUT_SPECIES = ("fid", "family", "origin", "note", "notes", "comment", "comments", "remark", "remarks")
# Headings in a wide table that are not species, as a whole or by one of their words.
_LABEL = re.compile(
    r"(x|y|lat|lon|long|type|layer|rep|core|fire|burn|burned|grazing|ph|age|month|day|no|nr|n|area)"
    r"|(.*[^a-z])?(f?id|(sub)?plot|site|block|transect|quadrat|sample|replicate|releve|year|date|season|depth|rank"
    r"|treatment|disturbance|elevation|altitude|slope|aspect|latitude|longitude|easting|northing|total|richness"
    r"|shannon|notes?|comments?|remarks?|observer)([^a-z].*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Community:
    """One layer as it was read.

    Attributes:
        table: Plots by species keys. It has every sampled plot, empty ones too.
        rows: The columns that are not species, by row number.
        ids: The plot of each of those rows.
        keys: The columns that made the ids.
    """

    title: str
    table: pd.DataFrame
    rows: pd.DataFrame
    ids: pd.Series
    keys: list[str]


def read_community(
    run: Run, job: SeedBankInputs, layer: Layer, is_seed_bank: bool, names: SpeciesNames, labels: list[str]
) -> Community:
    """``labels`` are columns known to describe plots."""
    rule, scale = (
        ("seed_bank_filter", "seed_bank_scale") if is_seed_bank else ("vegetation_filter", "cover_scale")
    )
    title, whole = layer.title, without_geometry(read_table(layer))
    frame, ruled = filtered(whole, getattr(job, rule), title, rule.upper())
    species = find_column(frame, [job.species_field or "", *SPECIES_COLUMNS])
    amount = find_column(frame, [*split_list(job.abundance_fields), *_ABUNDANCE_COLUMNS])
    if species and not amount and not find_column(frame, split_list(job.plot_fields) or PLOT_COLUMNS[:-1]):
        layout, keys = "a column per plot", []
        plots = [
            column
            for column in frame
            if column not in (species, *ruled)
            and column.casefold() not in _ABOUT_SPECIES
            and not names.leaves_out(column)
        ]
        cells = _cells(frame, plots, name=identifiers(frame[species])).assign(
            plot=lambda cells: cells["column"]
        )
        rows, ids = pd.DataFrame(index=range(len(plots))), pd.Series(plots)
    else:
        keys = key_columns(frame, job.plot_fields, title)
        frame = without_totals(frame, keys)
        ids = plot_ids(frame, keys, title)
        if species or (amount and name_key(amount) != "n"):
            species = species or require_column(
                frame, [job.species_field or "species"], title, "SPECIES_FIELD"
            )
            amount = amount or require_column(frame, ["abundance"], title, "ABUNDANCE_FIELDS")
            layout, rows = f'long, with "{species}" and "{amount}"', frame.drop(columns=[species, amount])
            cells = _cells(frame, [amount], plot=ids, name=identifiers(frame[species]))
        else:
            rows = frame[_label_columns(frame, [*keys, *ruled, *labels])]
            layout = f"a column per species, except {listed(rows.columns)}"
            cells = _cells(frame, [column for column in frame if column not in rows], plot=ids)
            cells["name"] = cells["column"]
    cells.attrs = whole.attrs
    table = _tabulate(run, job, title, cells, rows, names, scale).reindex(sorted(set(ids)), fill_value=0.0)
    run.log(
        f"{'Seed bank' if is_seed_bank else 'Vegetation'}: {title} is read as {layout}. It has {len(table)} plots "
        f"and {table.shape[1]} species, in {len(frame)} of {len(whole)} rows."
    )
    return Community(title, table, rows, ids, keys)


def _cells(frame: pd.DataFrame, columns: list[str], **by_row: pd.Series) -> pd.DataFrame:
    """A record per cell of ``columns``, which remembers where it stood."""
    text = identifiers(pd.Series(frame[columns].astype(object).to_numpy().ravel(), dtype=object))
    repeated = {name: np.repeat(values.to_numpy(), len(columns)) for name, values in by_row.items()}
    places = {"row": np.repeat(frame.index, len(columns)), "column": np.tile(columns, len(frame))}
    return pd.DataFrame({**places, "text": text.astype(str), **repeated})


def _label_columns(frame: pd.DataFrame, known: list[str]) -> list[str]:
    """Text counts as a label only ahead of the species. Among them it is more likely a slip, and is refused."""
    named, labels, is_leading = {find_column(frame, [name]) for name in known}, [], True
    for column in frame:
        if column in named or _LABEL.fullmatch(column):
            labels.append(column)
        elif is_leading:
            text = identifiers(frame[column]).str.casefold()
            is_amount = text.str.fullmatch(r"[\d\s.,%<>-]*(e[+-]?\d+)?|na|n/a|x") | text.isin(
                BRAUN_BLANQUET_MARKS
            )
            is_leading = bool(is_amount.mean() < 0.5)
            labels += [column] * is_leading
    return labels


def _tabulate(
    run: Run,
    job: SeedBankInputs,
    title: str,
    cells: pd.DataFrame,
    rows: pd.DataFrame,
    names: SpeciesNames,
    scale: str,
) -> pd.DataFrame:
    keys = names.keys(cells["name"].unique())
    cells = cells[cells["name"].isin(keys)]
    if cells.empty:
        raise InputError(
            f"{title} has no species. It needs the columns plot, species and abundance, or one per species."
        )
    for count, most, things in (
        (cells["plot"].nunique(), MOST_PLOTS, "plots"),
        (len(keys), MOST_SPECIES, "species"),
    ):
        if count > most:
            raise InputError(
                f"{title} has {count:,} {things}, over the limit of {most:,}. Split it by region."
            )
    values = abundances(run, cells, title, getattr(job, scale), scale.upper())
    is_named = cells["name"] != ""
    refuse(cells, ~is_named & (values > 0), title, "has no species. Fill in the name")
    if cells["column"].nunique() == 1:
        refuse(
            cells,
            is_named & values.isna(),
            title,
            "is no abundance. Fill it in, with 0 if the species is absent",
        )
    elif values.isna().any():
        run.log(f"{title}: {values.isna().sum():,} blank or NA cells count as absent.")
    cells = cells.assign(value=values.fillna(0), key=cells["name"].map(keys))[is_named]
    cells["value"] /= _samples(run, job.duplicates, title, cells, rows, scale)
    table = cells.groupby(["plot", "key"])["value"].sum().unstack(fill_value=0.0)
    return table.loc[:, table.any()].rename_axis(index=None, columns=None)


def _samples(
    run: Run, rule: str, title: str, cells: pd.DataFrame, rows: pd.DataFrame, scale: str
) -> pd.Series | int:
    """What to divide each cell by, so that a sum combines repeated rows as ``rule`` asks."""
    repeats = cells.groupby(["plot", "name"])["row"].transform("size")
    repeated = cells[repeats > 1]
    if repeated.empty:
        return 1
    (plot, name), first = next(iter(repeated.groupby(["plot", "name"], sort=False)["row"]))
    differing = [
        f'"{column}"' for column in rows if column != "fid" and rows[column].reindex(first).nunique() > 1
    ]
    problem = (
        f'{title}, rows {listed(first, 8)}: plot "{plot}" has "{name}" more than once '
        f"({repeated['row'].nunique():,} rows are repeated in all)."
    ) + f" They differ in {listed(differing, 8)}." * bool(differing)
    if rule == "stop":
        picker = "VEGETATION_FILTER" if scale == "cover_scale" else "SEED_BANK_FILTER"
        remedy = f"Add what tells plots apart to PLOT_FIELDS, or pick rows with {picker}."
        raise InputError(
            f"{problem} {remedy if differing else 'Correct the rows.'} To combine them, set DUPLICATES to sum or mean."
        )
    run.log(f"{problem} Their {rule} is used.")
    if rule == "sum":
        return 1
    # A long table of years or quadrats omits absences, so a plot has as many as its most often listed species.
    return repeats.groupby(cells["plot"]).transform("max") if differing else repeats
