"""Write docs/parameters.md from the jobs: ``build/bin/python-inference -m fieldlens.scripts.reference``."""

import inspect
from pathlib import Path

from ..jobs import shared
from ..jobs.catalog import JOBS
from ..jobs.job import Job
from ..jobs.parameters import Parameter

PAGE = Path(__file__).resolve().parents[1] / "docs" / "parameters.md"
_HEAD = """# Parameters

This page is generated from the code by `scripts/reference.py`. On the command line, `FIELDS_OUTPUT` is
`--fields-output`, and a list is separated by spaces. In Processing, `MODEL_FILE` and `BASE_MODEL_FILE` take a model
that is not in the library.
"""
_COLUMNS = ["| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]


def _row(name: str, parameter: Parameter) -> str:
    kind = ", ".join(f"`{option}`" for option in parameter.options) or parameter.kind.value
    default = (
        "required" if parameter.required else "" if parameter.default is None else f"`{parameter.default}`"
    )
    return f"| `{name.upper()}` | {kind} | {default} | {parameter.label}. {parameter.help} |"


def page() -> str:
    classes = [value for value in vars(shared).values() if isinstance(value, type)]
    groups = [value for value in classes if issubclass(value, Job) and value is not Job]
    common = {name: parameter for group in groups for name, parameter in group.parameters().items()}
    lines = [_HEAD, "## Shared parameters", "", *_COLUMNS, *(_row(*item) for item in common.items())]
    for job in sorted(JOBS.values(), key=lambda job: job.title):
        own = {
            name: parameter for name, parameter in job.parameters().items() if common.get(name) != parameter
        }
        inherited = ", ".join(f"`{name.upper()}`" for name in job.parameters() if name not in own)
        names = f"`{job.algorithm_id()}`, or `fieldlens {' '.join(job.words())}`."
        summary = (inspect.getdoc(job) or "").split("\n\n")[0]
        lines += ["", f"## {job.title}", "", f"{names} {summary}", ""]
        lines += [*_COLUMNS, *(_row(*item) for item in own.items())] if own else []
        lines += ["", f"Shared: {inherited}."] if inherited else []
        lines += ["", f"Returns {', '.join(f'`{name}`' for name in job.results)}."] if job.results else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
