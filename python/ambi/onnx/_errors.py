"""The refusal that import and export share."""


class Unsupported(NotImplementedError):
    """What one of ONNX and Ambi can express, and the other cannot."""
