"""A run of every offline algorithm on the synthetic landscape, for ``make demo`` and ``make bench``."""

from pathlib import Path

_FILES = (
    "series.tif", "flood.tif", "dem.tif", "precipitation.tif", "temperature.tif",
    "fields.gpkg", "plots.gpkg", "seed_bank.csv", "vegetation.csv",
)  # fmt: skip


def sample_runs(folder: Path) -> dict[str, dict[str, object]]:
    """Each command's options, in an order in which a run may read what earlier ones wrote."""
    sample = {Path(file).stem: folder / file for file in _FILES}
    series, fields = sample["series"], sample["fields"]

    def mapped(name: str) -> dict[str, object]:
        return {"output": folder / f"{name}.tif", "report": folder / f"{name}.html"}

    def by_field(name: str) -> dict[str, object]:
        return {"inputs": [series], "fields": fields, "fields_output": folder / f"{name}.gpkg"}

    def trained(name: str, label_field: str) -> dict[str, object]:
        output = folder / f"own_{name}.fieldlens"
        return {"inputs": [series], "labels": fields, "label_field": label_field, "output": output}

    flood = {"before": series, "after": sample["flood"], "dem": sample["dem"]}
    plots = {name: sample[name] for name in ("seed_bank", "vegetation", "plots")}
    return {
        "sample-landscape": dict(sample),
        "prepare-imagery": {"inputs": [series], "output": folder / "prepared.tif"},
        "water-extent": {"input": series, **mapped("water")},
        "flood-extent": {**flood, **mapped("flooded")},
        "water-dynamics": {"inputs": [series], **mapped("regime")},
        "crop-stage": {**by_field("stage"), **mapped("stage"), "date": "2024-06-21"},
        "ndvi-forecast": {**by_field("forecast"), **mapped("forecast")},
        "fallow-pasture": {**by_field("fallow"), **mapped("fallow")},
        "fallow-evidence": by_field("evidence"),
        "risk-zoning": {"climate": [sample["precipitation"], sample["temperature"]], **mapped("risk")},
        "seed-bank-alignment": {**plots, "output": folder / "alignment.gpkg", "report": folder / "alignment.html"},
        "train fallow": trained("fallow", "label"),
        "train land-cover": trained("crops", "crop"),
        "land-cover": {"inputs": [series], "model": folder / "own_crops.fieldlens", **mapped("crops")},
        "land-use-change": {"before": folder / "fallow.tif", "after": folder / "fallow.tif", **mapped("change")},
        "sample-points": {"input": folder / "fallow.tif", "output": folder / "points.gpkg"},
        "assess-accuracy": {
            "input": folder / "fallow.tif", "reference": fields, "label_field": "label",
            "table": folder / "accuracy.csv",
        },
    }  # fmt: skip


def sample_training(folder: Path) -> dict[str, tuple[dict[str, object], str]]:
    """Each training command's inputs, and the command that takes its model. Some labels come from ``sample_runs``."""
    runs = sample_runs(folder)
    series: dict[str, object] = {"inputs": [folder / "series.tif"]}
    by_field, labels = {**series, "fields": folder / "fields.gpkg"}, {"labels": folder / "fields.gpkg"}
    classes = {"label_field": "label", "class_order": "cropland; pasture; fallow"}
    return {
        "train water": ({"input": folder / "series.tif", "labels": folder / "water.tif"}, "water-extent"),
        "train crop-stage": ({**by_field, "labels": folder / "stage.gpkg"}, "crop-stage"),
        "train ndvi-forecast": (by_field, "ndvi-forecast"),
        "train land-cover": ({**series, **labels, "label_field": "crop"}, "land-cover"),
        "train fallow": ({**series, **labels, "label_field": "label"}, "fallow-pasture"),
        "train risk": ({"climate": runs["risk-zoning"]["climate"], **labels, **classes}, "risk-zoning"),
        "train seed-bank": (
            {name: runs["seed-bank-alignment"][name] for name in ("seed_bank", "vegetation", "plots")},
            "seed-bank-alignment",
        ),
    }
