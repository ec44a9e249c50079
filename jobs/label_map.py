"""The LABEL_MAP setting, which the training dialog writes and the worker reads."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence

from .errors import InputError

LEFT_OUT = "-"
LABEL_COLUMNS = ("label", "class")


def parse_label_map(text: str | None) -> dict[str, str]:
    """The class of each value, with the values in lower case. An entry that holds a semicolon is in quotes."""
    found = {}
    for entry in (
        entry
        for row in csv.reader(
            io.StringIO((text or "").replace("\0", ""), None), delimiter=";", skipinitialspace=True
        )
        for entry in row
    ):
        value, _, name = (part.strip() for part in entry.rpartition("="))
        if entry.strip() and not (value and name):
            raise InputError(f'LABEL_MAP has "{entry}". Write it as value=class, with ; between entries.')
        found[value.casefold()] = name
    return found


def format_label_map(classes: Mapping[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerow(f"{value}={name}" for value, name in classes.items())
    return text.getvalue().strip()


def usual_class(value: str, classes: Sequence[str]) -> str | None:
    """The class that a value names, or whose code it is."""
    plain = " ".join(value.replace("_", " ").casefold().split())
    return next((name for code, name in enumerate(classes) if plain in (name.casefold(), str(code))), None)
