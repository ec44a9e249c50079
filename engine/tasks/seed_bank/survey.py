"""A job's tables, joined into one Study. Whatever does not match is reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.seed_bank import SeedBankInputs
from ...imagery.tables import read_table
from ...run import Run
from .community import Community, read_community
from .names import SpeciesNames, listed, name_key, plot_count, split_list
from .plots import PlotTable, find_variable, join_plots
from .study import Study
from .traits import native_status, read_traits

_MOST_CATEGORIES = 40


@dataclass(frozen=True)
class Survey:
    """A Study, with what only the outputs need.

    Attributes:
        units: The user's own columns and points, by plot.
        has_core: Whether each plot is in the seed bank table, empty or not.
        has_record: The same for the vegetation table.
        native: 1, 0 or NaN for each species of the study, where the traits say.
    """

    study: Study
    units: pd.DataFrame
    has_core: np.ndarray
    has_record: np.ndarray
    native: np.ndarray | None


def read_survey(run: Run, job: SeedBankInputs, learned_from: Study | None = None) -> Survey:
    """``learned_from`` is a saved model's study, whose variables and species are needed too."""
    names = SpeciesNames(job.synonyms, job.exclude)
    frame = read_table(job.plots) if job.plots else pd.DataFrame()
    labels = [*frame.columns, *split_list(job.disturbance_fields), *split_list(job.environment_fields)]
    labels += [job.site_field or "site", *(learned_from.variables if learned_from else ())]
    layers = [read_community(run, job, job.seed_bank, True, names, labels)]
    if job.vegetation:
        layers.append(read_community(run, job, job.vegetation, False, names, labels))
        _check_pairs(run, *layers)
    names.report(run)
    table = join_plots(run, job.plots, frame, job.plot_fields, layers) if job.plots else None
    sampled = [layer.table.index for layer in layers]
    plots = pd.Index(sorted(set().union(*sampled, table.row_of.index if table else ())))
    spellings = {**(learned_from.names if learned_from else {}), **names.spellings()}
    species = set().union(
        *(layer.table.columns for layer in layers), learned_from.seeds.columns if learned_from else ()
    )
    seeds, vegetation = (
        found.reindex(index=plots, columns=sorted(species), fill_value=0.0).astype(float)
        for found in (layers[0].table, layers[1].table if job.vegetation else pd.DataFrame())
    )
    traits = read_traits(run, job.traits, job.species_field, names) if job.traits else pd.DataFrame()
    if job.traits and (unknown := sorted(spellings[key] for key in species - set(traits.index))):
        run.warn(
            f"{len(unknown)} of {len(species)} species are not in {job.traits.title}: {listed(unknown, 12)}."
        )
    if learned_from and not job.traits:
        traits = learned_from.traits
    variables, disturbances = _variables(run, job, table, layers, plots, learned_from)
    sites = _column(job.site_field or "site", "SITE_FIELD" if job.site_field else None, table, layers, True)
    if sites is not None:
        run.log(f'Sites: {sites.nunique()}, from the column "{job.site_field or "site"}".')
        sites = sites.reindex(plots)
    study = Study(
        seeds, vegetation, variables, disturbances, traits, sites, {key: spellings[key] for key in species}
    )
    native = native_status(run, traits)
    survey = Survey(
        study,
        _units(table, layers, plots),
        plots.isin(sampled[0]),
        plots.isin(sampled[1] if job.vegetation else ()),
        None if native is None else native.reindex(seeds.columns).to_numpy(),
    )
    _report_empty(run, survey)
    return survey


def _check_pairs(run: Run, seeds: Community, vegetation: Community) -> None:
    below, above = seeds.table.index, vegetation.table.index
    if below.intersection(above).empty:
        raise InputError(
            f"No plot is in both tables. {seeds.title} has {listed(below, 5)}, and {vegetation.title} has "
            f"{listed(above, 5)}. Give a plot the same id in both, and check PLOT_FIELDS."
        )
    if seeds.table.equals(vegetation.table):
        raise InputError(
            "The seed bank and the vegetation are the same data. Where one table holds both, pick the rows of each "
            "with SEED_BANK_FILTER and VEGETATION_FILTER, such as type=sb and type=veg."
        )
    for own, other, layer in (
        (below, above, "a seed bank but no vegetation"),
        (above, below, "vegetation but no seed bank"),
    ):
        if len(alone := own.difference(other)):
            run.warn(f"There is {layer} record for {plot_count(len(alone))}: {listed(alone, 100)}.")
    first, second = seeds.table.align(vegetation.table, "inner")
    if first.shape[1] == 0:
        run.warn("No species is in both tables. If one has codes and the other names, give SYNONYMS.")
    is_same = (first == second).all()
    copied = first.columns[is_same & ((first > 0).sum() >= 10) & (first.nunique() > 2)]
    if len(copied) and is_same.mean() < 0.5:
        raise InputError(
            f'"{copied[0]}" has the same value in both layers of every plot, so it describes the plot and is no '
            "species. Add it to EXCLUDE or ENVIRONMENT_FIELDS."
        )


def _report_empty(run: Run, survey: Survey) -> None:
    study = survey.study
    if not study.has_seeds.any():
        raise InputError(
            "Every plot of the seed bank is empty. Check its abundance column and SEED_BANK_FILTER."
        )
    for empty, layer in (
        (survey.has_core & ~study.has_seeds, "The seed bank is empty"),
        (survey.has_record & ~study.has_vegetation, "The vegetation is empty"),
    ):
        if empty.any():
            run.warn(
                f"{layer} in {plot_count(empty.sum())}, which leaves no alignment score: "
                f"{listed(study.plots[empty], 100)}."
            )


def _column(
    name: str, parameter: str | None, table: PlotTable | None, layers: list[Community], as_text: bool = False
) -> pd.Series | None:
    """With a ``parameter`` to blame, the column must exist."""
    values = find_variable(name, table, layers, as_text)
    if values is None and parameter:
        columns = dict.fromkeys(
            [*(table.frame if table else ()), *(name for layer in layers for name in layer.rows)]
        )
        raise InputError(
            f'{parameter} needs the column "{name}". Add it to PLOTS. The tables have {listed(columns)}.'
        )
    return values


def _variables(
    run: Run,
    job: SeedBankInputs,
    table: PlotTable | None,
    layers: list[Community],
    plots: pd.Index,
    learned_from: Study | None,
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The variables by plot, and which of them are disturbances."""
    learned = {name_key(name): name for name in (learned_from.variables if learned_from else ())}
    asked = [
        *((name, "DISTURBANCE_FIELDS") for name in split_list(job.disturbance_fields)),
        *((name, "ENVIRONMENT_FIELDS") for name in split_list(job.environment_fields)),
        *((name, "MODEL") for name in learned.values()),
        *([] if job.disturbance_fields else [("disturbance", None)]),
    ]
    columns: dict[str, pd.Series] = {}
    disturbances = list(learned_from.disturbances if learned_from else ())
    for written, parameter in asked:
        name = learned.get(name_key(written), written)
        values = None if name in columns else _column(name, parameter, table, layers)
        if values is None:
            continue
        if values.dtype == object and values.nunique() > _MOST_CATEGORIES:
            raise InputError(
                f'"{name}" has {values.nunique()} different texts. Give numbers, or a few categories.'
            )
        columns[name] = values.reindex(plots)
        if parameter in ("DISTURBANCE_FIELDS", None) and name not in disturbances:
            disturbances.append(name)
        if len(blank := layers[0].table.index.difference(values.dropna().index)):
            run.warn(
                f'"{name}" is blank for {plot_count(len(blank))}, and taken as average: {listed(blank, 12)}.'
            )
    environment = [name for name in columns if name not in disturbances]
    run.log(
        f"Disturbance: {listed(disturbances) or 'none given'}. Environment: {listed(environment) or 'none given'}."
    )
    return pd.DataFrame({name: columns[name] for name in sorted(columns)}, plots), tuple(disturbances)


def _units(table: PlotTable | None, layers: list[Community], plots: pd.Index) -> pd.DataFrame:
    """PLOTS by plot, with each column of a key of several."""
    units = table.by_plot(plots) if table else pd.DataFrame(index=plots)
    keys = layers[0].keys
    if len(keys) > 1:
        parts = pd.concat(
            [layer.rows[layer.keys].set_axis(keys, axis=1).set_axis(layer.ids) for layer in layers]
        )
        parts = parts[~parts.index.duplicated()].reindex(plots)
        units = units.assign(
            **{key: parts[key] for key in keys if key.lower() not in map(str.lower, units.columns)}
        )
    return units
