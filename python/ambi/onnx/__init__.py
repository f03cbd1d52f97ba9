"""ONNX models as programs, and programs as ONNX models. It needs the `onnx` package."""

try:
    import onnx as _onnx  # noqa: F401
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        "ambi.onnx needs the onnx package; install it with: pip install onnx", name="onnx"
    ) from _error

from ambi._exports import publish
from ambi.onnx import backend
from ambi.onnx._export.model import save
from ambi.onnx._import.model import load

__all__ = ["backend", "load", "save"]

publish(globals())
