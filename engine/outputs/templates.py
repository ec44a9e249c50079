"""The Jinja templates of styles and reports. Every value is escaped, so users' text stays text."""

import re
from typing import Any

import jinja2

from ...jobs.home import RESOURCES

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    # XML has no way to escape a control character, and one would spoil a whole style or chart.
    return _CONTROL.sub(" ", _ENVIRONMENT.get_template(template).render(**values))
