from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import torch

from fieldlens.engine.inference.model_file import Card, read_model, write_model
from fieldlens.engine.tasks.risk.features import History, Input, features
from fieldlens.engine.tasks.risk.network import RiskModel, RiskNetwork
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.risk import RiskZoning, TrainRisk
from fieldlens.models.arfn.config import ArfnConfig
from fieldlens.models.arfn.network import Arfn
from fieldlens.models.arfn.training import Batch, Samples, export_arfn, loss_of, predict
from support import DATA, NORTH, WEST, needs_data
from support.rasters import read_tif, run, write_tif
from support.weather import MONTHS, weather

INPUTS = [
    Input("rain", "climate", "precipitation", scales=(1, 3), direction=-1),
    Input("heat", "climate", scales=(1, 3), direction=1),
    Input("ndvi", "vegetation", scales=(1, 3)),
]
HISTORIES = [
    History(own, 0, True) for own in np.random.default_rng(0).normal(size=(3, 12, 30)).astype("float32")
]
SAMPLES = Samples(features(INPUTS, HISTORIES, range(12)), np.arange(30), np.full(30, 11), np.arange(30) % 3)


def network(**config):
    torch.manual_seed(0)
    made = Arfn(INPUTS, 3, 12, ArfnConfig(**config)).eval()
    torch.nn.init.normal_(made.zones.head.weight, std=0.3)
    return made


@pytest.mark.parametrize("temporal", ["gru", "transformer"])
def test_every_part_learns_and_the_export_matches(tmp_path, temporal):
    made = network(temporal=temporal)
    late = SAMPLES.windows(12)
    late[::2, :, 1] = 1
    loss_of(made, Batch(late, SAMPLES.labels, SAMPLES.ends)).backward()
    assert [name for name, own in made.named_parameters() if own.grad is None or not own.grad.any()] == []
    made.temperature.fill_(1.5)
    statistics = {"cuts": [0.5, 0.5], "lead": 0, "calendar": [11], "hazard": "test"}
    networks, members = export_arfn(made, "abc", statistics)
    write_model(tmp_path / "m.fieldlens", Card("risk", "m", "fast", networks), members)
    exported = RiskNetwork(RiskModel(read_model(tmp_path / "m.fieldlens")), [True] * 3, "cpu", print)
    for as_zones in (False, True):
        chances = exported.assess(HISTORIES, np.array([11]), False, as_zones).chances[:, 0]
        np.testing.assert_allclose(chances, predict(made, SAMPLES, as_zones).softmax(1), atol=1e-4)


@pytest.mark.parametrize("term", ["consistency", "constraint"])
def test_each_penalty_adds_to_the_loss(term):
    batch, losses = Batch(SAMPLES.windows(12), SAMPLES.labels, SAMPLES.ends), []
    for weight in (0, 100):
        losses.append(loss_of(network(**{"constraint": 0, term: weight}), batch).item())
    assert losses[1] > losses[0] + 1e-3


def test_a_missing_source_has_no_weight_and_a_stale_one_less():
    late = replace(HISTORIES[2], values=HISTORIES[2].values[:10])
    rows = [features(INPUTS, [*HISTORIES[:2], own], range(11, 12))[0] for own in (HISTORIES[2], late, None)]
    fresh, stale, missing = network().fusion.weights(torch.as_tensor(np.concatenate(rows)))[:, 1]
    assert fresh > stale > missing == 0


def test_the_paper_preset_has_the_published_size():
    made = Arfn(INPUTS, 3, 12, ArfnConfig(temporal="transformer").with_preset("paper"))
    assert [layer.out_features for layer in made.fusion.convolutions] == [256, 128]
    assert (len(made.temporal.layers), predict(made, SAMPLES).shape) == (4, (30, 3))


def test_event_points_alone_teach_a_static_model_that_names_the_cause(tmp_path):
    random = np.random.default_rng(0)
    slope, roads = random.uniform(0, 40, (2, 60, 60)).astype("float32")
    rock = random.integers(1, 4, (60, 60)).astype("uint8")
    prone = (slope > 28) & (rock == 2)
    rows, columns = np.nonzero(prone)
    events = gpd.points_from_xy(WEST + columns * 10 + 5, NORTH - rows * 10 - 5, crs=32633)[::2]
    gpd.GeoDataFrame(geometry=events).to_file(tmp_path / "slides.gpkg")
    soil = [
        write_tif(tmp_path / f"{name}.tif", own, None) for name, own in (("slope", slope), ("geology", rock))
    ]
    sources = {"soil": soil, "pressure": write_tif(tmp_path / "roads.tif", roads, None)}
    options = {
        "labels": tmp_path / "slides.gpkg",
        "output": tmp_path / "m.fieldlens",
        "constraints": "slope=more",
    }
    trained = run(TrainRisk(**sources, **options, epochs=12))
    assert (trained["METRIC"], trained["SCORE"] > 0.9) == ("AUC", True)
    outputs = {"model": trained["OUTPUT"], "output": tmp_path / "r.tif", "driver": tmp_path / "d.tif"}
    mapped = run(RiskZoning(**sources, **outputs, report=tmp_path / "r.html"))
    assert np.mean(read_tif(mapped["OUTPUT"]) == prone) > 0.9
    assert np.mean(read_tif(mapped["DRIVER"])[prone] == 1) > 0.95
    assert read_tif(run(RiskZoning(soil=soil, **outputs))["OUTPUT"]).max() == 1
    with pytest.raises(InputError, match="needs geology in SOIL"):
        run(RiskZoning(soil=soil[0], **outputs))


def tables(folder, label_of):
    values = weather((20,))
    rows = pd.MultiIndex.from_product([MONTHS, range(20)], names=["date", "id"])
    frame = pd.DataFrame({name: values[name].ravel() for name in ("precipitation", "temperature")}, rows)
    frame.assign(outcome=label_of(values["precipitation"]).ravel()).to_csv(folder / "t.csv")
    path = folder / "t.csv"
    return {"climate": path, "labels": path, "label_field": "outcome", "output": folder / "m.fieldlens"}


def test_named_classes_are_learned_months_ahead(tmp_path):
    options = tables(
        tmp_path,
        lambda rain: np.take(["dry", "damp", "flooded"], np.digitize(np.roll(rain, 2, 0), [60, 100])),
    )
    with pytest.raises(InputError, match="CLASS_ORDER"):
        run(TrainRisk(**options))
    trained = run(TrainRisk(**options, class_order="dry; damp; flooded", lead=2, epochs=8, hazard="flood"))
    assert trained["SCORE"] > 0.8
    assert "the years from 2013" in trained.log
    asked = {"model": trained["OUTPUT"], "date": "2017-02-01", "zones_output": tmp_path / "z.csv"}
    assert run(RiskZoning(climate=options["climate"], **asked))["TITLE"] == "Flood outlook, February 2017"


def test_drought_classes_fine_tune_the_bundled_model(tmp_path):
    options = tables(
        tmp_path,
        lambda rain: np.digitize(
            rain / np.tile(rain.reshape(-1, 12, 20).mean(0), (16, 1)), [1.2, 1, 0.9, 0.8, 0.6]
        ),
    )
    trained = run(TrainRisk(**options, hazard="drought", epochs=5))
    assert "Fine-tuning" in trained.log
    assert trained["SCORE"] > trained["BASE_SCORE"]


@needs_data
def test_five_real_grids_train_and_map_from_a_raster_of_numbers(tmp_path):
    folder = DATA / "risk/mixed_grids/sierra_de_neiba"
    sources = {
        "climate": sorted(folder.glob("ch*.tif")),
        "crop": folder / "landcover_2015.tif",
        "pressure": folder / "population_2010.tif",
    }
    options = {"labels": folder / "elevation.tif", "output": tmp_path / "m.fieldlens", "epochs": 5}
    model = run(TrainRisk(**sources, **options))["OUTPUT"]
    mapped = run(RiskZoning(**sources, model=model, output=tmp_path / "r.tif", report=tmp_path / "r.html"))
    assert {0, 1, 2} <= set(np.unique(read_tif(mapped["OUTPUT"])))
