"""The Jinja templates of styles and reports. Every value is escaped, so users' text stays text."""

from typing import Any

import jinja2

from ...jobs.home import RESOURCES

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(**values)
