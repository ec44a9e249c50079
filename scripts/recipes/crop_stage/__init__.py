"""The bundled crop stage model."""
