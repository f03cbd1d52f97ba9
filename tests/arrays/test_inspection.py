"""The Array API standard's entry points, and questions about dtypes."""

import itertools

import numpy as np
import pytest

import ambi

INFO = ambi.__array_namespace_info__()
DTYPES = [*INFO.dtypes(), "float16"]
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]


def test_a_tensor_leads_to_its_namespace():
    x = ambi.ones(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2025.12") is ambi
    assert ambi.__array_api_version__ == "2025.12"
    assert x.to_device(x.device) is x and x.device == INFO.default_device() in INFO.devices()


def test_the_inspection_namespace_tells_the_truth():
    defaults = INFO.default_dtypes()
    found = [ambi.asarray(x).dtype for x in (1.0, 1j, 1)] + [ambi.ones(1).argmax().dtype]
    assert list(defaults.values()) == found
    assert ambi.ones((1,) * INFO.capabilities()["max dimensions"]).ndim == 16
    for kind in (None, "integral", ("bool", "complex floating")):
        assert INFO.dtypes(kind=kind) == np.__array_namespace_info__().dtypes(kind=kind)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_limits_are_numpys(dtype):
    name = "iinfo" if "int" in dtype else "finfo"
    ours, theirs = getattr(ambi, name)(ambi.ones(1, dtype)), getattr(np, name)(dtype)
    for attribute, value in vars(ours).items():
        assert value == getattr(theirs, attribute), attribute
    assert type(ours.max) is (int if "int" in dtype else float)


def test_the_limits_of_bfloat16():
    info = ambi.finfo(ambi.bfloat16)
    limits = [info.max, info.smallest_normal, info.smallest_subnormal, 1 + info.eps]
    assert ambi.bfloat16(limits).view("uint16").tolist() == [0x7F7F, 0x80, 1, 0x3F81]
    assert (info.nmant, info.machep, info.negep, info.epsneg) == (7, -7, -8, 2**-8)
    assert (info.nexp, info.iexp, info.minexp, info.maxexp) == (8, 8, -126, 128)
    assert (info.precision, info.resolution) == (2, 0.01)
    assert ambi.issubdtype("bfloat16", ambi.floating) and not ambi.issubdtype("bfloat16", "float16")


def test_kinds_and_casts_are_numpys():
    for a in DTYPES:
        for kind in [*KINDS, ("bool", "complex floating")]:
            assert ambi.isdtype(ambi.dtype(a), kind) == np.isdtype(np.dtype(a), kind)
        for family in (ambi.integer, ambi.unsignedinteger, ambi.inexact, ambi.number, np.float32):
            assert ambi.issubdtype(ambi.dtype(a), family) == np.issubdtype(a, family)
    for a, b, rule in itertools.product(DTYPES, DTYPES, ["no", "safe", "same_kind", "unsafe"]):
        assert ambi.can_cast(a, b, rule) == np.can_cast(a, b, rule), (a, b, rule)


def test_result_type_is_that_of_an_operation():
    for a, b in itertools.product(DTYPES, [True, 1, 1.0, 1j, np.float64(1), np.ones(1, "uint8")]):
        assert ambi.result_type(a, b) == ambi.where(True, ambi.ones(1, a), b).dtype
    assert ambi.result_type(ambi.ones(1, "int8"), ambi.uint8, np.int32) == "int32"


def test_questions_about_dtypes_capture():
    def function(x):
        x = x.astype(ambi.result_type(x, 1.0)) if ambi.isdtype(x.dtype, "integral") else x
        return ambi.float64(x) + ambi.finfo(x).eps * ambi.size(x, 0)

    for x in (ambi.arange(2), ambi.ones(2, "float16")):
        assert ambi.to_static(function)(x).tolist() == function(x).tolist()


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda: ambi.ones(1).__array_namespace__(api_version="2020.1"), ValueError, "2025.12"),
        (lambda: ambi.ones(1).to_device("cuda"), ValueError, "'cpu'"),
        (lambda: ambi.ones(1).to_device("cpu", stream=1), ValueError, "stream"),
        (lambda: INFO.dtypes(device="cuda"), ValueError, "'cpu'"),
        (lambda: ambi.finfo("int8"), ValueError, "finfo: int8"),
        (lambda: ambi.iinfo(bool), ValueError, "iinfo: bool"),
        (lambda: ambi.isdtype("int8", "integer"), ValueError, "'integral'"),
        (lambda: ambi.isdtype(ambi.ones(1), "bool"), TypeError, "not a dtype"),
        (lambda: ambi.can_cast(1, "int8"), TypeError, "not a dtype"),
        (lambda: ambi.result_type(), ValueError, "at least one"),
        (lambda: ambi.result_type(None), TypeError, "None"),
    ],
)
def test_errors_name_their_cause(action, error, text):
    with pytest.raises(error, match=text):
        action()
