"""The bundled NDVI forecast model."""
