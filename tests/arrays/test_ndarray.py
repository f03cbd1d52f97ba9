"""When conversions copy, and the attributes and methods that a tensor has as an array does."""

import array as python_array

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi

BLOCK = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
LAYOUTS = [BLOCK, BLOCK.T, BLOCK[:, ::-1, 1:3], BLOCK[0, 0], BLOCK[:0], BLOCK[1, 1, 1, ...]]


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return np.array(BLOCK, dtype, copy=copy)


@pytest.mark.parametrize(
    "source", [BLOCK, ambi.asarray(BLOCK), python_array.array("i", [1]), ArrayLike()]
)
def test_asarray_copies_as_it_is_told(source):
    memory = np.asarray(source)
    for copy in (None, False, True):
        for convert in (ambi.asarray, ambi.array):
            assert ambi.shares_memory(convert(source, "int32", copy=copy), memory) == (not copy)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (1, {}),
        ([1], {}),
        (range(2), {}),
        (np.float32(1), {}),
        (BLOCK.astype(">i4"), {}),
        (BLOCK, {"dtype": "int64"}),
        (BLOCK.T, {"order": "C"}),
    ],
)
def test_a_copy_that_is_needed_can_be_forbidden(source, options):
    assert_array_equal(ambi.asarray(source, **options), source)
    with pytest.raises(ValueError, match="copy=False"):
        ambi.asarray(source, copy=False, **options)


def test_a_program_can_forbid_copies():
    function = ambi.to_static(
        lambda x: ambi.asarray(x, copy=False) + ambi.asarray(BLOCK, copy=False)
    )
    assert_array_equal(function(ambi.asarray(BLOCK)), 2 * BLOCK)


@pytest.mark.parametrize("order", "CF")
def test_orders_are_honoured(order):
    for array in LAYOUTS:
        x = ambi.asarray(array)
        for made in (x.copy(order), x.astype("int8", order), ambi.asarray(x, order=order)):
            assert made.flags[order] and made.tolist() == array.tolist()
        assert x.flags[order] == array.flags[order]
        for name in ("contiguous", "c_contiguous", "f_contiguous"):
            assert getattr(x.flags, name) == getattr(array.flags, name)
        assert (x.tobytes(order), x.tobytes("A")) == (array.tobytes(order), array.tobytes("A"))


def test_reshape_takes_the_options_of_the_function():
    x = ambi.asarray(BLOCK)
    assert_array_equal(x.reshape(4, -1, order="F"), BLOCK.reshape(4, -1, order="F"))
    assert not ambi.shares_memory(x.reshape([-1], copy=True), x)


def test_other_ways_in():
    assert ambi.array([1, 2], ndmin=3).shape == (1, 1, 2)
    assert ambi.fromiter((i * i for i in range(9)), "int8", 3).tolist() == [0, 1, 4]
    memory = bytearray(b"\0\0\x80\x3f\0\x40")
    ambi.frombuffer(memory, "bfloat16", count=1, offset=2)[0] *= 2
    assert memory == b"\0\0\0\x40\0\x40"
    assert (ambi.shape([[1, 2]]), ambi.ndim(1), ambi.size(BLOCK, (0, -1))) == ((1, 2), 0, 8)
    assert ambi.isscalar(1.0) and not ambi.isscalar(ambi.ones(()))


def test_a_view_knows_its_base():
    x = ambi.ones((2, 3))
    assert x.base is None and x.T[0].base is x and x.view().base is x
    assert x.flags.owndata and not x.T.flags.owndata
    assert ambi.may_share_memory(x[:, 0], x[:, 1]) and not ambi.shares_memory(x[:, 0], x[:, 1])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_view_reads_the_bytes_as_numpys_does(dtype):
    for array in [*LAYOUTS, BLOCK[..., 2:]]:
        try:
            expected = array.view(dtype)
        except ValueError:
            expected = None
        if expected is not None and expected.flags.aligned:
            assert_array_equal(ambi.asarray(array).view(dtype), expected, strict=True)
        else:
            with pytest.raises(ValueError, match="view"):
                ambi.asarray(array).view(dtype)


def test_a_write_through_another_dtype_spares_what_backward_needs():
    x, factor = ambi.nn.Parameter(ambi.ones(1)), ambi.asarray([3.0])
    product = x * factor
    factor.view("uint32")[0] ^= 1 << 31
    product.backward()
    assert (x.grad.item(), factor.item()) == (3, -3)


@pytest.mark.parametrize("key", [0, -1, slice(None, None, -2), ..., [[0, -1]], "mask"])
def test_flat_reads_and_writes_as_numpys_does(key):
    for layout in (BLOCK.T, BLOCK[0, 0], BLOCK[1, 1, 1, ...]):
        array, x = layout.copy("K"), ambi.asarray(layout.copy("K"))
        index = np.arange(array.size) % 3 == 0 if key == "mask" else key
        assert x.flat[index].tolist() == array.flat[index].tolist()
        if array.ndim:
            x.flat[index] = array.flat[index] = -1 if type(key) is int else [-1, -2]
        assert [element.item() for element in x.flat] == list(array.flat)
        x.flat = array.flat = [7, 8]
        assert_array_equal(x.flat, array.ravel())


def test_item_takes_a_position_or_coordinates():
    x = ambi.asarray(BLOCK.T)
    for where in [(5,), (-1,), (1, 2, 0), ((3, -1, 1),)]:
        assert x.item(*where) == BLOCK.T.item(*where)


def test_sort_and_partition_work_in_place_with_gradients():
    x = ambi.nn.Parameter(ambi.asarray([[3.0, 1.0, 2.0], [9.0, 8.0, 7.0]]))
    y = x.copy()
    assert y[0].sort() is None and y.T.partition(0, axis=0) is None
    y[:, 0].backward()
    assert (y[0].tolist(), x.grad.tolist()) == ([1, 2, 3], [[0, 1, 0], [0, 0, 1]])


def test_round_takes_what_stands_for_a_scalar():
    for wrap in (lambda f: f, ambi.to_static):
        whole, tenths = wrap(lambda x: (round(x), round(x + 0.06, 1)))(ambi.asarray(2.5, "float64"))
        assert (type(whole), whole, tenths.item()) == (int, 2, 2.6)


def test_a_tensor_has_the_attributes_of_an_array():
    absent = {name for name in dir(np.ndarray) if name[0] != "_" and not hasattr(X, name)}
    assert absent <= {
        *("byteswap", "ctypes", "data", "dump", "dumps", "getfield", "resize", "setfield"),
        *("setflags", "tofile", "itemset", "newbyteorder", "ptp", "tostring"),
    }


X = ambi.ones((2, 3))


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda: round(X), TypeError, "ambi.round"),
        (lambda: X.item(6), IndexError, "6"),
        (lambda: X.item(0, 0, 0), ValueError, r"item: \(0, 0, 0\)"),
        (lambda: X.flat[6], IndexError, "index"),
        (lambda: X.flat[[True]], IndexError, "mask"),
        (
            lambda: X.astype("int8", casting="same_kind"),
            TypeError,
            "float32 cannot be cast to int8",
        ),
        (lambda: X.copy("Z"), ValueError, "order"),
        (lambda: X.view(-1), TypeError, "reshape"),
        (lambda: ambi.nn.Parameter(X).view("float16"), TypeError, "gradient"),
        (lambda: setattr(X.flags, "writeable", False), AttributeError, "writeable"),
        (lambda: ambi.fromiter([1], "int8", 2), ValueError, "only 1"),
        (lambda: ambi.to_static(lambda x: x.view("int32"))(X), ambi.ConversionError, "view"),
        (lambda: ambi.to_static(lambda x: x.base)(X), ambi.ConversionError, "base"),
    ],
)
def test_errors_name_their_cause(action, error, text):
    with pytest.raises(error, match=text):
        action()
