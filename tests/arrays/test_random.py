"""The promises about streams and generators, and the samplers' shapes, dtypes and errors."""

import copy
import inspect
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import random

COUNT = 100_000
ARGUMENTS = {
    **dict.fromkeys(("random", "random_sample"), (6,)),
    "rand": (2, 3),
    "randn": (2, 3),
    "standard_normal": (6,),
    "standard_exponential": (6,),
    "standard_gamma": (0.5, 6),
    **dict.fromkeys(("uniform", "normal", "lognormal", "laplace", "logistic"), (1, 3, 6)),
    **dict.fromkeys(("gumbel", "gamma", "beta"), (0.5, 3, 6)),
    **dict.fromkeys(("exponential", "chisquare", "standard_t", "poisson"), (30, 6)),
    **dict.fromkeys(("randint", "integers"), (-100, 100, 6)),
    "bernoulli": (0.5, 64),
    "geometric": (0.1, 6),
    "binomial": (100, 0.4, 6),
    "multinomial": (100, [0.25, 0.75], 6),
    "dirichlet": ([1, 2], 6),
    "categorical": ([0, 1, 0.5], 64),
    "choice": (100, 6, False),
    "permutation": (20,),
}
INTEGRAL = "randint integers poisson geometric binomial multinomial categorical choice permutation"


def draw_each(source):
    return [getattr(source, name)(*arguments) for name, arguments in ARGUMENTS.items()]


def test_every_function_is_a_method_with_the_same_signature():
    names = {name for name in dir(random) if name[0] != "_"} - {"Generator", "default_rng"}
    assert names == {*ARGUMENTS, "seed", "get_state", "set_state", "shuffle"}
    for name in names:
        function, method = getattr(random, name), getattr(random.default_rng(), name)
        assert inspect.signature(function) == inspect.signature(method)
        assert function.__doc__ and function.__doc__ == method.__doc__


def test_a_stream_is_the_same_from_any_generator_and_in_a_program():
    generator = random.default_rng(0)
    expected = [draw_each(generator) for _ in range(2)]
    assert all(a.tolist() != b.tolist() for a, b in zip(*expected, strict=True))
    assert random.get_state().tolist() == [0, 0]
    static = ambi.to_static(draw_each)
    for function, source in ((draw_each, random), (static, random), (static, generator)):
        source.seed(0)
        for wanted in expected:
            for name, a, b in zip(ARGUMENTS, function(source), wanted, strict=True):
                assert a.tolist() == b.tolist(), name
        assert source.get_state().tolist() == [0, 2 * len(ARGUMENTS)]


def test_a_program_follows_the_generator_that_it_is_given():
    holder = {"rng": random.default_rng(1)}
    by_name = ambi.to_static(lambda: holder["rng"].random(3))
    by_argument = ambi.to_static(lambda rng: rng.random(3))
    by_method = ambi.to_static(lambda draw: draw(3))
    for seed in (1, 2, 3):
        rng = holder["rng"] = random.default_rng(seed)
        drawn = [by_name(), by_argument(rng), by_method(rng.random)]
        rng.seed(seed)
        assert [x.tolist() for x in drawn] == [rng.random(3).tolist() for _ in range(3)]


def test_a_value_does_not_depend_on_its_neighbours():
    """Whatever their parameters, layout and number of attempts."""
    table = np.array([[0.5, 40, 3], [1e6, 0, 9.5]]).T
    for sample in (
        lambda rng, a, size: rng.gamma(a, 2, size, "float64"),
        lambda rng, a, size: rng.poisson(a, size),
        lambda rng, a, size: rng.binomial(50, a / (a + 10), size),
    ):
        mixed = sample(random.default_rng(0), table, (700, 3, 2)).numpy()
        for row, column in np.ndindex(3, 2):
            alone = sample(random.default_rng(0), table[row, column].item(), (900, 3, 2)).numpy()
            assert_array_equal(mixed[:, row, column], alone[:700, row, column])


def test_any_number_of_threads_gives_the_same_draws():
    """tests/c/test_random.c does this for the samplers that work element by element."""
    logits, p, before = random.normal(size=(300, 70)), np.full(70, 1 / 70), ambi.get_num_threads()
    results = []
    try:
        for threads in (1, 3):
            ambi.set_num_threads(threads)
            rng = random.default_rng(0)
            classes = rng.categorical(logits, (2, 300)), rng.choice(70, 20_000, p=p)
            results.append([x.tolist() for x in (*classes, rng.multinomial(999, p, 300))])
    finally:
        ambi.set_num_threads(before)
    assert results[0] == results[1]


def test_the_size_of_a_selection_does_not_change_its_start():
    order = random.default_rng(0).permutation(5000).tolist()
    for count in (0, 1, 600, 3000):
        assert random.default_rng(0).choice(5000, count, False).tolist() == order[:count]
    logits = random.normal(size=100_000)
    many = random.default_rng(0).categorical(logits, 1000).tolist()
    assert random.default_rng(0).categorical(logits, 9).tolist() == many[:9]


def test_a_generator_made_in_a_program_starts_afresh_on_each_call():
    draw = ambi.to_static(lambda: random.default_rng(3).random(4))
    assert draw().tolist() == draw().tolist() == random.default_rng(3).random(4).tolist()


def test_the_first_draw_of_a_process_may_be_in_a_program():
    script = "import ambi\nf = ambi.to_static(ambi.random.random)\n" + "print(f(2).tolist())\n" * 2
    lines = subprocess.check_output([sys.executable, "-c", script]).splitlines()
    assert len(set(lines)) == 2 and str(random.random(2).tolist()).encode() not in lines


def test_states_restore_and_generators_copy():
    random.seed(2**64 - 1)
    random.random()
    state = random.get_state()
    expected = random.random(3).tolist()
    random.set_state(state)
    assert random.random(3).tolist() == expected
    generator = random.default_rng()
    generator.set_state(state.numpy())
    for twin in (copy.deepcopy(generator), pickle.loads(pickle.dumps(generator)), generator):
        assert twin.random(3).tolist() == expected


def test_a_seed_is_any_integer_or_a_sequence_of_them():
    def seed_of(seed):
        return random.default_rng(seed).get_state()[0].item()

    assert seed_of(np.uint8(7)) == seed_of(np.array(7)) == seed_of(ambi.asarray(7)) == 7
    assert seed_of([1, 2]) == seed_of(np.array([1, 2])) == seed_of(ambi.asarray([1, 2]))
    assert seed_of([0]) == 0xE220A8397B1DCDAF  # the first output of SplitMix64
    seeds = [0, 1, 2**64, 2**64 + 1, 2**128, [0], [0, 0], [0, 2], [2, 0], [1, 2**64]]
    assert len(set(map(seed_of, seeds))) == len(seeds)
    rng = random.default_rng()
    assert random.default_rng(rng) is rng and seed_of(None) != seed_of(None)


def test_threads_never_share_a_draw():
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: random.random(COUNT)[:2].tolist(), range(64)))
    assert len(np.unique(values, axis=0)) == 64


def test_dropout():
    x = ambi.ones(COUNT)
    x.requires_grad = True
    y = F.dropout(x, 0.75)
    y.backward()
    assert set(y.tolist()) == {0, 4} and abs(y.mean().item() - 1) < 0.02
    assert_array_equal(x.grad.numpy(), y.numpy())
    assert F.dropout(x, training=False) is x and random.get_state().tolist() == [0, 1]
    assert not F.dropout(x, 1.0).any()


def test_dtypes():
    for name, arguments in ARGUMENTS.items():
        sample, integral = getattr(random, name), name in INTEGRAL.split()
        default = "bool" if name == "bernoulli" else "int64" if integral else "float32"
        assert sample(*arguments).dtype == default, name
        for dtype in ("int8", "uint64") if integral else ("bfloat16", "float16", "float64"):
            if dtype != "uint64" or "int" not in name:
                assert sample(*arguments, dtype=dtype, device="cpu").dtype == dtype, name
    assert random.gamma(np.ones(2)).dtype == "float64"
    assert random.normal(ambi.zeros(2, dtype="float16")).dtype == "float16"
    assert random.beta(ambi.asarray([1, 2]), 2).dtype == "float32"
    assert random.poisson(3, dtype="float32").dtype == "float32"


def test_shapes():
    assert random.normal().shape == random.rand().shape == random.randint(3).shape == ()
    assert random.randint([[0], [5]], [6, 7, 8]).shape == random.randn(2, 3).shape == (2, 3)
    assert random.dirichlet(ambi.ones((2, 3)), (4, 2)).shape == (4, 2, 3)
    assert random.multinomial([[1], [2]], ambi.full((3, 4), 0.25)).shape == (2, 3, 4)
    assert random.categorical([1, 2]).shape == random.choice(3).shape == ()
    assert random.categorical(ambi.zeros((2, 3, 4)), axis=1).shape == (2, 4)
    assert random.categorical(p=ambi.ones((2, 1, 4)), size=(5, 2, 3)).shape == (5, 2, 3)
    assert random.choice(ambi.ones((2, 3, 4)), (5, 6), axis=1).shape == (2, 5, 6, 4)
    assert random.choice(ambi.ones((2, 3)), p=[0.5, 0.5], replace=False).shape == (3,)
    empty = random.randint(0, size=0), random.choice(0, 0), random.permutation(0)
    assert [x.shape for x in empty] == [(0,)] * 3


def test_shuffle_writes_in_place_through_views_and_in_programs():
    def shuffle_part(x):
        random.shuffle(x[1:], axis=-1)

    start = np.arange(30).reshape(3, 10)
    order = random.default_rng(0).permutation(10).numpy()
    for function in (shuffle_part, ambi.to_static(shuffle_part)):
        x = ambi.array(start)
        random.seed(0)
        assert function(x) is None
        assert_array_equal(x.numpy(), [start[0], *start[1:, order]])


def test_shuffle_takes_lists_and_arrays_of_anything():
    order = random.default_rng(0).permutation(8).tolist()
    words, table = list("abcdefgh"), np.array([list("abcdefgh")] * 2)
    random.default_rng(0).shuffle(words)
    random.shuffle(table, axis=1)
    assert words == table[1].tolist() == ["abcdefgh"[i] for i in order]


def test_out_sets_the_size_and_the_dtype():
    for name in ("random", "standard_normal", "standard_exponential", "standard_gamma"):
        arguments = ARGUMENTS[name][:-1]
        out = ambi.zeros((3, 2), dtype="float64").T
        assert getattr(random.default_rng(0), name)(*arguments, out=out) is out
        expected = getattr(random.default_rng(0), name)(*arguments, (2, 3), "float64")
        assert out.tolist() == expected.tolist()
        with pytest.raises(ValueError, match=name):
            getattr(random, name)(*arguments, 3, out=out)


def test_one_program_serves_every_size():
    def draw(x):
        count, classes = x.shape
        p = F.softmax(x, -1)
        return [
            random.gamma(p, x[:1] ** 2),
            random.poisson(3, (2, count)),
            random.randint(classes, size=count),
            random.categorical(x, (3, count)),
            random.multinomial(9, ambi.ones_like(x) / classes),
            random.choice(count, count // 2, replace=False),
            random.choice(x, count, p=p[0], axis=1),
            random.permutation(x),
        ]

    static = ambi.to_static(draw, input_spec=[ambi.TensorSpec(("count", "classes"))])
    for shape in ((4, 3), (7, 5)):
        x, results = random.normal(size=shape), []
        for function in (draw, static):
            random.seed(1)
            results.append(function(x))
        for eager, compiled in zip(*results, strict=True):
            np.testing.assert_allclose(compiled.numpy(), eager.numpy(), rtol=1e-4)
    assert static.capture_count == 1


def test_sizes_and_parameters_may_depend_on_data():
    def draw(x):
        positive, count = x[x > 0], int(x.sum())
        noise = random.normal(float(x[0]), positive) + random.choice(positive, len(positive), False)
        return noise, random.permutation(count) + random.randint(count, size=count)

    static = ambi.to_static(draw)
    for x in ([0.1, -1, 2, 3], [5, 1, 2, 3.0]):
        results = []
        for function in (draw, static):
            random.seed(1)
            results.append([y.tolist() for y in function(ambi.asarray(x))])
        assert results[0] == results[1]
    assert static.capture_count == 1


BAD_PARAMETERS = [
    (lambda x: random.uniform(0, x), -1, "from 0 to -1 is reversed"),
    (lambda x: random.uniform(x), -math.inf, "low is -inf"),
    (lambda x: random.uniform(-1e308, x, dtype="float64"), 1e308, "does not fit float64"),
    (lambda x: random.uniform(0, x, dtype="float16"), 1e5, "does not fit float16"),
    (lambda x: random.uniform(x, 0, dtype="float32"), -1e39, "does not fit float32"),
    (lambda x: random.normal(0, x), -1, "normal: scale is -1, and must not be negative"),
    (lambda x: random.lognormal(0, x), -1, "sigma"),
    (lambda x: random.laplace(0, x), -1, "scale"),
    (lambda x: random.logistic(0, x), -1, "scale"),
    (lambda x: random.gumbel(0, x), -1, "scale"),
    (lambda x: random.exponential(x), -1, "scale"),
    (lambda x: random.gamma(x), -1, "shape"),
    (lambda x: random.gamma(1, x), -1, "scale"),
    (lambda x: random.beta(1, x), 0, "b is 0, and must be positive"),
    (lambda x: random.chisquare(x), 0, "df"),
    (lambda x: random.standard_t(x), 0, "df"),
    (lambda x: random.dirichlet([1, x]), -1, "dirichlet: alpha"),
    (lambda x: random.bernoulli(x), math.nan, "between 0 and 1"),
    (lambda x: random.geometric(x), 0, "above 0"),
    (lambda x: random.poisson(x), 1e19, "lam"),
    (lambda x: random.poisson(x, dtype="uint8"), 1000, "does not fit uint8"),
    (lambda x: random.binomial(x, 0.5), 2.5, "whole number"),
    (lambda x: random.binomial(3, x), 1.5, "between 0 and 1"),
    (lambda x: random.randint(3, x), 3, "from 3 up to 3 is empty"),
    (lambda x: random.randint(x, dtype="uint8", endpoint=True), 256, "does not fit uint8"),
    (lambda x: random.multinomial(x, [1]), -1, "n is -1"),
    (lambda x: random.multinomial(x, [1], dtype="int8"), 128, "does not fit int8"),
    (lambda x: random.multinomial(3, [0.5, x]), 0.25, "add up to 0.75"),
    (lambda x: random.categorical([0, x]), math.nan, "a logit is nan"),
    (lambda x: random.categorical([0, x]), math.inf, "a logit is inf"),
    (lambda x: random.categorical([x, x]), -math.inf, "one must be finite"),
    (lambda x: random.categorical(p=[x, x]), 0, "add up to 0"),
    (lambda x: random.categorical(p=[2, x]), -1, "not negative"),
    (lambda x: random.choice(2, p=[0.5, x]), 0.75, "add up to 1.25"),
    (lambda x: random.choice(2, 2, False, [1, x]), 0, "for only 1"),
]


def test_bad_parameters_raise_as_numbers_as_tensors_and_in_programs():
    for sample, bad, message in BAD_PARAMETERS:
        tensor = ambi.asarray(np.array(bad))
        program = ambi.to_static(sample).program(tensor)
        for function, argument in ((sample, bad), (sample, tensor), (program, tensor)):
            with pytest.raises(ValueError, match=message):
                function(argument)


def test_a_program_cannot_catch_a_bad_parameter():
    def careful(scale):
        try:
            return random.normal(0, scale)
        except ValueError:
            return scale

    with pytest.raises(ambi.ConversionError, match="only when the program runs"):
        ambi.to_static(careful)(ambi.ones(2))


def test_a_bad_parameter_is_found_at_the_far_end():
    scale = ambi.ones(COUNT)
    scale[-1] = -2
    with pytest.raises(ValueError, match="scale is -2"):
        random.normal(0, scale)


def test_other_errors():
    for function, error, message in [
        (lambda: random.seed(-1), ValueError, "-1 is negative"),
        (lambda: random.seed([1, -(2**70)]), ValueError, "negative"),
        (lambda: random.seed("7"), TypeError, "str"),
        (lambda: random.Generator(1.5), TypeError, "float"),
        (lambda: random.set_state([1, 2, 3]), ValueError, "get_state"),
        (lambda: random.random(-1), ValueError, "random"),
        (lambda: random.random(2, "int32"), TypeError, "int32"),
        (lambda: random.random(device="tape"), ValueError, "cpu"),
        (lambda: random.normal(scale=-1), ValueError, "negative"),
        (lambda: random.normal(1j), TypeError, "complex"),
        (lambda: random.normal(ambi.zeros((2, 3)), size=3), ValueError, "size"),
        (lambda: random.beta([1, 2], [1, 2, 3]), ValueError, "beta"),
        (lambda: random.dirichlet(1), ValueError, "axis of classes"),
        (lambda: random.randint(2**64), ValueError, "does not fit int64"),
        (lambda: random.randint(2.5), TypeError, "randint"),
        (lambda: random.poisson(dtype="bool"), TypeError, "poisson"),
        (lambda: random.categorical(), TypeError, "either"),
        (lambda: random.categorical([1], p=[1]), TypeError, "either"),
        (lambda: random.categorical([1], axis=1), IndexError, "categorical"),
        (lambda: random.categorical(ambi.ones((2, 0))), ValueError, "at least one class"),
        (lambda: random.categorical(ambi.ones((2, 3)), 5), ValueError, "size"),
        (lambda: random.categorical(ambi.ones(257), dtype="uint8"), ValueError, "wider"),
        (lambda: random.multinomial([1, 2], [1], 3), ValueError, "size"),
        (lambda: random.multinomial(1, [1], dtype="bool"), TypeError, "multinomial"),
        (lambda: random.choice(0), ValueError, "population of 0"),
        (lambda: random.choice(3, 4, replace=False), ValueError, "replace=False"),
        (lambda: random.choice(3, p=[0.5, 0.5]), ValueError, "p has shape"),
        (lambda: random.choice(2.5), TypeError, "integer"),
        (lambda: random.permutation(-1), ValueError, "permutation"),
        (lambda: random.permutation(300, dtype="bfloat16"), ValueError, "wider"),
        (lambda: random.permutation(3, axis=1), IndexError, "permutation"),
        (lambda: random.shuffle((1, 2)), TypeError, "tuple"),
        (lambda: random.shuffle([1, 2], axis=1), IndexError, "shuffle"),
        (lambda: ambi.to_static(lambda: random.shuffle([1, 2]))(), ambi.ConversionError, "Tensor"),
        (lambda: random.shuffle(ambi.ones(())), IndexError, "shuffle"),
        (lambda: F.dropout(ambi.ones(2), 2, training=False), ValueError, "between 0 and 1"),
        (lambda: ambi.to_static(random.seed)(), ambi.ConversionError, "seed"),
    ]:
        random.seed(0)
        with pytest.raises(error, match=message):
            function()
        assert random.get_state().tolist() == [0, 0], message
