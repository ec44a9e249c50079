"""A small line chart that follows the theme."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

_ALIGN = Qt.AlignmentFlag
_LEAST_SPAN = 0.05


class Curve(QWidget):
    """Points joined by a line, with the extremes written on the axes."""

    def __init__(self, title: str, colour: str) -> None:
        super().__init__()
        self.title, self._colour = title, QColor(colour)
        self.points: list[tuple[float, float]] = []
        self._ends = ("", "")
        self.setMinimumSize(170, 130)

    def plot(self, points: list[tuple[float, float]], ends: tuple[str, str] = ("", "")) -> None:
        """``ends`` name the first and the last position."""
        self.points, self._ends = points, ends
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter, line = QPainter(self), self.fontMetrics().height()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        frame = QRectF(self.rect()).adjusted(
            self.fontMetrics().horizontalAdvance("-0.000 "), line + 4, -4, -line - 2
        )
        # A style sheet may darken the window without changing the text colour.
        painter.setPen(QColor("#dddddd" if self.palette().window().color().lightness() < 128 else "#222222"))
        painter.fillRect(frame, QColor(128, 128, 128, 30))
        painter.drawText(QRectF(frame.left(), 0, frame.width(), line), _ALIGN.AlignLeft, self.title)
        if not self.points:
            return
        (left, right), (low, high) = ((min(values), max(values)) for values in zip(*self.points))
        # A narrower axis would blow noise up into a trend.
        low = min(low, high - _LEAST_SPAN)
        for value, side in ((high, _ALIGN.AlignTop), (low, _ALIGN.AlignBottom)):
            painter.drawText(
                QRectF(0, frame.top(), frame.left() - 3, frame.height()),
                side | _ALIGN.AlignRight,
                f"{value:.3f}",
            )
        for text, side in zip(self._ends, (_ALIGN.AlignLeft, _ALIGN.AlignRight)):
            painter.drawText(QRectF(frame.left(), frame.bottom() + 1, frame.width(), line), side, text)
        inner = frame.adjusted(6, 6, -6, -6)
        across, up = inner.width() / (right - left or 1), inner.height() / (high - low)
        places = [
            QPointF(inner.left() + (x - left) * across, inner.bottom() - (y - low) * up)
            for x, y in self.points
        ]
        painter.setPen(QPen(self._colour, 2))
        painter.drawPolyline(QPolygonF(places))
        painter.setBrush(self._colour)
        for place in places:
            painter.drawEllipse(place, 1.5, 1.5)
