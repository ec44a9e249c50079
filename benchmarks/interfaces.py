"""Every algorithm on the small synthetic landscape, where start-up is most of the time."""

from collections.abc import Iterator

from ..jobs.catalog import JOBS
from ..scripts.commands import command_line, processing
from ..scripts.sample_runs import sample_runs
from .timing import FOLDER, Timing, timed


def cases() -> Iterator[Timing]:
    (folder := FOLDER / "sample").mkdir(exist_ok=True)
    for command, options in sample_runs(folder).items():
        direct = timed("the command line", command_line(command, **options), 1)
        if "model" in options:
            options["model_file"] = options.pop("model")
        algorithm = JOBS[command].algorithm_id()
        yield timed(f"{JOBS[command].title}, qgis_process", processing(algorithm, **options), 1).against(
            direct
        )
