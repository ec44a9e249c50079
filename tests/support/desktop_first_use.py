"""What a new user does, for ``qgis --code``: install the ZIP, run Water extent, and set FieldLens up.

It writes what it saw, and pictures of the dialog, into the working folder.
"""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import psutil
import pyplugin_installer
from qgis import processing, utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QAction


def wait(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        loop = QEventLoop()
        QTimer.singleShot(20, loop.quit)
        loop.exec()


def workers():
    return [child.pid for child in psutil.Process().children(recursive=True) if "serve" in child.cmdline()]


def first_use():
    path_before, project = list(sys.path), QgsProject.instance()
    pyplugin_installer.instance().installFromZipFile(os.environ["PLUGIN_ZIP"])
    menu, seen = utils.plugins["fieldlens"].menu, {}
    form = processing.createAlgorithmDialog(
        "fieldlens:waterextent", {"INPUT": str(Path("lake.tif").absolute())}
    )
    form.show()
    form.runButton().click()
    wait(lambda: menu.windows)
    (dialog,) = menu.windows.values()
    dialog.grab().save("offer.png")
    seen["offer"] = dialog.summary.text()
    dialog.wheels.setFilePath(os.environ["WHEEL_FOLDER"])
    dialog.buttons["Install"].click()
    wait(lambda: dialog.bar.value() >= 10)
    dialog.grab().save("progress.png")
    dialog.buttons["Cancel"].click()
    wait(dialog.buttons["Install"].isEnabled)
    seen["cancelled"] = dialog.heading.text()
    dialog.buttons["Install"].click()
    wait(dialog.buttons["Install"].isEnabled)
    dialog.grab().save("ready.png")
    seen["ready"] = f"{dialog.heading.text()}\n{dialog.log.toPlainText()}"
    assert "ready" in dialog.heading.text(), seen
    wait(lambda: form.results() and project.mapLayers())
    seen["hectares"] = form.results()["WATER_AREA_HA"]
    seen["imported"] = sorted({"onnxruntime", "rasterio", "torch"} & set(sys.modules))
    seen["path_changed"] = set(sys.path) != set(path_before)
    form.close()
    return seen


def reload():
    seen, registry = {"warm": workers()}, QgsApplication.processingRegistry()
    utils.unloadPlugin("fieldlens")
    QgsApplication.sendPostedEvents(None, 52)  # Deferred deletions.
    actions = [action.text() for action in utils.iface.mainWindow().findChildren(QAction)]
    seen["left"] = [*workers(), *filter(None, [registry.providerById("fieldlens")])]
    seen["left"] += [text for text in actions if "Set up FieldLens" in text]
    assert utils.loadPlugin("fieldlens") and utils.startPlugin("fieldlens")
    results = processing.run("fieldlens:waterextent", {"INPUT": "lake.tif", "OUTPUT": "TEMPORARY_OUTPUT"})
    return {**seen, "hectares_again": results["WATER_AREA_HA"], "orphans": workers()}


def main():
    try:
        seen = {**first_use(), **reload()}
    except Exception:  # noqa: BLE001 - QGIS would show it in a window, and wait
        seen = {"error": traceback.format_exc()}
    Path("seen.json").write_text(json.dumps(seen, default=str))
    # As in a crash, which the worker must not outlive.
    os._exit(0)


QTimer.singleShot(0, main)
