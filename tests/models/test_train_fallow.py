from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from fieldlens.engine.inference import tiling
from fieldlens.jobs.errors import InputError
from fieldlens.jobs.fallow import FallowPasture, TrainFallow
from fieldlens.models.tasks import fallow
from support.farm import COVERS, DATES, NDVI
from support.farm_files import box, read_result, write_fields, write_season, write_table
from support.prithvi import random_checkpoint
from support.rasters import read_tif, run, write_tif

OWN = ["Idle", "cropland", "cropland", "Solar"]


def on_images(folder):
    """Eight small polygons in each of the farm's fields. The bare one is the user's own class."""
    corners = [(x + dx, y + dy) for y in (0, 30) for x in (0, 30) for dx in (2, 9, 16, 23) for dy in (4, 19)]
    labels = write_fields(
        folder / "labels.gpkg", [box(x, y, x + 4, y + 4) for x, y in corners], 4326, label=np.repeat(OWN, 8)
    )
    return {
        "inputs": write_season(folder),
        "labels": labels,
        "label_map": "Solar=Solar farm",
        "output": folder / "own.fieldlens",
    }


def mapped(settings, folder, **options):
    job = FallowPasture(
        inputs=settings["inputs"], model=str(settings["output"]), output=folder / "map.tif", **options
    )
    return read_tif(run(job)["OUTPUT"])


@pytest.mark.parametrize("neighbours", [False, True])
def test_own_classes_are_learned_and_mapped_in_any_tiling(tmp_path, monkeypatch, neighbours):
    settings = on_images(tmp_path)
    trained = run(TrainFallow(**settings, epochs=4, neighbours=neighbours))
    assert trained["SCORE"] > trained["BASE_SCORE"]
    whole = mapped(
        settings, tmp_path, fields=write_fields(tmp_path / "f.gpkg"), fields_output=tmp_path / "r.gpkg"
    )
    assert read_result(tmp_path / "r.gpkg")["class"].tolist() == [
        "fallow",
        "cropland",
        "cropland",
        "solar farm",
    ]
    monkeypatch.setattr(tiling.Tiling, "following", lambda *_: tiling.Tiling((17, 23)))
    assert np.array_equal(whole, mapped(settings, tmp_path))


def test_tables_with_an_embedding_et_and_rain(tmp_path):
    """Only the embedding tells bare fallow from bare cropland."""
    ids, labels = np.arange(1, 41), np.tile(["fallow", "cropland"], 20)
    vectors = (
        np.random.default_rng(0).normal(0, 0.02, (40, 64)) + np.where(labels == "fallow", 0.1, -0.1)[:, None]
    )
    pd.DataFrame(vectors, ids, [f"A{n:02}" for n in range(64)]).to_csv(tmp_path / "aef.csv", index_label="id")
    pd.DataFrame({"id": ids, "class": labels}).to_csv(tmp_path / "labels.csv", index=False)
    rain = np.array(NDVI["fallow"]) * 100
    weather = [
        {
            "id": unit,
            "date": day,
            "pr": rain[month],
            "et": rain[month] if label == "fallow" else 100 - rain[month],
        }
        for unit, label in zip(ids, labels, strict=True)
        for month, day in enumerate(DATES)
    ]
    pd.DataFrame(weather).to_csv(tmp_path / "weather.csv", index=False)
    shared = {
        "inputs": [write_table(tmp_path / "t.csv", ["bare"] * 40, lat=36)],
        "embedding": tmp_path / "aef.csv",
    }
    water = {"et": [tmp_path / "weather.csv"], "precipitation": [tmp_path / "weather.csv"]}
    trained = run(
        TrainFallow(
            **shared, **water, labels=tmp_path / "labels.csv", output=tmp_path / "m.fieldlens", epochs=4
        )
    )
    assert "uses ET and precipitation at 100%" in trained.log
    run(FallowPasture(**shared, model=trained["OUTPUT"], fields_output=tmp_path / "r.csv"))
    assert pd.read_csv(tmp_path / "r.csv")["class"].tolist() == labels.tolist()


def test_the_paper_preset_trains_from_a_folder_and_blends_its_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(fallow, "_PAPER", replace(fallow._PAPER, chip=32))
    torch.save(random_checkpoint(), tmp_path / "Prithvi_EO_V2_tiny_TL.pt")
    settings = on_images(tmp_path)
    land_use = write_tif(tmp_path / "nlcd.tif", np.full((60, 60), 82, "uint8"), None)
    paper = {"preset": "paper", "prithvi": "tiny-TL", "prithvi_folder": tmp_path, "land_use": land_use}
    assert "last six layers tuned" in run(TrainFallow(**settings, **paper, epochs=1)).log
    mapped(settings, tmp_path, confidence=tmp_path / "whole.tif")
    monkeypatch.setattr(tiling.Tiling, "edges", lambda self, axis, length, halo: [-halo, 45, length + halo])
    mapped(settings, tmp_path, confidence=tmp_path / "tiled.tif")
    whole = read_tif(tmp_path / "whole.tif")
    assert whole.min() >= 0.1 and np.ptp(whole) > 0
    assert read_tif(tmp_path / "tiled.tif") == pytest.approx(whole, abs=0.0011)


def test_the_paper_preset_refuses_a_table(tmp_path):
    table = write_table(tmp_path / "t.csv", COVERS, lat=36)
    with pytest.raises(InputError, match="need images"):
        run(TrainFallow(inputs=[table], labels=table, preset="paper", output=tmp_path / "m.fieldlens"))
