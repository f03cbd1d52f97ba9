"""NumPy's helpers that work element by element in Python, and errstate."""

import math

import numpy as np
import pytest

import ambi


@pytest.mark.parametrize("name", ["ndenumerate", "vectorize"])
def test_what_hands_out_scalars_is_left_to_numpy(name):
    with pytest.raises(AttributeError, match=f"`np.{name}"):
        getattr(ambi, name)


def test_numpy_hands_out_a_tensors_elements_as_scalars():
    table, keys = {1: 5, 2: 6}, ambi.asarray([1, 2])
    assert np.vectorize(lambda key: table.get(key, 0))(keys).tolist() == [5, 6]
    assert {place: table[key] for place, key in np.ndenumerate(keys)} == {(0,): 5, (1,): 6}
    roots = np.vectorize(math.sqrt)(ambi.asarray([0.1, 1e300], "float64"))
    assert roots.tolist() == [math.sqrt(0.1), 1e150]


def test_errstate_only_ignores():
    with ambi.errstate(divide="ignore", invalid=None):
        assert ambi.ones(()) / 0 == ambi.inf
    with pytest.raises(ValueError, match="isfinite"), ambi.errstate(all="raise"):
        pass
    with pytest.raises(TypeError, match="overflow"), ambi.errstate(overflow="ignore"):
        pass
