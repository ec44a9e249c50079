"""Seed-bank alignment, once there is a model or it is clear that there can be none."""

from typing import Any

import pandas as pd

from ....jobs.seed_bank import SeedBankAlignment
from ...inference.model_file import Model, open_model
from ...outputs.report import write_report
from ...run import Run
from . import report
from .baselines import CHANCE
from .committee import TASK, Committee, read_committee
from .scoring import find, score_new_plots, within_reach
from .study import Study
from .survey import Survey, read_survey
from .tables import plot_table, write_expected, write_plots
from .validation import MODEL, NEW_PLOTS, Summary, beats_chance, is_noise, record, verdict

_FEWEST_TO_ORDINATE = 3


def apply_model(job: SeedBankAlignment, run: Run) -> dict[str, Any]:
    model = open_model(job.model, TASK)
    committee = read_committee(run, model, job.device)
    run.log(
        f"Model: {model.title}, which learned from {len(committee.study)} plots and keeps its own traits."
    )
    survey = read_survey(run, job, committee.study)
    run.progress(0.3)
    return align(run, survey, committee, model)


def align(
    run: Run, survey: Survey, committee: Committee | None, model: Model | None = None
) -> dict[str, Any]:
    """Write the outputs. Without a committee they have the classical measures alone."""
    study, findings, tests = survey.study, None, {}
    if committee:
        study = within_reach(run, committee, study)
        findings, tests = find(committee, study), dict(committee.scores)
        if model:
            known = (committee.positions(study) >= 0).sum()
            run.log(
                f"{known} of these plots were in the model's study. Each is scored by the part that left it out."
            )
            tests = {f"{test} of the model's own study": summary for test, summary in tests.items()}
        if new := score_new_plots(committee, study):
            tests = {NEW_PLOTS: new, **tests}
        tell(run, tests)
        if is_noise(findings.scores["percentile"]):
            run.warn(
                "Seed banks fit their own vegetation no better than that of other plots, so the alignment scores "
                "and best matches are mostly noise. Check the plot ids. The classical measures hold."
            )
    table = plot_table(survey, findings)
    write_plots(run, survey, table, findings is not None)
    if findings and run.outputs.wanted("predicted"):
        write_expected(run, survey, findings)
    if run.outputs.wanted("report"):
        _write_report(run, survey, study, table, committee, tests, model)
    run.progress(1)
    results: dict[str, Any] = {"PAIRED_PLOTS": int(survey.study.is_paired.sum())}
    if table["jaccard"].notna().any():
        results["MEAN_JACCARD"] = round(float(table["jaccard"].mean()), 4)
    if summary := next(iter(tests.values()), None):
        own, chance = record(summary, MODEL), record(summary, CHANCE)["top_1"]
        results |= {
            "TOP_1": own["top_1"],
            "TOP_5": own["top_5"],
            "GALLERY_SIZE": own["gallery"],
            "CHANCE_TOP_1": chance,
        }
    return results


def tell(run: Run, tests: dict[str, Summary]) -> None:
    """Log each test. The first is the one that describes the scores in hand."""
    for test, summary in tests.items():
        text, is_beaten = verdict(summary, test)
        (run.warn if is_beaten else run.log)(text)
    if not beats_chance(next(iter(tests.values()))):
        run.warn(
            "The model matched seed banks to their vegetation no better than chance. Do not rely on its "
            "expected vegetation."
        )


def _write_report(
    run: Run,
    survey: Survey,
    study: Study,
    table: pd.DataFrame,
    committee: Committee | None,
    tests: dict[str, Summary],
    model: Model | None,
) -> None:
    paired, sections = survey.study.take(survey.study.is_paired), []
    headline = f"Expected vegetation for {study.has_seeds.sum()} plots. None has both layers to compare."
    if len(paired):
        means = table.loc[paired.plots, ["jaccard", "bray_curtis"]].mean()
        headline = (
            f"In {len(paired):,} plots, seed bank and vegetation have on average {means['jaccard']:.0%} of their "
            f"species in common, and overlap by {means['bray_curtis']:.0%} in abundance."
        )
        sections += [report.agreement(table, committee is not None), report.restoration(survey, table)]
        sections += [report.ordination(paired)] if len(paired) >= _FEWEST_TO_ORDINATE else []
        sections += [report.mismatch(paired), *report.disturbances(study, table, committee)]
    sections += [report.validation(summary, test, not n) for n, (test, summary) in enumerate(tests.items())]
    write_report(run, headline, sections, model)
