"""A case for each row of the elementwise table, which is read from the source."""

import inspect
import re

from harness import BYTES, HALF, HALVES, SOURCE, by_rows

import ambi
import ambi.nn.functional as F

TABLE = (SOURCE / "kernels/elementwise.def").read_text()
ROWS = re.findall(r"^[A-Z_]+\((\w+)[,)]", TABLE, re.MULTILINE)
MAIN = {"add", "multiply", "less", "sqrt", "relu"}


def in_bfloat16(*tensors):
    return [x.astype("bfloat16") for x in tensors]


# Rows with no public function of their own name.
THROUGH = {
    "bessel_i": ambi.i0,
    "binary_exponent": lambda x: ambi.frexp(x)[0],
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "next_bfloat16": lambda x, y: ambi.nextafter(*in_bfloat16(x, y)).astype(HALF),
    "next_float16": ambi.nextafter,
    "normal_cdf": F.gelu,  # in a program's gradient
    "polygamma": ambi.digamma,
    "round_scaled": lambda x: ambi.round(x, 1),
    "scale_by_two": lambda x: ambi.ldexp(x, 3),
}

# Bytes for each element, where the forward or the backward pass is composed of several rows.
COMPOSED = {"binary_exponent": 12, "next_bfloat16": 14, "round_scaled": 12, "scale_by_two": 14}


def takes_halves(function, arity):
    try:
        function(*[ambi.ones(1, HALF)] * arity)
    except TypeError:
        return False
    return True


def add_row(name):
    function = THROUGH.get(name) or getattr(ambi, name, None) or getattr(F, name)
    parameters = inspect.signature(function).parameters.values()
    arity = sum(parameter.default is parameter.empty for parameter in parameters)

    def generated(x, *others):
        return function(x + 0 if x.is_lazy else x, *others)  # A lone node runs a built-in loop.

    row = HALVES if takes_halves(function, arity) else BYTES
    costs = {"allocates": COMPOSED.get(name, 4 + 4 * arity), "needs": 9 + 4 * arity}
    if name in MAIN:
        costs.update(power=32, needs=17)
    by_rows(name, generated, *[row] * arity, **costs)


FLOATS, COMPLEXES = ((1024,), "float32"), ((1024,), "complex64")
by_rows("conj", ambi.conj, COMPLEXES, allocates=40, needs=65)
by_rows("rotate", ambi.imag, COMPLEXES, allocates=40, needs=65)
by_rows("direction", ambi.sign, COMPLEXES, allocates=185, needs=370)
by_rows("nextafter", ambi.nextafter, FLOATS, FLOATS, allocates=24, needs=17)

for name in ROWS:
    if name not in ("conj", "rotate", "direction", "nextafter", "number_power"):
        add_row(name)

by_rows("where", ambi.where, ((1024,), "bool"), HALVES, HALVES, power=32, allocates=13, needs=9)
by_rows("clip", ambi.clip, HALVES, HALVES, HALVES, allocates=22, needs=9)
by_rows("cast", lambda x: x.astype("bfloat16").astype(HALF), HALVES, allocates=10, needs=5)
by_rows("multiply", ambi.multiply, HALVES, BYTES, name="promotion", allocates=11, needs=5)
