"""The interface in QGIS's language, where ``resources/i18n`` has it."""

from __future__ import annotations

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject, QTranslator

from ..jobs.home import RESOURCES

FOLDER = RESOURCES / "i18n"


def install_translation(owner: QObject) -> None:
    """It lasts as long as ``owner``."""
    translator = QTranslator(owner)
    if translator.load(QgsApplication.locale(), str(FOLDER)):
        QgsApplication.installTranslator(translator)
