"""Model files, ONNX Runtime sessions and the tiled runner."""
