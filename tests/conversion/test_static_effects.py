"""Printing, raising and formatting in a static function, which happen when its program runs."""

import contextlib
import dataclasses
import gc
import io
import sys
import weakref

import numpy as np
import pytest

import ambi
from ambi import nn


@dataclasses.dataclass
class Pair:
    name: str
    value: object


class Unusual(Exception):
    def __init__(self, code, value):
        super().__init__(f"code {code}: {value}")
        self.code, self.value = code, value


WEIGHT = nn.Parameter(ambi.ones(1))


def report(x):
    print("start", x, [x, (x.sum().item(), WEIGHT)], Pair("a", x[0]), sep=" | ")
    y = x.copy()
    text = f"{y} {y.sum():.2f} {y!r:>40} {x.shape[0]}"
    y += 1
    print(text + "!", "%d %s" % (int(x[0]), y), "{} {v}".format(x.numpy(), v=x.numpy()[0]))  # noqa: UP031, UP032
    halves = []
    while y.sum() > 1:
        y = y / 2
        halves.append(y.sum())
        print(len(halves), str(y).upper(), end=";\n", file=sys.stderr)
    print(halves)
    print()
    return f"{len(halves)} halvings"


def test_what_is_printed_is_what_eager_code_prints(capsys):
    static = ambi.to_static(report)
    for values in [[1.0, 2.0], [-3.0, 0.5], [40.0, 2.0]]:
        expected = report(ambi.asarray(values)), capsys.readouterr()
        assert (static(ambi.asarray(values)), capsys.readouterr()) == expected
    assert static.capture_count == 1


def test_a_capture_prints_nothing_and_a_backward_pass_does_not_print_again(capsys):
    @ambi.to_static
    def cube(x):
        while x < 10:
            print(x.item())
            x = x * x * x
        return x

    x = ambi.asarray(2.0)
    x.requires_grad = True
    cube.program(x)
    assert capsys.readouterr().out == ""
    (slope,) = ambi.autograd.grad(cube(x), x, create_graph=True)
    slope.backward()
    assert capsys.readouterr().out == "2.0\n8.0\n" and x.grad.item() == 72 * 2**7


def test_an_exception_keeps_its_class_its_contents_and_its_line():
    @ambi.to_static
    def check(x):
        assert x.min() > -10, f"{x.min()} is far too small"
        if x.max() > 1:
            raise Unusual(7, x.max()) from KeyError("cause")
        return x * 2

    assert check(ambi.asarray([1, 0])).tolist() == [2, 0]
    for largest in (2, 3):
        with pytest.raises(Unusual) as caught:
            check(ambi.asarray([largest, 0]))
        error = caught.value
        assert (str(error), error.code, error.value.item()) == (f"code 7: {largest}", 7, largest)
        assert type(error.__cause__) is KeyError and "raise Unusual(7" in error.__notes__[0]
    with pytest.raises(AssertionError, match=r"^-11 is far too small"):
        check(ambi.asarray([-11, 0]))
    assert check.capture_count == 1


def test_an_exception_keeps_its_special_fields_and_its_context():
    @ambi.to_static
    def read(x):
        if x < 0:
            try:
                {}["path"]
            except KeyError:
                raise FileNotFoundError(2, "missing", "a.txt")  # noqa: B904

    with pytest.raises(FileNotFoundError) as caught:
        read(ambi.asarray(-1))
    assert caught.value.filename == "a.txt" and type(caught.value.__context__) is KeyError


def test_nothing_after_a_raise_happens(capsys):
    total = ambi.zeros(())

    @ambi.to_static
    def add(x):
        print("before")
        if ambi.isnan(x):
            raise ValueError("not a number")
        total[...] += x
        print("after")

    add(ambi.asarray(2.0))
    with pytest.raises(ValueError, match="not a number"):
        add(ambi.asarray(np.nan))
    assert total.item() == 2 and capsys.readouterr().out == "before\nafter\nbefore\n"


def test_a_check_of_sizes_waits_for_the_assertion_before_it():
    @ambi.to_static
    def first_positive(x):
        chosen = x[x > 0]
        if len(chosen) == 0:
            raise LookupError("none")
        return chosen[0]

    assert first_positive(ambi.asarray([-1, 4])).item() == 4
    with pytest.raises(LookupError, match="none"):
        first_positive(ambi.asarray([-1, -4]))


class Shows:
    def __init__(self, x):
        self.x = x

    def __repr__(self):
        return "Shows(" + self.x.__repr__() + ")"


@pytest.mark.parametrize(
    "function",
    [
        lambda x: len(f"{x}"),
        lambda x: f"{x}" == "[1. 1.]",
        lambda x: f"{x}".split(),
        lambda x: print(x, file=io.StringIO()),
        lambda x: print(Shows(x)),
        lambda x: "{} {}".format(Shows(1), x),  # noqa: UP032
    ],
)
def test_text_that_python_would_look_at_is_refused(function):
    with pytest.raises(ambi.ConversionError, match=rf"line {function.__code__.co_firstlineno}\n"):
        ambi.to_static(function)(ambi.ones(2))


def test_printing_to_a_stream_that_the_function_sets_is_refused():
    def quiet(x):
        with contextlib.redirect_stdout(io.StringIO()):
            print(x)

    with pytest.raises(ambi.ConversionError, match="redirect outside"):
        ambi.to_static(quiet)(ambi.ones(2))


def test_a_lazy_string_is_a_string():
    kinds = ambi.to_static(lambda x: (isinstance(f"{x}", str), type(f"{x}") is str))
    assert kinds(ambi.ones(2)) == (True, True)


def test_a_program_keeps_the_text_as_data():
    program = ambi.to_static(lambda x: print(f"{{x}} is {x}", x.sum())).program(ambi.ones(2))
    assert r'text="{{x} is {0} {1}\n"' in str(program)


def test_an_effect_does_not_keep_its_module_alive():
    class Checked(nn.Module):
        def forward(self, x):
            if x < 0:
                raise ValueError(self)
            return x

    module = Checked()
    module.hybridize()
    module(ambi.asarray(1.0))
    alive = weakref.ref(module)
    del module
    gc.collect()
    assert alive() is None
