"""How a job declares its parameters, once, for Processing, the command line and the manual."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
import os
import re
from dataclasses import dataclass
from typing import Any, Callable

from .errors import InputError
from .layer import Layer


class Kind(enum.Enum):
    """What a parameter holds. The value is the wording in the manual."""

    RASTER = "raster layer"
    POLYGONS = "polygon layer"
    TABLE = "table or vector layer"
    LAYER = "raster, vector or table"
    LAYERS = "list of layers or tables"
    FILES = "list of files, folders or archives"
    FOLDER = "folder"
    COLUMN = "column name"
    TEXT = "text"
    CHOICE = "choice"
    NUMBER = "number"
    INTEGER = "whole number"
    FLAG = "true or false"
    DATE = "date"
    EXTENT = "extent"
    MODEL = "model name or file"
    RASTER_OUTPUT = "GeoTIFF to write"
    VECTOR_OUTPUT = "layer or table to write"
    REPORT_OUTPUT = "HTML file to write"
    MODEL_OUTPUT = "model file to write"

    @property
    def is_output(self) -> bool:
        return self.name.endswith("_OUTPUT")

    @property
    def is_list(self) -> bool:
        return self in (Kind.LAYERS, Kind.FILES)


@dataclass(frozen=True)
class Extent:
    """A rectangle. Without a CRS it is in that of the input."""

    xmin: float
    xmax: float
    ymin: float
    ymax: float
    crs: str | None = None

    @classmethod
    def parse(cls, value: Any) -> Extent:
        """Accept an Extent, its JSON form, or QGIS's ``xmin,xmax,ymin,ymax [EPSG:4326]``."""
        if not isinstance(value, str):
            return value if isinstance(value, cls) else cls(**value)
        match = re.fullmatch(r"([^,]+),([^,]+),([^,]+),([^,\[]+)(?:\[(.+)\])?", value.strip())
        if match:
            xmin, xmax, ymin, ymax = map(_finite, match.groups()[:4])
            if xmin < xmax and ymin < ymax:
                return cls(xmin, xmax, ymin, ymax, match[5])
        raise ValueError("write it as xmin,xmax,ymin,ymax [EPSG:4326]")


@dataclass(frozen=True)
class Parameter:
    """The description of one field of a job.

    Attributes:
        options: The values of a choice.
        of: For a column, the field that holds its layer. For a model, its task.
        by_default: Whether the dialog creates an optional output unless told not to.
    """

    kind: Kind
    label: str
    help: str
    default: Any = None
    required: bool = False
    advanced: bool = False
    options: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    of: str | None = None
    by_default: bool = False

    def parse(self, name: str, value: Any) -> Any:
        """Turn a value from Python, JSON or the command line into its type, and check it."""
        if value is None or value in ("", [], ()):
            if self.required:
                raise InputError(f"{name.upper()} ({self.label}) is required.")
            return () if self.kind.is_list else self.default
        try:
            value = _PARSERS.get(self.kind, os.fspath)(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"{name.upper()}: {value!r} is not a valid {self.kind.value} ({error})."
            ) from error
        if self.options and value not in self.options:
            raise InputError(f"{name.upper()} must be one of {', '.join(self.options)}, not {value!r}.")
        if self.minimum is not None and value < self.minimum:
            raise InputError(f"{name.upper()} must be at least {self.minimum:g}, not {value}.")
        if self.maximum is not None and value > self.maximum:
            raise InputError(f"{name.upper()} must be at most {self.maximum:g}, not {value}.")
        return value


def parameter(kind: Kind, label: str, help: str, default: Any = None, **details: Any) -> Any:
    """Declare a field of a job. ``details`` are further attributes of Parameter."""
    return dataclasses.field(
        default=default, metadata={"parameter": Parameter(kind, label, help, default, **details)}
    )


def _finite(value: Any) -> float:
    if not math.isfinite(float(value)):
        raise ValueError("it must be finite")
    return float(value)


def _date(value: Any) -> datetime.date:
    found = re.fullmatch(r"((?:19|20)\d\d)[-/.]?(\d\d)[-/.]?(\d\d)(?:[T ].*)?", str(value).strip())
    if not found:
        raise ValueError("write it as 2021-07-16, in the years 1900 to 2099")
    return datetime.date(*map(int, found.groups()))


def _layers(value: Any) -> tuple[Layer, ...]:
    return tuple(map(Layer.parse, value if isinstance(value, (list, tuple)) else [value]))


def _flag(value: Any) -> bool:
    if str(value).lower() not in ("true", "1", "false", "0"):
        raise ValueError("write true or false")
    return str(value).lower() in ("true", "1")


_PARSERS: dict[Kind, Callable[[Any], Any]] = {
    **dict.fromkeys((Kind.RASTER, Kind.POLYGONS, Kind.TABLE, Kind.LAYER), Layer.parse),
    Kind.LAYERS: _layers,
    Kind.FILES: _layers,
    Kind.NUMBER: _finite,
    Kind.INTEGER: int,
    Kind.FLAG: _flag,
    Kind.DATE: _date,
    Kind.EXTENT: Extent.parse,
}
