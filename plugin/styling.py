"""Styles for the layers that Processing loads, which ignores the style stored with a file."""

from __future__ import annotations

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

# A post-processor that Python no longer refers to is silently skipped.
_waiting: list[StoredStyle] = []


class StoredStyle(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        layer.loadDefaultStyle()
        # Another layer of a file that was replaced would go on drawing what it remembers.
        for other in context.project().mapLayers().values() if context.project() else ():
            if other is not layer and _file(other) == _file(layer) and not other.isEditable():
                other.reload()
                other.triggerRepaint()
        layer.triggerRepaint()
        if self in _waiting:
            _waiting.remove(self)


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
