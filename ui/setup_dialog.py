"""The one dialog that installs, repairs, checks and removes a runtime."""

from __future__ import annotations

import threading
from typing import Any, Callable

from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsFileWidget
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
)

from ..algorithms.base import icon, translate
from ..algorithms.doctor import qgis_versions
from ..jobs.errors import Cancelled, FieldLensError
from ..jobs.events import Event
from ..jobs.home import home
from ..jobs.setup import Doctor, Setup
from ..plugin import workers
from ..plugin.first_use import Request
from ..plugin.network import installer_variables, network_variables
from ..plugin.runtime.plan import make_plan
from ..plugin.runtime.state import Runtime

_TIERS = {"inference": "Mapping: runs the models", "training": "Training: adds PyTorch, for your own models"}
_BUILDS = {
    "auto": "Follow the graphics driver",
    "cpu": "CPU only",
    "cuda12": "NVIDIA, with CUDA 12",
    "cuda13": "NVIDIA, with CUDA 13",
}
_HEADINGS = {
    None: "This runtime is installed.",
    "not installed": "FieldLens needs to install its runtime, once.",
    "damaged": "The runtime is damaged, and needs to be installed again.",
    "from another version of FieldLens": "This version of FieldLens needs a new runtime.",
}
_FIRST_TRAINING = "Training needs a second runtime, which is installed once."


class SetupDialog(QDialog):
    """Works on a thread of its own, since waiting algorithms may occupy all of QGIS's."""

    _told = pyqtSignal(object)
    _ended = pyqtSignal(object)

    def __init__(self, iface: Any) -> None:
        super().__init__(iface.mainWindow())
        self.setWindowTitle(translate("Set up FieldLens"))
        self.setWindowIcon(icon("fieldlens"))
        self.resize(640, 500)
        self._requests: list[Request] = []
        self._thread: threading.Thread | None = None
        self._cancel, self._success = threading.Event(), ""
        self.heading, self.summary = (QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText) for _ in "ab")
        self.tier, self.build = _choice(_TIERS), _choice(_BUILDS)
        self.wheels, self.environment = QgsFileWidget(), QgsFileWidget()
        self.bar, self.log = QProgressBar(), QPlainTextEdit(readOnly=True)
        self.log.setPlaceholderText(translate("The log appears here."))
        actions = {
            "Check": self.check,
            "Copy log": lambda: QApplication.clipboard().setText(
                f"{qgis_versions()}\n{self.log.toPlainText()}"
            ),
            "Remove": self.remove,
            "Install": self.install,
            "Cancel": self._cancel.set,
            "Close": self.close,
        }
        self.buttons = {text: QPushButton(translate(text), autoDefault=False) for text in actions}
        for text, action in actions.items():
            self.buttons[text].clicked.connect(lambda checked=False, action=action: action())
        self._arrange()
        for choice in (self.tier, self.build):
            choice.currentIndexChanged.connect(self._describe)
        for folder in (self.wheels, self.environment):
            folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
            folder.fileChanged.connect(self._describe)
        self._told.connect(self._show)
        self._ended.connect(self._finish)

    def _arrange(self) -> None:
        font = self.heading.font()
        font.setBold(True)
        self.heading.setFont(font)
        self.options = QgsCollapsibleGroupBoxBasic(translate("Offline and other options"))
        top, rare, layout, buttons = (
            QFormLayout(),
            QFormLayout(self.options),
            QVBoxLayout(self),
            QHBoxLayout(),
        )
        top.addRow(translate("Runtime"), self.tier)
        rare.addRow(translate("Offline folder"), self.wheels)
        rare.addRow(translate("Build"), self.build)
        rare.addRow(translate("Your own Python environment"), self.environment)
        for button in self.buttons.values():
            buttons.addWidget(button)
        buttons.insertStretch(3)
        layout.addLayout(top)
        for widget in (self.heading, self.summary, self.options, self.bar):
            layout.addWidget(widget)
        layout.addWidget(self.log, 1)
        layout.addLayout(buttons)
        self.options.setCollapsed(True)

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._describe()

    def serve(self, request: Request) -> None:
        """Take over from an algorithm that found no runtime."""
        self._requests.append(request)
        request.seen.set()
        # A modal window, such as the Modeler's, would keep the mouse from this one.
        if QApplication.activeModalWidget() not in (None, self):
            self.hide()
            self.setModal(True)
            self.show()
        if not self._thread:
            self._answer()
            self.tier.setCurrentIndex(self.tier.findData(request.tier))
            self._describe()

    def _job(self) -> Setup:
        return Setup(
            tier=self.tier.currentData(),
            build=self.build.currentData(),
            wheel_folder=self.wheels.filePath(),
            environment=self.environment.filePath(),
        )

    def _describe(self) -> None:
        """Say what Install would do."""
        if self._thread:
            return
        job, can_install = self._job(), True
        problem = Runtime(home(), job.tier).problem()
        try:
            summary = _summary(job)
        except FieldLensError as error:
            summary, can_install = str(error), False
        is_first_training = job.tier == "training" and problem == "not installed"
        self.heading.setText(translate(_FIRST_TRAINING if is_first_training else _HEADINGS[problem]))
        self.summary.setText(summary)
        self.bar.hide()
        self._enable()
        self.buttons["Install"].setEnabled(can_install)

    def _enable(self) -> None:
        runtime = Runtime(home(), self.tier.currentData())
        is_idle, problem = not self._thread, runtime.problem()
        for widget in (self.tier, self.options, self.buttons["Install"]):
            widget.setEnabled(is_idle)
        self.buttons["Check"].setEnabled(is_idle and not problem)
        self.buttons["Remove"].setEnabled(is_idle and runtime.has_files())
        self.buttons["Cancel"].setVisible(not is_idle)
        self.buttons["Close"].setVisible(is_idle)
        self.buttons["Install"].setText(translate("Install" if problem else "Install again"))
        self.buttons["Install" if problem else "Close"].setDefault(True)

    def install(self) -> None:
        self._run_installer(self._job(), translate("Installing. You can go on working in QGIS."))
        self._success = translate("FieldLens is ready. It has just run a model.")

    def remove(self) -> None:
        question = translate("Remove this runtime? Your models stay, and it can be installed again.")
        if QMessageBox.question(self, self.windowTitle(), question) != QMessageBox.StandardButton.Yes:
            return
        self._run_installer(Setup(tier=self.tier.currentData(), remove=True), translate("Removing."))
        self._success = translate("The runtime was removed. Your models are still there.")

    def _run_installer(self, job: Setup, heading: str) -> None:
        variables = installer_variables()
        workers.stop_idle()
        self._start(lambda: job.run(self._told.emit, self._cancel.is_set, variables), heading)

    def check(self) -> None:
        job, variables = Doctor(tier=self.tier.currentData()), network_variables()
        self._start(
            lambda: workers.run_job(job, self._told.emit, self._cancel.is_set, variables),
            translate("Checking."),
        )
        self._success = translate("FieldLens works. Copy log gives the details for a bug report.")

    def _start(self, work: Callable[[], dict[str, Any]], heading: str) -> None:
        def run() -> None:
            try:
                outcome: Any = work()
            except Exception as error:  # noqa: BLE001 - the thread's boundary
                outcome = error
            self._ended.emit(outcome)

        self._cancel.clear()
        self._thread = threading.Thread(target=run, daemon=True)
        self.heading.setText(heading)
        self.log.clear()
        self.bar.setValue(0)
        self.bar.show()
        self._enable()
        self._thread.start()

    def _show(self, event: Event) -> None:
        if event.kind == "progress":
            self.bar.setValue(round(100 * event.value))
        elif event.kind == "debug" and event.value.lstrip().startswith("Download"):
            self.log.appendPlainText(f"    {event.value.strip()}")
        elif event.kind in ("info", "warning"):
            self.log.appendPlainText(event.value)

    def _finish(self, outcome: Any) -> None:
        self._thread = None
        self._describe()
        if isinstance(outcome, Cancelled):
            self.heading.setText(translate("Cancelled. Nothing has changed."))
        elif isinstance(outcome, Exception):
            self.heading.setText(str(outcome).partition("\n")[0] or repr(outcome))
            self.log.appendPlainText(f"\n{outcome}")
        else:
            self.heading.setText(self._success)
            if outcome:
                self.summary.setText(translate("Device: {0}.").format(outcome["DEVICE"]))
            self._answer()
            if self._requests:
                self.tier.setCurrentIndex(self.tier.findData(self._requests[0].tier))

    def _answer(self, has_declined: bool = False) -> None:
        for request in list(self._requests):
            request.is_ready = not Runtime(home(), request.tier).problem()
            if request.is_ready or has_declined:
                request.answered.set()
                self._requests.remove(request)

    def done(self, result: int) -> None:
        """Closing cancels. Waiting for that leaves no program behind when the plugin is unloaded."""
        self._cancel.set()
        if self._thread:
            self._thread.join(5)
        self._answer(has_declined=True)
        super().done(result)
        self.setModal(False)


def _choice(texts: dict[str, str]) -> QComboBox:
    box = QComboBox()
    for value, text in texts.items():
        box.addItem(translate(text), value)
    return box


def _summary(job: Setup) -> str:
    if job.environment:
        return translate("FieldLens will try a model in your environment, and then use it as it is.")
    plan = make_plan(job)
    device = translate("the CPU") if plan.build == "cpu" else translate(_BUILDS[plan.build])
    if job.wheel_folder:
        size = translate("The build for {0} comes from the offline folder. Nothing is downloaded.").format(
            device
        )
    else:
        size = translate(
            "The build for {0} is a download of about {1:,} MB, and takes about {2:.1f} GB on disk."
        )
        size = size.format(device, plan.megabytes, plan.disk_megabytes / 1000)
    place = translate("QGIS is not changed, and no administrator rights are needed. The files go to {0}")
    return f"{size} {place.format(home() / 'runtime')}"
