"""What the checks of the table share: a row's inputs, their gradients, and comparing results."""

import dataclasses
import functools
import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from table import ALL, COMPLEX, FLOATS, Input

import ambi

NAMES = {getattr(ambi, name): name for name in ALL}
PART = {"complex64": "float32", "complex128": "float64"}
SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
REQUESTS = ("write", "add", "null")


def name_of(tensor):
    return NAMES[tensor.dtype]


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def usual_dtype(row):
    return "float32" if "float32" in row.dtypes else row.dtypes[-1]


def has_derivatives(row):
    return row.differentiable and "float64" in row.dtypes


# Inputs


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


def make_inputs(row, dtype):
    rng = np.random.default_rng(0)
    tensors = []
    for spec in row.inputs:
        own = dtype if is_free(spec) else str(spec.dtype)
        tensors.append(ambi.array(np.asarray(draw(spec, own, rng))).astype(getattr(ambi, own)))
    return tensors


def with_shapes(row, shapes):
    """The row on inputs of other shapes. An array among them stays as it is."""
    inputs = [
        dataclasses.replace(spec, shape=shape) if isinstance(spec, Input) else spec
        for spec, shape in zip(row.inputs, shapes, strict=True)
    ]
    return dataclasses.replace(row, inputs=inputs)


def emptied(row):
    shapes = [spec.shape for spec in row.inputs]
    for position in row.empty:
        shapes[position] = (0, *shapes[position][1:])
    return with_shapes(row, shapes)


def free_inputs(row, tensors):
    """Those that are differentiated."""
    pairs = zip(tensors, row.inputs, strict=True)
    return [tensor for tensor, spec in pairs if is_free(spec) and has_derivatives(row)]


def track(row, tensors):
    """Makes the row's free inputs need gradients, and returns them."""
    free = free_inputs(row, tensors)
    for tensor in free:
        tensor.requires_grad = True
    return free


# Gradients


def inexact(outputs):
    return [y for y in as_list(outputs) if name_of(y) in FLOATS + COMPLEX]


@functools.cache
def weights(shape, dtype):
    """A head that gives each element, and each part of a complex one, a weight of its own."""
    angles = np.arange(1, math.prod(shape) + 1).reshape(shape)
    values = np.exp(1j * angles) if NAMES[dtype] in COMPLEX else np.cos(angles)
    return ambi.array(np.asarray(values)).astype(dtype)


def heads_for(outputs):
    return [weights(y.shape, y.dtype) for y in outputs]


def pull_back(outputs, heads, tensors, **options):
    """The gradients of `tensors`, also if no output depends on them."""
    pairs = [(y, head) for y, head in zip(outputs, heads, strict=True) if y.requires_grad]
    if not pairs or not tensors:
        return [ambi.zeros_like(tensor) for tensor in tensors]
    outputs, heads = [y for y, _ in pairs], [head for _, head in pairs]
    return list(ambi.autograd.grad(outputs, tensors, heads, **options))


def weighted_gradients(outputs, tensors, **options):
    outputs = inexact(outputs)
    return pull_back(outputs, heads_for(outputs), tensors, **options)


def backward(outputs, heads):
    """One pass from all the outputs. A head of None is the default one."""
    pairs = [(y, head) for y, head in zip(outputs, heads, strict=True) if y.requires_grad]
    if len(pairs) == 1:
        pairs[0][0].backward(pairs[0][1])
    elif pairs:
        terms = [y if head is None else y * ambi.conj(head) for y, head in pairs]
        sum(ambi.real(term).sum() for term in terms).backward()


def turns(row):
    return range(len(REQUESTS) if has_derivatives(row) else 1)


def attach_requests(leaves, turn):
    """Over the turns each leaf has each grad_req, beside leaves that have another."""
    for position, leaf in enumerate(leaves):
        leaf.attach_grad(REQUESTS[(position + turn) % len(REQUESTS)])


def check_delivery(row, leaf, first, second):
    """Compares the gradient of a leaf after two passes with what each of them gave."""
    passes = {"null": [], "write": [second], "add": [first, second]}[leaf.grad_req]
    expected = sum(map(widen, passes), np.zeros(leaf.shape))
    # The two may cancel, so the error goes with their sizes.
    size = sum(largest(widen(gradient)) for gradient in passes)
    assert leaf.grad.dtype == leaf.dtype
    assert_matches(leaf.grad, expected, 4 * row.roundings, f"grad_req {leaf.grad_req}", size)


# Comparisons


def widen(tensor):
    """A copy of the tensor's values, with floats made as wide as they can be."""
    name = name_of(tensor)
    if name == "bfloat16":
        tensor = tensor.astype(ambi.float32)
    wide = "float64" if name in FLOATS else "complex128" if name in COMPLEX else name
    return tensor.numpy().astype(wide)


def largest(values):
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def assert_matches(actual, expected, roundings, label, size=None):
    """The error may be so many roundings of `size`, by default the largest finite result."""
    assert actual.shape == expected.shape, label
    values, name = widen(actual), name_of(actual)
    # NumPy's assertions are slow, so they are left for failures, NaN and infinities.
    if name not in FLOATS + COMPLEX:
        if not (values == expected).all():
            assert_array_equal(values, expected, err_msg=label)
        return
    size = largest(expected) if size is None else size
    limit = roundings * 2.0 ** (1 - SIGNIFICANT_BITS[PART.get(name, name)]) * size
    if not (np.isfinite(values).all() and (np.abs(values - expected) <= limit).all()):
        assert_allclose(values, expected, rtol=0, atol=limit, err_msg=label)
