"""One dialog over every training job. A job that inherits TrainingOptions appears in it."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from ..algorithms.base import icon, translate
from ..jobs.catalog import JOBS
from ..jobs.errors import FieldLensError
from ..jobs.library import free_name, new_model_path
from ..jobs.shared import TrainingOptions
from .background import BackgroundRun, layers_to_load
from .job_form import JobForm
from .label_layer import ask_for_label_file, new_label_layer
from .label_table import LabelTable
from .training_progress import TrainingProgress


class TrainingDialog(QDialog):
    def __init__(self, iface: Any) -> None:
        super().__init__(iface.mainWindow())
        self.setWindowTitle(translate("Train a FieldLens model"))
        self.setWindowIcon(icon("training"))
        self.resize(1040, 640)
        self._iface = iface
        self.run: BackgroundRun | None = None
        self._trained: tuple[type[TrainingOptions], dict[str, Any]] | None = None
        self._watched: Any = None
        self.task, self.name, self.scroll = QComboBox(), QLineEdit(), QScrollArea(widgetResizable=True)
        self.labels, self.progress = LabelTable(), TrainingProgress()
        actions = {
            "New label layer…": self._ask_for_label_layer,
            "Train": self.train,
            "Stop": self.stop,
            "Apply to map": self.apply,
            "Close": self.close,
        }
        self.buttons = {text: QPushButton(translate(text), autoDefault=False) for text in actions}
        for text, action in actions.items():
            self.buttons[text].clicked.connect(lambda checked=False, action=action: action())
        self._arrange()
        for command, job_type in sorted(JOBS.items(), key=lambda item: item[0] != "train water"):
            if command.startswith("train "):
                self.task.addItem(translate(job_type.title), command)
        self.task.currentIndexChanged.connect(self._choose_task)
        self._choose_task()
        self._set_running(None)

    @property
    def job_type(self) -> Any:
        return JOBS[self.task.currentData()]

    def _arrange(self) -> None:
        self._settings = QWidget()
        left, top = QVBoxLayout(self._settings), QFormLayout()
        top.addRow(translate("Task"), self.task)
        top.addRow(translate("Name of the new model"), self.name)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        left.setContentsMargins(0, 0, 0, 0)
        left.addLayout(top)
        left.addWidget(self.scroll, 2)
        left.addWidget(self.labels, 1)
        layout, halves, buttons = QVBoxLayout(self), QHBoxLayout(), QHBoxLayout()
        halves.addWidget(self._settings, 1)
        halves.addWidget(self.progress, 1)
        for button in self.buttons.values():
            buttons.addWidget(button)
        buttons.insertStretch(1)
        layout.addLayout(halves)
        layout.addLayout(buttons)

    def _choose_task(self) -> None:
        self.form = JobForm(self.job_type, {"LABEL_MAP"}, self._iface)
        self.form.layout().addStretch()
        self.scroll.setWidget(self.form)
        self.form.changed.connect(
            lambda name: self._count_labels() if name in ("LABELS", "LABEL_FIELD") else None
        )
        self.name.setText(free_name(f"my {self.job_type.command.split()[1]}"))
        for widget in (self.labels, self.buttons["New label layer…"]):
            widget.setVisible("LABELS" in self.form.wrappers)
        self._count_labels()

    def _count_labels(self) -> None:
        layer = self.form.layer("LABELS")
        self.labels.count(self.job_type, layer, self.form.values().get("LABEL_FIELD"))
        if isinstance(layer, QgsVectorLayer) and layer is not self._watched:
            self._watched = layer
            layer.editCommandEnded.connect(self._count_labels)

    def _ask_for_label_layer(self) -> None:
        if path := ask_for_label_file(self, "labels"):
            self.add_label_layer(path)

    def add_label_layer(self, path: str) -> None:
        try:
            layer = new_label_layer(path, getattr(self.job_type, "classes", ()), QgsProject.instance().crs())
        except FieldLensError as error:
            self.progress.say(str(error), is_problem=True)
            return
        self.form.set_value("LABELS", layer.id())
        self._iface.setActiveLayer(layer)
        self.progress.say(translate("Draw polygons with Add Polygon Feature, and give each its class."))

    def train(self) -> None:
        job_type, name = self.job_type, self.name.text().strip()
        try:
            path = str(new_model_path(name))
        except FieldLensError as error:
            self.progress.say(str(error), is_problem=True)
            return
        values = {**self.form.values(), "LABEL_MAP": self.labels.label_map(), "OUTPUT": path}
        self._trained = None
        self.progress.reset(translate("Training. You can go on working in QGIS."))

        def finish(results: dict[str, Any]) -> None:
            self._trained = job_type, values
            self.progress.show_verdict(results, name)
            self.name.setText(free_name(name))

        self._start(BackgroundRun(job_type, values), finish)

    def stop(self) -> None:
        """Keep the best epoch. Before the first one there is nothing to keep."""
        if self.run and self.progress.loss.points and not self._trained:
            self.run.stop_requested = True
        elif self.run:
            self.run.cancel()
        self.buttons["Stop"].setEnabled(False)

    def apply(self) -> None:
        if self._trained:
            job_type, values = self._trained[0].applied_by, self._trained[1]
            inputs = [
                name.upper()
                for name, parameter in job_type.parameters().items()
                if not parameter.kind.is_output
            ]
            parameters = {name: values[name] for name in inputs if name in values}
            self._start(
                BackgroundRun(
                    job_type, {**parameters, "MODEL": values["OUTPUT"], **layers_to_load(job_type)}
                ),
                lambda results: None,
            )

    def _start(self, run: BackgroundRun, finish: Any) -> None:
        run.message.connect(self.progress.add_message)
        run.epoch.connect(self.progress.add_epoch)
        run.progressChanged.connect(lambda percent: self.progress.bar.setValue(round(percent)))
        run.succeeded.connect(finish)
        run.failed.connect(lambda text: self.progress.say(text or translate("Stopped."), is_problem=True))
        for signal in (run.succeeded, run.failed):
            signal.connect(lambda outcome: self._set_running(None))
        self._set_running(run)
        run.start()

    def _set_running(self, run: BackgroundRun | None) -> None:
        self.run = run
        for widget in (self._settings, self.buttons["Train"], self.buttons["New label layer…"]):
            widget.setEnabled(not run)
        self.buttons["Stop"].setEnabled(bool(run))
        self.buttons["Apply to map"].setEnabled(not run and bool(self._trained))
