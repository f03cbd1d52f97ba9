"""The samplers as distributions, and their gradients as estimates of those of expectations.

Seeds are fixed. Each comparison would fail by chance about once in 30,000 seeds.
"""

import itertools
import math
from math import exp, inf, lgamma, log, pi, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
from ambi import random

COUNT = 200_000
SIGMAS = 4.2


def assert_fits(counts, probabilities):
    """Pearson's chi-square test, with the rarest cells taken together."""
    counts, expected = np.asarray(counts), np.asarray(probabilities) * np.sum(counts)
    assert not counts[expected == 0].any()
    common = expected >= 10
    seen = np.append(counts[common], counts[~common].sum())
    wanted = np.append(expected[common], max(counts.sum() - expected[common].sum(), 1))
    cells = common.sum()
    ratio = ((seen - wanted) ** 2 / wanted).sum() / cells
    assert (ratio ** (1 / 3) - 1) * sqrt(4.5 * cells) < SIGMAS  # after Wilson and Hilferty


def assert_uniform(quantiles):
    """Kolmogorov and Smirnov's test, and Pearson's on cells that shrink toward both tails."""
    quantiles = np.sort(quantiles, axis=None)
    gaps = quantiles - (np.arange(quantiles.size) + 0.5) / quantiles.size
    assert np.abs(gaps).max() < 2.35 / sqrt(quantiles.size)
    edges = np.array([0, *(1 / (1 + np.exp(np.linspace(9, -9, 61)))), 1])
    assert_fits(np.histogram(quantiles, edges)[0], np.diff(edges))


def normal_cdf(z):
    grid = np.linspace(-8, 8, 16001)
    return np.interp(z, grid, [math.erfc(-x / sqrt(2)) / 2 for x in grid])


def gamma_cdf(a, x):
    term, total = np.ones_like(x), np.ones_like(x)
    n = 0
    while (term > 1e-17 * total).any():
        n += 1
        term *= x / (a + n)
        total += term
    return np.exp(a * np.log(x) - x - lgamma(a + 1)) * total


REAL = {
    "uniform": ((-1, 3), lambda x: (x + 1) / 4),
    "normal": ((5, 2), lambda x: normal_cdf((x - 5) / 2)),
    "lognormal": ((1, 2), lambda x: normal_cdf((np.log(x) - 1) / 2)),
    "laplace": ((1, 2), lambda x: 0.5 - np.sign(x - 1) * np.expm1(-abs(x - 1) / 2) / 2),
    "logistic": ((1, 2), lambda x: 1 / (1 + np.exp((1 - x) / 2))),
    "gumbel": ((1, 2), lambda x: np.exp(-np.exp((1 - x) / 2))),
    "exponential": ((3,), lambda x: -np.expm1(-x / 3)),
    "gamma-0.2": ((0.2, 3), lambda x: gamma_cdf(0.2, x / 3 + 1e-300)),
    "gamma-1": ((1, 3), lambda x: -np.expm1(-x / 3)),
    "gamma-7.5": ((7.5, 3), lambda x: gamma_cdf(7.5, x / 3)),
    "chisquare": ((3,), lambda x: gamma_cdf(1.5, x / 2)),
    "beta-0.5": ((0.5, 0.5), lambda x: np.arcsin(np.sqrt(x)) * 2 / pi),
    "beta-0.3": ((0.3, 2), lambda x: x**0.3 * (1.3 - 0.3 * x)),
    "beta-3": ((3, 2), lambda x: x**3 * (4 - 3 * x)),
    "standard_t-1": ((1,), lambda x: 0.5 + np.arctan(x) / pi),
    "standard_t-2": ((2,), lambda x: 0.5 + x / np.sqrt(8 + 4 * x * x)),
    "standard_t-inf": ((inf,), normal_cdf),
}


@pytest.mark.parametrize("name", REAL)
def test_real_distributions(name):
    parameters, cdf = REAL[name]
    sample = getattr(random, name.partition("-")[0])
    for dtype in ("float64", "float32") if name in ("uniform", "normal") else ("float64",):
        quantiles = cdf(sample(*parameters, COUNT, dtype).numpy().astype("float64"))
        assert_uniform(quantiles)
        cells = np.minimum(quantiles * 8, 7).astype(int)
        assert_fits(np.bincount(cells[::2] * 8 + cells[1::2]), [1 / 64] * 64)  # neighbours


def test_narrow_dtypes_round_the_wide_values_once():
    wide = random.default_rng(0).gumbel(1, 2, 10_000, "float64")
    for dtype in ("float32", "float16", "bfloat16"):
        narrow = random.default_rng(0).gumbel(1, 2, 10_000, dtype)
        assert narrow.tolist() == wide.astype(dtype).tolist()


def test_uniform_never_rounds_up_to_its_bound():
    for dtype, bits in (("bfloat16", 8), ("float16", 11), ("float32", 24), ("float64", 53)):
        step = 2.0 ** (1 - bits)
        values = random.uniform(1, 1 + 4 * step, 10_000, dtype).astype("float64").numpy()
        assert_fits(np.bincount(((values - 1) / step).astype(int), minlength=5), [0.25] * 4 + [0])
        assert 0.99 < random.random(COUNT, dtype).max().item() < 1


def test_extreme_shapes():
    # A gamma value of tiny shape a is as good as u ** (1 / a).
    tiny = random.gamma(1e-3, size=COUNT, dtype="float64").numpy()
    cuts = [0, 1e-300, 1e-200, 1e-100, 1e-10]
    below = [x**1e-3 / math.gamma(1.001) for x in cuts]
    assert_fits(np.histogram(tiny, [*cuts, inf])[0], np.diff([*below, 1]))
    for shape in (1e12, 1e24):
        huge = random.gamma(shape, size=COUNT, dtype="float64").numpy()
        assert_uniform(normal_cdf((huge - shape) / sqrt(shape)))
    for a in (1e-5, 1e-320):
        ends = random.beta(a, 3 * a, COUNT).numpy()
        assert ((ends >= 0) & (ends <= 1)).all()
        assert_fits(np.bincount(ends > 0.5), [0.75, 0.25])
    corners = random.dirichlet(np.array([1, 3, 0]) * 1e-100, COUNT, "float32").numpy()
    assert_fits(corners.sum(0, dtype="float64"), [0.25, 0.75, 0])
    limits = random.gamma(np.array([0, -0.0, 1e308, inf, math.nan]))
    assert_array_equal(limits.numpy(), [0, 0, 1e308, inf, math.nan])
    assert random.beta(1e308, 1e308).item() == 0.5


def test_dirichlet():
    x = random.dirichlet([0.3, 1, 1], COUNT, "float64").numpy()
    assert_allclose(x.sum(1), 1, rtol=1e-14)
    assert_uniform(REAL["beta-0.3"][1](x[:, 0]))
    assert_uniform(x[:, 1] / (x[:, 1] + x[:, 2]))


def poisson_masses(mean, count):
    return [exp(k * log(mean) - mean - lgamma(k + 1)) for k in range(count)]


def binomial_masses(n, p):
    return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


def assert_counts(values, masses):
    assert_fits(np.bincount(np.asarray(values), minlength=len(masses)), masses)


def test_poisson():
    for mean in (0.01, 3, 9.99, 10, 14.5, 700.3):
        assert_counts(random.poisson(mean, 5 * COUNT), poisson_masses(mean, 1000))
    for mean in (10**13, 9 * 10**18):
        values = random.poisson(float(mean), COUNT).numpy()
        assert_uniform(normal_cdf((values - mean) / sqrt(mean)))
        assert_counts(values % 8, [1 / 8] * 8)
    assert not random.poisson(0, 100).any()


def test_binomial():
    for n, p in ((1, 0.3), (19, 0.5), (20, 0.5), (500, 0.99), (500, 0.021), (300, 0.7)):
        assert_counts(random.binomial(n, p, 5 * COUNT), binomial_masses(n, p))
    n = 2**53 - 1
    assert_counts(random.binomial(n, 3 / n, COUNT), poisson_masses(3, 30))
    assert_uniform(normal_cdf((random.binomial(n, 0.5, COUNT).numpy() - n / 2) / sqrt(n / 4)))
    assert random.binomial([0, 7, n, n], [0.5, 0, 0, 1]).tolist() == [0, 0, 0, n]


def test_geometric_and_bernoulli():
    assert_counts(random.geometric(0.2, COUNT), [0] + [0.2 * 0.8**k for k in range(100)])
    assert_uniform(-np.expm1(-1e-15 * random.geometric(1e-15, COUNT).numpy()))
    assert random.geometric(np.array([1, 1e-300])).tolist() == [1, 2**63 - 1]
    flips = random.bernoulli([0.0, 0.3, 1.0], (COUNT, 3)).numpy()
    for column, p in zip(flips.T, (0, 0.3, 1), strict=True):
        assert_counts(column, [1 - p, p])


def test_integers_are_even_over_any_range():
    assert_counts(random.randint(-3, 4, COUNT) + 3, [1 / 7] * 7)
    assert_counts(random.randint(255, size=COUNT, dtype="uint8", endpoint=True), [1 / 256] * 256)
    assert_counts(random.randint(2, size=COUNT, dtype="bool"), [0.5, 0.5])
    for low, high, dtype in ((-(2**63), 2**63, "int64"), (0, 2**64, "uint64")):
        assert_uniform((random.randint(low, high, COUNT, dtype).numpy() - float(low)) / 2.0**64)
    # Scaling 64 bits to this range without rejection would make every third value twice as likely.
    values = random.randint(3 * 2**62, size=COUNT, dtype="uint64").numpy()
    assert_counts((values % 3).astype(int), [1 / 3] * 3)
    assert random.randint(2**64 - 2, 2**64 - 1, dtype="uint64").item() == 2**64 - 2
    assert random.randint(2**53 + 1, 2**53 + 2).item() == 2**53 + 1


def test_multinomial():
    p = np.array([0, 0.1, 0.25, 0, 0.4, 0.25, 0])
    counts = random.multinomial([5, 200], p, (COUNT // 4, 2)).numpy()
    assert (counts.sum(-1) == [5, 200]).all()
    for row, n in enumerate((5, 200)):
        for group in ([0, 3, 6], [1], [4], [2, 5]):
            assert_counts(counts[:, row, group].sum(1), binomial_masses(n, p[group].sum()))
    p = np.arange(3001) / np.arange(3001).sum()
    assert_fits(random.multinomial(10**12, p).numpy(), p)


def test_categorical():
    p = np.array([[0, 0.1, 0.6, 0.3], [0.5, 0.25, 0.25, 0]])
    logits = ambi.log(p) + 1e4
    for draws in (
        random.categorical(logits, (COUNT, 2)).numpy().T,
        random.categorical(logits.T[:, :, None], (2, COUNT), axis=0).numpy(),
        random.categorical(p=np.tile((p * 20).astype("uint8"), (COUNT // 4, 1, 1))).numpy().T,
        [random.choice(4, COUNT, p=row) for row in p],
    ):
        for values, masses in zip(draws, p, strict=True):
            assert_counts(values, masses)
    assert random.categorical(p=np.array([0, 5e-324, 0]), size=99).tolist() == [1] * 99


def test_a_class_among_millions_keeps_its_share():
    """Running sums in the dtype of the weights would stall after a few hundred."""
    logits = ambi.broadcast_to(ambi.zeros((), dtype="bfloat16"), (2**22,))
    values = random.categorical(logits, 20_000).numpy()
    assert_uniform(values / 2**22)
    assert_counts(values % 16, [1 / 16] * 16)


def assert_orders(draw, probability, population, count):
    orders = list(itertools.permutations(range(population), count))
    drawn = [orders.index(tuple(draw().tolist())) for _ in range(4000)]
    assert_counts(drawn, [probability(order) for order in orders])


def test_selections_without_replacement():
    assert_orders(lambda: random.permutation(4), lambda _: 1 / 24, 4, 4)
    assert_orders(lambda: random.choice(5, 2, False), lambda _: 1 / 20, 5, 2)
    p = np.array([0.1, 0.6, 0, 0.3])
    in_turn = lambda order: p[order[0]] * p[order[1]] / (1 - p[order[0]])  # noqa: E731
    assert_orders(lambda: random.choice(4, 2, False, p), in_turn, 4, 2)
    order = random.permutation(COUNT).numpy()
    assert_array_equal(np.sort(order), np.arange(COUNT))
    assert_counts(order * 8 // COUNT * 8 + np.arange(COUNT) * 8 // COUNT, [1 / 64] * 64)
    for population in (8 * COUNT, 2**62):
        picked = random.choice(population, COUNT, False).numpy()
        assert np.unique(picked).size == COUNT
        assert_uniform(picked / population)


EULER = 0.5772156649015329
SECOND_MOMENTS = [
    ("uniform", (-1, 3), lambda a, b: (a * a + a * b + b * b) / 3),
    ("normal", (1, 2), lambda m, s: m * m + s * s),
    ("lognormal", (0.2, 0.4), lambda m, s: exp(2 * m + 2 * s * s)),
    ("laplace", (1, 2), lambda m, s: m * m + 2 * s * s),
    ("logistic", (1, 2), lambda m, s: m * m + (pi * s) ** 2 / 3),
    ("gumbel", (1, 2), lambda m, s: (m + EULER * s) ** 2 + (pi * s) ** 2 / 6),
    ("exponential", (2,), lambda s: 2 * s * s),
    *[("gamma", (a, 2), lambda a, s: a * (a + 1) * s * s) for a in (0.05, 2.5, 1e4)],
    ("chisquare", (3,), lambda k: k * (k + 2)),
    ("standard_t", (12,), lambda k: k / (k - 2)),
    *[
        ("beta", shapes, lambda a, b: a * (a + 1) / ((a + b) * (a + b + 1)))
        for shapes in ((0.02, 0.05), (2, 30))
    ],
    ("dirichlet", (0.5, 1, 2), lambda *a: a[0] * (a[0] + 1) / (sum(a) * (sum(a) + 1))),
]


def tracked(value, count):
    x = ambi.full(count, value, dtype="float64")
    x.requires_grad = True
    return x


@pytest.mark.parametrize("name, values, moment", SECOND_MOMENTS)
def test_gradients_estimate_those_of_the_second_moment(name, values, moment):
    count = COUNT // 4
    parameters = [tracked(value, count) for value in values]
    if name == "dirichlet":
        x = random.dirichlet(ambi.stack(parameters, 1))[:, 0]
    else:
        x = getattr(random, name)(*parameters)
    (x * x).backward()
    for step, parameter in zip(np.eye(len(values)) * 1e-5, parameters, strict=True):
        expected = (moment(*(values + step)) - moment(*(values - step))) / 2e-5
        estimates = parameter.grad.numpy()
        assert abs(estimates.mean() - expected) < SIGMAS * estimates.std() / sqrt(count)


def test_a_gamma_value_moves_so_as_to_keep_its_quantile():
    for a in (0.03, 1, 6, 11.9, 12, 40):
        shape = tracked(a, 2000)
        x = random.gamma(shape)
        x.backward()
        x, step = x.numpy(), 1e-5 * a
        density = np.exp((a - 1) * np.log(x) - x - lgamma(a))
        expected = (gamma_cdf(a - step, x) - gamma_cdf(a + step, x)) / (2 * step * density)
        assert_allclose(shape.grad.numpy(), expected, rtol=1e-5)


def test_gradients_are_finite_at_extreme_shapes():
    for dtype, tiny, huge in (("float32", 1e-30, 1e30), ("float64", 1e-300, 1e300)):
        for sample in (random.gamma, lambda a: random.beta(a, a[:, ::-1]), random.dirichlet):
            shapes = ambi.asarray([[tiny, 1e-4, 1, huge], [tiny] * 4] * 200, dtype=dtype)
            shapes.requires_grad = True
            (sample(shapes) * ambi.arange(4)).backward()
            assert np.isfinite(shapes.grad.numpy()).all()
    shape = tracked(0, 3)
    random.gamma(shape).backward()
    assert shape.grad.tolist() == [0, 0, 0]


def test_half_values_have_wide_gradients():
    loc = ambi.zeros(())
    loc.requires_grad = True
    random.normal(loc, 1, COUNT, "float16").backward()
    assert loc.grad.item() == COUNT


def test_a_second_derivative_by_a_shape_raises():
    for sample in (random.gamma, random.chisquare, lambda b: random.beta(1, b)):
        second = ambi.grad(ambi.grad(sample))
        for function in (second, ambi.to_static(second)):
            with pytest.raises(RuntimeError, match="only the first derivative"):
                function(ambi.asarray(2.0))
    by_scale = ambi.grad(lambda a, scale: random.default_rng(0).gamma(a, scale), 1)
    by_shape = ambi.grad(lambda a: random.default_rng(0).gamma(a))
    a, scale = ambi.asarray(2.0), ambi.asarray(3.0)
    assert ambi.grad(by_scale)(a, scale).item() == by_shape(a).item() > 0


def test_whole_numbers_carry_no_gradient():
    p = tracked(0.5, 2)
    for x in (
        random.bernoulli(p, dtype="float32"),
        random.poisson(p, dtype="float32"),
        random.multinomial(3, p, dtype="float32"),
        random.categorical(p, dtype="float32"),
    ):
        assert not x.requires_grad
