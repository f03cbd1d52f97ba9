"""DLPack in both directions, with versioned and unversioned capsules."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi

DTYPES = [*ambi.__array_namespace_info__().dtypes(), "float16"]


class Modern:
    """Hides all of an array but the protocol."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Legacy:
    """A producer from before version 1."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def field(capsule, kind, offset):
    """A field of the structure in a versioned capsule."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return kind.from_address(pointer(capsule, b"dltensor_versioned") + offset)


MAJOR, FLAGS = (ctypes.c_uint32, 0), (ctypes.c_uint64, 24)
DEVICE, LANES, STRIDES = (ctypes.c_int32, 40), (ctypes.c_uint16, 54), (ctypes.c_void_p, 64)


@pytest.mark.parametrize("producer", [Modern, Legacy])
@pytest.mark.parametrize("dtype", DTYPES)
def test_memory_is_shared_both_ways(producer, dtype):
    whole = np.arange(24).reshape(2, 3, 4).astype(dtype)
    for array in (whole, whole.T, whole[::-1, 1:, ::2], whole[1, 2, 3, ...], whole[:0]):
        tensor = ambi.from_dlpack(producer(array))
        back = np.from_dlpack(producer(tensor))
        assert tensor.dtype == dtype
        assert_array_equal(back, array, strict=True)
        assert array.size == 0 or np.shares_memory(back, array)
    ambi.from_dlpack(producer(whole))[1] = 0
    assert not whole[1].any()


def test_bfloat16_travels():
    x = ambi.asarray([1.5, -2], "bfloat16")
    twin = ambi.from_dlpack(Modern(x))
    assert (twin.dtype, twin.tolist(), ambi.shares_memory(x, twin)) == ("bfloat16", [1.5, -2], True)


def test_the_capsule_follows_max_version():
    x = ambi.ones(2)
    assert x.__dlpack_device__() == (1, 0)
    for version, name in [(None, ""), ((0, 8), ""), ((1, 0), "_versioned"), ((2, 0), "_versioned")]:
        assert f'"dltensor{name}"' in repr(x.__dlpack__(max_version=version))


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_memory_lives_exactly_as_long_as_its_users(version):
    array = np.arange(3.0)
    alive = weakref.ref(array)
    unused, capsule = (ambi.asarray(array).__dlpack__(max_version=version) for _ in range(2))
    tensor = ambi.from_dlpack(capsule)
    with pytest.raises(ValueError, match="used"):
        ambi.from_dlpack(capsule)
    del array, unused, capsule
    gc.collect()
    assert alive() is not None and tensor.tolist() == [0, 1, 2]
    del tensor
    assert alive() is None


def test_read_only_memory_stays_so():
    frozen = np.ones(2)
    frozen.flags.writeable = False
    tensor = ambi.from_dlpack(frozen)
    assert not tensor.flags.writeable and not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    assert ambi.from_dlpack(tensor.__dlpack__(copy=True)).flags.writeable


def test_copies_are_made_on_request_only():
    x = ambi.ones(3)
    for source in (x, Modern(x), Legacy(x)):
        assert not ambi.shares_memory(ambi.from_dlpack(source, copy=True), x)
        assert ambi.shares_memory(ambi.from_dlpack(source, device="cpu", copy=False), x)
    assert not np.shares_memory(np.from_dlpack(x, copy=True), x)
    capsule = x.__dlpack__(max_version=(1, 0), copy=True)
    assert field(capsule, *FLAGS).value == 2


def test_unaligned_memory_is_copied():
    array = np.zeros(49, np.uint8)[1:].view(np.float64).reshape(2, 3)
    array[...] = [[1, 2, 3], [4, 5, 6]]
    assert_array_equal(ambi.from_dlpack(array.T), array.T)
    with pytest.raises(BufferError, match="aligned"):
        ambi.from_dlpack(array, copy=False)


def test_no_strides_mean_c_order():
    capsule = ambi.arange(6).reshape(2, 3).__dlpack__(max_version=(1, 0))
    field(capsule, *STRIDES).value = None
    assert ambi.from_dlpack(capsule).tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("place", "text"), [(MAJOR, "version"), (DEVICE, "device"), (LANES, "lanes")]
)
def test_a_refused_capsule_is_left_to_its_owner(place, text):
    capsule = ambi.ones(2).__dlpack__(max_version=(1, 0))
    field(capsule, *place).value = 2
    with pytest.raises(BufferError, match=text):
        ambi.from_dlpack(capsule)
    field(capsule, *place).value = 1
    assert ambi.from_dlpack(capsule).tolist() == [1, 1]


def test_bad_requests_are_refused():
    x = ambi.ones(2)
    for action, error in [
        (lambda: x.__dlpack__(dl_device=(2, 0)), BufferError),
        (lambda: x.__dlpack__(stream=1), ValueError),
        (lambda: x.__dlpack__(max_version=1), TypeError),
        (lambda: ambi.from_dlpack([1]), AttributeError),
        (lambda: ambi.from_dlpack(np.ones((1,) * 17)), BufferError),
        (lambda: ambi.from_dlpack(x, device="cuda"), ValueError),
    ]:
        with pytest.raises(error):
            action()


def test_a_tensor_keeps_its_gradients_and_a_program_follows_an_array():
    x, array = ambi.nn.Parameter(ambi.ones(2)), np.ones(2, np.float32)
    function = ambi.to_static(lambda x: ambi.from_dlpack(x) * ambi.from_dlpack(array))
    function(x).backward()
    array[0] = 5
    function(x).backward()
    assert x.grad.tolist() == [6, 2]
    hidden = Modern(array)
    with pytest.raises(ambi.ConversionError, match="from_dlpack"):
        ambi.to_static(lambda x: x * ambi.from_dlpack(hidden))(x)
