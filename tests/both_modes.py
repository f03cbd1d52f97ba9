"""Tests that run one story eagerly and statically, and compare what it observes."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi


def flat(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in flat(item)]
    return [value.numpy().copy() if isinstance(value, ambi.Tensor) else value]


def same_in_both_modes(story):
    """Makes a test of a generator that takes a wrapper and yields what it observes."""

    def test(**parameters):
        observed = []
        for wrap in (lambda f: f, ambi.to_static):
            ambi.random.seed(0)
            observed.append([leaf for seen in story(wrap, **parameters) for leaf in flat(seen)])
        assert observed[0]
        for eager, static in zip(*observed, strict=True):
            if isinstance(eager, np.ndarray):
                assert_allclose(static, eager, rtol=2e-4, atol=2e-5, strict=True)
            else:
                assert static == eager

    signature = inspect.signature(story)
    test.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return test


def leaf(*values):
    x = ambi.asarray(values, dtype="float32")
    x.requires_grad = True
    return x


def count(n):
    return ambi.asarray(n)


def with_backward(wrap, function, inside):
    """`function`, followed by a backward pass from its result."""

    def both(*arguments):
        function(*arguments).backward()

    static = wrap(both if inside else function)
    return static if inside else lambda *arguments: static(*arguments).backward()


both_places = pytest.mark.parametrize("inside", [False, True], ids=["outside", "inside"])
