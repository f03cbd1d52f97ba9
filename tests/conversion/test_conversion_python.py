"""On Python's own values, converted code does exactly what the original does."""

import argparse
import contextlib
import dataclasses
import difflib
import inspect
import textwrap

import pytest

from ambi.static._code import source as _source
from ambi.static._rewriting import compilation as _compilation
from ambi.static._rewriting.conversion import convert

CASES = []
counter = 0


def case(function):
    CASES.append(function)
    return function


class Noisy:
    def __init__(self, log, truth):
        self.log, self.truth = log, truth

    def __bool__(self):
        self.log.append(("bool", self.truth))
        return self.truth

    def __enter__(self):
        self.log.append("enter")
        return self

    def __exit__(self, kind, error, trace):
        self.log.append(kind)
        if not self.truth:
            raise KeyError("on the way out")
        return True


@case
def truth_is_asked_once(log, n):
    yes, no = Noisy(log, True), Noisy(log, False)
    if (yes and no) or not (no or n):
        log.append("taken")
    return (no and yes) is no, (no or yes) is yes, 1 if (yes if n else no) else 2


@case
def jumps_through_handlers(log, n):
    for i in range(4):
        try:
            try:
                if i == n:
                    return "early"
                if i == 1:
                    continue
            finally:
                log.append(i)
                if i == 2:
                    raise ValueError
        except ValueError:
            log.append("cancelled")
        else:
            log.append("else")
    else:
        log.append("no break")
    return "late"


@case
def a_manager_cancels_a_return(log, n):
    with Noisy(log, True), Noisy(log, bool(n)):
        if n < 2:
            return "inside"
        raise ValueError
    return "after"


@case
def finally_has_the_last_word(log, n):
    for i in range(3):
        try:
            if i == n:
                return i
        finally:
            if i == 0:
                continue  # noqa: B012
    return -1


@case
def unbound_variables(log, n):
    if n:
        value = n
    if n == 2:
        del value
    for _ in range(2):
        log.append(value)
        value += 1


@case
def scopes_of_comprehensions(log, n):
    i = "outer"
    late = [lambda: i for i in range(n)]  # noqa: B023
    early = [lambda i=i, *, k=-i: (i, k) for i in range(n)]
    squares = {(last := j): j * j for j in range(n + 1) if j != 1 for _ in "ab"}
    lazy = (log.append(k) or k for k in range(3))
    return i, [f() for f in late + early], squares, last, next(lazy), {j % 2 for j in squares}


@case
def consumed_generators(log, n):
    def noted(value):
        log.append(value)
        return value

    return (
        any(noted(i) == n for i in range(3)),
        all(noted(i) < n for i in range(3)),
        sum(([i] for i in range(n)), start=[9]),
        min((i for i in range(n)), key=lambda i: -i, default="none"),
        sorted((str(i) for i in range(n)), reverse=True),
    )


@case
def a_list_that_grows_under_its_loop(log, n):
    work = [n]
    for position, item in enumerate(work, 5):
        if item:
            work += [item - 1]
        log.append((position, item))
    return [pair for pair in zip(work, reversed(work), "abc", strict=False)]  # noqa: C416


@case
def text(log, n):
    name = "é"
    return f"{n:>{n + 2}}{name!a}{n=}{{}}", "%s-%03d" % (name, n), n % 2, "{0[0]}".format([n])  # noqa: UP030, UP031, UP032


@case
def patterns(log, n):
    match [None, (1, 2, 3), {"k": 1.5}, "other"][n]:
        case None | True:
            return "singleton"
        case (first, *rest) if first > 1:
            return "guarded"
        case {"k": float(value)}:
            return value
        case (_, *_):
            return first, rest
        case anything:
            return anything


@case
def nested_definitions(log, n):
    global counter
    counter = 0
    if n:

        @dataclasses.dataclass
        class Point:
            x: int = n
            __hidden = 5

            def moved(self):
                """Its docstring."""
                global counter
                if self.x > 1:
                    counter += 1
                    return Point(self.x + self.__hidden)
                return self

        log += [repr(Point().moved()), Point.moved.__doc__, (lambda: 0).__qualname__]
    return counter


@case
def an_assertion(log, n):
    try:
        assert n, log.append("message") or "zero"
    except AssertionError as error:
        return str(error).splitlines()[0]
    return sorted(vars(Noisy(log, True)))


@case
def its_own_variables(log, n):
    if n:
        other = n
    return sorted(locals())


def outcome(function, n):
    log = []
    try:
        return function(log, n), log
    except Exception as error:
        return type(error), str(error), log


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_converted_code_acts_as_the_original(function):
    assert convert(function).__code__ is not function.__code__
    for n in range(4):
        assert outcome(convert(function), n) == outcome(function, n)


def use_the_standard_library():
    parser = argparse.ArgumentParser(prog="tool")
    parser.add_argument("--size", type=int, nargs="+", choices=range(5))
    old, new = (
        inspect.cleandoc(contextlib.suppress.__doc__),
        inspect.cleandoc(textwrap.fill.__doc__),
    )
    return (
        vars(parser.parse_args(["--si", "1", "3"])),
        list(difflib.ndiff(textwrap.wrap(old, 60)[:2], textwrap.wrap(new, 60)[:2])),
    )


def test_converted_library_code_acts_as_the_original(monkeypatch):
    def is_library(file, original=_source.is_library):
        return original(file) and not file.endswith(("argparse.py", "difflib.py", "textwrap.py"))

    monkeypatch.setattr(_source, "is_library", is_library)
    monkeypatch.setattr(_compilation, "is_library", is_library)
    monkeypatch.setattr("ambi.static._rewriting.conversion._converted", converted := {})
    assert convert(use_the_standard_library)() == use_the_standard_library()
    assert sum(map(inspect.iscode, converted.values())) > 25
