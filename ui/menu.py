"""The FieldLens menu and toolbar. A window is imported when it is first opened, which keeps QGIS's start quick."""

from __future__ import annotations

import importlib
from typing import Any

from qgis.PyQt.QtWidgets import QAction

from ..algorithms.base import icon, translate

_MENU = "&FieldLens"
# The text, the icon, "module:class" of the window, and whether it is on the toolbar.
_ENTRIES = (
    ("Train a model…", "training", "training_dialog:TrainingDialog", True),
    ("Inspect a result", "inspector", "inspector:Inspector", True),
    ("Model library…", "fieldlens", "library_dialog:LibraryDialog", False),
    ("Load sample project", "imagery", "sample_project:SampleProject", False),
)


class Menu:
    """Each window takes ``iface``, and is kept once opened."""

    def __init__(self, iface: Any) -> None:
        self._iface, self._actions = iface, []
        self.windows: dict[str, Any] = {}
        for text, picture, window, on_toolbar in _ENTRIES:
            action = QAction(icon(picture), translate(text), iface.mainWindow())
            action.triggered.connect(lambda checked=False, window=window: self.open(window))
            iface.addPluginToMenu(_MENU, action)
            if on_toolbar:
                iface.addToolBarIcon(action)
            self._actions.append(action)

    def open(self, window: str) -> Any:
        if window not in self.windows:
            module, name = window.split(":")
            self.windows[window] = getattr(importlib.import_module(f"{__package__}.{module}"), name)(
                self._iface
            )
        self.windows[window].show()
        self.windows[window].raise_()
        return self.windows[window]

    def remove(self) -> None:
        for action in self._actions:
            self._iface.removePluginMenu(_MENU, action)
            self._iface.removeToolBarIcon(action)
        for window in self.windows.values():
            window.close()
        for owned in (*self._actions, *self.windows.values()):
            owned.deleteLater()
