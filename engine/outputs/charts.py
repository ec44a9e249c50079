"""Charts for reports, as SVG data URLs. A template draws a hundred in the time that matplotlib takes to load."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import numpy as np

from .preview import data_url
from .templates import render

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 260, 60, 620, 34, 232


@dataclass(frozen=True)
class Line:
    """Values over numbers or dates. NaN is skipped. With ``upper`` it is a shaded band from ``ys`` up to that."""

    name: str
    xs: Any
    ys: Any
    colour: str = "#0072b2"
    style: Literal["line", "dots", "both", "dashed"] = "both"
    upper: Any = None


def line_chart(lines: Sequence[Line], y_label: str = "", y_range: tuple[float, float] | None = None) -> str:
    """Lines that share their axes, with a key for those that have a name."""
    is_dated = any(isinstance(x, date) for line in lines for x in list(line.xs)[:1])
    series = [_points(line) for line in lines]
    every = np.concatenate([np.zeros((0, 2)), *series])
    x_low, x_high = _span(every[:, 0])
    y_ticks = _ticks(*(y_range or _span(every[:, 1])))
    y_low, y_high = y_range or (y_ticks[0], y_ticks[-1])

    def across(x: Any) -> Any:
        return np.interp(x, (x_low, x_high), (_LEFT + 8, _RIGHT - 8)).round(1)

    def down(y: Any) -> Any:
        return np.interp(y, (y_low, y_high), (_BOTTOM, _TOP)).round(1)

    x_ticks = _date_ticks(x_low, x_high) if is_dated else {x: f"{x:,g}" for x in _ticks(x_low, x_high)}
    page = render(
        "lines.svg",
        frame=(_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM),
        y_label=y_label,
        x_ticks=[(across(x), text) for x, text in x_ticks.items() if x_low <= x <= x_high],
        y_ticks=[(down(y), f"{y:,.10g}") for y in y_ticks if y_low <= y <= y_high],
        lines=[
            (line, list(zip(across(p[:, 0]), down(p[:, 1]), strict=True)))
            for line, p in zip(lines, series, strict=True)
        ],
    )
    return data_url(page.encode(), "image/svg+xml")


def bar_chart(names: Sequence[str], values: Any, colours: Sequence[str] = (), form: str = "{:,.2f}") -> str:
    """A horizontal bar per name, with its value written beside it."""
    lengths = np.abs(np.nan_to_num(np.asarray(values, float)))
    widths = (lengths / (lengths.max(initial=0) or 1) * 360).round(1)
    texts = ["" if math.isnan(value) else form.format(value) for value in values]
    bars = list(zip(names, widths, texts, colours or ["#0072b2"] * len(names), strict=True))
    return data_url(render("bars.svg", bars=bars, width=_WIDTH).encode(), "image/svg+xml")


def _points(line: Line) -> np.ndarray:
    xs = np.array([x.toordinal() if isinstance(x, date) else x for x in line.xs], float)
    points = np.column_stack([xs, np.asarray(line.ys, float)])
    if line.upper is not None:
        points = np.concatenate([points, np.column_stack([xs, np.asarray(line.upper, float)])[::-1]])
    return points[np.isfinite(points).all(1)]


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    return (low, high) if high > low else (low, low + 1)


def _ticks(low: float, high: float) -> list[float]:
    """Round values that reach from below ``low`` to above ``high``."""
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 6)
    return [round(index * step, 10) for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _date_ticks(low: float, high: float) -> dict[float, str]:
    first, last = date.fromordinal(int(low)), date.fromordinal(int(high))
    if high - low < 70:
        days = range(first.toordinal(), last.toordinal() + 1, int(high - low) // 6 + 1)
        return {day: f"{date.fromordinal(day):%d %b %Y}" for day in days}
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
    step = next(step for step in (1, 2, 3, 6, 12, 24, 60, 120, 1200) if len(months) / step <= 8)
    starts = [date(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
    return {day.toordinal(): f"{day:%Y}" if step >= 12 else f"{day:%b %Y}" for day in starts}
