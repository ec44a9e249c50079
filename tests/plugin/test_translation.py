import subprocess
from xml.etree import ElementTree

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject

from fieldlens.jobs.water import WaterExtent
from fieldlens.plugin import translation
from fieldlens.scripts.translations import write
from fieldlens.ui.background import algorithm_for
from fieldlens.ui.training_dialog import TrainingDialog


def test_a_translation_reaches_the_toolbox_and_the_dialogs(tmp_path, monkeypatch, qgis_iface, qtbot):
    write(source := tmp_path / f"{QgsApplication.locale()}.ts")
    texts = ElementTree.parse(source)
    for message in texts.iter("message"):
        message.find("translation").text = message.findtext("source").upper()
    texts.write(source, "utf-8")
    subprocess.run(["lrelease", source], check=True)
    monkeypatch.setattr(translation, "FOLDER", tmp_path)
    translation.install_translation(owner := QObject())
    algorithm, dialog = algorithm_for(WaterExtent), TrainingDialog(qgis_iface)
    qtbot.addWidget(dialog)
    shown = [algorithm.displayName(), algorithm.group(), algorithm.shortHelpString(), dialog.windowTitle()]
    shown += [
        algorithm.parameterDefinition("INPUT").help(),
        *(button.text() for button in dialog.buttons.values()),
    ]
    del owner
    assert all(text.isupper() for text in shown)
    assert algorithm_for(WaterExtent).displayName() == "Water extent"
