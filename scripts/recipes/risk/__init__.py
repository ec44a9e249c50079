"""The bundled drought model, and the measurements in docs/risk.md."""
