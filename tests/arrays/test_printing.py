"""Tensors as text."""

import numpy as np
import pytest

import ambi

RNG = np.random.default_rng(0)
ARRAYS = [
    np.array(1.5, np.float32),
    np.array([np.nan, -np.inf, 1e-10, -0.0], np.float32),
    np.array([[True, False]]),
    np.array([1 + 2j, -3.25j], np.complex64),
    np.zeros(0, np.int64),
    np.zeros((0, 2), np.int8),
    np.arange(2000),
    RNG.normal(size=(40, 50)).astype(np.float32),
    RNG.normal(size=(2, 3, 9)).astype(np.float16),
    *(np.arange(100, 100 + count, dtype=np.uint8) for count in range(10, 16)),
]


class tensr(ambi.Tensor):
    """A name as long as "array", so that lines break alike."""


@pytest.mark.parametrize("options", [{}, {"precision": 2, "threshold": 5, "edgeitems": 1}])
def test_text_is_numpys(options):
    with ambi.printoptions(**options):
        for array in ARRAYS:
            assert str(ambi.asarray(array)) == str(array)
            wide = {"float32": "float64", "complex64": "complex128"}.get(array.dtype.name)
            if wide is None:
                assert repr(tensr(array)) == repr(array).replace("array", "tensr")


def test_the_repr_names_what_the_values_do_not_tell():
    x = ambi.asarray([1.5, 2])
    assert repr(x) == "Tensor([1.5, 2. ])"
    assert repr(x.astype("float64")) == "Tensor([1.5, 2. ], dtype=float64)"
    assert repr(ambi.nn.Parameter(x) * 2) == "Tensor([3., 4.], requires_grad=True)"
    assert ambi.array2string(x, separator="; ", floatmode="fixed", precision=2) == "[1.50; 2.00]"


def test_bfloat16_is_abbreviated_as_float32_is():
    x = ambi.asarray(RNG.normal(size=(7, 6, 40)), "bfloat16")
    for part in (x, x[0], x[0, 0, 0]):
        assert str(part) == str(part.astype("float32"))


@pytest.mark.parametrize("dtype", ["int8", "bfloat16"])
def test_only_what_is_shown_is_read(dtype):
    text = repr(ambi.broadcast_to(ambi.ones((), dtype), (2**25, 2**25)))
    assert text.count("1") == 36 + dtype.count("1") and "shape=(33554432, 33554432)" in text
