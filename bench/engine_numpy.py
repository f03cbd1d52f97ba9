"""NumPy, on the rows that need no layers."""

import functools
import types

import models
import numpy as np

VERSION = np.__version__


def prepare(row, workload, threads, compiled):
    if row not in ("tiny_op", "gemm", "solver"):
        return None
    no_layers = types.SimpleNamespace(functional=None)
    return functools.partial(models.define(row, np, no_layers), *workload.inputs)
