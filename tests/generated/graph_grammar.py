"""What graph_writer.py builds graphs from: templates of lines, each with a weight.

A template need not suit every operand, as the writer tries it eagerly. These are the holes:

    a           a tensor, most often a recent one
    b, c        tensors that broadcast with it         twin     one of its shape
    other       such a tensor, or a number             number   a Python number
    right       one that it can be multiplied by       fit      one that fits into a[index]
    axis        one of its axes                        axes     none, one or several of them
    index       a basic index                          rows     integers, for its first axis
    mask        truth values, in its shape             columns  integers, for its last
    dtype       any of the 15                          flag, small

`lifted` lays out a new tensor as the inputs are.
"""

DTYPES = {
    **dict.fromkeys(["bool", "int8", "int16", "int32", "int64"], 2),
    **dict.fromkeys(["uint8", "uint16", "uint32", "uint64"], 1.5),
    "float16": 4,
    "bfloat16": 4,
    "float32": 10,
    "float64": 6,
    "complex64": 2,
    "complex128": 2,
}
NUMBERS = [
    *("0", "1", "2", "3", "(-1)", "7", "127", "True", "False", "2**31", "2**53"),
    *("0.0", "(-0.0)", "1.0", "0.5", "(-1.5)", "0.1", "3.0", "1e-3", "inf", "(-inf)", "nan", "1j"),
]


def calls(weight, form, names):
    """Templates that share a form and a weight. A name that is repeated gets more of it."""
    names = names.split()
    return {form.replace("?", name): weight * names.count(name) / len(names) for name in names}


ELEMENTWISE = {
    **calls(16, "{a} ? {other}", "+ - * + - * /"),
    **calls(3, "{other} ? {a}", "+ - * / // % **"),
    **calls(5, "{a} ? {other}", "// % ** & | ^ << >>"),
    **calls(4, "{a} ? {other}", "== != < <= > >="),
    **calls(4, "?{a}", "- ~ +"),
    **calls(4, "ambi.?({a}, {other})", "maximum minimum fmax fmin"),
    **calls(2, "ambi.?({a}, {other})", "copysign hypot atan2 logaddexp fmod nextafter heaviside"),
    **calls(2, "ambi.?({a}, {other})", "gcd lcm ldexp logical_and logical_or logical_xor isclose"),
    **calls(6, "ambi.?({a})", "abs sign square sqrt reciprocal floor ceil trunc rint conj"),
    **calls(3, "ambi.?({a})", "isnan isinf isfinite signbit logical_not nan_to_num bitwise_count"),
    **calls(3, "ambi.?({a})", "exp expm1 exp2 log log1p log2 log10 tanh sin cos tan rsqrt cbrt"),
    **calls(1, "ambi.?({a})", "asin acos atan sinh cosh asinh acosh atanh erf erfc erfinv gammaln"),
    **calls(0.5, "ambi.?({a})", "angle sinc spacing deg2rad digamma i0"),
    **calls(0.5, "ambi.?({a})[{flag}]", "frexp modf"),
    **calls(3, "F.?({a})", "relu relu sigmoid silu gelu softplus leaky_relu elu hardswish"),
    "ambi.round({a}, {small})": 0.5,
    "ambi.where({mask}, {a}, {other})": 4,
    "ambi.where({c}, {other}, {a})": 1,
    "ambi.clip({a}, {other}, {c})": 1,
    "ambi.clip({a}, -1, 2)": 0.5,
    "ambi.add({a}, {b}, where={mask})": 0.5,
    "{a}.astype({dtype})": 10,
    "{a}.astype({dtype}).astype({a}.dtype)": 2,
    "{a}.copy()": 1,
    **calls(1.5, "{a} ? {a}.shape[{axis}]", "+ * / % <"),
    **calls(1, "ambi.?_like({a}, dtype={dtype})", "zeros ones"),
    "ambi.full_like({a}, {number})": 0.5,
    "{a} + lifted(ambi.arange({a}.shape[-1]))": 0.5,
    "{a} * lifted(ambi.eye({a}.shape[-2], {a}.shape[-1], dtype={dtype}))": 0.2,
}

VIEWS = {
    "{a}[{index}]": 14,
    "{a}.T": 5,
    "{a}.swapaxes({axis}, -1)": 1,
    "ambi.moveaxis({a}, {axis}, 0)": 1,
    "{a}.reshape(-1)": 2,
    "{a}.ravel()": 0.5,
    "{a}.reshape({a}.shape[::-1])": 1.5,
    "{a}.reshape(-1, {a}.shape[-1])": 0.5,
    "{a}.reshape({a}.shape[0], -1)": 0.5,
    "{a}.reshape({a}.size, order='F')": 0.5,
    "ambi.flip({a}, {axes})": 1,
    "ambi.rot90({a}, {small})": 0.3,
    "{a}.squeeze({axis})": 1,
    "ambi.expand_dims({a}, {axis})": 1,
    "ambi.broadcast_to({a}, (2, *{a}.shape))": 1,
    "ambi.broadcast_to({b}, {a}.shape)": 1.5,
    "{a}.diagonal({small})": 1.5,
    "ambi.array_split({a}, 2, {axis})[{flag}]": 0.7,
    "ambi.ascontiguousarray({a})": 0.5,
    "{a}.astype({dtype}, copy=False)": 0.5,
    "{a}.detach()": 1,
    **calls(1, "{a}.?", "real imag"),
}

WRITES = {
    "{a}[...] = {other}": 2,
    "{a}[{index}] = {fit}": 9,
    "{a}[{index}] = {twin}[{index}]": 2,
    **calls(8, "{a} ?= {other}", "+ - * + - * / // % & ^"),
    **calls(5, "{a}[{index}] ?= {fit}", "+ - * /"),
    "{a}[1:] = {twin}[:-1]": 1,
    "{a}[..., :-1] += {twin}[..., 1:]": 1,
    "{a}[...] = ambi.flip({twin}, {axis})": 1,
    "{a}.T[...] = {b}.T": 0.5,
    "{a}.reshape(-1)[::2] = {number}": 1,
    "{a}[{mask}] = {number}": 1.5,
    "{a}.fill({number})": 0.3,
    "{a}.sort({axis})": 0.3,
    "ambi.fill_diagonal({a}, {number})": 0.5,
    "ambi.copyto({a}, {b}, where={mask})": 0.5,
    **calls(1.5, "ambi.?({b}, {other}, out={a})", "add multiply maximum"),
}

SCATTERS = {
    "{a}[{mask}] = {twin}[{mask}]": 0.7,
    "{a}[{rows}] = {number}": 1,
    "{a}[{rows}] = {twin}[::-1][{rows}]": 1.5,
    "{a}[{rows}] += 1": 0.7,
}

JOINS = {
    "ambi.concatenate([{a}, {twin}], {axis})": 4,
    "ambi.concatenate([{a}[1:], {twin}[:1]])": 1,
    "ambi.concatenate([{a}, {b}, {c}], None)": 0.5,
    "ambi.stack([{a}, {twin}], {axis})": 2,
    "ambi.roll({a}, {small}, {axis})": 1,
    "ambi.repeat({a}, 2, {axis})": 0.5,
    "ambi.tile({a}, 2)": 0.5,
    **calls(1, "ambi.pad({a}, (1, 2), '?')", "constant constant edge wrap reflect"),
    **calls(1, "ambi.?({a}, {small})", "tril triu diag"),
    "ambi.diff({a}, axis={axis})": 0.5,
}

# These only choose among elements, or count them.
SELECTIONS = {
    **calls(2, "{a}.?({axes}, keepdims={flag})", "any all"),
    **calls(2, "{a}.?({axis})", "argmax argmin argsort"),
    **calls(0.5, "{a}.?()", "argmax argmin"),
    "ambi.count_nonzero({a}, {axes})": 0.5,
    "ambi.sort({a}, {axis})": 1,
    "ambi.topk({a}, 1, {axis})[{flag}]": 0.3,
    "ambi.nonzero({a})[{axis}]": 0.5,
    "ambi.searchsorted(ambi.sort({b}.reshape(-1)), {a})": 0.3,
}

GATHERS = {
    "{a}[{rows}]": 4,
    "{a}.T[{columns}, ...]": 1,
    "{a}[..., {columns}]": 2,
    "{a}[{rows}, ..., {columns}]": 1,
    "{a}[{mask}]": 1.5,
    "ambi.take({a}, {b}.astype('int64'), {axis}, mode='wrap')": 0.5,
    "ambi.take_along_axis({a}, {twin}.argsort({axis}), {axis})": 1.5,
}

# Of 0.0 and -0.0, these may give either.
EXTREMES = {
    **calls(4, "{a}.?({axes}, keepdims={flag})", "max min"),
    **calls(2, "{a}.?(-1, keepdims=True)", "max min"),
    **calls(0.5, "ambi.?({a}, {axis})", "nanmax ptp"),
    "{a}.max({axis}, initial=1)": 0.5,
}

# These add or multiply in an order that nothing fixes.
SUMS = {
    **calls(8, "{a}.?({axes}, keepdims={flag})", "sum sum mean"),
    **calls(4, "{a}.?(-1, keepdims=True)", "sum mean"),
    "{a}.sum({axes}, dtype={dtype})": 1,
    **calls(2, "ambi.?({a}, {axis})", "prod cumsum cumsum cumprod"),
    **calls(1.5, "ambi.?({a}, axis={axis})", "var std nansum nanmean logsumexp linalg.norm"),
    **calls(2, "F.?({a}, {axis})", "softmax log_softmax"),
    **calls(1, "F.?({a}, {a}.shape[-1:])", "layer_norm rms_norm"),
    "{a} @ {right}": 5,
    "{a} @ {twin}.mT": 1.5,
    "{a}.mT @ {twin}": 1,
    "ambi.vecdot({a}, {b})": 0.7,
    "ambi.tensordot({a}, {twin}, ({axis}, {axis}))": 0.5,
    "ambi.einsum('i...,i...->...', {a}, {twin})": 0.5,
    "ambi.outer({a}, {b})": 0.3,
    "ambi.trace({a})": 0.3,
}

# The note that a group's lines get tells the trials what they promise.
GROUPS = [
    (ELEMENTWISE, ""),
    (VIEWS, ""),
    (WRITES, ""),
    (SCATTERS, "scatters"),
    (JOINS, ""),
    (SELECTIONS, ""),
    (GATHERS, "gathers"),
    (EXTREMES, "ties"),
    (SUMS, "rounds"),
]
