"""The checks of one row that need no program."""

import functools
import inspect
from types import BuiltinFunctionType

import numpy as np
import samples
from samples import PART, as_list, assert_matches, make_inputs, name_of, usual_dtype, widen
from table import COMPLEX, FLOATS

import ambi

STEP = 1e-6
DIRECTIONS = 3

# Values


def run_reference(row, arrays):
    with np.errstate(all="ignore"):
        results = [np.asarray(result) for result in as_list(row.reference(*arrays))]
        # NumPy computes sqrt and the like of small integers in float16.
        if all(result.dtype in (np.float16, np.float32) for result in results):
            pairs = zip(arrays, row.inputs, strict=True)
            arrays = [a.astype(np.float64) if samples.is_free(spec) else a for a, spec in pairs]
            results = [np.asarray(result) for result in as_list(row.reference(*arrays))]
    return results


def result_dtype(dtype, expected):
    if expected.dtype.kind == "f":
        return dtype if dtype in FLOATS else PART.get(dtype, "float32")
    if expected.dtype.kind == "c":
        return "complex128" if dtype in ("float64", "complex128") else "complex64"
    return expected.dtype.name


def check_against_numpy(row, dtype, tensors):
    arrays = [widen(tensor) for tensor in tensors]
    before = [array.tobytes() for array in arrays]
    expected = run_reference(row, arrays)
    for actual, wanted in zip(as_list(row.function(*tensors)), expected, strict=True):
        assert name_of(actual) == (row.result or result_dtype(dtype, wanted)), dtype
        assert_matches(actual, wanted, row.roundings, dtype)
    assert [widen(tensor).tobytes() for tensor in tensors] == before, "an input was changed"


def check_values(row):
    for dtype in row.dtypes:
        check_against_numpy(row, dtype, make_inputs(row, dtype))


# Layouts


def reversed_with_gaps(tensor):
    """The same values in Fortran order, with negative strides and a gap after each element."""
    wide = ambi.zeros([2 * size for size in reversed(tensor.shape)], dtype=tensor.dtype)
    view = ambi.transpose(wide)[(slice(None, None, -2),) * tensor.ndim]
    view[...] = tensor
    return view


def check_strided_inputs(row):
    plain = make_inputs(row, usual_dtype(row))
    strided = [reversed_with_gaps(tensor) for tensor in plain]
    check_against_numpy(row, usual_dtype(row), strided)
    free = samples.track(row, plain), samples.track(row, strided)
    expected = samples.weighted_gradients(row.function(*plain), free[0])
    actual = samples.weighted_gradients(row.function(*strided), free[1])
    for got, wanted in zip(actual, expected, strict=True):
        assert_matches(got, widen(wanted), 4 * row.roundings, "gradient")


def check_other_shapes(row):
    check_against_numpy(row, usual_dtype(row), make_inputs(row, usual_dtype(row)))
    if samples.has_derivatives(row):
        check_finite_differences(row, "float64", orders=1)


def check_empty_inputs(row):
    if row.empty:
        check_other_shapes(samples.emptied(row))


def check_scalar_inputs(row):
    if row.scalar:
        check_other_shapes(samples.with_shapes(row, [()] * len(row.inputs)))


@functools.cache
def takes_out(function):
    return "out" in inspect.signature(function).parameters


def check_out(row):
    """For a row whose function is one of Ambi's own, or a `partial` of one."""
    function = getattr(row.function, "func", row.function)
    if not isinstance(function, BuiltinFunctionType) or not takes_out(function):
        return
    tensors = make_inputs(row, usual_dtype(row))
    free = samples.track(row, tensors)
    expected = row.function(*tensors)
    if not isinstance(expected, ambi.Tensor):
        return
    slopes = samples.weighted_gradients(expected, free)
    for layout in (ambi.copy, reversed_with_gaps):
        out = layout(ambi.ones_like(expected))
        assert row.function(*tensors, out=out) is out
        assert_matches(out, widen(expected), row.roundings, "out")
        for got, wanted in zip(samples.weighted_gradients(out, free), slopes, strict=True):
            assert_matches(got, widen(wanted), 4 * row.roundings, "gradient through out")


# Derivatives


def bent(y):
    """The sine makes the incoming gradient depend on the inputs, even for a linear operator."""
    return [ambi.sin(y.real), ambi.sin(y.imag)] if name_of(y) in COMPLEX else [ambi.sin(y)]


def derivatives_below(row, tensors, orders, create_graph=False):
    """For each order, the tensors whose gradients are of that order."""
    outputs = samples.inexact(row.function(*tensors))
    if orders == 1:
        return [outputs]
    free, curved = samples.free_inputs(row, tensors), [z for y in outputs for z in bent(y)]
    return [outputs, samples.weighted_gradients(curved, free, create_graph=create_graph)]


def weighted_sum(outputs):
    pairs = zip(samples.heads_for(outputs), outputs, strict=True)
    return sum(np.vdot(head.numpy(), y.numpy()).real for head, y in pairs)


def sums_with(row, tensors, tensor, values, orders):
    with ambi.no_grad():
        tensor[...] = ambi.asarray(np.asarray(values))
    return np.array([weighted_sum(ys) for ys in derivatives_below(row, tensors, orders)])


def check_finite_differences(row, dtype, orders):
    """Compares each input's gradients with central differences along random directions."""
    tensors = make_inputs(row, dtype)
    free = samples.track(row, tensors)
    levels = derivatives_below(row, tensors, orders, create_graph=True)
    limits = [1e-7 * (1 + abs(weighted_sum(ys))) for ys in levels]
    gradients = [samples.weighted_gradients(ys, free, retain_graph=True) for ys in levels]
    rng = np.random.default_rng(1)
    for position, tensor in enumerate(free):
        own = [level[position] for level in gradients]
        assert all(g.shape == tensor.shape and g.dtype == tensor.dtype for g in own)
        centre = widen(tensor)
        for _ in range(DIRECTIONS):
            direction = rng.standard_normal(tensor.shape)
            if dtype in COMPLEX:
                direction = direction + 1j * rng.standard_normal(tensor.shape)
            ahead = sums_with(row, tensors, tensor, centre + STEP * direction, orders)
            behind = sums_with(row, tensors, tensor, centre - STEP * direction, orders)
            for order, slope in enumerate((ahead - behind) / (2 * STEP)):
                claimed = np.vdot(own[order].numpy(), direction).real
                assert abs(claimed - slope) <= limits[order] + 1e-6 * abs(slope), (
                    f"derivative {order + 1} for free input {position} in {dtype}"
                )
        with ambi.no_grad():
            tensor[...] = ambi.asarray(centre)


def check_derivatives(row):
    for dtype in ("float64", "complex128"):
        if samples.has_derivatives(row) and dtype in row.dtypes:
            check_finite_differences(row, dtype, orders=2)


def check_requests(row):
    tensors = make_inputs(row, usual_dtype(row))
    free = samples.track(row, tensors)
    if not free:
        return
    outputs = samples.inexact(row.function(*tensors))
    heads = samples.heads_for(outputs)
    first = samples.pull_back(outputs, heads, free, retain_graph=True)
    second = samples.pull_back(outputs, [ambi.ones_like(y) for y in outputs], free)
    for turn in samples.turns(row):
        samples.attach_requests(free, turn)
        for given in (heads, [None] * len(heads)):
            samples.backward(samples.inexact(row.function(*tensors)), given)
        for leaf, *passes in zip(free, first, second, strict=True):
            samples.check_delivery(row, leaf, *passes)


CHECKS = [
    check_values,
    check_strided_inputs,
    check_empty_inputs,
    check_scalar_inputs,
    check_out,
    check_derivatives,
    check_requests,
]
