"""Print the seconds that Water extent takes on each image. Runs in QGIS's Python: ``in_qgis.py FOLDER IMAGE...``."""

import json
import sys
import time
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback

import fieldlens


def seconds(image: str, folder: Path) -> float:
    start = time.perf_counter()
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("fieldlens:waterextent")
    parameters = {"INPUT": image, "OUTPUT": str(folder / Path(image).name)}
    algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), catchExceptions=False)
    return time.perf_counter() - start


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    plugin, outputs = fieldlens.classFactory(None), Path(sys.argv[1])
    plugin.initProcessing()
    outputs.mkdir(exist_ok=True)
    print(json.dumps([seconds(image, outputs) for image in sys.argv[2:]]), flush=True)
    plugin.unload()
    application.exitQgis()
