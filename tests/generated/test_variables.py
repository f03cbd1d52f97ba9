"""Seeded random functions that read and write tensors from outside, draw, and call backward()."""

import random

import numpy as np
import pytest

import ambi
import ambi.nn.functional as F

SHAPE = (4, 6)

# In these, {a} and {b} have SHAPE, and so does the result.
VALUES = [
    "{a} + {b}",
    "{a} * {b}",
    "{a} - 0.5",
    "ambi.tanh({a})",
    "F.gelu({a})",
    "F.relu({a} - 0.123)",
    "ambi.where({a} > 0.123, {b}, 1.5)",
    "{a} * {b}[0]",
    "{a} / (1 + {b}[:, :1] ** 2)",
    "{a} - {b}.mean(-1, keepdims=True)",
    "{a} + {b}.max(-1, keepdims=True)",
    "{a} + {b}.sum(0)",
    "{a} * {b}[1, 2]",
    "F.softmax({a} * 2, -1)",
    "F.layer_norm({a} + ambi.arange(6) * 3, (6,))",
    "{a} @ ({b}.T @ {b}) * 0.1",
    "({a}.T * 2 + {b}.T).T",
    "({a}.T + {b}.reshape(6, 4)).sum(1) + {a}",
    "{a}.T.reshape(4, 6)",
    "{a}.copy()",
    "({a} * 0 + 2.5).astype('int8') * {b}",
    "ambi.zeros((4, 6), 'float64')",
    "ambi.concatenate([{a}[2:], {b}[:2]])",
    "{a}[[3, 0, 0, 1]]",
    "F.dropout({a}, 0.5)",
    "{a}[::-1]",
    "{a}[:, ::-1]",
    "{a}.T[::-1].T",
    "{a}.reshape(2, 12)[::-1].reshape(4, 6)",
    "{a}.reshape(-1).reshape(4, 6)",
    "{a}.detach()",
]
WRITES = [
    "{a} += {b}",
    "{a} *= 0.5",
    "{a}[...] = {b}",
    "{a}[1] = {b}[2] * 2",
    "{a}[1:] = {b}[:-1]",
    "{a}.T[::2] *= {b}.T[1::2]",
    "{a}.reshape(-1)[3:9] = 0.25",
    "{a}[[0, 2]] = {b}[1:3]",
    "{a}[2, 3] = {b}.sum()",
]


def source(seed):
    """A function of three tensors that also reads the global `weight`."""
    rng = random.Random(seed)
    names = ["x", "y", "state", "v0"]
    lines = ["v0 = weight * x"]
    for _ in range(rng.randint(3, 14)):
        operands = {"a": rng.choice(names), "b": rng.choice([*names, "weight"])}
        if rng.random() < 0.3:
            line = rng.choice(WRITES).format(**operands)
        else:
            names.append(f"v{len(names)}")
            line = f"{names[-1]} = {rng.choice(VALUES).format(**operands)}"
        lines.append(f"with ambi.no_grad(): {line}" if rng.random() < 0.1 else line)
    lines.append(f"return {names[-1]}, {rng.choice(names)}")
    return "def f(x, y, state):\n" + "".join(f"    {line}\n" for line in lines)


def observe(text, wrap, inside):
    """All that can be seen of two calls, with the backward pass inside the function or after it."""
    rng = np.random.default_rng(0)
    ambi.random.seed(0)
    weight, state = (ambi.array(rng.normal(size=SHAPE)) for _ in range(2))
    weight.requires_grad = True
    namespace = {"ambi": ambi, "F": F, "weight": weight}
    exec(text, namespace)
    f = namespace["f"]

    def loss_of(results):
        return (results[0] * ambi.arange(6)).sum() + (results[1] ** 2).sum() + weight.sum()

    def function(x, y):
        results = f(x * 1 if inside else x, y, state)
        if inside:
            loss_of(results).backward()
        return results

    function, seen = wrap(function), []
    for _ in range(2):
        leaf, y = ambi.array(rng.normal(size=SHAPE)), ambi.array(rng.normal(size=SHAPE[::-1])).T
        leaf.requires_grad = True
        x = leaf if inside else leaf * 1
        results = function(x, y)
        if not inside:
            loss_of(results).backward()
        tensors = [*results, x, y, state, weight.grad, leaf.grad]
        arrays = [np.zeros(SHAPE) if t is None else t.numpy() for t in tensors]
        seen += [array.copy() for array in arrays]
        seen.append([[np.shares_memory(a, b) for a in arrays] for b in arrays])
        state = state.detach()  # its history is spent
    return seen


def compare(seed):
    """False if the function is refused. Raises if static and eager differ."""
    text, inside = source(seed), seed % 2
    expected = observe(text, lambda f: f, inside)
    sizes = [SHAPE, ("rows", 6), ("rows", "columns")][seed % 3]
    spec = [ambi.TensorSpec(sizes, "float64")] * 2
    try:
        actual = observe(text, ambi.to_static(input_spec=spec), inside)
    except ambi.ConversionError:
        return False
    for i, (a, b) in enumerate(zip(actual, expected, strict=True)):
        np.testing.assert_allclose(a, b, 1e-8, 1e-9, err_msg=f"seed {seed}, item {i}:\n{text}")
    return True


@pytest.mark.filterwarnings("ignore:.*captured")
@pytest.mark.slow
def test_static_and_eager_agree():
    assert sum(compare(seed) for seed in range(60)) >= 57
