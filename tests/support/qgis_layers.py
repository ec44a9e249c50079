"""Inputs and runs for the suite that has QGIS."""

from osgeo import gdal, gdal_array, osr
from qgis.core import (
    QgsApplication,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsGeometry,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRectangle,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop

from support import BANDS, NORTH, WEST

gdal.UseExceptions()


def write_tif(path, values, names=BANDS, driver="GTiff"):
    dataset = gdal_array.OpenArray(values)
    dataset.SetGeoTransform((WEST, 10, 0, NORTH, 0, -10))
    dataset.SetSpatialRef(osr.SpatialReference(epsg=32633))
    for index, name in enumerate(names[: dataset.RasterCount], 1):
        dataset.GetRasterBand(index).SetDescription(name)
    gdal.GetDriverByName(driver).CreateCopy(str(path), dataset)
    return str(path)


def write_gpkg(path, layer):
    """As the table ``fields``."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.layerName = "fields"
    QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), QgsCoordinateTransformContext(), options)
    return str(path)


def boxes(corners, name="Fields"):
    """A memory layer in the project, of (left, top, right, bottom) boxes in pixels, with ids from 1."""
    layer = QgsVectorLayer("Polygon?crs=EPSG:32633&field=id:integer", name, "memory")
    for number, (left, top, right, bottom) in enumerate(corners, 1):
        feature = QgsFeature(layer.fields())
        box = QgsRectangle(WEST + left * 10, NORTH - bottom * 10, WEST + right * 10, NORTH - top * 10)
        feature.setGeometry(QgsGeometry.fromRect(box))
        feature["id"] = number
        layer.dataProvider().addFeature(feature)
    return QgsProject.instance().addMapLayer(layer)


def run_and_load(algorithm, parameters, load=("OUTPUT",)):
    """Run as the toolbox does, in the background. Returns the results, and the loaded layers by name."""
    from processing.gui.Postprocessing import handleAlgorithmResults

    project, context, feedback = QgsProject.instance(), QgsProcessingContext(), QgsProcessingFeedback()
    context.setProject(project)
    before = set(project.mapLayers())
    outputs = {name: QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project) for name in load}
    found = (
        QgsApplication.processingRegistry().algorithmById(algorithm)
        if isinstance(algorithm, str)
        else algorithm
    )
    task, loop, outcome = (
        QgsProcessingAlgRunnerTask(found, {**parameters, **outputs}, context, feedback),
        QEventLoop(),
        [],
    )
    task.executed.connect(lambda *values: (outcome.extend(values), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    succeeded, results = outcome
    if not succeeded:
        raise QgsProcessingException(feedback.textLog())
    handleAlgorithmResults(found, context, feedback)
    return results, {layer.name(): layer for key, layer in project.mapLayers().items() if key not in before}
