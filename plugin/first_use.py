"""How an algorithm that finds no runtime gets the set-up dialog, and then carries on."""

from __future__ import annotations

import threading
from typing import Callable

from qgis.core import QgsApplication, QgsProcessingFeedback
from qgis.PyQt.QtCore import QObject, Qt, QThread, pyqtSignal

from ..jobs.errors import Cancelled

# A main thread that has not opened the dialog by then may itself be waiting for the algorithm.
_PATIENCE_TICKS = 100


class Request:
    """The dialog sets ``seen`` when it opens, and ``answered`` when the runtime works or the user declines."""

    def __init__(self, tier: str) -> None:
        self.tier, self.is_ready = tier, False
        self.seen, self.answered = threading.Event(), threading.Event()


class Desk(QObject):
    """Passes requests from any thread to ``serve`` on the main one."""

    requested = pyqtSignal(object)

    def __init__(self, serve: Callable[[Request], None]) -> None:
        super().__init__()
        self.requested.connect(serve, Qt.ConnectionType.QueuedConnection)


# None without a desktop.
desk: Desk | None = None


def offer_set_up(tier: str, feedback: QgsProcessingFeedback) -> bool:
    """Whether the runtime is now ready. On the main thread the dialog opens only after the algorithm has ended."""
    if desk is None:
        return False
    request, ticks = Request(tier), 0
    desk.requested.emit(request)
    if QThread.currentThread() == QgsApplication.instance().thread():
        return False
    feedback.pushInfo("FieldLens has to be set up first. This run goes on when that is done.")
    while not request.answered.wait(0.1) and (request.seen.is_set() or ticks < _PATIENCE_TICKS):
        ticks += 1
        if feedback.isCanceled():
            raise Cancelled("Cancelled.")
    return request.is_ready
