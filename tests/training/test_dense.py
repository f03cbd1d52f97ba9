"""Matrix products, convolution and pooling: what the operator table does not reach."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F


def small_integers(*shape, dtype="float32"):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def leaf(values):
    x = ambi.array(np.asarray(values))
    x.requires_grad = True
    return x


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float16", "complex64"])
def test_products_span_several_tiles_in_every_kind_of_dtype(dtype):
    a, b = small_integers(2, 270, 70, dtype=dtype), small_integers(2, 70, 67, dtype=dtype)
    product = ambi.matmul(a, b).numpy()
    assert product.dtype == dtype
    assert_array_equal(product, a @ b)


def test_half_products_accumulate_in_float32():
    ones = ambi.ones(5000, dtype="float16")
    assert ambi.matmul(ones, ones).item() == 5000


def test_a_long_dot_product_is_accurate():
    x = np.full(4_000_000, 0.1, "float32")
    assert_allclose(ambi.matmul(x, x).item(), 40_000, rtol=2e-5)


def test_stacks_whose_rows_do_not_continue_each_other():
    a, b = small_integers(3, 4, 5, 6), small_integers(6, 7)
    repeated = np.broadcast_to(a[0], a.shape)
    for view in a[:, :, :3], a[:, ::2], a[::-1], a[:, :, :1], a.swapaxes(0, 2), repeated:
        assert_array_equal(ambi.matmul(view, b).numpy(), view @ b)


def test_products_keep_nan_and_infinity_in_their_own_rows():
    a, b = small_integers(9, 20), small_integers(20, 19)
    a[2, 3], b[4, 18] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_array_equal(ambi.matmul(a, b).numpy(), (a[:, :, None] * b).sum(1))


def test_complex_gradients_conjugate_the_other_operand():
    a, b = leaf([[1 + 2j, 3j]]), leaf([[2 - 1j], [1 + 1j]])
    ambi.matmul(a, b).backward()
    assert_array_equal(a.grad.numpy(), b.numpy().conj().T)
    assert_array_equal(b.grad.numpy(), a.numpy().conj().T)


def test_convolution_repeats_its_bits():
    rng = np.random.default_rng(0)
    values = [rng.normal(size=s).astype("float32") for s in [(8, 16, 12, 12), (24, 16, 3, 3)]]

    def run():
        x, weight = map(leaf, values)
        y = F.conv2d(x, weight, padding=1)
        y.backward(y.detach())
        return [t.numpy().tobytes() for t in (y, x.grad, weight.grad)]

    assert run() == run()


def test_convolution_over_no_channels_gives_the_bias():
    y = F.conv2d(ambi.ones((1, 0, 3, 3)), ambi.ones((2, 0, 3, 3)), [1.0, 2.0])
    assert y.tolist() == [[[[1.0]], [[2.0]]]]


def test_the_first_maximum_gets_the_gradient():
    x = leaf([[1.0, 1.0, 0.0, 2.0, -np.inf, -np.inf]])
    y, indices = F.max_pool1d(x, 2, return_indices=True)
    y.backward()
    assert indices.dtype == ambi.int64
    assert indices.tolist() == [[0, 3, 4]]
    assert x.grad.tolist() == [[1, 0, 0, 1, 1, 0]]


def test_nan_wins_a_window_and_an_infinite_gradient_reaches_only_the_winner():
    x = leaf([[np.nan, 5.0, 7.0, np.nan]])
    y = F.adaptive_max_pool1d(x, 2)
    y.backward(np.array([[np.inf, 2.0]]))
    assert np.isnan(y.numpy()).all()
    assert x.grad.tolist() == [[np.inf, 0, 0, 2]]


@pytest.mark.parametrize("pool", [F.adaptive_max_pool2d, F.adaptive_avg_pool2d])
@pytest.mark.parametrize("size", [(2, 0), (0, 2)])
def test_pooling_to_nothing_has_a_gradient_of_zeros(pool, size):
    x = leaf(small_integers(1, 2, 5, 3))
    pool(x, size).sum().backward()
    assert_array_equal(x.grad.numpy(), np.zeros(x.shape))


def test_integers_pool_exactly():
    x = 2**60 + np.arange(8).reshape(1, 2, 4)
    assert F.max_pool2d(x, 2).tolist() == [[[2**60 + 5, 2**60 + 7]]]
    assert F.max_pool1d(np.array([[-5, -7]], "int8"), 2, padding=1).tolist() == [[-5, -7]]
    assert F.avg_pool1d(np.array([[1, 2]]), 2).tolist() == [[1.5]]


def test_one_program_serves_every_batch_and_image_size():
    first, second = leaf(small_integers(8, 3, 3, 3)), leaf(small_integers(8, 4, 3, 3))

    def step(x):
        y = F.max_pool2d(F.conv2d(x, first, padding="same"), 3, 2, 1, ceil_mode=True)
        y = F.avg_pool2d(F.conv_transpose2d(y, second, stride=2, output_padding=1), 2)
        y = F.adaptive_max_pool2d(y, (2, 3))
        return y, *ambi.autograd.grad(y, [first, second])

    static = ambi.to_static(step, input_spec=[ambi.TensorSpec((None, 3, None, None), "float32")])
    for shape in (2, 3, 8, 9), (3, 3, 10, 7), (5, 3, 31, 40):
        x = ambi.array(small_integers(*shape))
        for actual, expected in zip(static(x), step(x), strict=True):
            assert_array_equal(actual.numpy(), expected.numpy())
    assert static.capture_count == 1


IMAGE, WEIGHT = np.ones((1, 4, 5, 5), "float32"), np.ones((6, 4, 3, 3), "float32")


@pytest.mark.parametrize(
    ("function", "arguments", "options", "message"),
    [
        (ambi.matmul, [np.ones((3, 4)), np.ones((5, 2))], {}, r"\(3, 4\) and \(5, 2\).*4 != 5"),
        (ambi.matmul, [np.ones(3), np.ones(4)], {}, r"\(3,\) and \(4,\) do not align"),
        (ambi.matmul, [np.ones(3), 2.0], {}, r"use \* to scale"),
        (ambi.matmul, [np.ones((2, 1, 1)), np.ones((3, 1, 1))], {}, r"\(2, 1, 1\) and \(3, 1, 1\)"),
        (F.linear, [np.ones((2, 3)), np.ones((3, 2))], {}, "3 != 2"),
        (F.linear, [np.ones(3), np.ones((2, 3)), np.ones(3)], {}, r"bias of \(3,\)"),
        (F.conv1d, [IMAGE, WEIGHT[0]], {}, r"channels, length.*\(1, 4, 5, 5\)"),
        (F.conv2d, [IMAGE, WEIGHT[0]], {}, r"weight must be.*\(4, 3, 3\)"),
        (F.conv2d, [IMAGE[:, :3], WEIGHT], {}, "has 3 channels.*takes 4"),
        (F.conv2d, [IMAGE, WEIGHT[:, :1]], {"groups": 4}, "does not divide into 4 groups"),
        (F.conv2d, [IMAGE, WEIGHT, np.ones(4)], {}, r"bias must have shape \(6,\)"),
        (F.conv2d, [IMAGE, WEIGHT[:, :, :0]], {}, "kernel must not be empty"),
        (F.conv2d, [IMAGE, WEIGHT], {"groups": 0}, "groups must be"),
        (F.conv2d, [IMAGE, WEIGHT], {"stride": 0}, "stride must be"),
        (F.conv2d, [IMAGE, WEIGHT], {"stride": (1, 1, 1)}, "one number or two"),
        (F.conv2d, [IMAGE, WEIGHT], {"padding": -1}, "padding must be"),
        (F.conv2d, [IMAGE, WEIGHT], {"padding": 2**40}, "padding must be"),
        (F.conv2d, [IMAGE, WEIGHT], {"padding": "full"}, "same"),
        (F.conv2d, [IMAGE, WEIGHT], {"padding": "same", "stride": 2}, "needs a stride of 1"),
        (F.conv2d, [IMAGE, WEIGHT], {"dilation": 3}, "spans 7 does not fit.* of 5"),
        (F.conv_transpose2d, [IMAGE, WEIGHT[:4]], {"output_padding": 1}, "less than the stride"),
        (F.conv_transpose2d, [IMAGE, WEIGHT[:4]], {"padding": 4}, "leave no output"),
        (F.max_pool2d, [IMAGE, 6], {}, "spans 6 does not fit"),
        (F.max_pool2d, [IMAGE, 0], {}, "kernel_size must be"),
        (F.max_pool2d, [IMAGE, ()], {}, "kernel_size must not be empty"),
        (F.max_pool2d, [IMAGE, 2], {"padding": 2}, "at most half"),
        (F.avg_pool2d, [IMAGE, 2], {"divisor_override": 0}, "must not be 0"),
        (F.adaptive_avg_pool2d, [IMAGE[:, :, :0], 1], {}, "empty axis"),
        (F.adaptive_max_pool2d, [IMAGE, -1], {}, "-1"),
    ],
)
def test_errors_name_the_function_and_the_fault(function, arguments, options, message):
    with pytest.raises(ValueError, match=f"^{function.__name__}.*{message}"):
        function(*arguments, **options)


def test_complex_images_are_refused():
    with pytest.raises(TypeError, match=r"conv2d.*complex64"):
        F.conv2d(IMAGE.astype("complex64"), WEIGHT)
