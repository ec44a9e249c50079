"""Simulated species tables, as files."""

from pathlib import Path

import pandas as pd

from fieldlens.engine.run import Run
from fieldlens.engine.tasks.seed_bank.alignment import align
from fieldlens.engine.tasks.seed_bank.survey import read_survey
from fieldlens.jobs.seed_bank import SeedBankAlignment
from support.rasters import Outcome


def write_texts(folder, **texts):
    """Each text as a CSV file, with | for a line break. Returns the paths by name."""
    paths = {name: folder / f"{name}.csv" for name in texts}
    for name, text in texts.items():
        paths[name].write_text(text.replace("|", "\n") + "\n", encoding="utf-8")
    return paths


def classical(folder: Path, **parameters):
    """The classical measures by plot, which need no PyTorch, and what the run said."""
    job = SeedBankAlignment(output=folder / "out.csv", **parameters)
    run = Run(job)
    run.outputs.open()
    try:
        results = align(run, read_survey(run, job), None)
        run.outputs.commit()
    finally:
        run.outputs.close()
    table = pd.read_csv(folder / "out.csv", index_col="plot", dtype={"plot": str})
    return table, Outcome(results, "\n".join(run.notes), "\n".join(run.warnings))
