"""The bundled water model."""
