"""Writing a program as an ONNX model."""
