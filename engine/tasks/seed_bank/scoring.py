"""The model's findings per plot, each from members that did not learn from that plot."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ...run import Run
from .baselines import score_all
from .committee import Committee
from .measures import shares
from .metrics import Answer
from .names import listed, plot_count
from .study import Study
from .validation import MODEL, Summary, summarise

_LEAST_KNOWN = 0.5
_MATCHES, _FEWEST_TO_TEST = 3, 5


@dataclass(frozen=True)
class Findings:
    """A row per plot of the study.

    Attributes:
        scores: The model's columns of the output, with NaN where there is no answer.
        expected: Shares of the vegetation, by the study's species.
    """

    scores: pd.DataFrame
    expected: np.ndarray


def within_reach(run: Run, committee: Committee, study: Study) -> Study:
    """The study without samples of mostly unknown species, and with the variables typed as the model's."""
    known, tables = committee.study, {}
    species = known.seeds.columns[known.seeds.any() | known.vegetation.any()]
    for name, layer in (("seeds", "seed bank"), ("vegetation", "vegetation")):
        table = getattr(study, name)
        is_known = table.columns.isin(species)
        is_strange = table.any(axis=1) & (shares(table.to_numpy()) @ is_known < _LEAST_KNOWN)
        strangers = listed(study.spelled(table.loc[:, ~is_known].sum().nlargest(5).index))
        if name == "seeds" and is_strange.sum() == study.has_seeds.sum():
            raise InputError(
                f"The model does not know most of these seeds, such as {strangers}. Give SYNONYMS if the names "
                "differ, or leave MODEL empty to learn from these tables."
            )
        if is_strange.any():
            run.warn(
                f"The {layer} of {plot_count(is_strange.sum())} is mostly species that the model never saw, such as "
                f"{strangers}. These get no alignment score: {listed(study.plots[is_strange])}."
            )
        tables[name] = table.mul(~is_strange, axis=0)
    variables = study.variables.assign(
        **{name: _as_learned(run, study.variables[name], known.variables[name]) for name in known.variables}
    )
    if ignored := [name for name in variables if name not in known.variables]:
        run.log(f"The model did not learn from {listed(ignored)}, and ignores that.")
    return replace(study, seeds=tables["seeds"], vegetation=tables["vegetation"], variables=variables)


def _as_learned(run: Run, values: pd.Series, learned: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(learned):
        if not pd.api.types.is_numeric_dtype(values):
            raise InputError(
                f'The model learned "{values.name}" as numbers, but here it is text. Give it as numbers.'
            )
        margin = (learned.max() - learned.min()) / 2
        if (far := (values < learned.min() - margin) | (values > learned.max() + margin)).any():
            run.warn(
                f'"{values.name}" is far outside the {learned.min():g} to {learned.max():g} that the model learned '
                f"from. Check its unit: {listed(values.index[far], 12)}."
            )
        return values
    spelling = {level.casefold(): level for level in learned.dropna()}
    text = values.map(lambda value: value if isinstance(value, str) else f"{value:g}", na_action="ignore")
    if new := sorted({level for level in text.dropna() if level.casefold() not in spelling}):
        run.warn(f'The model never saw {listed(new)} in "{values.name}", and takes that as average.')
    return text.map(lambda level: spelling.get(level.casefold(), level), na_action="ignore").astype(object)


def _standing(seeds: np.ndarray, own: np.ndarray, others: np.ndarray, is_other: np.ndarray) -> np.ndarray:
    """The alignment of each seed bank with its own vegetation, and its percentile among the other plots'.

    The network's vectors share a direction, so the cosine is rescaled to make the average other plot 0.
    """
    cosine, rivals = (seeds * own).sum(1), seeds @ others.T
    usual = np.average(rivals, 1, is_other)
    beaten = np.average((np.sign((cosine[:, None] - rivals).round(6)) + 1) / 2, 1, is_other)
    return np.array([((cosine - usual) / np.maximum(1 - usual, 1e-6)).clip(-1, 1), 100 * beaten])


def find(committee: Committee, study: Study) -> Findings:
    """Plots are matched with the study's own vegetation, or with the training plots' where it has little."""
    count, positions = len(study), committee.positions(study)
    gallery = study.take(study.has_vegetation) if study.has_vegetation.sum() > _MATCHES else committee.study
    # Told its treatment, the model finds a plot's vegetation even where the seed bank has nothing to do with it.
    untold = study.averaged(study.variables)
    votes, (alone, in_context) = np.zeros(count), np.zeros((2, 2, count))
    expected, fit = np.zeros(study.seeds.shape), np.zeros((count, len(gallery)), np.float32)
    for member, rows in committee.assignments(study):
        told, (seeds, vegetation) = member.answer(study.take(rows)), member.embed(untold.take(rows))
        others = member.embed(committee.study)[1], positions[rows, None] != np.arange(len(committee.study))
        alone[:, rows] += _standing(seeds, vegetation, *others)
        in_context[:, rows] += _standing(told.seeds, vegetation, *others)
        expected[rows] += told.expected
        fit[rows] += seeds @ member.embed(gallery)[1].T
        votes[rows] += 1
    best = gallery.plots.to_numpy()[np.argsort(-fit, kind="stable")[:, :_MATCHES]]
    paired = np.where(study.is_paired, votes, np.nan)
    columns = {
        "alignment": (alone[0] / paired).round(4),
        "alignment_in_context": (in_context[0] / paired).round(4),
        "percentile": (alone[1] / paired).round(1),
        "best_matches": np.where(votes > 0, np.array(["; ".join(plots) for plots in best], object), np.nan),
    }
    return Findings(pd.DataFrame(columns, study.plots), shares(expected))


def score_new_plots(committee: Committee, study: Study) -> Summary | None:
    """The model and the simpler methods on the paired plots that are new to all members."""
    test = study.take(study.is_paired & (committee.positions(study) < 0))
    if len(test) < _FEWEST_TO_TEST:
        return None
    answers = [member.answer(test) for member in committee.members]
    seeds, vegetation = (
        np.hstack([answer[side] for answer in answers]) / len(answers) ** 0.5 for side in (0, 1)
    )
    known = committee.study
    training = replace(
        known,
        seeds=known.seeds.reindex(columns=test.seeds.columns, fill_value=0.0),
        vegetation=known.vegetation.reindex(columns=test.seeds.columns, fill_value=0.0),
    )
    together = Answer(seeds, vegetation, np.mean([answer.expected for answer in answers], 0))
    return summarise(score_all(training, test, {MODEL: together}))


def attention(committee: Committee, study: Study, variable: str) -> tuple[pd.DataFrame, pd.Series]:
    """Attention by plot and token, and the share of it that moves when ``variable`` is set to its average."""
    neutral = study.averaged([variable])
    weights, shifts = [], []
    for member, rows in committee.assignments(study):
        weights.append(member.attention(study.take(rows)))
        change = weights[-1] - member.attention(neutral.take(rows))
        # What the species lose or gain together goes to the community token.
        shifts.append((change.abs().sum(axis=1) + change.sum(axis=1).abs()) / 2)
    by_plot = pd.concat(weights).fillna(0).groupby(level=0).mean()
    return by_plot.reindex(study.plots), pd.concat(shifts).groupby(level=0).mean().reindex(study.plots)
