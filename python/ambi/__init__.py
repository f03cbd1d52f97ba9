"""Ambi: write a model eagerly, in NumPy style, and run it as one compiled program."""

import importlib as _importlib
import math as _math
import typing as _typing

from numpy import complexfloating as complexfloating
from numpy import floating as floating
from numpy import get_printoptions as get_printoptions
from numpy import inexact as inexact
from numpy import integer as integer
from numpy import ndindex as ndindex
from numpy import number as number
from numpy import printoptions as printoptions
from numpy import set_printoptions as set_printoptions
from numpy import signedinteger as signedinteger
from numpy import unsignedinteger as unsignedinteger

from ambi import _exports, _native, _spellings
from ambi._native import ConversionError as ConversionError
from ambi._native import Tensor as Tensor
from ambi._native import dtype as dtype
from ambi._native.array import *  # noqa: F403

# isort: split
# The rest is written with the array functions.
from ambi import autograd as autograd
from ambi import distributed as distributed
from ambi import init as init
from ambi import linalg as linalg
from ambi import random as random
from ambi import sbp as sbp
from ambi._builders import apply_along_axis as apply_along_axis
from ambi._builders import c_ as c_
from ambi._builders import fromfunction as fromfunction
from ambi._builders import mgrid as mgrid
from ambi._builders import ogrid as ogrid
from ambi._builders import piecewise as piecewise
from ambi._builders import r_ as r_
from ambi._builders import s_ as s_
from ambi._config import show_config as show_config
from ambi._files import load as load
from ambi._files import save as save
from ambi._inspection import __array_namespace_info__ as __array_namespace_info__
from ambi._inspection import errstate as errstate
from ambi._inspection import finfo as finfo
from ambi._inspection import iinfo as iinfo
from ambi._inspection import isscalar as isscalar
from ambi._inspection import issubdtype as issubdtype
from ambi._placement import placement as placement
from ambi._printing import array2string as array2string
from ambi._transforms import grad as grad
from ambi._transforms import value_and_grad as value_and_grad
from ambi.autograd import no_grad as no_grad

if _typing.TYPE_CHECKING:
    from ambi import backends as backends
    from ambi import data as data
    from ambi import nn as nn
    from ambi import onnx as onnx
    from ambi import optim as optim
    from ambi import static as static
    from ambi.static._function import to_static as to_static
    from ambi.static._program import TensorSpec as TensorSpec

__version__: str = _native.version
__array_api_version__ = "2025.12"

e = _math.e
euler_gamma = 0.5772156649015329
inf = _math.inf
nan = _math.nan
newaxis = None
pi = _math.pi

bool_ = _native.array.bool
double = _native.array.float64
int_ = intp = _native.array.int64

_exports.publish(globals(), "apply_along_axis", "fromfunction", "load", "piecewise", "save")
_exports.publish(globals(), "errstate", "grad", "show_config", "value_and_grad")
_exports.publish(globals(), "array2string", "finfo", "iinfo", "isscalar", "issubdtype", "placement")


_LATE_MODULES = ("backends", "data", "nn", "optim", "static")
_LATE_NAMES = {"TensorSpec": "ambi.static._program", "to_static": "ambi.static._function"}


def __getattr__(name: str) -> object:
    """Loads the larger subpackages when they are first used."""
    if name in (*_LATE_MODULES, "onnx"):
        return _importlib.import_module(f"ambi.{name}")
    if name in _LATE_NAMES:
        return globals().setdefault(
            name, getattr(_importlib.import_module(_LATE_NAMES[name]), name)
        )
    if name == "__all__":
        return [each for each in __dir__() if not each.startswith("_")]
    raise _spellings.missing(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LATE_MODULES, *_LATE_NAMES})
