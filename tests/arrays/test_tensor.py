"""Tensors: conversion, promotion, views, writes, NumPy and Python's protocols, and errors."""

import copy
import gc
import itertools
import operator
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi

NUMPY_DTYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1.5, "float32"),
        (1, "int64"),
        (True, "bool"),
        (1j, "complex64"),
        (2**63, "uint64"),
        ([], "float32"),
        ([[1, 2.5]], "float32"),
        (range(3), "int64"),
        (np.float64(1), "float64"),
        ([np.ones(2), np.ones(2)], "float64"),
        (np.arange(3, dtype=">i2"), "int16"),
    ],
)
def test_default_dtypes(value, dtype):
    tensor = ambi.asarray(value)
    assert tensor.dtype == dtype
    assert_array_equal(tensor.numpy(), value)


def test_dtypes_equal_their_other_spellings():
    assert ambi.float32 == "float32" == ambi.dtype(np.float32) == np.dtype("f4")
    assert np.zeros(1, ambi.int8).dtype == np.int8
    assert ambi.float32 != ambi.float64
    assert pickle.loads(pickle.dumps(ambi.bfloat16)) is ambi.bfloat16


def test_promotion_is_numpys_except_that_a_float_outranks_an_integer():
    for a, b in itertools.product(map(np.dtype, NUMPY_DTYPES), repeat=2):
        inexact = [dtype for dtype in (a, b) if dtype.kind in "fc"]
        expected = inexact[0] if len(inexact) == 1 else np.promote_types(a, b)
        assert (ambi.ones(1, a) + ambi.ones(1, b)).dtype == expected, (a, b)
    assert ambi.promote_types("float16", "bfloat16") == "float32"


def test_python_scalars_are_weak():
    assert (ambi.ones(1, "int8") + 1).dtype == "int8"
    assert (ambi.ones(1, "float16") * 2.5).dtype == "float16"
    assert (ambi.ones(1, "int64") * 2.5).dtype == (ambi.arange(2) / 2).dtype == "float32"
    assert (ambi.ones(1, "float64") * 1j).dtype == "complex128"
    assert (ambi.ones(1, "float64") * 0.1).item() == 0.1
    with pytest.raises(OverflowError, match=r"300.*uint8"):
        ambi.ones(1, "uint8") + 300


def test_an_int_of_any_size_can_be_a_float():
    x, large = ambi.ones(1, "float64"), 10**30
    x[0] = large
    results = [x, ambi.maximum(x * 0, large), large + x - large, ambi.full(1, large, "float64")]
    assert [result.item() for result in results] == [1e30] * 4
    for action in (lambda: ambi.arange(2) + large, lambda: x + 10**400):
        with pytest.raises(OverflowError):
            action()


def test_floats_beside_tensors_in_a_list_are_rounded_once():
    rows = [[ambi.ones(()), 0.1], [0.2, 0.3]]
    assert ambi.asarray(rows, "float64").tolist() == [[1, 0.1], [0.2, 0.3]]


def test_comparisons_neither_wrap_nor_round_a_scalar():
    assert (ambi.asarray([255], "uint8") < 300).tolist() == [True]
    assert (ambi.asarray([255], "uint8") == -1).tolist() == [False]
    assert (ambi.asarray([2**24 + 1]) > float(2**24)).tolist() == [True]


@pytest.mark.parametrize("source", NUMPY_DTYPES)
def test_casts_match_numpy(source):
    values = np.abs(np.random.default_rng(0).normal(0, 30, (7, 300))).astype(source)
    for target in NUMPY_DTYPES:
        expected = (values if target.startswith("complex") else values.real).astype(target)
        assert_array_equal(ambi.asarray(values).astype(target).numpy(), expected)
        assert_array_equal(ambi.asarray(values.T).astype(target).numpy(), expected.T)


def test_half_types_round_once_to_nearest_even():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        wide = halves.astype(np.float64)
        assert_array_equal(ambi.asarray(halves).astype("float64").numpy(), wide)
        middles = np.append((wide[:-1] + wide[1:]) / 2, 65520)
        for values in (middles, np.nextafter(middles, 0), np.nextafter(middles, np.inf)):
            for array in (values, values.astype(np.float32)):
                assert_array_equal(ambi.asarray(array).astype("float16"), array.astype(np.float16))
    near_ties = ambi.asarray([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-40], "float64")
    assert near_ties.astype("bfloat16").tolist() == [1, 1 + 2**-6, 1 + 2**-7]


def test_creation():
    assert_array_equal(ambi.arange(7, -3, -3), np.arange(7, -3, -3))
    assert_array_equal(ambi.arange(0, 1, 0.25), np.arange(0, 1, 0.25))
    assert ambi.arange(5, 2).shape == (0,)
    assert_array_equal(ambi.linspace(0, 0.7, 8, dtype="float64"), np.linspace(0, 0.7, 8))
    assert_array_equal(ambi.eye(2, 4, 1), np.eye(2, 4, 1))
    assert_array_equal(ambi.full((2, 2), [1, 2]), [[1, 2], [1, 2]])
    assert ambi.full_like(ambi.arange(2), 2.9).tolist() == [2, 2]


def test_memory_is_shared_with_numpy_both_ways_and_outlives_its_source():
    array = np.arange(6.0).reshape(2, 3)
    shared, copied = ambi.asarray(array[:, ::-1]), ambi.array(array)
    shared[0, 0] = 9
    assert (array[0, 2], copied[0, 2].item()) == (9, 2)
    view = copied[1].numpy()
    view[0] = -1
    assert copied[1, 0] == -1
    del array, copied
    gc.collect()
    assert (shared[1].tolist(), view.tolist()) == ([5, 4, 3], [-1, 4, 5])


def test_reshape_is_a_view_exactly_where_numpys_is():
    base = np.arange(48.0).reshape(2, 4, 6)
    views = [
        base,
        base.T,
        base[:, ::2],
        base[..., :3],
        base[::-1, ::-1],
        base[:, 1:2],
        base[:, None],
    ]
    for view in views:
        for shape in [(-1,), (2, -1), (-1, 2), (-1, 3), (2, 1, -1, 3), (3, 2, -1)]:
            result = ambi.asarray(view).reshape(shape).numpy()
            assert_array_equal(result, view.reshape(shape))
            assert np.shares_memory(result, base) == np.shares_memory(view.reshape(shape), base)


@pytest.mark.parametrize("update", [operator.iadd, lambda a, b: b])
def test_overlapping_writes_read_the_source_first(update):
    array = np.arange(90_000.0).reshape(300, 300)
    tensor = ambi.array(array)
    for x in (array, tensor):
        x[1:] = update(x[1:], x[:-1])
        x[...] = update(x, x.T)
        x[...] = update(x, x[0])
    assert_array_equal(tensor, array)


def test_in_place_operators_keep_the_tensor_and_its_dtype():
    x = same = ambi.ones(2, "float16")
    x += np.ones(2)
    x **= 2
    assert x is same
    assert (x.dtype, x.tolist()) == ("float16", [4, 4])
    counts = ambi.arange(2)
    with pytest.raises(TypeError, match="float32 cannot be stored in place as int64"):
        counts /= 2
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        counts += ambi.ones((1, 2), "int64")
    assert counts.tolist() == [0, 1]


def test_read_only_memory_is_not_written():
    frozen = np.ones(2)
    frozen.flags.writeable = False
    for tensor in (ambi.asarray(frozen)[:1], ambi.broadcast_to(ambi.ones(1), 3)):
        with pytest.raises(ValueError, match="read-only"):
            tensor += 1
        assert not tensor.numpy().flags.writeable


def test_python_protocols():
    x = ambi.asarray([[1.5, 2.0], [3.0, 4.0]])
    assert (len(x), [row.tolist() for row in x], 3 in x, 7 in x) == (2, x.tolist(), True, False)
    assert (float(x[0, 0]), int(x[0, 0]), complex(x[0, 1]), f"{x[0, 0]:.2f}") == (1.5, 1, 2, "1.50")
    assert "abc"[ambi.asarray(1)] == "b"
    assert {x: 1}[x] == 1
    assert (x == "text") is False
    reference = weakref.ref(x)
    del x
    assert reference() is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_copies_keep_the_class_the_dtype_and_the_request(duplicate, dtype):
    x = ambi.nn.Parameter(ambi.asarray([1, 2], dtype))
    twin = duplicate(x)
    with ambi.no_grad():
        x += 1
    assert (type(twin), twin.dtype, twin.grad_req) == (type(x), dtype, "add")
    assert twin.tolist() == [1, 2]


BLOCK = ambi.ones((2, 3))


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda: BLOCK + ambi.ones(2), ValueError, r"add: shapes \(2, 3\) and \(2,\)"),
        (lambda: BLOCK.reshape(4, -1), ValueError, r"\(2, 3\) to \(4, -1\)"),
        (lambda: BLOCK.reshape(-1, -1), ValueError, "reshape"),
        (lambda: BLOCK.transpose(0, 0), ValueError, "transpose"),
        (lambda: BLOCK.swapaxes(0, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: BLOCK.squeeze(0), ValueError, "size 1"),
        (lambda: BLOCK[2], IndexError, "index 2"),
        (lambda: BLOCK.sum(dim=0), TypeError, "the word is 'axis'"),
        (lambda: setattr(ambi.nn.Parameter(BLOCK), "data", 0), AttributeError, "no_grad"),
        (lambda: (BLOCK * 1j).real.fill(0), ValueError, "read-only"),
        (lambda: ambi.arange(ambi.nn.Parameter(1.0), 2), TypeError, "start.*no gradient"),
        (lambda: BLOCK.item(), ValueError, "one element"),
        (lambda: bool(BLOCK), ValueError, "ambiguous"),
        (lambda: len(BLOCK[0, 0]), TypeError, "0-d"),
        (lambda: BLOCK & BLOCK, TypeError, "bitwise_and.*float32"),
        (lambda: ambi.arange(2) ** -1, ValueError, "power"),
        (lambda: ambi.concatenate([BLOCK, BLOCK.T]), ValueError, r"\(2, 3\) and \(3, 2\)"),
        (lambda: ambi.stack([]), ValueError, "at least one"),
        (lambda: ambi.zeros((2, -1)), ValueError, "negative"),
        (lambda: ambi.zeros((1,) * 17), ValueError, "16"),
        (lambda: ambi.zeros(2.0), TypeError, "shape"),
        (lambda: ambi.zeros(2, "float128"), TypeError, "float128"),
        (lambda: ambi.zeros(2, device="cuda"), ValueError, "'cpu'"),
        (lambda: ambi.ones((2**40, 2**40)), ValueError, "too large"),
        (lambda: ambi.ones(2**45), MemoryError, "bytes"),
        (lambda: ambi.asarray([[1], [2, 3]]), ValueError, "inhomogeneous"),
        (lambda: ambi.asarray(["a"]), TypeError, "dtype"),
        (lambda: ambi.exp(None), TypeError, "exp: x must be a tensor"),
        (lambda: BLOCK.astype("bfloat16").numpy(), TypeError, "astype"),
        (lambda: ambi.set_num_threads(0), ValueError, "between"),
    ],
)
def test_errors_name_their_cause(action, error, text):
    with pytest.raises(error, match=text):
        action()
    assert BLOCK.sum() == 6


def test_sizes_past_32_bits_cost_only_what_is_touched():
    x = ambi.zeros((2**31 + 8, 2), "int8")
    x[-1] += 3
    assert (x.size, x.reshape(-1)[2**32 + 15].item(), x.T[0, -2].item()) == (2**32 + 16, 3, 0)


def test_an_elementwise_result_broadcasts_to_out():
    out = ambi.zeros((2, 3))
    assert ambi.negative(ambi.ones(3), out=out) is out and out.tolist() == [[-1] * 3] * 2
    assert ambi.add([[1], [2]], 1, out=out).tolist() == [[2] * 3, [3] * 3]
    for wrong in (lambda: ambi.tanh(ambi.ones(2), out), lambda: ambi.ones(3).sum(out=out)):
        with pytest.raises(ValueError, match=r"(tanh|sum).*\(2, 3\)"):
            wrong()
