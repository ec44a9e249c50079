import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlens.engine.tasks.seed_bank import metrics
from fieldlens.engine.tasks.seed_bank.features import Encoding
from fieldlens.engine.tasks.seed_bank.ordination import nmds
from fieldlens.engine.tasks.seed_bank.study import levels
from fieldlens.jobs.errors import InputError
from fieldlens.models.seed_bank.simulation import simulate, write_study
from support import DATA, needs_data
from support.seed_bank import classical, write_texts

BOULDER, SANTA_FE = DATA / "seed_bank/boulder_grassland", DATA / "seed_bank/santa_fe_pasture"
HEADER = "plot,species,abundance|"
SEEDS = f"{HEADER}A,Poa annua,6|A,Carex nigra,2|B,Poa annua,5"
COVER = f"{HEADER}A,Poa annua,20|A,Festuca rubra,60|B,Poa annua,40"
MEASURES = ["jaccard", "sorensen", "bray_curtis", "seed_total", "shannon_seed_bank", "shannon_vegetation"]


def measure(folder, seed_bank=SEEDS, vegetation=COVER, options=None, **texts):
    return classical(
        folder, **write_texts(folder, seed_bank=seed_bank, vegetation=vegetation, **texts), **options or {}
    )


def test_measures_of_a_plot_worked_by_hand(tmp_path):
    table, _ = measure(
        tmp_path, traits="species,origin|Poa annua,Non-native|Carex nigra,Native|Festuca rubra,native"
    )
    entropy = -(0.75 * np.log(0.75) + 0.25 * np.log(0.25))
    assert table.loc["A", MEASURES].tolist() == pytest.approx([1 / 3, 1 / 2, 0.25, 8, entropy, entropy])
    assert table.loc["A", "pielou_seed_bank"] == pytest.approx(entropy / np.log(2))
    assert table.loc["A", ["only_below", "only_above"]].tolist() == ["Carex nigra", "Festuca rubra"]
    assert table["native_share_seed_bank"].tolist() == [0.25, 0]
    assert table["native_share_vegetation"].tolist() == [0.75, 0]
    assert np.isnan(table.loc["B", "pielou_seed_bank"])


@pytest.mark.parametrize(
    ("seeds", "options"),
    [
        ("plot,Poa annua,Carex nigra,Total|A,6,2,8|B,5,,5|Total,11,2,13", {}),
        ("plot,Poa annua,Carex nigra|A,6E+00,2|B,5E+00,0", {}),
        ("species,A,B,Remarks|Poa annua,6,5,checked|Carex nigra,2,0,", {}),
        ("Seed counts||Plot;Taxon;Count|A;POA  ANNUA;6,0|A;carex_nigra;2,0||B; poa annua.;5", {}),
        (f"{SEEDS}|A,Bareground,30|B,Unknown 1,3", {"exclude": "unknown 1"}),
        (f"{HEADER}A,Poa annua,4|A,Poa annua,2|A,Carex nigra,2|B,Poa annua,5", {"duplicates": "sum"}),
        (f"{HEADER}A,Poa annua,4|A,Poa annua,8|A,Carex nigra,2|B,Poa annua,5", {"duplicates": "mean"}),
        (
            f"core,{HEADER}1,A,Poa annua,4|2,A,Poa annua,8|2,A,Carex nigra,4|1,B,Poa annua,5",
            {"duplicates": "mean"},
        ),
        (
            f"date,{HEADER}3.5.2021,A,Poa annua,6|2021-05-03,A,Carex nigra,2|3 May 2021,B,Poa annua,5|"
            "3/5/2020,B,Carex nigra,9",
            {"seed_bank_filter": "date=2021"},
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, seeds, options):
    table, _ = measure(tmp_path, seeds, options=options)
    pd.testing.assert_frame_equal(table[MEASURES], measure(tmp_path)[0][MEASURES], check_dtype=False)


def test_synonyms_and_a_key_of_two_columns(tmp_path):
    table, _ = measure(
        tmp_path,
        "site,plot,Poa infirma,Carex nigra|N,1,3,0|S,1,0,4",
        "site,plot,species,cover|N,1,Poa annua,20|S,1,Poa annua,30",
        {"plot_fields": "site, plot", "disturbance_fields": "grazing"},
        synonyms="synonym,accepted|Poa infirma,Poa annua",
        plots="site,grazing|N,Heavy|S,Light",
    )
    assert table["jaccard"].to_dict() == {"N_1": 1, "S_1": 0}
    assert table["grazing"].tolist() == ["Heavy", "Light"]


@pytest.mark.parametrize(
    ("codes", "scale", "share"),
    [
        (("+", "3"), None, 0.5 / 38),
        (("2", "3"), "Braun-Blanquet", 15 / 52.5),
        (("a", "b"), "a=10; b=40", 0.2),
    ],
)
def test_cover_classes_become_percent(tmp_path, codes, scale, share):
    cover = "{}A,Poa annua,{}|A,Festuca rubra,{}".format(HEADER, *codes)
    table, _ = measure(tmp_path, vegetation=cover, options={"cover_scale": scale})
    assert table.loc["A", "bray_curtis"] == pytest.approx(share)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"seed_bank": f"{SEEDS}|B,Carex nigra,-2"}, 'row 5, column "abundance": "-2" is negative'),
        ({"seed_bank": f"{SEEDS}|A,Poa annua,1"}, 'rows 2, 5: plot "A" has "Poa annua" more than once'),
        ({"seed_bank": "plot,Poa annua,Carex nigra|A,6,2|B,5,many"}, 'row 3, column "Carex nigra": "many"'),
        ({"seed_bank": f"{SEEDS}|B,,4"}, "row 5.* has no species"),
        ({"seed_bank": f"{HEADER}1,Poa annua,6"}, "No plot is in both tables"),
        ({"seed_bank": COVER}, "the same data"),
        ({"vegetation": f"{COVER}|B,Carex nigra,+"}, '"20" is not a class of that scale'),
        (
            {"vegetation": HEADER + "|".join(f"A,S{n},{n % 5 + 1}" for n in range(30))},
            "look like cover classes",
        ),
        ({"plots": "plot,lon,lat|A,41,-116|B,41,-117"}, "swapped"),
        ({"plots": "plot,ph|A,6|A,7"}, '"A" has several rows'),
        ({"synonyms": "synonym,accepted|a,b|b,a"}, "run in a circle"),
        ({"options": {"disturbance_fields": "fire"}}, 'DISTURBANCE_FIELDS needs the column "fire"'),
        ({"options": {"vegetation_filter": "plot=C"}}, 'has no "C". It has A, B'),
        ({"seed_bank": HEADER + "|".join(f"P{n},Poa annua,1" for n in range(5001))}, "limit of 5,000"),
    ],
)
def test_bad_input_is_named(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        measure(tmp_path, **tables)
    assert not (tmp_path / "out.csv").exists()


def test_unmatched_and_empty_plots_are_listed_and_kept(tmp_path):
    table, outcome = measure(
        tmp_path,
        f"{SEEDS}|C,Poa annua,3|E,Poa annua,0",
        f"{COVER}|D,Poa annua,30|E,Poa annua,30",
        plots="plot,lon|A,1|B,1|C,1|D,1|F,1",
    )
    assert table["status"].tolist()[2:] == [
        "seed bank only",
        "vegetation only",
        "empty seed bank",
        "not sampled",
    ]
    assert table["jaccard"].isna().tolist() == [False, False, True, True, False, True]
    for words in (
        "no vegetation record for 1 plot: C",
        "no seed bank record for 1 plot: D",
        "leaves no alignment score: E",
        "1 plot of the species tables: E",
        '1 plot of "plots.csv": F',
        "needs both lon and lat",
    ):
        assert words in outcome.warnings


def test_names_stay_text_in_the_report_and_the_table(tmp_path):
    seeds = f"{SEEDS}|B,=cmd(),1|<b>C,<script>x,4"
    table, _ = measure(tmp_path, seeds, f"{COVER}|<b>C,Poa annua,20", {"report": tmp_path / "r.html"})
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page
    assert "<script>x" not in page
    assert table.loc["B", "only_below"] == "'=cmd()"


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_long_and_wide_tables_in_any_order_agree(tmp_path_factory, seed):
    folder, study = tmp_path_factory.mktemp("study"), simulate(8, 15, seed)
    files = write_study(study, folder)
    expected = classical(folder, **files)[0]
    wide = study.seeds.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    wide.rename_axis("plot").to_csv(files["seed_bank"])
    pd.testing.assert_frame_equal(classical(folder, **files)[0], expected)
    assert (expected["jaccard"] <= expected["sorensen"]).all()


def test_rare_species_are_grouped_by_their_traits():
    study = simulate(40, 30)
    encoding = Encoding(study, 0.4)
    is_common = (pd.concat([study.seeds, study.vegetation]) > 0).mean() >= 0.4
    assert [token for token in encoding.tokens if token in is_common] == list(is_common.index[is_common])
    assert any(token.startswith("Rare: native") for token in encoding.tokens)
    seeds, vegetation = encoding(study)
    assert seeds.composition.sum(1) == pytest.approx(1, abs=1e-5)
    assert seeds.conditions.any()
    assert not vegetation.conditions.any()


def test_ties_get_their_expected_share_and_distances_are_exact():
    assert metrics.top(np.zeros((10, 10)), 5).tolist() == [0.5] * 10
    assert metrics.top(np.array([[1, 2], [0, 1]]), 1).tolist() == [0, 1]
    points = np.random.default_rng(0).normal(size=(30, 3))
    assert metrics.earth_movers_distance(points, np.add(points[::-1], (0, 3, 4))) == pytest.approx(5)
    assert metrics.kl_divergence(points, points[::-1]) == pytest.approx(0)
    assert metrics.kl_divergence(points, points + 2) > 1


def test_undisturbed_plots_are_one_level():
    severity = levels(pd.Series([0.0] * 6 + [1, 2, 3, 4, 5, 6]))
    assert severity.value_counts()["0"] == 6


@needs_data
def test_measures_equal_those_of_vegan(tmp_path):
    table, _ = classical(tmp_path, seed_bank=BOULDER / "seed_bank.csv", vegetation=BOULDER / "vegetation.csv")
    vegan = pd.read_csv(BOULDER / "vegan_reference/per_plot.csv", index_col="plot").loc[table.index]
    for name in vegan.columns[:6]:
        assert table[name].to_numpy() == pytest.approx(vegan[name].to_numpy(), abs=1e-10)
    for name, theirs in {
        "jaccard": "jaccard",
        "sorensen": "sorensen",
        "bray_curtis": "bray_relative",
    }.items():
        assert 1 - table[name].to_numpy() == pytest.approx(
            vegan[f"{theirs}_dissimilarity"].to_numpy(), abs=1e-10
        )


@needs_data
@pytest.mark.parametrize("layer", ["seed_bank", "vegetation"])
def test_stress_equals_that_of_vegan(layer):
    table = pd.read_csv(BOULDER / f"{layer}.csv").pivot_table("abundance", "plot", "species", fill_value=0)
    vegan = json.loads((BOULDER / "vegan_reference/ordination.json").read_text())
    assert nmds(table.to_numpy())[1] == pytest.approx(vegan["nmds"][f"{layer}_2d"]["stress"], abs=0.01)


@needs_data
def test_the_raw_boulder_file_gives_the_tidy_result(tmp_path):
    tidy, _ = classical(tmp_path, seed_bank=BOULDER / "seed_bank.csv", vegetation=BOULDER / "vegetation.csv")
    both = BOULDER / "raw/seedbank_veg_all_species_years.csv"
    options = {"plot_fields": "site, plot", "seed_bank_filter": "type=sb", "vegetation_filter": "type=veg"}
    with pytest.raises(InputError, match=r'rows 2, 122: .* differ in "year"'):
        classical(tmp_path, seed_bank=both, vegetation=both, **options)
    raw, _ = classical(tmp_path, seed_bank=both, vegetation=both, duplicates="mean", **options)
    raw.index = [f"{plot[0]}{plot[2:]:0>2}" for plot in raw.index]
    assert raw.loc[tidy.index, MEASURES].to_numpy() == pytest.approx(tidy[MEASURES].to_numpy())


@needs_data
def test_the_raw_santa_fe_files_give_the_tidy_result(tmp_path):
    tidy, _ = classical(
        tmp_path, seed_bank=SANTA_FE / "seed_bank.csv", vegetation=SANTA_FE / "vegetation.csv"
    )
    raw, outcome = classical(
        tmp_path,
        seed_bank=SANTA_FE / "raw/GRIN - SeedBank.csv",
        vegetation=SANTA_FE / "raw/GRIN - 2020-2023.csv",
        plot_fields="ID",
        seed_bank_filter="ID!=2-14-Ts",
        vegetation_filter="Year=1",
        cover_scale="carolina",
        duplicates="sum",
        **write_texts(tmp_path, synonyms="synonym,accepted|Hedyotis corymbosa,Oldenlandia corymbosa"),
    )
    assert "2-7-Tw" in outcome.warnings
    raw = raw[raw["status"] == "paired"].rename(index=lambda plot: "B{}_{:0>2}".format(*plot.split("-")))
    assert len(raw) == 95
    assert raw[MEASURES].to_numpy() == pytest.approx(tidy.loc[raw.index, MEASURES].to_numpy())
