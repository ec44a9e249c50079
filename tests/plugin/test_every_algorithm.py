"""Every algorithm on the sample landscape, with its defaults: as a model, and in a batch."""

import os
import re

import processing
import pytest
from qgis.core import (
    QgsApplication,
    QgsMapLayer,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)
from qgis.PyQt.QtXml import QDomDocument

from fieldlens.jobs.catalog import JOBS
from support.qgis_layers import run_and_load

SERIES, LABELS = {"INPUTS": ["series.tif"]}, {"LABELS": "fields.gpkg", "LABEL_FIELD": "label"}
BY_FIELD = {**SERIES, "FIELDS": "fields.gpkg"}
WEATHER = {"CLIMATE": ["precipitation.tif", "temperature.tif"]}
PLOTS = {"SEED_BANK": "seed_bank.csv", "VEGETATION": "vegetation.csv", "PLOTS": "plots.gpkg"}
INPUTS = {
    "samplelandscape": {},
    "prepareimagery": SERIES,
    "waterextent": {"INPUT": "series.tif"},
    "floodextent": {"BEFORE": "series.tif", "AFTER": "flood.tif", "ZONES": "fields.gpkg"},
    "waterdynamics": SERIES,
    "cropstage": BY_FIELD,
    "ndviforecast": BY_FIELD,
    "landcover": {**BY_FIELD, "MODEL_FILE": "cover.fieldlens"},
    "fallowpasture": BY_FIELD,
    "fallowevidence": BY_FIELD,
    "landusechange": {"BEFORE": "fallow.tif", "AFTER": "fallow.tif"},
    "riskzoning": {**WEATHER, "ZONES": "fields.gpkg"},
    "seedbankalignment": PLOTS,
    "samplepoints": {"INPUT": "fallow.tif"},
    "assessaccuracy": {"INPUT": "fallow.tif", "REFERENCE": "fields.gpkg"},
    "trainwater": {"INPUT": "series.tif", "LABELS": "water.tif"},
    "traincropstage": {**BY_FIELD, "LABELS": "stage.gpkg"},
    "trainndviforecast": BY_FIELD,
    "trainlandcover": {**SERIES, **LABELS},
    "trainfallow": {**SERIES, **LABELS},
    "trainrisk": {**WEATHER, **LABELS, "CLASS_ORDER": "cropland; pasture; fallow"},
    "trainseedbank": PLOTS,
}


def located(inputs, folder):
    def place(value):
        return (
            [*map(place, value)]
            if isinstance(value, list)
            else str(folder / value)
            if "." in str(value)
            else value
        )

    return {name: place(value) for name, value in inputs.items()}


@pytest.fixture(scope="module")
def sample(plugin, tmp_path_factory):
    """The landscape, and the results that other algorithms start from."""
    folder = tmp_path_factory.mktemp("sample")
    files = "series.tif flood.tif precipitation.tif temperature.tif fields.gpkg plots.gpkg seed_bank.csv vegetation.csv"
    for name, settings in {
        "samplelandscape": {file.split(".")[0].upper(): file for file in files.split()},
        "waterextent": {"OUTPUT": "water.tif"},
        "fallowpasture": {"OUTPUT": "fallow.tif"},
        "cropstage": {"FIELDS_OUTPUT": "stage.gpkg", "DATE": "2024-06-21"},
        "trainlandcover": {"OUTPUT": "cover.fieldlens", "EPOCHS": 1},
    }.items():
        processing.run(f"fieldlens:{name}", located({**INPUTS[name], **settings}, folder))
    return folder


def test_the_list_is_complete():
    # These need a network, or make no layer.
    assert {job.algorithm_id().split(":")[1] for job in JOBS.values()} - set(INPUTS) <= {
        "downloadimagery",
        "inspect",
        "doctor",
        "setup",
        "offlinefolder",
    }


def algorithm(name):
    return QgsApplication.processingRegistry().algorithmById(f"fieldlens:{name}")


def settings(name, sample):
    """Only the epochs are not the default, to be quick. FIELDLENS_ALL_EPOCHS=1 leaves them too."""
    is_short = algorithm(name).parameterDefinition("EPOCHS") and not os.environ.get("FIELDLENS_ALL_EPOCHS")
    return located(INPUTS[name], sample) | ({"EPOCHS": 1} if is_short else {})


def usual_outputs(name):
    return [
        output for output in algorithm(name).destinationParameterDefinitions() if output.createByDefault()
    ]


def style(layer):
    document = QDomDocument()
    layer.exportNamedStyle(document, categories=QgsMapLayer.StyleCategory.Symbology)
    return re.findall(
        r'\b(?:label|attr|redBand|classificationMax)="[^"]*"|"\d+,\d+,\d+,255', document.toString()
    )


def assert_styled(layer):
    """As its file says. QGIS would give it random colours, or shades of grey."""
    assert layer.isValid()
    if layer.isSpatial() and "plots" not in layer.name().lower():
        arrived = sorted(style(layer))
        assert layer.loadDefaultStyle()[1], layer.name()
        assert arrived == sorted(style(layer)) != [], layer.name()


@pytest.mark.parametrize("name", INPUTS)
def test_as_a_row_of_the_batch_dialog(name, sample, project, tmp_path, qtbot):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog = BatchAlgorithmDialog(algorithm(name).create())
    qtbot.addWidget(dialog)
    panel, context, paths = dialog.mainWidget(), dialog.processingContext(), []
    for parameter, value in settings(name, sample).items():
        panel.wrappers[0][panel.parameter_to_column[parameter]].setParameterValue(value, context)
    for output in usual_outputs(name):
        paths.append(tmp_path / f"{output.name().lower()}.{output.defaultFileExtension()}")
        panel.tblParameters.cellWidget(1, panel.parameter_to_column[output.name()]).setValue(str(paths[-1]))
    parameters, is_valid = panel.parametersForRow(0, context, project)
    assert is_valid
    # The dialog's own loop crashes under pytest, with QGIS's algorithms too.
    _, layers = run_and_load(f"fieldlens:{name}", parameters, ())
    # Land-use change has a field output only for field layers.
    assert [path.stem for path in paths if not path.exists()] == ["fields_output"] * (name == "landusechange")
    assert len(layers) == sum(path.exists() for path in paths if path.suffix in (".tif", ".gpkg"))
    for layer in layers.values():
        assert_styled(layer)


@pytest.mark.parametrize("name", [name for name in INPUTS if not name.startswith("train")])
def test_as_a_model(name, sample):
    model, step = (
        QgsProcessingModelAlgorithm("One step"),
        QgsProcessingModelChildAlgorithm(f"fieldlens:{name}"),
    )
    step.setChildId("step")
    for parameter, value in settings(name, sample).items():
        step.addParameterSources(parameter, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
    outputs = {}
    for output in algorithm(name).destinationParameterDefinitions():
        if output.type() != "fileDestination":
            final = outputs[output.description()] = QgsProcessingModelOutput(*[output.description()] * 2)
            final.setChildId("step")
            final.setChildOutputName(output.name())
    step.setModelOutputs(outputs)
    model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    _, layers = run_and_load(model, {}, [output.name() for output in model.destinationParameterDefinitions()])
    assert len(layers) == len(outputs) - (name == "landusechange")
    for layer in layers.values():
        assert_styled(layer)
