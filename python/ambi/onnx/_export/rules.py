"""The ONNX operators for each primitive that python/native/export/ leaves in a program.

A rule takes the graph, the output's dtype and shape, the inputs, and the attributes by name.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ambi.onnx._export.graph import Graph, Value


class Type(NamedTuple):
    dtype: str
    shape: tuple[Any, ...]


Rule = Callable[..., Value]

_SAME = {
    **{name: name.title() for name in ("abs", "ceil", "floor", "sign", "sqrt", "exp", "log")},
    **{name: name.title() for name in ("sin", "cos", "tan", "asin", "acos", "atan", "erf")},
    **{name: name.title() for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    **{name: name.title() for name in ("relu", "sigmoid", "softplus", "softmax", "clip")},
    **{name: name.title() for name in ("equal", "less", "greater", "where")},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "remainder": "Mod",
    "power": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "negative": "Neg",
    "rint": "Round",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
    "logical_not": "Not",
    "invert": "BitwiseNot",
    "log_softmax": "LogSoftmax",
}


def _same(operator: str, **attributes: Any) -> Rule:
    return lambda g, out, *inputs: g.op(operator, *inputs, **attributes)


def _bitwise(operator: str) -> Rule:
    return lambda g, out, x, y: g.op(operator if x.dtype == "bool" else f"Bitwise{operator}", x, y)


def _fmod(g: Graph, out: Type, x: Any, y: Any) -> Value:
    if "float" in out.dtype:
        return g.op("Mod", x, y, fmod=1)
    return g.op("Sub", x, g.op("Mul", g.op("Div", x, y), y))  # Mod would go through float64


def floor_divide(g: Graph, out: Type, x: Any, y: Any) -> Value:
    """Div rounds toward zero, which is too high just where the two remainders differ."""
    if out.dtype.startswith("uint"):
        return g.op("Div", x, y)
    too_high = g.op("Not", g.op("Equal", g.op("Mod", x, y), _fmod(g, out, x, y)))
    return g.op("Sub", g.op("Div", x, y), g.cast(too_high, out.dtype))


def _add(g: Graph, out: Type, x: Value, y: Value) -> Value:
    """A bias goes into the convolution or the product before it."""
    node, sizes = x.producer, y.shape or ()
    takes_bias = node and node.operator in ("Conv", "ConvTranspose", "Gemm")
    if node and takes_bias and len(node.inputs) == 2 and x.readers == 1 and x.graph is g:
        bias = (1, out.shape[1], 1, 1)[: len(out.shape)]
        if x.shape == out.shape and (1,) * (len(bias) - len(sizes)) + sizes == bias:
            return g.op(node.operator, *node.inputs, g.reshape(y, bias[1:2]), **node.attributes)
    return g.op("Add", x, y)


def _transpose(g: Graph, out: Type, x: Value, **attributes: list[int]) -> Value:
    (axes,) = attributes.values()
    moved = [axis for axis, size in zip(axes, out.shape, strict=True) if size != 1]
    return g.reshape(x, out.shape) if moved == sorted(moved) else g.op("Transpose", x, perm=axes)


def _broadcast(g: Graph, out: Type, x: Value, **_: Any) -> Value:
    return g.op("Expand", x, g.vector(out.shape))


def _slice(g: Graph, out: Type, x: Value, *, axis: int, start: Any, count: Any, step: int) -> Value:
    if isinstance(count, int) and isinstance(start, int):
        end: Any = start + count * step
        end = -(2**63) if end < 0 < count else end
    else:
        span = count * step if isinstance(count, int) else count
        span = g.op("Mul", span, step) if isinstance(span, Value) and step != 1 else span
        end = span if start == 0 else g.op("Add", start, span)
    return g.op("Slice", x, *(g.vector([size]) for size in (start, end, axis, step)))


def _gather(
    g: Graph, out: Type, x: Value, at: Value, *, axes: int, aligned: int, **_: Any
) -> Value:
    return g.op("GatherElements" if aligned else "Gather", x, at, axis=axes.bit_length() - 1)


def _scatter(
    g: Graph, out: Type, x: Value, values: Value, at: Value, *, axes: int, add: int, **_: Any
) -> Value:
    reduction = "add" if add else "none"
    return g.op("ScatterElements", x, at, values, axis=axes.bit_length() - 1, reduction=reduction)


def _nonzero(g: Graph, out: Type, x: Value, *, count: Any) -> Value:
    found, zeros = g.op("NonZero", g.cast(x, "bool")), g.zeros(out.shape, "int64")
    return _slice(
        g, out, g.op("Concat", found, zeros, axis=1), axis=1, start=0, count=count, step=1
    )


def _reduction(operator: str) -> Rule:
    def rule(g: Graph, out: Type, x: Value, *, axes: int, **_: Any) -> Value:
        listed = [axis for axis in range(len(out.shape)) if axes >> axis & 1]
        return g.op(operator, g.cast(x, out.dtype), listed)

    return rule


def _position(operator: str) -> Rule:
    return lambda g, out, x, axes, dtype: g.op(operator, x, axis=axes.bit_length() - 1)


def _argsort(g: Graph, out: Type, x: Value, *, axis: int, descending: int, count: Any) -> Value:
    return g.op("TopK", x, g.vector([count]), axis=axis, largest=descending)


def _swapped(x: Value) -> Value:
    """It is made in the graph of `x`, so a loop does not transpose a weight in each turn."""
    *leading, rows, columns = range(len(x.shape or ()))
    return x.graph.op("Transpose", x, perm=[*leading, columns, rows])


def _matmul(
    g: Graph, out: Type, a: Value, b: Value, *, transpose_a: int, transpose_b: int
) -> Value:
    if len(out.shape) == 2 and "float" in out.dtype:
        return g.op("Gemm", a, b, transA=transpose_a, transB=transpose_b)
    return g.op("MatMul", _swapped(a) if transpose_a else a, _swapped(b) if transpose_b else b)


def _layer_norm(
    g: Graph, out: Type, x: Value, *rest: Value, eps: float, has_weight: int, **_: Any
) -> Value:
    if not has_weight:
        rest = _broadcast(g, Type(x.dtype, out.shape[-1:]), g.cast(g.constant(1), x.dtype)), *rest
    return g.op("LayerNormalization", x, *rest, epsilon=eps)


def _windowed(operator: str) -> Rule:
    def rule(g: Graph, out: Type, *inputs: Value, **options: Any) -> Value:
        pair = {key[:-2]: [h, options[key[:-1] + "w"]] for key, h in options.items() if "_h" in key}
        if any(isinstance(size, Value) for sizes in pair.values() for size in sizes):
            what = f"{operator} with a stride or a padding that varies"
            return g.refuse(what, inputs, [out.dtype])[0]
        attributes: dict[str, Any] = {"strides": pair["stride"]}
        if operator != "AveragePool":
            attributes["dilations"] = pair["dilation"]
        else:
            attributes["count_include_pad"] = options["count_padding"]
        if "window" in pair:
            attributes.update(kernel_shape=pair["window"], pads=2 * pair["padding"])
            return g.op(operator, *inputs, ceil_mode=options["ceil_mode"], **attributes)
        if all(isinstance(size, int) for size in (inputs[1].shape or ())[2:]):
            attributes["kernel_shape"] = list((inputs[1].shape or ())[2:])
        ends = pair["after"]
        extra = [max(-size, 0) for size in ends]
        fits = all(map(int.__lt__, extra, pair["stride"]))  # as ONNX Runtime wants it to
        if operator == "ConvTranspose" and fits:
            attributes["output_padding"] = extra
        pads = pair["before"] + [max(size, 0) for size in ends]
        y = g.op(operator, *inputs, pads=pads, group=options["groups"], **attributes)
        if operator == "Conv" and any(extra):
            return g.op("Slice", y, g.constant([0] * 4), g.vector(out.shape))
        return y if fits else g.op("Pad", y, g.constant([0] * 6 + extra))

    return rule


RULES: dict[str, Rule] = {
    **{name: _same(operator) for name, operator in _SAME.items()},
    **{f"bitwise_{name}": _bitwise(name.title()) for name in ("and", "or", "xor")},
    "left_shift": _same("BitShift", direction="LEFT"),
    "right_shift": _same("BitShift", direction="RIGHT"),
    "add": _add,
    "fmod": _fmod,
    "floor_divide": floor_divide,
    "cast": lambda g, out, x, dtype: g.cast(x, out.dtype),
    "size": lambda g, out, size: g.scalar(size),
    "iota": lambda g, out, size: g.op("Range", 0, g.scalar(size), 1),
    "reshape": lambda g, out, x, **_: g.reshape(x, out.shape),
    "transpose": _transpose,
    "broadcast": _broadcast,
    "slice": _slice,
    "concatenate": lambda g, out, *inputs, axis: g.op("Concat", *inputs, axis=axis),
    "append": _same("Concat", axis=0),
    "gather": _gather,
    "scatter": _scatter,
    "nonzero": _nonzero,
    **{name: _reduction(f"Reduce{name.title()}") for name in ("sum", "prod", "max", "min")},
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "argsort": _argsort,
    "cumsum": lambda g, out, x, axis, reverse, dtype: g.op("CumSum", x, axis, reverse=reverse),
    "matmul": _matmul,
    "layer_norm": _layer_norm,
    "conv_nchw": _windowed("Conv"),
    "conv_transpose_nchw": _windowed("ConvTranspose"),
    "max_pool_nchw": _windowed("MaxPool"),
    "avg_pool_nchw": _windowed("AveragePool"),
}
