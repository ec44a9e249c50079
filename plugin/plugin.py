"""Start-up and shut-down inside QGIS."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication

from ..jobs.home import HOME_VARIABLE
from . import workers
from .network import network_variables
from .provider import FieldLensProvider


def _is_headless_run() -> bool:
    """Whether qgis_process was started for an algorithm that needs the inference runtime."""
    arguments = QgsApplication.arguments()
    pattern = re.compile("fieldlens:(?!setup|offlinefolder|train)")
    return (
        QgsApplication.platform() == "qgis_process"
        and "run" in arguments
        and any(map(pattern.match, arguments))
    )


class FieldLensPlugin:
    """QGIS calls these methods by name. Without a desktop it calls only ``initProcessing``."""

    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: FieldLensProvider | None = None
        self.menu: Any = None
        os.environ.setdefault(HOME_VARIABLE, str(Path(QgsApplication.qgisSettingsDirPath()) / "fieldlens"))

    def initProcessing(self) -> None:
        if self.provider is None:
            if _is_headless_run():
                workers.start_early(network_variables())
            self.provider = FieldLensProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        from ..ui.menu import Menu

        self.initProcessing()
        self.menu = Menu(self.iface)

    def unload(self) -> None:
        if self.menu:
            self.menu.remove()
            self.menu = None
        workers.stop_all()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider("fieldlens")
            self.provider = None
