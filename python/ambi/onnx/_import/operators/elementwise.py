"""Arithmetic, logic and activations."""

import functools

import ambi
from ambi import Tensor
from ambi.nn import functional as F
from ambi.onnx._import.operators.common import cast, choose
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import known

_SAME_NAME = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Equal Exp Floor Greater IsNaN
    Less Log Reciprocal Sign Sin Sinh Sqrt Tan Tanh Where"""

register({name: getattr(ambi, name.lower()) for name in _SAME_NAME.split()})
register(
    {
        "And": ambi.logical_and,
        "BitwiseAnd": ambi.bitwise_and,
        "BitwiseNot": ambi.bitwise_not,
        "BitwiseOr": ambi.bitwise_or,
        "BitwiseXor": ambi.bitwise_xor,
        "Erf": lambda x: cast(ambi.erf(x), x.dtype),
        "GreaterOrEqual": ambi.greater_equal,
        "LessOrEqual": ambi.less_equal,
        "Max": lambda *inputs: functools.reduce(ambi.maximum, inputs),
        "Mean": lambda *inputs: functools.reduce(ambi.add, inputs) / len(inputs),
        "Min": lambda *inputs: functools.reduce(ambi.minimum, inputs),
        "Mod": lambda a, b, *, fmod=0: ambi.fmod(a, b) if fmod else a % b,
        "Mul": ambi.multiply,
        "Neg": ambi.negative,
        "Not": ambi.logical_not,
        "Or": ambi.logical_or,
        "Round": ambi.rint,
        "Sub": ambi.subtract,
        "Sum": lambda *inputs: functools.reduce(ambi.add, inputs),
        "Xor": ambi.logical_xor,
        # Activations
        "Celu": lambda x, *, alpha=1.0: alpha * F.elu(x / alpha),
        "Elu": lambda x, *, alpha=1.0: F.elu(x, alpha),
        "Gelu": lambda x, *, approximate="none": F.gelu(x, approximate),
        "HardSigmoid": lambda x, *, alpha=0.2, beta=0.5: ambi.clip(alpha * x + beta, 0, 1),
        "HardSwish": F.hardswish,
        "LeakyRelu": lambda x, *, alpha=0.01: F.leaky_relu(x, alpha),
        "Mish": F.mish,
        "PRelu": lambda x, slope: ambi.where(x < 0, slope * x, x),
        "Relu": F.relu,
        "Selu": lambda x, *, alpha=1.6732632, gamma=1.050701: gamma * F.elu(x, alpha),
        "Sigmoid": F.sigmoid,
        "Softplus": F.softplus,
        "Softsign": lambda x: x / (1 + abs(x)),
        "Swish": lambda x, *, alpha=1.0: F.silu(x) if alpha == 1 else x * F.sigmoid(alpha * x),
        "ThresholdedRelu": lambda x, *, alpha=1.0: ambi.where(x > alpha, x, 0),
    }
)


@operator("Div")
def _divide(a: Tensor, b: Tensor) -> Tensor:
    """Integers round toward zero."""
    return (a - ambi.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


@operator("Pow")
def _power(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.kind in "iu":
        return cast(x ** cast(y, x.dtype if y.dtype.kind in "iu" else "float64"), x.dtype)
    number = known(y) if y.ndim == 0 else None  # with which a square is a product
    return cast(x ** (y if number is None else float(number)), x.dtype)


@operator("Clip")
def _clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return ambi.clip(x, *(None if bound is None else bound.reshape(()) for bound in (low, high)))


@operator("BitShift")
def _shift(x: Tensor, y: Tensor, *, direction: str) -> Tensor:
    shifts = {"LEFT": ambi.left_shift, "RIGHT": ambi.right_shift}
    return choose("direction", direction, shifts)(x, y)


@operator("IsInf")
def _is_infinite(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return ambi.isinf(x) & ambi.where(x < 0, bool(detect_negative), bool(detect_positive))


@operator("Shrink")
def _shrink(x: Tensor, *, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    return cast(ambi.where(x < -lambd, x + bias, ambi.where(x > lambd, x - bias, 0)), x.dtype)
