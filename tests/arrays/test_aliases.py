"""NumPy's other names for functions and operators, its constants, and its results' fields."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi

REALS, WHOLES = np.array([[-0.75, 0.5, 0.25]]), np.array([12, 5, 3])
CALLS = {
    "absolute amax amin arccos arcsin arcsinh arctan arctanh around degrees radians": [REALS],
    "arccosh fix": [REALS * 2 + 3],
    "arctan2 mod pow true_divide": [REALS + 1, REALS],
    "bitwise_invert bitwise_not": [WHOLES],
    "bitwise_left_shift bitwise_right_shift": [WHOLES, WHOLES[::-1] // 2],
    "bitwise_or bitwise_xor logical_and logical_or logical_xor": [WHOLES, WHOLES % 3],
    "conjugate": [REALS + 2j],
    "concat": [(REALS, -REALS)],
    "permute_dims": [REALS, (1, 0)],
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("names", CALLS)
def test_a_second_name_means_what_numpys_does(names):
    for name in names.split():
        ours, theirs = getattr(ambi, name)(*CALLS[names]), getattr(np, name)(*CALLS[names])
        assert_allclose(ours.numpy(), theirs, rtol=1e-14, strict=True, err_msg=name)


def test_a_method_has_a_second_name():
    assert ambi.asarray(1 + 2j).conjugate().item() == 1 - 2j


def test_constants_are_numpys():
    for name in ("e", "euler_gamma", "inf", "newaxis", "pi"):
        assert getattr(ambi, name) == getattr(np, name)
    for name in ("bool_", "double", "int_", "intp"):
        ours, theirs = getattr(ambi, name), np.dtype(getattr(np, name))
        assert ours == theirs and ambi.ones(1, ours).itemsize == ours.itemsize == theirs.itemsize
    assert ambi.issubdtype("int8", ambi.signedinteger)
    assert ambi.issubdtype("complex64", ambi.complexfloating)


def test_results_name_their_fields_and_can_be_pickled():
    x = ambi.asarray([7, 5, 7])
    fields = {"values": [5, 7], "indices": [1, 0], "inverse_indices": [1, 0, 1], "counts": [1, 2]}
    for result, cls, expected in [
        (ambi.unique_all(x), ambi.UniqueAllResult, fields),
        (ambi.unique_counts(x), ambi.UniqueCountsResult, fields),
        (ambi.unique_inverse(x), ambi.UniqueInverseResult, fields),
        (ambi.topk(x, 1, largest=False), ambi.TopKResult, {"values": [5], "indices": [1]}),
    ]:
        twin = pickle.loads(pickle.dumps(result))
        assert type(result) is type(twin) is cls
        assert all(getattr(twin, name).tolist() == expected[name] for name in cls._fields)
