"""The report: one HTML file that needs nothing else, with the log and the model's card at its end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...jobs.layer import Layer
from ..inference.model_file import Model
from ..run import Run
from .templates import render


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers. ``colours`` puts a swatch before each row."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    colours: Sequence[str] = ()


@dataclass(frozen=True)
class Section:
    """A heading with any of a paragraph, a table and pictures as (caption, data URL).

    Attributes:
        new_page: Whether it starts its own sheet in print.
        html: A further part, from ``templates.render``, which has escaped its values.
    """

    heading: str
    text: str = ""
    table: Table | None = None
    pictures: Sequence[tuple[str, str]] = ()
    new_page: bool = False
    html: str = ""


def write_report(run: Run, headline: str, sections: Sequence[Section], model: Model | None = None) -> None:
    """Stage the REPORT output."""
    page = render(
        "report.html",
        title=run.job.title,
        headline=headline,
        sections=sections,
        run=run,
        provenance=run.provenance(),
        settings=_settings(run),
        model=model,
    )
    run.outputs.path("report").write_text(page, encoding="utf-8")


def _settings(run: Run) -> list[tuple[str, str]]:
    rows = []
    for name, parameter in run.job.parameters().items():
        value = getattr(run.job, name)
        if value not in (None, ()) and not parameter.kind.is_output:
            values = value if isinstance(value, tuple) else [value]
            rows.append((parameter.label, ", ".join(map(_setting, values))))
    return rows


def _setting(value: Any) -> str:
    return (value.origin or value.source) if isinstance(value, Layer) else str(value)
