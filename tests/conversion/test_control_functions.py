"""static.cond and static.while_loop: eagerly, converted, and under a guard."""

import numpy as np
import pytest

import ambi
from ambi import static


def eagerly(function, value):
    return [result.tolist() for result in function(ambi.asarray(value))]


def converted(function, value):
    return eagerly(ambi.to_static(function), value)


def guarded(function, value):
    main = static.Program()
    with static.program_guard(main):
        results = function(static.data("x", [], "float32"))
    fetched = static.Executor("cpu").run(main, {"x": np.float32(value)}, list(results))
    return [result.tolist() for result in fetched]


every_mode = pytest.mark.parametrize("run", [eagerly, converted, guarded])


@every_mode
def test_cond(run):
    def f(x):
        notes = {"scale": 1}

        def positive():
            notes["scale"] = 10
            return x, ambi.ones(1)

        first, second = static.cond(x > 0, positive, lambda: (-x, ambi.zeros(2)))
        return first * notes["scale"], second

    assert (run(f, 2.0), run(f, -3.0)) == ([20, [1]], [3, [0, 0]])


@every_mode
def test_while_loop(run):
    def f(x):
        seen = [x]

        def body(n, total):
            seen.append(total)
            return n + 1, static.cond(n % 2 == 0, lambda: total * 2, lambda: total + 1)

        _, total = static.while_loop(lambda n, total: total < 10, body, (0, x))
        (alone,) = static.while_loop(lambda v: v < 5, lambda v: v + 2, [x])
        return total, ambi.stack(seen), alone

    assert (run(f, 2.0), run(f, 11.0)) == ([10, [2, 2, 4, 5], 6], [11, [11], 11])


@every_mode
def test_wrong_arguments_are_named(run):
    with pytest.raises(TypeError, match="false_fn must be a function, not Tensor"):
        run(lambda x: static.cond(x > 0, lambda: x, x), 1.0)
    with pytest.raises(TypeError, match="loop_vars must be a list or a tuple"):
        run(lambda x: static.while_loop(bool, abs, x), 1.0)
    with pytest.raises(ValueError, match="must return 2 values, but returned 3"):
        run(lambda x: static.while_loop(lambda a, b: a > 0, lambda a, b: (a, b, b), [x, x]), 1.0)


@pytest.mark.parametrize("run", [converted, guarded])
def test_cond_refuses_results_that_do_not_match(run):
    with pytest.raises(ambi.ConversionError, match=r"the result\[1\] is 'a' if the condition"):
        run(lambda x: static.cond(x > 0, lambda: (x, "a"), lambda: (x, x)), 1.0)
