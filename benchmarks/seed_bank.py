"""Seed-bank alignment of simulated studies, with validation, expected vegetation and the report."""

from collections.abc import Iterator

from ..models.seed_bank.simulation import simulate, write_study
from ..scripts.commands import command_line, processing
from .timing import FOLDER, Timing, timed

_OUTPUTS = {
    "output": FOLDER / "alignment.gpkg",
    "predicted": FOLDER / "expected.csv",
    "report": FOLDER / "alignment.html",
}


def _inputs(plots: int) -> dict[str, object]:
    tables = write_study(simulate(plots), FOLDER / f"seed_bank_{plots}")
    return {**tables, "disturbance_fields": "grazing,fire,land_use"}


def cases() -> Iterator[Timing]:
    small, model = _inputs(100), FOLDER / "seed_bank.fieldlens"
    name = "Seed-bank alignment of 100 plots"
    yield timed(name, command_line("seed-bank-alignment", **small, **_OUTPUTS), 1)
    yield timed(f"{name}, in Processing", processing("fieldlens:seedbankalignment", **small, **_OUTPUTS), 1)
    yield timed(
        "Train a seed-bank model on 100 plots",
        command_line("train seed-bank", **small, output=model),
        1,
    )
    yield timed(f"{name}, saved model", command_line("seed-bank-alignment", **small, model=model, **_OUTPUTS))
    yield timed(
        "Seed-bank alignment of 2,500 plots",
        command_line("seed-bank-alignment", **_inputs(2500), **_OUTPUTS),
        1,
    )
