"""NumPy's own functions, given tensors."""

import collections

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi


def leaf():
    return ambi.nn.Parameter(ambi.asarray([1.0, 2.0]))


def test_without_gradients_a_function_is_numpys_and_a_ufunc_is_ours():
    x = ambi.asarray([1.0, 2.0])
    assert isinstance(np.median(x), np.floating) and isinstance(np.fft.fft(x), np.ndarray)
    assert isinstance(np.add.reduce(x), np.floating) and np.result_type(leaf(), 1) == np.float32
    assert isinstance(np.exp(x), ambi.Tensor) and isinstance(np.ones(2) + x, ambi.Tensor)
    assert isinstance(np.add(x, x, casting="safe"), np.ndarray)
    assert isinstance(np.zeros(2, like=x), ambi.Tensor)
    assert np.sum(x.astype("bfloat16")).item() == 3
    with ambi.no_grad():
        assert isinstance(np.sum(leaf()), np.floating)


@pytest.mark.parametrize(
    ("function", "gradient"),
    [
        (lambda x: np.sum(np.array([3, 4]) * x), [3, 4]),
        (lambda x: np.sum(a=np.square(x)), [2, 4]),
        (lambda x: np.concatenate(collections.deque([x, x])), [2, 2]),
        (lambda x: np.stack(collections.namedtuple("Pair", "a b")(x, x)), [2, 2]),
        (lambda x: np.multiply(x, 3, out=ambi.zeros(2)), [3, 3]),
        (lambda x: np.cumsum(x, out=ambi.zeros(2)), [2, 1]),
        (lambda x: ambi.asarray([[x[0], 1.0], x]), [2, 1]),
    ],
)
def test_gradients_flow_through_what_ambi_has(function, gradient):
    x = leaf()
    function(x).backward()
    assert_allclose(x.grad, gradient)


@pytest.mark.parametrize(
    "function",
    [
        np.fft.fft,
        np.add.reduce,
        lambda x: np.linalg.inv(x * np.eye(2)),
        lambda x: np.add(x, 1, out=np.zeros(2)),
        lambda x: np.sum(x, out=np.zeros(())),
        lambda x: np.copyto(np.zeros(2), x),
        lambda x: np.zeros(2).__iadd__(x),
    ],
)
def test_what_would_drop_gradients_is_refused(function):
    with pytest.raises(TypeError, match="gradients"):
        function(leaf())


def test_what_has_no_gradient_is_allowed(tmp_path):
    x = leaf()
    np.save(tmp_path / "x.npy", x)
    assert np.load(tmp_path / "x.npy").tolist() == [1, 2]
    assert np.shape(x) == (2,) and np.shares_memory(x, x[1:]) and np.array_str(x) == "[1. 2.]"


def test_a_write_by_a_numpy_function_spares_what_backward_needs():
    x, factor = leaf(), ambi.asarray([3.0, 4.0])
    product = x * factor
    assert np.cumsum(factor, out=factor) is factor and np.negative(factor, out=factor) is factor
    product.backward()
    assert (x.grad.tolist(), factor.tolist()) == ([3, 4], [-3, -7])


def test_a_program_has_numpys_precision_or_is_refused():
    counts = ambi.asarray([2**40 + 1, 0, 1])
    mean = ambi.to_static(lambda x: np.mean(x))(counts)
    assert (mean.dtype, mean.item()) == ("float64", np.mean(counts))
    assert ambi.to_static(lambda x: np.mean(x, dtype="float32"))(counts).dtype == "float32"
    with pytest.raises(ambi.ConversionError, match="float64"):
        ambi.to_static(lambda x: np.where(x > 0, 0.1, 0.2))(counts)
