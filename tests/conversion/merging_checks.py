"""What the tests of merging share: values to merge, and ways to make a test of a function."""

import collections
import dataclasses
import inspect

import pytest

import ambi

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Cache:
    keys: ambi.Tensor
    steps: int = 0


def plain(value):
    """A result as Python values, with the type of each part."""
    if isinstance(value, ambi.Tensor):
        return value.dtype.name, value.tolist()
    if dataclasses.is_dataclass(value):
        return type(value), plain(vars(value))
    if isinstance(value, dict):
        return type(value), [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, (tuple, list)):
        return type(value), [plain(item) for item in value]
    return type(value), value


def agrees(*inputs):
    """Turns a function of a tensor into a test that one capture of it does what it does eagerly."""

    def make(function):
        def test():
            converted = ambi.to_static(function)
            for value in inputs:
                expected = plain(function(ambi.asarray(value)))
                assert plain(converted(ambi.asarray(value))) == expected
            assert converted.capture_count == 1

        return test

    return make


def refused(message):
    """Turns a function into a test that it is refused at its line that ends in `# here`."""

    def make(function):
        def test():
            lines, first = inspect.getsourcelines(function)
            line = first + next(i for i, text in enumerate(lines) if text.endswith("# here\n"))
            with pytest.raises(ambi.ConversionError, match=message) as raised:
                ambi.to_static(function)(ambi.asarray(3.0))
            assert f'{function.__code__.co_filename}", line {line}\n' in str(raised.value)

        return test

    return make


either_sign = agrees(3.0, -2.0)
any_turns = agrees(0.0, 1.0, 4.0)
