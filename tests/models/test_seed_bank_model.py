import json
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from fieldlens.engine.inference.model_file import read_model
from fieldlens.engine.tasks.seed_bank.aligner import run_network
from fieldlens.engine.tasks.seed_bank.committee import Committee, describe, read_committee
from fieldlens.engine.tasks.seed_bank.features import Encoding
from fieldlens.engine.tasks.seed_bank.measures import unit
from fieldlens.engine.tasks.seed_bank.metrics import top
from fieldlens.engine.tasks.seed_bank.scoring import find
from fieldlens.engine.tasks.seed_bank.study import Study, deal
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.seed_bank import SeedBankAlignment, TrainSeedBank
from fieldlens.models.seed_bank.config import PRESETS, Config
from fieldlens.models.seed_bank.losses import alignment_loss, augment
from fieldlens.models.seed_bank.network import Encoder
from fieldlens.models.seed_bank.simulation import shuffled, simulate, write_study
from fieldlens.models.seed_bank.training import TorchNetwork, fit_aligner
from support import BIN, DATA, needs_data
from support.rasters import run

STUDY = replace(simulate(75, 30), sites=None)
KNOWN, NEW = STUDY.take(np.arange(75) % 5 > 0), STUDY.take(np.arange(75) % 5 == 0)
QUICK = {"disturbance_fields": "grazing, fire, land_use", "epochs": 2}


def network(config):
    """With random weights, also where training starts from zero, and its inputs."""
    layers = Encoding(KNOWN, config.rare_below, config.summarises)(KNOWN)
    torch.manual_seed(0)
    module = Encoder(config, *layers).eval()
    torch.manual_seed(1)
    for name, parameter in module.named_parameters():
        if "kernel" not in name:
            torch.nn.init.normal_(parameter, std=0.2)
    return module, layers


def loss(config):
    module, layers = network(config)
    seeds, vegetation = augment(*([torch.tensor(part) for part in layer] for layer in layers), config)
    return module, alignment_loss(module(*seeds)[0], module(*vegetation)[0], config)


def align(folder, study, **options):
    outcome = run(
        SeedBankAlignment(**write_study(study, folder), output=folder / "out.csv", **QUICK, **options)
    )
    return pd.read_csv(folder / "out.csv", index_col="plot"), outcome


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    return align(folder, KNOWN, predicted=folder / "expected.csv", report=folder / "report.html")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return run(TrainSeedBank(**write_study(KNOWN, folder), output=folder / "m.fieldlens", **QUICK))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_weight_learns(preset):
    module, value = loss(PRESETS[preset])
    value.backward()
    assert [name for name, own in module.named_parameters() if own.grad is None or not own.grad.any()] == []


@pytest.mark.parametrize(
    "switch",
    [
        *("summarises", "mixing", "noise", "mmd", "transformer", "rotary", "convolution"),
        *("disturbance_attention", "adaptive_norm"),
    ],
)
def test_every_component_is_connected(switch):
    assert loss(Config(**{switch: 0}))[1].item() != loss(Config())[1].item()


@pytest.mark.parametrize("is_aware", [True, False])
def test_disturbance_moves_the_attention_on_seed_banks_only(is_aware):
    module, layers = network(Config(adaptive_norm=False, disturbance_attention=is_aware))
    moved = []
    for layer in layers:
        calm, disturbed = (
            TorchNetwork(module)(own)[1] for own in (layer, layer._replace(conditions=layer.conditions + 1))
        )
        moved.append(np.abs(calm - disturbed).max() > 1e-3)
        assert not calm[layer.composition == 0].any()
    assert moved == [is_aware, False]


def test_the_network_alone_learns_to_match():
    study = simulate(300, 30)
    is_test = deal(300, 5) == 0
    aligner = fit_aligner(study.take(~is_test), Config(classical=False, epochs=25))
    assert top(aligner.answer(study.take(is_test)).similarity, 1).mean() > 10 / 60


def test_unrelated_plots_align_at_zero_where_the_network_counts():
    folds = deal(len(STUDY), 2)
    members = [fit_aligner(STUDY.take(folds != fold), Config(classical=False, epochs=1)) for fold in (0, 1)]
    offset = [
        replace(member, network=lambda layer, own=member.network: [unit(own(layer)[0] + 1)])
        for member in members
    ]
    scores = find(Committee(STUDY, folds, offset, {}), shuffled(STUDY)).scores
    assert abs(scores["alignment"].mean()) < 0.1


def test_a_run_scores_every_plot_and_reports_every_method(fitted):
    table, outcome = fitted
    assert outcome["TOP_1"] > 3 * outcome["CHANCE_TOP_1"]
    assert (outcome["GALLERY_SIZE"], outcome["PAIRED_PLOTS"]) == (12, 60)
    assert table["percentile"].mean() > 70
    assert table["alignment"].between(-1, 1).all()
    assert pd.read_csv(outcome["PREDICTED"]).groupby("plot")["abundance"].sum().between(98, 100.2).all()
    text = Path(outcome["REPORT"]).read_text(encoding="utf-8")
    for words in (
        "Stress 0.",
        "By land_use",
        "Attention moved",
        "RDA",
        "Canonical correlation",
        "Procrustes",
        "EMD",
    ):
        assert words in text


def test_the_order_of_rows_changes_nothing(fitted, tmp_path):
    files = write_study(KNOWN, tmp_path)
    for path in files.values():
        pd.read_csv(path, dtype=str).sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(path, index=False)
    run(SeedBankAlignment(**files, output=tmp_path / "out.csv", **QUICK))
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv", index_col="plot"), fitted[0], check_like=True
    )


def test_disturbance_cannot_make_unrelated_seed_banks_look_aligned(tmp_path):
    unrelated = KNOWN.seeds.sample(frac=1, random_state=0).set_axis(KNOWN.plots)
    table, outcome = align(tmp_path, replace(KNOWN, seeds=unrelated))
    assert abs(table["alignment"].mean()) < 0.1 < table["alignment_in_context"].mean()
    assert "mostly noise" in outcome.warnings
    assert "A simpler method" in outcome.warnings


def test_whole_sites_are_left_out_too(tmp_path):
    _, outcome = align(tmp_path, simulate(60, 20).take(np.arange(60) % 2 == 0), report=tmp_path / "r.html")
    assert "On whole sites left out" in outcome.log + outcome.warnings
    assert "Site label only" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_too_few_plots_give_the_classical_measures_alone(tmp_path):
    table, outcome = align(tmp_path, NEW, predicted=tmp_path / "expected.csv", report=tmp_path / "r.html")
    assert "Only 15 plots" in outcome.warnings
    assert table["alignment"].isna().all()
    assert table["jaccard"].notna().all()
    with pytest.raises(InputError, match="too few to learn"):
        run(TrainSeedBank(**write_study(NEW, tmp_path), output=tmp_path / "m.fieldlens"))


def test_a_saved_model_repeats_the_held_out_scores(fitted, trained, tmp_path):
    assert (trained["SCORE"], trained["METRIC"]) == (fitted[1]["TOP_1"], "top-1")
    assert f"{trained['BASE_SCORE']:.0%}" in trained["VERDICT"]
    table, _ = align(tmp_path, KNOWN, model=trained["OUTPUT"])
    assert table["alignment"].to_numpy() == pytest.approx(fitted[0]["alignment"].to_numpy(), abs=1e-3)


def test_a_model_file_stores_no_absences():
    sparse = pd.DataFrame(np.eye(500)).rename(index=str, columns=str)
    _, members = describe(Committee(Study(sparse, sparse, sparse[[]]), deal(500, 5), [], {}), 0)
    assert sum(map(len, members.values())) < sparse.size / 4


def test_the_exported_network_matches(trained):
    saved = read_committee(SimpleNamespace(log=print), read_model(Path(trained["OUTPUT"])), "cpu").members[0]
    fresh = fit_aligner(saved.training, Config(epochs=2))
    for layer in saved.encoding(NEW):
        for exported, own in zip(
            run_network(saved.network, layer), run_network(fresh.network, layer), strict=True
        ):
            assert exported == pytest.approx(own, abs=1e-4)


def test_new_seed_banks_need_no_vegetation_and_no_pytorch(trained, tmp_path):
    files = write_study(NEW, tmp_path)
    command = [BIN / "python-inference", "-m", "fieldlens", "seed-bank-alignment"]
    command += ["--model", trained["OUTPUT"], "--plots", files["plots"]]
    command += [
        "--seed-bank",
        files["seed_bank"],
        "--output",
        tmp_path / "o.csv",
        "--predicted",
        tmp_path / "e.csv",
    ]
    assert not SeedBankAlignment(**files, model=trained["OUTPUT"], output="o.csv").needs_training()

    done = subprocess.run([*command, "--report", tmp_path / "r.html"], capture_output=True, check=True)
    assert json.loads(done.stdout)["PAIRED_PLOTS"] == 0
    expected = pd.read_csv(tmp_path / "e.csv").pivot_table("abundance", "plot", "species", fill_value=0) / 100
    observed = NEW.vegetation.reindex(columns=expected.columns) / 100
    usual = KNOWN.vegetation.mean()[expected.columns].to_numpy() / 100
    assert np.minimum(expected, observed).sum().sum() > np.minimum(usual, observed).sum().sum()


def test_a_saved_model_is_tested_on_new_plots_and_refuses_another_flora(trained, tmp_path):
    table, outcome = align(tmp_path, NEW, model=trained["OUTPUT"], report=tmp_path / "r.html")
    assert outcome["GALLERY_SIZE"] == 15
    assert table["percentile"].mean() > 70
    with pytest.raises(InputError, match="does not know most of these seeds"):
        align(tmp_path, replace(NEW, seeds=NEW.seeds.add_prefix("other ")), model=trained["OUTPUT"])


@needs_data
def test_boulder_reaches_its_target(tmp_path):
    tables = {name: DATA / f"seed_bank/boulder_grassland/{name}.csv" for name in ("seed_bank", "vegetation")}
    assert run(SeedBankAlignment(**tables, output=tmp_path / "out.csv", epochs=2))["TOP_1"] >= 0.46
