"""Runs every check on every row of the operator table (see table.py)."""

import dataclasses
import functools
import importlib
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from table import COMPLEX, FLOATS, Input

import ambi

ROWS = [
    dataclasses.replace(row, name=f"{path.stem.removeprefix('rows_')}-{row.name}")
    for path in sorted(Path(__file__).parent.glob("rows_*.py"))
    for row in importlib.import_module(path.stem).ROWS
]
SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
PART = {"complex64": "float32", "complex128": "float64"}
STEP = 1e-6
ROWS_PER_PROGRAM = 16


def each_row(condition=lambda row: True):
    rows = [row for row in ROWS if condition(row)]
    return pytest.mark.parametrize("row", rows, ids=[row.name for row in rows])


def is_free(spec):
    return spec.dtype is None if isinstance(spec, Input) else spec.dtype == np.float64


def draw(spec, dtype, rng):
    if not isinstance(spec, Input):
        return spec
    if dtype == "bool":
        return rng.random(spec.shape) < 0.5
    if dtype in FLOATS:
        return rng.uniform(spec.low, spec.high, spec.shape)
    if dtype in COMPLEX:
        real, imaginary = rng.uniform(spec.low, spec.high, (2, *spec.shape))
        return real + 1j * imaginary
    limits = np.iinfo(dtype)
    low = max(math.ceil(spec.low), limits.min)
    high = min(max(math.ceil(spec.high) - 1, low), limits.max)
    return rng.integers(low, high, spec.shape, dtype, endpoint=True)


def make_inputs(row, dtype, specs=None):
    rng = np.random.default_rng(0)
    tensors = []
    for spec in specs or row.inputs:
        own = dtype if is_free(spec) else str(spec.dtype)
        tensors.append(ambi.array(np.asarray(draw(spec, own, rng))).astype(getattr(ambi, own)))
    return tensors


def name_of(tensor):
    return str(tensor.dtype).removeprefix("ambi.")


def widen(tensor):
    """The tensor's values, with floats made as wide as they can be."""
    if name_of(tensor) in FLOATS:
        return tensor.astype(ambi.float64).numpy().copy()
    return tensor.numpy().astype("complex128" if name_of(tensor) in COMPLEX else name_of(tensor))


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def run_reference(row, tensors):
    arrays = [widen(tensor) for tensor in tensors]
    with np.errstate(all="ignore"):
        results = [np.asarray(result) for result in as_list(row.reference(*arrays))]
        # NumPy computes sqrt and the like of small integers in float16.
        if all(result.dtype in (np.float16, np.float32) for result in results):
            pairs = zip(arrays, row.inputs, strict=True)
            arrays = [a.astype(np.float64) if is_free(spec) else a for a, spec in pairs]
            results = [np.asarray(result) for result in as_list(row.reference(*arrays))]
    return results


def result_dtype(dtype, expected):
    if expected.dtype.kind == "f":
        return dtype if dtype in FLOATS else PART.get(dtype, "float32")
    if expected.dtype.kind == "c":
        return "complex128" if dtype in ("float64", "complex128") else "complex64"
    return expected.dtype.name


def assert_matches(actual, expected, roundings, label):
    assert actual.shape == expected.shape, label
    bits = SIGNIFICANT_BITS.get(PART.get(name_of(actual), name_of(actual)))
    if bits is None:
        assert_array_equal(widen(actual), expected, err_msg=label)
        return
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    limit = roundings * 2.0 ** (1 - bits) * largest
    assert_allclose(widen(actual), expected, rtol=0, atol=limit, err_msg=label)


def check_against_numpy(row, dtype, tensors):
    before = [widen(tensor) for tensor in tensors]
    expected = run_reference(row, tensors)
    for actual, wanted in zip(as_list(row.function(*tensors)), expected, strict=True):
        assert name_of(actual) == (row.result or result_dtype(dtype, wanted)), dtype
        assert_matches(actual, wanted, row.roundings, dtype)
    for tensor, values in zip(tensors, before, strict=True):
        assert_array_equal(widen(tensor), values, err_msg="an input was changed")


def usual_dtype(row):
    return "float32" if "float32" in row.dtypes else row.dtypes[-1]


def has_derivatives(row):
    return row.differentiable and "float64" in row.dtypes


def track(row, tensors):
    """Makes the row's free inputs need gradients, and returns them."""
    free = [tensor for tensor, spec in zip(tensors, row.inputs, strict=True) if is_free(spec)]
    for tensor in free:
        tensor.requires_grad = True
    return free


def weigh(outputs):
    """A scalar in which each element of each floating output has a weight of its own."""
    total = 0
    for output in outputs:
        if name_of(output) in FLOATS:
            weights = ambi.cos(ambi.arange(output.size).astype(output.dtype) + 1)
            total = total + (output * weights.reshape(output.shape)).sum()
    return total


def gradients(scalar, tensors, create_graph=False):
    # The term that adds nothing gives every tensor a gradient, even one that `scalar` ignores.
    nothing = sum((tensor * 0).sum() for tensor in tensors)
    return list(ambi.autograd.grad(scalar + nothing, tensors, create_graph=create_graph))


def check_finite_differences(scalar_function, tensors):
    """Compares each tensor's gradient with central differences along random directions."""
    rng = np.random.default_rng(1)
    for tensor, gradient in zip(tensors, gradients(scalar_function(), tensors), strict=True):
        assert gradient.shape == tensor.shape and gradient.dtype == tensor.dtype
        centre = widen(tensor)
        for _ in range(3):
            direction = rng.standard_normal(tensor.shape)
            values = []
            for step in (STEP, -STEP, 0):
                with ambi.no_grad():
                    tensor[...] = ambi.asarray(np.asarray(centre + step * direction))
                values.append(scalar_function().item())
            slope = (values[0] - values[1]) / (2 * STEP)
            limit = 1e-7 * (1 + abs(values[2]))
            assert_allclose((widen(gradient) * direction).sum(), slope, rtol=1e-6, atol=limit)


@each_row()
def test_matches_numpy(row):
    for dtype in row.dtypes:
        check_against_numpy(row, dtype, make_inputs(row, dtype))


def reversed_with_gaps(tensor):
    """The same values in Fortran order, with negative strides and a gap after each element."""
    wide = ambi.zeros([2 * size for size in reversed(tensor.shape)], dtype=tensor.dtype)
    view = ambi.transpose(wide)[(slice(None, None, -2),) * tensor.ndim]
    view[...] = tensor
    return view


@each_row()
def test_strided_inputs(row):
    dtype = usual_dtype(row)
    plain = make_inputs(row, dtype)
    strided = [reversed_with_gaps(tensor) for tensor in plain]
    check_against_numpy(row, dtype, strided)
    if has_derivatives(row):
        free = track(row, plain), track(row, strided)
        expected = gradients(weigh(as_list(row.function(*plain))), free[0])
        actual = gradients(weigh(as_list(row.function(*strided))), free[1])
        for got, wanted in zip(actual, expected, strict=True):
            assert_matches(got, widen(wanted), 4 * row.roundings, "gradient")


def with_shapes(row, shapes):
    return [
        dataclasses.replace(spec, shape=shape) if isinstance(spec, Input) else spec
        for spec, shape in zip(row.inputs, shapes, strict=True)
    ]


def emptied(row):
    shapes = [spec.shape for spec in row.inputs]
    for position in row.empty:
        shapes[position] = (0, *shapes[position][1:])
    return with_shapes(row, shapes)


def check_with_inputs(row, specs):
    check_against_numpy(row, usual_dtype(row), make_inputs(row, usual_dtype(row), specs))
    if has_derivatives(row):
        tensors = make_inputs(row, "float64", specs)
        free = track(row, tensors)
        check_finite_differences(lambda: weigh(as_list(row.function(*tensors))), free)


@each_row(lambda row: row.empty)
def test_empty_inputs(row):
    check_with_inputs(row, emptied(row))


@each_row(lambda row: row.scalar)
def test_scalar_inputs(row):
    check_with_inputs(row, with_shapes(row, [()] * len(row.inputs)))


@each_row(has_derivatives)
def test_first_derivative(row):
    tensors = make_inputs(row, "float64")
    free = track(row, tensors)
    check_finite_differences(lambda: weigh(as_list(row.function(*tensors))), free)


@each_row(has_derivatives)
def test_second_derivative(row):
    tensors = make_inputs(row, "float64")
    free = track(row, tensors)

    def slope():
        # The sine makes the incoming gradient depend on the inputs, even for a linear operator.
        outputs = [ambi.sin(y) for y in as_list(row.function(*tensors)) if name_of(y) in FLOATS]
        return weigh(gradients(weigh(outputs), free, create_graph=True))

    check_finite_differences(slope, free)


def inputs_for(row, specs=None):
    tensors = make_inputs(row, usual_dtype(row), specs)
    if has_derivatives(row):
        track(row, tensors)
    return tensors


def values_and_gradients(rows, inputs):
    results = []
    for row, tensors in zip(rows, inputs, strict=True):
        outputs = as_list(row.function(*tensors))
        free = [tensor for tensor in tensors if tensor.requires_grad]
        slopes = gradients(weigh(outputs), free) if free else []
        results.append([output.detach() for output in outputs] + slopes)
    return results


def doubled(row):
    """The inputs with each size other than 1 doubled, if the row takes them so."""
    specs = with_shapes(row, [tuple(n * min(n, 2) for n in spec.shape) for spec in row.inputs])
    try:
        values_and_gradients([row], [inputs_for(row, specs)])
    except (IndexError, ValueError):
        return row.inputs
    return specs if row.symbolic else row.inputs


# The inputs of a static call. But for the first, each size other than 1 is a symbol of its own.
SIZES = {"fixed": lambda row: row.inputs, "doubled": doubled, "emptied": emptied}


def declare(row):
    """The row's input_spec."""
    specs = []
    for x, empty in zip(inputs_for(row), emptied(row), strict=True):
        specs.append(ambi.TensorSpec([1 if n == 1 else None for n in empty.shape], x.dtype))
    return specs


def static_function(rows, symbolic):
    specs = [declare(row) if symbolic and row.symbolic else None for row in rows]
    return ambi.to_static(functools.partial(values_and_gradients, rows), input_spec=[specs])


def run_static(function, rows, sizes):
    results = function([inputs_for(row, SIZES[sizes](row)) for row in rows])
    assert function.capture_count == 1, "it was captured again, with fixed sizes"
    return results


@functools.cache
def batch_function(number, symbolic):
    """Rows share a program, since each one costs a run of the C compiler."""
    rows = ROWS[number * ROWS_PER_PROGRAM : (number + 1) * ROWS_PER_PROGRAM]
    return static_function(rows, symbolic), rows


@functools.cache
def static_batch(number, sizes):
    """None if any row fails."""
    try:
        return run_static(*batch_function(number, sizes != "fixed"), sizes)
    except Exception:
        return None


@pytest.mark.parametrize("sizes", SIZES)
@each_row()
def test_static_matches_eager(row, sizes):
    number, place = divmod([other.name for other in ROWS].index(row.name), ROWS_PER_PROGRAM)
    if batch := static_batch(number, sizes):
        static = batch[place]
    else:
        (static,) = run_static(static_function([row], sizes != "fixed"), [row], sizes)
    (eager,) = values_and_gradients([row], [inputs_for(row, SIZES[sizes](row))])
    for index, (actual, expected) in enumerate(zip(static, eager, strict=True)):
        assert actual.dtype == expected.dtype
        assert_matches(actual, widen(expected), 4 * row.roundings, f"result {index}")


@pytest.mark.parametrize("sizes", SIZES)
def test_rows_run_together_in_one_program(sizes):
    batches = range(math.ceil(len(ROWS) / ROWS_PER_PROGRAM))
    assert [number for number in batches if static_batch(number, sizes) is None] == []


def test_names_are_unique():
    assert len({row.name for row in ROWS}) == len(ROWS)
