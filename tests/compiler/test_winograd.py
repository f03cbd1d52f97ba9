"""Compiled 3x3 convolutions with fixed weights, against the direct method in float64."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi
import ambi.nn.functional as F

pytestmark = pytest.mark.kernels


def convolution(inputs, outputs, padding, shape):
    weight = ambi.random.normal(size=(outputs, inputs, 3, 3))
    bias = ambi.random.normal(size=(outputs, 1, 1))

    def function(x):
        return F.leaky_relu(F.conv2d(x, weight.astype(x.dtype), padding=padding) + bias)

    program = ambi.to_static(function).program(ambi.TensorSpec(shape))
    return program, lambda x: function(x.astype("float64")).numpy(), weight


@pytest.mark.parametrize(
    ("shape", "outputs", "padding", "side"),
    [
        ((1, 64, 24, 24), 64, 1, 4),
        ((3, 37, 13, 19), 83, (2, 0), 4),
        ((1, 40, 6, 311), 33, 1, 4),
        ((1, 300, 8, 8), 260, 1, 2),
        ((1, 403, 7, 7), 451, 1, 2),
    ],
)
def test_the_error_is_within_what_is_documented(shape, outputs, padding, side):
    program, exact, _ = convolution(shape[1], outputs, padding, shape)
    x = ambi.random.normal(size=shape)
    expected = exact(x)
    assert f"side={side}" in program._compiled_text()
    assert np.abs(program(x).numpy() - expected).max() < 4e-6 * np.abs(expected).max()


def test_any_size_suits_one_program_and_threads_change_no_bit():
    program, exact, _ = convolution(32, 72, 1, (None, 32, None, None))
    assert "winograd_conv" in program._compiled_text()
    threads = ambi.get_num_threads()
    for batch, height, width in [(1, 1, 1), (0, 3, 3), (2, 2, 9), (5, 17, 30)]:
        x, results = ambi.random.normal(size=(batch, 32, height, width)), []
        for count in (1, 3, threads):
            ambi.set_num_threads(count)
            results.append(program(x).numpy())
        np.testing.assert_allclose(results[0], exact(x), atol=3e-4)
        assert_array_equal(results[0], results[1])


@pytest.mark.parametrize("value", [np.inf, np.nan, 3e37])
@pytest.mark.parametrize("in_weight", [False, True])
def test_what_is_not_finite_goes_only_where_it_would_directly(value, in_weight):
    shape = (1, 32, 16, 16)
    program, _, weight = convolution(32, 32, 1, shape)
    x = ambi.random.normal(size=shape)
    (weight if in_weight else x)[0, 5, 2, 1] = value
    actual, direct = program(x).numpy(), F.conv2d(x, weight, padding=1).numpy()
    assert_array_equal(np.isnan(actual), np.isnan(direct))
    assert_array_equal(np.isinf(actual), np.isinf(direct))
