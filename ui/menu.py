"""The FieldLens menu and toolbar. A window is imported when it is first opened, which keeps QGIS's start quick."""

from __future__ import annotations

import importlib
from typing import Any

from qgis.PyQt.QtWidgets import QAction

from ..algorithms.base import icon, translate
from ..plugin import first_use

_MENU, _SET_UP = "&FieldLens", "setup_dialog:SetupDialog"
# The text, the icon, "module:class" of the window, and whether it is on the toolbar.
_ENTRIES = (
    ("Train a model…", "training", "training_dialog:TrainingDialog", True),
    ("Inspect a result", "inspector", "inspector:Inspector", True),
    ("Model library…", "fieldlens", "library_dialog:LibraryDialog", False),
    ("Load sample project", "imagery", "sample_project:SampleProject", False),
    ("Set up FieldLens…", "fieldlens", _SET_UP, False),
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
        first_use.desk = first_use.Desk(lambda request: self.open(_SET_UP).serve(request))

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
        first_use.desk = None
        for action in self._actions:
            self._iface.removePluginMenu(_MENU, action)
            self._iface.removeToolBarIcon(action)
        for window in self.windows.values():
            window.close()
        for owned in (*self._actions, *self.windows.values()):
            owned.deleteLater()
