"""Samplers, as functions of their parameters once the seed is fixed.

NumPy draws other numbers, so a reference starts from Ambi's plainest draw: standard noise, an
order, or the same sampler on dense float64 parameters. test_distributions.py judges those.
"""

import numpy as np
from table import ALL, Input, Row

import ambi
import ambi.nn.functional as F
from ambi.random import default_rng

LOCATION, SCALE, CHANCE = Input((3, 4)), Input((4,), 0.5, 3), Input((3, 4), 0.1, 0.9)
LOW = Input((3, 4), -3, 0)


def seeded(name, **keywords):
    return lambda *arguments: getattr(default_rng(0), name)(*arguments, **keywords)


def plain(name, **keywords):
    return lambda *arguments: seeded(name, **keywords)(*arguments).numpy()


def stretched(name, inputs, formula, standard=None):
    """`formula` makes the values from noise of location 0 and scale 1, and the parameters."""

    def reference(*parameters):
        size = np.broadcast_shapes(*(p.shape for p in parameters))
        return formula(plain(standard or name, size=size, dtype="float64")(), *parameters)

    function = seeded(name, dtype="float64")
    return Row(name, function, reference, inputs, empty=[0], scalar=True, result="float64")


def by_itself(name, inputs, dtypes=("float16", "float32", "float64"), **keywords):
    """Finite differences would see the jumps of rejection, or whole numbers."""
    function, reference = seeded(name, **keywords), plain(name, **keywords)
    return Row(name, function, reference, inputs, dtypes=dtypes, differentiable=False, empty=[0])


def sized(name, general, *parameters, spread=False):
    """A sampler with no parameters, which takes its size from a tensor."""

    def function(x):
        return seeded(name, dtype=x.dtype)(*(x.shape if spread else [x.shape]))

    def reference(x):
        return plain(general, dtype="float64")(*parameters, x.shape)

    return Row(
        name, function, reference, [LOW], dtypes=["float64"], differentiable=False, empty=[0]
    )


def shuffled(x):
    x = x.copy()
    default_rng(0).shuffle(x, axis=1)
    return x


def dropout(x):
    ambi.random.seed(0)
    return F.dropout(x, 0.25)


def shares(x):
    return x / x.sum(-1, keepdims=True)


ROWS = [
    sized("random", "uniform", 0, 1),
    sized("rand", "uniform", 0, 1, spread=True),
    sized("standard_normal", "normal", 0, 1),
    sized("randn", "normal", 0, 1, spread=True),
    sized("standard_exponential", "exponential", 1),
    Row("dropout", dropout, lambda x: x * dropout(np.ones(x.shape)).numpy(), [LOW], empty=[0]),
    Row("shuffle", shuffled, lambda x: x[:, plain("permutation")(x.shape[1])], [LOW], empty=[0]),
    stretched("uniform", [LOW, SCALE], lambda u, low, high: low + (high - low) * u),
    *[
        stretched(name, [LOCATION, SCALE], lambda z, loc, scale: loc + scale * z)
        for name in ("normal", "laplace", "logistic", "gumbel")
    ],
    stretched("lognormal", [LOCATION, SCALE], lambda z, m, s: np.exp(m + s * z), "normal"),
    stretched("exponential", [CHANCE], lambda z, scale: scale * z),
    Row(
        "gamma",
        lambda scale: default_rng(0).gamma(0.7, scale),
        lambda scale: scale * plain("gamma", dtype="float64")(0.7, 1, scale.shape),
        [CHANCE],
        empty=[0],
        scalar=True,
    ),
    *[by_itself(name, [CHANCE]) for name in ("standard_gamma", "chisquare", "dirichlet")],
    *[by_itself(name, [CHANCE]) for name in ("bernoulli", "geometric", "categorical")],
    by_itself("standard_t", [Input((3, 4), 1, 9)]),
    by_itself("beta", [CHANCE, SCALE]),
    by_itself("poisson", [Input((3, 4), 0, 30)]),
    by_itself("binomial", [Input((3, 4), 0, 99, dtype="int64"), Input((4,), 0, 1)]),
    by_itself("randint", [LOW, Input((4,), 1, 99)], dtypes=("int8", "int64")),
    Row(
        "multinomial",
        lambda n, x: default_rng(0).multinomial(n, shares(x)),
        lambda n, x: plain("multinomial")(n, shares(x)),
        [Input((3,), 0, 99, dtype="int64"), CHANCE],
        dtypes=("float64",),
        differentiable=False,
        empty=[0, 1],
    ),
    Row(
        "choice",
        seeded("choice", size=(2, 3), axis=1),
        lambda x: x[:, plain("randint", size=(2, 3))(x.shape[1])],
        [LOCATION],
        dtypes=ALL,
        empty=[0],
    ),
    Row(
        "permutation",
        seeded("permutation"),
        lambda x: x[plain("permutation")(len(x))],
        [LOCATION],
        dtypes=ALL,
        empty=[0],
    ),
]
