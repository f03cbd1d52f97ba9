"""How far apart two right answers may be.

Ambi promises the same bits in every mode, but for the order of additions and multiplications in
sums, products and gradients. Any order gives the exact answer for operands that are off by a few
roundings. So the graph is run eagerly, many times, with just those values *shaken* by that much. An
element that never moves must have the same bits. One that does may be off by a few times as far as
it moved, which allows for cancellation, and for a step such as `floor` that comes after a sum.
"""

import dataclasses
import functools
import re

import numpy as np
from graphs import NAME, Call, array_of, attempt

import ambi

MOST_RUNS, MARGIN = 48, 4
ASSIGNMENT = re.compile(r"(with [^:]*: )?(v\d+) = ([^#]*)(?:# (\w+))?")
MAKES_TERMS = re.compile(r"# (rounds|gathers|scatters)|\.(pad|sort|topk)\(")  # or gathers inside
PARTS = {"complex64": "float32", "complex128": "float64"}


def is_inexact(x):
    return isinstance(x, ambi.Tensor) and x.dtype.name[:2] in ("fl", "bf", "co")


class Shaken(ambi.autograd.Function):
    """A value and its gradient, each changed by a function of its array and its dtype."""

    @staticmethod
    def forward(context, x, shake, shake_gradient):
        context.shake_gradient = shake_gradient
        return ambi.array(shake(array_of(x), x.dtype.name), x.dtype) if shake else x.copy()

    @staticmethod
    def backward(context, head):
        return Shaken.apply(head, context.shake_gradient, context.shake_gradient), None, None


class Shaker:
    """With `in_terms`, values may be partial sums, each term of which is multiplied by itself."""

    def __init__(self, seed, in_terms):
        self.rng, self.in_terms = np.random.default_rng(seed), in_terms

    def sometimes(self, where, choices, factors):
        chosen = self.rng.choice(choices, where.shape)
        return np.where(where & (self.rng.random(where.shape) < 0.5), chosen, factors)

    @np.errstate(all="ignore")
    def roundings(self, x, dtype):
        """Half types are added in float32. Huge and tiny numbers overflow in some orders."""
        limits = ambi.finfo(PARTS.get(dtype, dtype))
        step = limits.eps * (2 if limits.bits == 16 else 8)
        factors = 1 + step * self.rng.uniform(-1, 1, x.shape)
        if dtype in PARTS:
            factors = factors + 1j * step * self.rng.uniform(-1, 1, x.shape)
        size = np.abs(x).astype(np.float64)
        huge = (size > limits.max**0.5) & (np.isfinite(size) | (dtype in PARTS))
        factors = self.sometimes(huge, [np.nan, np.inf, -np.inf, 0], factors)
        factors = self.sometimes((size > 0) & (size < limits.smallest_normal**0.5), [0, 2], factors)
        return np.asarray(x * factors, x.dtype)

    def each_part(self, x, chosen, change):
        x = np.array(x)
        for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,) * (x.dtype.kind == "f"):
            np.copyto(part, change(part), where=chosen(part) & (self.rng.random(x.shape) < 0.5))
        return x

    def signs(self, x, dtype=None):
        """Of zeros and of NaN."""
        return self.each_part(x, lambda part: ~(np.abs(part) > 0), np.negative)

    def totals(self, usual, x, dtype):
        """A total that is mostly error may be exactly 0."""
        with np.errstate(invalid="ignore", over="ignore"):
            is_noise = MARGIN * np.abs(x - usual) > np.abs(usual)
        x = np.asarray(self.sometimes(np.asarray(is_noise), [0], x), x.dtype)
        return self.signs(self.roundings(x, dtype))

    def logarithms(self, x, dtype):
        """A total's error is relative, so that of its logarithm is not."""
        return self.totals(x, x, dtype) + (self.roundings(np.ones_like(x), dtype) - 1)

    def terms(self, x, dtype=None):
        """A partial sum times an infinity may be NaN, and its zeros may have either sign."""
        return self.each_part(self.signs(x), np.isinf, lambda part: np.nan)

    def slopes(self, x, dtype):
        x = self.roundings(x, dtype)
        return self.terms(x, dtype) if self.in_terms else x

    def shaken(self, x, shake):
        return Shaken.apply(x, shake, self.slopes) if is_inexact(x) else x

    def line(self, note, after_terms, function, *operands):
        """Each use of a name is an operand of its own, with its own term of the gradient."""
        result = function(*operands)
        if not is_inexact(result) or any(ambi.may_share_memory(result, x) for x in operands):
            return result
        if rounds := note in ("rounds", "logarithm"):
            operands = [x if is_inexact(x) else x.astype(result.dtype) for x in operands]
        totals = functools.partial(self.totals, array_of(result))
        shake = self.roundings if rounds else None
        result = function(*(self.shaken(x, shake) for x in operands))
        shakes = {"rounds": totals, "logarithm": self.logarithms, "ties": self.signs}
        result = self.shaken(result, shakes.get(note))
        return self.shaken(result, self.terms) if after_terms else result

    def summed(self, item):
        """The last addition to a leaf's gradient rounds too."""
        name, value = item
        if name.startswith("gradient"):
            value = value._replace(array=self.slopes(value.array, value.type[0]))
        return name, value

    def written(self, x):
        if is_inexact(x) and x.flags.writeable:
            x[...] = self.shaken(x, self.terms)


def shaken_lines(graph, in_terms, begins_in_terms):
    after_terms = begins_in_terms
    for line in graph.lines:
        after_terms |= in_terms and bool(MAKES_TERMS.search(line))
        if match := ASSIGNMENT.fullmatch(line):
            mode, target, expression, note = match.groups("")
            note = "logarithm" if note == "rounds" and "log" in expression else note
            pieces, names = NAME.split(expression), ", ".join(NAME.findall(expression))
            body = "".join(f"uses[{i}]{piece}" for i, piece in enumerate(pieces[1:]))
            arguments = f"{note!r}, {after_terms}, lambda *uses: {pieces[0]}{body}, {names}"
            yield f"{mode}{target} = shaker.line({arguments})"
        else:
            yield line
            target = NAME.search(line.rpartition("out=")[2])[0]
            mode = line[: line.find(": ") + 2] if line.startswith("with") else ""
            yield from [f"{mode}shaker.written({target})"] * after_terms


def shaken_runs(graph, arrays, in_terms=False, begins_in_terms=False):
    lines = list(shaken_lines(graph, in_terms, begins_in_terms))
    shaker = Shaker(graph.seed, in_terms)
    function = dataclasses.replace(graph, lines=lines).function(shaker=shaker)

    def run(*arguments):
        results = function(*arguments)
        for x in arguments if graph.gradient != "inside" else ():
            x[...] = shaker.shaken(x, None)  # for its head
        return [shaker.shaken(y, None) for y in results]

    for _ in range(MOST_RUNS):
        seen = attempt(
            run, Call(graph, list(map(shaker.terms, arrays)) if begins_in_terms else arrays)
        )
        yield seen if isinstance(seen, Exception) else dict(map(shaker.summed, seen.items()))


def parts(array):
    return np.stack([array.real, array.imag]) if array.dtype.kind == "c" else array


def differing(actual, expected, signed):
    """Where the bits differ. A NaN has no sign or payload, nor a gradient's zero a sign."""
    actual, expected = parts(actual), parts(expected)
    if expected.dtype.kind != "f":
        return np.asarray(actual != expected)
    unequal = (actual != expected) | (signed & (np.signbit(actual) != np.signbit(expected)))
    return np.asarray(unequal & ~(np.isnan(actual) & np.isnan(expected)))


def distance(actual, expected, signed):
    """0 only for the same bits, and infinite where no nearness means anything."""
    moved = differing(actual, expected, signed)
    if expected.dtype.kind not in "fc":
        return np.where(moved, np.inf, 0)
    with np.errstate(all="ignore"):
        apart = np.abs(parts(actual).astype(np.float64) - parts(expected))
    return np.where(moved, np.nan_to_num(apart, nan=np.inf, posinf=np.inf) + 5e-324, 0)


def overflows_in_order(actual, expected, name, graph):
    """An overflow gives NaN in one order, and in another an infinity or, in a product, 0. And only
    eagerly is each term of a gradient rounded to float16, in which it may overflow."""
    is_gradient = name.startswith("gradient")
    if is_gradient and expected.type[0] == "float16":
        return ~np.isfinite(expected.array)
    has_sums = is_gradient or any(line.endswith("rounds") for line in graph.lines)
    has_products = any("prod(" in line for line in graph.lines)
    found, is_nan = parts(actual.array), np.isnan(parts(expected.array))
    return is_nan & ((has_sums & np.isinf(found)) | (has_products & (found == 0)))


def beyond_rounding(actual, expected, name, graph, runs):
    """The elements of a value that no shaking explains, as a mask."""
    signed, wanted = not name.startswith("gradient"), expected[name]
    error, unexplained = np.inf, np.asarray(True)
    if actual.type == wanted.type:
        error = distance(actual.array, wanted.array, signed)
        unexplained = np.asarray((error > 0) & ~overflows_in_order(actual, wanted, name, graph))
    for run in runs:
        if not unexplained.any():
            break
        if isinstance(run, Exception) and not isinstance(run, IndexError | ValueError):
            raise run
        if isinstance(run, Exception) or run[name].type[1] != wanted.type[1]:
            return np.asarray(False)  # a size or an index depends on a rounded value
        if actual.type == wanted.type:
            with np.errstate(over="ignore"):
                unexplained &= error > MARGIN * distance(run[name].array, wanted.array, signed)
    return unexplained
