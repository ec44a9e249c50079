"""Styles for the layers that Processing loads, which ignores the style stored with a file."""

from __future__ import annotations

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
)

# A post-processor that Python no longer refers to is silently skipped.
_waiting: list[StoredStyle] = []


class StoredStyle(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        # A layer of a file that was replaced goes on showing the old one, and Processing may hand us that very layer.
        for own in context.project().mapLayers().values() if context.project() else ():
            if _file(own) == _file(layer) and not own.isEditable():
                _open_again(own)
        layer.loadDefaultStyle()
        layer.triggerRepaint()
        if self in _waiting:
            _waiting.remove(self)


def _open_again(layer: QgsMapLayer) -> None:
    layer.reload()
    if isinstance(layer, QgsRasterLayer) and layer.extent() != layer.dataProvider().extent():
        layer.setExtent(layer.dataProvider().extent())
    layer.triggerRepaint()


def _file(layer: QgsMapLayer) -> str:
    return layer.source().partition("|")[0]


def prepare_loading(context: QgsProcessingContext, asked: str, written: str | None) -> None:
    """Have the output ``asked`` for load from where it was ``written``, styled, or not at all if it was not."""
    if not context.willLoadLayerOnCompletion(asked):
        return
    if written != asked:
        layers = context.layersToLoadOnCompletion()
        details = layers.pop(asked)
        context.setLayersToLoadOnCompletion({**layers, written: details} if written else layers)
    if written:
        _waiting.append(StoredStyle())
        context.layerToLoadOnCompletionDetails(written).setPostProcessor(_waiting[-1])
