"""The sections of the seed-bank report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...outputs.charts import bar_chart
from ...outputs.report import Section, Table
from .baselines import CHANCE
from .committee import Committee
from .measures import shares
from .names import listed
from .ordination import nmds, pair_chart
from .scoring import attention
from .study import Study, levels
from .survey import Survey
from .tables import legend
from .validation import MODEL, Summary, best_simpler, record, verdict

_MOST_PAIRS_DRAWN, _MOST_ROWS = 150, 10
_POOR_STRESS = 0.2
_CAUTION = (
    "High alignment is not restoration potential: both layers may be one weed, and a mismatched plot may hold "
    "the native seeds that you want."
)


def _percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    return "" if np.isnan(share) else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def agreement(table: pd.DataFrame, has_model: bool) -> Section:
    entries = legend("alignment" if has_model else "sorensen")
    rows = []
    for entry in entries:
        plots = table[table["class_code"] == entry.code]
        rows.append([entry.name, len(plots), *plots[["jaccard", "sorensen", "bray_curtis"]].mean()])
    meaning = (
        "Alignment is 1 where the vegetation is just what such a seed bank goes with in this study, and about 0 for "
        "a random pair of plots. It can be high where few species are shared. It comes from a model that did not "
        "learn from that plot and is not told its disturbance. "
    )
    text = (
        f"{meaning * has_model}Jaccard and Sorensen compare the species lists, and Bray-Curtis the proportions: "
        f"1 is identical. {_CAUTION}"
    )
    header = ["Class", "Plots", "Jaccard", "Sorensen", "Bray-Curtis"]
    return Section(
        "Where the two layers agree", text, Table(header, rows, [entry.colour for entry in entries])
    )


def restoration(survey: Survey, table: pd.DataFrame) -> Section:
    heading, study = "Where the seed bank could add native species", survey.study
    if survey.native is None:
        return Section(
            heading, "To see this, give a trait table with a column origin that says native or exotic."
        )
    hidden = study.seeds * (study.vegetation == 0) * (survey.native == 1)
    counts = pd.DataFrame({"species": (hidden > 0).sum(axis=1), "seeds": hidden.sum(axis=1)})[
        survey.has_record
    ]
    leading = counts[counts["species"] > 0].nlargest(_MOST_ROWS, ["species", "seeds"])
    rows = [
        [
            plot,
            species,
            f"{seeds:,.4g} of {table['seed_total'][plot]:,.5g}",
            _percent(table["native_share_seed_bank"][plot]),
            _percent(table["native_share_vegetation"][plot]),
            listed(table["native_only_below"][plot].split("; "), 2),
        ]
        for plot, species, seeds in leading.itertuples()
    ]
    header = [
        "Plot",
        "Natives only below",
        "Their seeds",
        "Native in seed bank",
        "Native in vegetation",
        "Mainly",
    ]
    known = study.seeds.sum() @ np.isfinite(survey.native) / study.seeds.to_numpy().sum()
    text = (
        f"{(counts['species'] > 0).sum()} of {len(counts)} plots hold seeds of native species that are missing above "
        f"ground. The origin is known for {known:.0%} of all seeds; a native share is blank where it is known for "
        "less than half. Seeds that germinate in trays may not establish in the field."
    )
    return Section(heading, text, Table(header, rows) if rows else None)


def ordination(paired: Study) -> Section:
    picked = np.sort(np.random.default_rng(0).permutation(len(paired))[:_MOST_PAIRS_DRAWN])
    drawn = paired.take(picked)
    points, stress = nmds(np.concatenate([drawn.seeds, drawn.vegetation]))
    quality = "The picture is a fair guide."
    if stress > _POOR_STRESS:
        quality = "Above 0.2, two axes distort the distances: read only the broad pattern."
    elif stress < 0.01:
        quality = "A stress near zero comes from few plots, or groups with nothing in common: distances mean little."
    sample = f" It shows {len(drawn)} of the {len(paired)} plots, drawn at random." * (
        len(drawn) < len(paired)
    )
    text = f"A line joins the two layers of a plot: the longer, the more they differ. {quality}{sample}"
    caption = f"NMDS of Bray-Curtis dissimilarity between proportions. Stress {stress:.3f}."
    return Section(
        "The communities in two dimensions", text, pictures=[(caption, pair_chart(points, list(drawn.plots)))]
    )


def mismatch(paired: Study) -> Section:
    below, above = (shares(table.to_numpy()) for table in (paired.seeds, paired.vegetation))
    gaps, names = np.abs(below - above).sum(0), paired.spelled(paired.seeds.columns)
    rows = [
        [
            names[n],
            *map(_percent, (gaps[n] / gaps.sum(), below[:, n].mean(), above[:, n].mean())),
            int(((below[:, n] > 0) & (above[:, n] == 0)).sum()),
            int(((below[:, n] == 0) & (above[:, n] > 0)).sum()),
        ]
        for n in np.argsort(-gaps, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(gaps))]
    ]
    header = [
        "Species",
        "Share of mismatch",
        "Of seeds",
        "Of vegetation",
        "Plots: only below",
        "Plots: only above",
    ]
    text = (
        "Each species' part of the Bray-Curtis dissimilarity between the layers, as in SIMPER. If one plant is here "
        "under two names, join them with a synonym table."
    )
    return Section("The species behind the mismatch", text, Table(header, rows))


def disturbances(study: Study, table: pd.DataFrame, committee: Committee | None) -> Iterator[Section]:
    for name in study.disturbances:
        level = levels(study.variables[name][table["jaccard"].notna()])
        groups = table.loc[level.index].groupby(level, observed=True)
        if not groups.ngroups:
            continue
        means = groups[["alignment", "jaccard", "bray_curtis"]].mean()
        columns = {
            "Plots": groups.size(),
            "Alignment": means["alignment"],
            "Middle half": groups["alignment"].agg(
                lambda v: "{:.2f}\u00a0to\u00a0{:.2f}".format(*v.quantile([0.25, 0.75]))
            ),
            "Jaccard": means["jaccard"],
            "Bray-Curtis": means["bray_curtis"],
            "Median seeds": groups["seed_total"].median().map("{:,.5g}".format),
        }
        text = "These are associations: levels may also differ in site or soil."
        if committee is None:
            del columns["Alignment"], columns["Middle half"]
        elif name in committee.study.variables:
            weights, shift = attention(committee, study, name)
            columns["In context"] = groups["alignment_in_context"].mean()
            columns["Attention moved"] = shift.groupby(level, observed=True).mean().map(_percent)
            leaders = weights.groupby(level, observed=True).mean().fillna(0).idxmax(axis=1)
            columns["Most attended"] = leaders.map(lambda token: study.names.get(token, token))
            text += _about_attention(committee, name)
        shown = "Alignment" if committee else "Bray-Curtis"
        chart = f"Mean {shown.lower()} by {name}", bar_chart(list(map(str, means.index)), columns[shown])
        rows = [list(row) for row in pd.DataFrame(columns).itertuples()]
        yield Section(f"By {name}", text, Table([name, *columns], rows), [chart])


def _about_attention(committee: Committee, name: str) -> str:
    weight = np.mean([member.settings.network for member in committee.members])
    trust = " It had too little to learn from here, so draw no conclusions from its attention." * bool(
        weight < 0.1
    )
    return (
        " In context is the alignment once the model is told each plot's disturbance and environment: where it is "
        "much higher, they explain the mismatch. Attention moved is the share of the network's attention on the seed "
        f"bank that shifts when {name} is set to its average. The network makes up {weight:.0%} of the score.{trust}"
    )


def validation(summary: Summary, test: str, explains: bool) -> Section:
    rows = [
        [
            row["method"],
            _percent(row["top_1"]),
            _percent(row["top_5"]),
            *(None if row["method"] == CHANCE else row[metric] for metric in ("cosine", "kl", "emd")),
            *(row[metric] for metric in ("jaccard", "sorensen", "bray_curtis")),
        ]
        for row in summary
    ]
    header = ["Method", "Top-1", "Top-5", "Cosine", "KL", "EMD", "Jaccard", "Sorensen", "Bray-Curtis"]
    text, rival = verdict(summary, test)[0], best_simpler(summary, "bray_curtis")
    if rival["bray_curtis"] > record(summary, MODEL)["bray_curtis"]:
        text += f" For the expected vegetation, a simpler method is closer by Bray-Curtis: {rival['method']}."
    text += explains * (
        " Top-1 and top-5 say how often the own vegetation came first, or among the first five. Cosine, KL and EMD "
        "compare the layers in each method's own space, so they do not rank methods. The last three columns compare "
        'the expected with the observed vegetation. Methods that end in "only" never see the seed bank.'
    )
    return Section(f"How far to trust the model: {test}", text, Table(header, rows))
