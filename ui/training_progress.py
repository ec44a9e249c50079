"""The right half of the training dialog: curves, the log and the verdict."""

from __future__ import annotations

import html
from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QHBoxLayout, QLabel, QProgressBar, QTextEdit, QVBoxLayout, QWidget

from ..algorithms.base import translate
from .curve import Curve


class TrainingProgress(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loss = Curve(translate("Loss (lower is better)"), "#d55e00")
        self.score = Curve(translate("Score on held-out labels"), "#009e73")
        self.bar, self.log = QProgressBar(), QTextEdit(readOnly=True)
        self.status = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout, curves = QVBoxLayout(self), QHBoxLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        curves.addWidget(self.loss)
        curves.addWidget(self.score)
        layout.addWidget(self.status)
        layout.addLayout(curves, 1)
        layout.addWidget(self.bar)
        layout.addWidget(self.log, 1)
        self.reset(
            translate(
                "Choose your imagery and labels, then press Train. About thirty labels are a good start."
            )
        )

    def reset(self, text: str) -> None:
        self.loss.plot([])
        self.score.plot([])
        self.bar.setValue(0)
        self.log.clear()
        self.say(text)

    def say(self, text: str, is_problem: bool = False) -> None:
        self.status.setText(_paragraph(text, is_problem))

    def add_message(self, kind: str, text: str) -> None:
        self.log.append(_paragraph(text, kind == "warning"))

    def add_epoch(self, scores: dict[str, Any]) -> None:
        for curve, name in ((self.loss, "loss"), (self.score, "score")):
            if scores.get(name) is not None:
                # A job may train several networks, one after the other.
                points = [*(curve.points if scores["epoch"] > 1 else []), (scores["epoch"], scores[name])]
                curve.plot(points, ("1", translate("epoch {}").format(scores["epoch"])))

    def show_verdict(self, results: dict[str, Any], name: str) -> None:
        rows = ""
        for key, title in (("BASE_SCORE", "Base model"), ("SCORE", "New model")):
            if key in results:
                interval = (
                    f"{results[f'{key}_LOW']:.2f} \u2013 {results[f'{key}_HIGH']:.2f}"
                    if f"{key}_LOW" in results
                    else ""
                )
                rows += f"<tr><td>{translate(title)}</td><td><b>{results[key]:.2f}</b></td><td>{interval}</td></tr>"
        metric = html.escape(results.get("METRIC", ""))
        header = f"<tr><td></td><td>{metric}</td><td>{translate('95% interval')}</td></tr>"
        is_worse = results.get("SCORE", 0) <= results.get("BASE_SCORE", float("-inf"))
        self.status.setText(
            f"<b>{_paragraph(results.get('VERDICT', ''), is_worse)}</b><table cellpadding=3>{header}{rows}</table>"
            + _paragraph(translate('It is in the library as "{}".').format(name))
        )
        self.bar.setValue(100)


def _paragraph(text: str, is_problem: bool = False) -> str:
    """This orange is readable on light and on dark."""
    return f"""<div style="{"color: #d55e00" * is_problem}">{html.escape(text)}</div>"""
