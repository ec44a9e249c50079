"""Start-up and shut-down inside QGIS."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication

from ..jobs.home import HOME_VARIABLE
from . import workers
from .provider import FieldLensProvider


class FieldLensPlugin:
    """QGIS calls these methods by name. Without a desktop it calls only ``initProcessing``."""

    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: FieldLensProvider | None = None
        self.menu: Any = None
        os.environ.setdefault(HOME_VARIABLE, str(Path(QgsApplication.qgisSettingsDirPath()) / "fieldlens"))

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = FieldLensProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        from ..ui.menu import Menu

        self.initProcessing()
        self.menu = Menu(self.iface)

    def unload(self) -> None:
        if self.menu:
            self.menu.remove()
        workers.stop_all()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider("fieldlens")
            self.provider = None
