"""Turning QGIS layers into something that the worker can open and read the same way."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeatureSource,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..jobs.layer import HANDOVER_ID, Layer

# The layer's state is copied at once, and any slow export waits for the background thread.
Handover = Callable[[QgsProcessingFeedback], Layer]
_WEB_MAPS = ("wms", "arcgismapserver")
_WORKER_RASTERS = re.compile(r"\.(tiff?|jp2|vrt|nc|img|gpkg|png|jpe?g|asc|xml|zip|tar)\b", re.IGNORECASE)
_WORKER_VECTORS = (".gpkg", ".shp", ".geojson", ".fgb", ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


def crs_text(crs: QgsCoordinateReferenceSystem) -> str | None:
    if not crs.isValid():
        return None
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()


def hand_over_raster(layer: QgsRasterLayer) -> Handover:
    provider = layer.dataProvider()
    if (
        layer.providerType() in _WEB_MAPS
        or not layer.isValid()
        or (layer.providerType() != "gdal" and not provider.xSize())
    ):
        raise QgsProcessingException(
            f'"{layer.name()}" is a web map or has no pixels of its own: it holds display colours, not measurements. '
            "Use an image file, for example from Download imagery."
        )
    bands = range(1, layer.bandCount() + 1)
    ranges = [(band, span.min(), span.max()) for band in bands for span in provider.userNoDataValues(band)]
    described = Layer(
        layer.source().split("|")[0],
        layer.name(),
        crs=crs_text(layer.crs()) if layer.crs() != provider.crs() else None,
        nodata=tuple((band, _end(low, -1), _end(high, 1)) for band, low, high in ranges),
        file_nodata=all(
            provider.useSourceNoDataValue(b) or not provider.sourceHasNoDataValue(b) for b in bands
        ),
        dates=_dates(layer),
    )
    if layer.providerType() != "gdal":
        copy = provider.clone()
        return lambda feedback: replace(described, source=_write_provider(copy, described.name))
    if _WORKER_RASTERS.search(described.source) and not described.source.startswith("/vsimem"):
        return lambda feedback: described
    return lambda feedback: replace(described, source=_translate(described, feedback))


def _end(value: float, sign: int) -> float:
    """An open end of a range is NaN."""
    return sign * 1e38 if math.isnan(value) else value


def _dates(layer: QgsRasterLayer) -> tuple[str, ...]:
    properties = layer.temporalProperties()
    if not properties.isActive():
        return ()
    # Ranges per band came with QGIS 3.38.
    per_band = (
        properties.fixedRangePerBand()
        if getattr(properties.mode(), "name", "") == "FixedRangePerBand"
        else {}
    )
    ranges = (
        [per_band[band] for band in sorted(per_band)]
        if len(per_band) == layer.bandCount()
        else [properties.fixedTemporalRange()]
    )
    return tuple(span.begin().toString("yyyy-MM-dd") for span in ranges if span.begin().isValid())


def _scratch(name: str, suffix: str) -> str:
    """The name is kept, since it may hold a date or a band."""
    return QgsProcessingUtils.generateTempFilename(re.sub(r"[^\w.-]", "_", name)[-120:] + suffix)


def _translate(layer: Layer, feedback: QgsProcessingFeedback) -> str:
    """Copy a format that only QGIS's GDAL reads, such as ECW or HDF4."""
    from osgeo import gdal

    feedback.pushInfo(f"Copying {layer.title} to a format that FieldLens reads.")
    path = _scratch(Path(layer.source).name, ".tif")
    options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER"]
    with gdal.ExceptionMgr():
        try:
            gdal.Translate(
                path, layer.source, creationOptions=options, callback=lambda *_: not feedback.isCanceled()
            )
        except RuntimeError as error:
            raise QgsProcessingException(f"{layer.title} could not be read: {error}") from error
    return path


def _write_provider(provider: Any, name: str) -> str:
    path, pipe = _scratch(name, ".tif"), QgsRasterPipe()
    pipe.set(provider)
    size = provider.xSize(), provider.ySize()
    if QgsRasterFileWriter(path).writeRaster(
        pipe, *size, provider.extent(), provider.crs(), QgsCoordinateTransformContext()
    ):
        raise QgsProcessingException(
            f'"{name}" could not be copied for FieldLens. Export it as a GeoTIFF first.'
        )
    return path


def hand_over_vector(layer: QgsVectorLayer, selection: QgsFeatureSource | None = None) -> Handover:
    """``selection`` is given where Processing limits the layer, as with "selected features only"."""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    described = Layer(
        parts.get("path") or "", layer.name(), parts.get("layerName") or None, crs_text(layer.crs())
    )
    is_file = Path(described.source).suffix.lower() in _WORKER_VECTORS and Path(described.source).exists()
    # Only QGIS knows which columns of a text file it made points from.
    is_text = Path(described.source).suffix.lower() in (".csv", ".tsv", ".txt")
    is_plain = layer.fields().count() == layer.dataProvider().fields().count() and not (
        is_text and layer.isSpatial()
    )
    if (
        is_file
        and is_plain
        and selection is None
        and not (layer.subsetString() or layer.isModified() or parts.get("layerId"))
    ):
        return lambda feedback: described
    features = QgsVectorLayerFeatureSource(layer) if selection is None else selection
    layout = layer.fields(), layer.wkbType(), layer.crs()

    def export(feedback: QgsProcessingFeedback) -> Layer:
        path, options = _scratch(described.name, ".gpkg"), QgsVectorFileWriter.SaveVectorOptions()
        options.layerOptions = [f"FID={HANDOVER_ID}"]
        writer = QgsVectorFileWriter.create(path, *layout, QgsCoordinateTransformContext(), options)
        for feature in features.getFeatures():
            if feedback.isCanceled() or not writer.addFeature(feature):
                break
        if writer.hasError():
            raise QgsProcessingException(
                f"{described.title} could not be copied for FieldLens: {writer.errorMessage()}"
            )
        del writer  # Only this closes the file.
        origin = described.source + (f"|layername={described.sublayer}" if described.sublayer else "")
        return replace(described, source=path, sublayer=None, origin=origin or None)

    return export
