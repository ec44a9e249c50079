"""Each training command on the synthetic landscape, start-up and export included."""

import subprocess
from collections.abc import Iterator

from ..jobs.catalog import JOBS
from ..scripts.commands import command_line
from ..scripts.sample_runs import sample_runs, sample_training
from .timing import FOLDER, Timing, timed


def cases(device: str = "cpu") -> Iterator[Timing]:
    (folder := FOLDER / "sample").mkdir(exist_ok=True)
    for command in ("sample-landscape", "water-extent", "crop-stage"):
        subprocess.run(command_line(command, **sample_runs(folder)[command]), check=True, capture_output=True)
    for command, (options, _) in sample_training(folder).items():
        words = command_line(command, **options, device=device, output=folder / "own.fieldlens")
        yield timed(JOBS[command].title, words, 1)
