"""The model library: list, read, import, export and delete."""

from __future__ import annotations

import html
import shutil
from pathlib import Path
from typing import Any, Callable

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QMessageBox,
    QPushButton,
    QTextEdit,
    QVBoxLayout,
)

from ..algorithms.base import icon, translate
from ..jobs import library
from ..jobs.errors import FieldLensError

_FILES = "FieldLens models (*.fieldlens)"


class LibraryDialog(QDialog):
    def __init__(self, iface: Any) -> None:
        super().__init__(iface.mainWindow())
        self.setWindowTitle(translate("FieldLens model library"))
        self.setWindowIcon(icon("fieldlens"))
        self.resize(900, 560)
        self.models, self.card = QListWidget(), QTextEdit(readOnly=True)
        actions = {
            "Import…": self._import,
            "Export…": self._export,
            "Delete": self._delete,
            "Close": self.close,
        }
        self.buttons = {text: QPushButton(translate(text), autoDefault=False) for text in actions}
        layout, halves, row = QVBoxLayout(self), QHBoxLayout(), QHBoxLayout()
        halves.addWidget(self.models, 1)
        halves.addWidget(self.card, 3)
        for text, action in actions.items():
            self.buttons[text].clicked.connect(lambda checked=False, action=action: self._guarded(action))
            row.addWidget(self.buttons[text])
        row.insertStretch(3)
        layout.addLayout(halves)
        layout.addLayout(row)
        self.models.currentItemChanged.connect(
            lambda item, before: self._guarded(self._show_card) if item else None
        )

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self, current: Path | None = None) -> None:
        self.models.clear()
        paths = library.model_paths()
        for path in paths:
            item = QListWidgetItem(
                path.stem + translate(" (bundled)") * library.is_bundled(path), self.models
            )
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        self.models.setCurrentRow(paths.index(current) if current in paths else 0)

    @property
    def _path(self) -> Path:
        return Path(self.models.currentItem().data(Qt.ItemDataRole.UserRole))

    def _guarded(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except (FieldLensError, OSError) as error:
            self.card.setPlainText(str(error))

    def _show_card(self) -> None:
        self.buttons["Delete"].setEnabled(not library.is_bundled(self._path))
        card = library.read_card(self._path)
        networks = {
            name: {key: ", ".join(map(str, network.get(key, []))) for key in ("inputs", "classes")}
            for name, network in card["networks"].items()
        }
        about = {key: card.get(key) for key in ("task", "preset", "made_with")}
        parts = {
            "About": about,
            "Networks": networks,
            "Scores": card.get("scores"),
            "Training data": card.get("training_data"),
        }
        body = "".join(f"<h3>{translate(title)}</h3>{_as_html(part)}" for title, part in parts.items())
        self.card.setHtml(f"<h2>{html.escape(self._path.stem)}</h2>{body}")

    def _import(self) -> None:
        if path := QFileDialog.getOpenFileName(self, translate("Import a model"), "", _FILES)[0]:
            self.refresh(library.import_model(Path(path)))

    def _export(self) -> None:
        if path := QFileDialog.getSaveFileName(self, translate("Export the model"), self._path.name, _FILES)[
            0
        ]:
            shutil.copyfile(self._path, path)

    def _delete(self) -> None:
        box = QMessageBox(
            QMessageBox.Icon.Question,
            translate("Delete"),
            translate('Delete "{}" for good?').format(self._path.stem),
            parent=self,
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.No)
        if box.exec() == QMessageBox.StandardButton.Yes:
            self._path.unlink()
            self.refresh()


def _as_html(value: Any, depth: int = 0) -> str:
    """Any part of a card. Cards come from other people, so all of it is escaped."""
    if isinstance(value, dict) and depth < 4:
        rows = (
            f"<tr><td><i>{html.escape(key.replace('_', ' '))}</i></td><td>{_as_html(v, depth + 1)}</td></tr>"
            for key, v in value.items()
        )
        return f"<table cellpadding=2>{''.join(rows)}</table>"
    if isinstance(value, list):
        lines = (
            "; ".join(str(part) for part in v.values() if part) if isinstance(v, dict) else str(v)
            for v in value
        )
        return "<br>".join(map(html.escape, lines))
    return html.escape(str(value))
