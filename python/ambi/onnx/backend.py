"""Ambi as a backend for ONNX's own test runner."""

from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ambi.onnx._import import from_model
from ambi.onnx._values import NeedsConstant


class _Prepared(base.BackendRep):
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        names = (info.name for info in self._model.graph.input)
        given = dict(zip(names, map(np.asarray, inputs), strict=False))
        try:
            results = from_model(self._model, {})(**given)
        except NeedsConstant:
            results = from_model(self._model, given)()
        return tuple(result.numpy() for result in results)


def prepare(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> base.BackendRep:
    return _Prepared(model)
