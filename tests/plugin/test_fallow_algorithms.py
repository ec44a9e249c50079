import pytest

from support.farm import BOXES, DATES, farm
from support.qgis_layers import boxes, run_and_load, write_tif


def season(folder, *covers):
    folder.mkdir(exist_ok=True)
    return [write_tif(folder / f"{day}.tif", image) for day, image in zip(DATES, farm(*covers))]  # noqa: B905


def categories(layer):
    return layer.renderer().classAttribute(), [category.label() for category in layer.renderer().categories()]


def test_fallow_and_pasture_then_the_change(tmp_path):
    parameters = {"INPUTS": season(tmp_path / "a"), "FIELDS": boxes(BOXES)}
    before, layers = run_and_load("fieldlens:fallowpasture", parameters, ("OUTPUT", "FIELDS_OUTPUT"))
    names = ["None", "Fallow", "Pasture", "Cropland"]
    assert [entry.label for entry in layers["Fallow and pasture"].renderer().classes()] == names
    fields = layers["Fallow and pasture by field"]
    assert categories(fields) == ("class_code", [*names, "Unobserved", "To review"])
    assert [feature["class"] for feature in fields.getFeatures()] == [
        "fallow",
        "cropland",
        "cropland",
        "fallow",
    ]

    after = run_and_load("fieldlens:fallowpasture", {"INPUTS": season(tmp_path / "b", ["fallow"] * 4)})[0]
    parameters = {"BEFORE": before["OUTPUT"], "AFTER": after["OUTPUT"]}
    results, layers = run_and_load("fieldlens:landusechange", parameters, ("OUTPUT", "TABLE"))
    assert results["NEWLY_FALLOW_AREA_HA"] == pytest.approx(18, rel=0.01)
    assert (31, "Cropland to fallow") in [
        (e.value, e.label) for e in layers["Land-use change"].renderer().classes()
    ]
    assert "cropland" in [row["from_class"] for row in layers["From-to areas"].getFeatures()]


def test_fallow_evidence(tmp_path):
    parameters = {
        "INPUTS": season(tmp_path),
        "FIELDS": boxes(BOXES),
        "START": "2021-06-01",
        "END": "2021-10-31",
    }
    results, layers = run_and_load("fieldlens:fallowevidence", parameters, ("FIELDS_OUTPUT", "TABLE"))
    assert (results["CONSISTENT_COUNT"], results["REVIEW_COUNT"]) == (3, 1)
    assert categories(layers["Fallow evidence"]) == ("verdict_code", ["Consistent", "Review", "Unobserved"])


def test_training(tmp_path):
    labels = boxes([(x, y, x + 5, y + 5) for x in (2, 12, 22, 32, 42, 52) for y in (2, 12)])
    classes = "; ".join(f"{number}={'fallow' if number <= 6 else 'cropland'}" for number in range(1, 13))
    parameters = {
        "INPUTS": season(tmp_path),
        "LABELS": labels,
        "LABEL_FIELD": "id",
        "LABEL_MAP": classes,
        "EPOCHS": 1,
    }
    results = run_and_load(
        "fieldlens:trainfallow", {**parameters, "OUTPUT": str(tmp_path / "m.fieldlens")}, ()
    )[0]
    assert results["SCORE"] > 0.9 and (tmp_path / "m.fieldlens").exists()
