"""Reading an ONNX model, and tracing it into a program."""
