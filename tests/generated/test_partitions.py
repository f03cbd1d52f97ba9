"""Seeded random programs, with random sets of supported operators."""

import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from python_backends import Taking, optimized

import ambi

OPERATORS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * ambi.tanh(b),
    lambda a, b: ambi.maximum(a, b + 0.3),
    lambda a, b: ambi.sin(a),
    lambda a, b: a * 0.5 + b.detach(),
    lambda a, b: ambi.flip(a, 0),
    lambda a, b: ambi.cumsum(a, axis=1) / 3,
    lambda a, b: ambi.sort(a, axis=1),
    lambda a, b: a - b.mean(axis=0),
    lambda a, b: ambi.tanh(a @ (b.T @ b) / 9),
    lambda a, b: (a.T * 2).T,
    lambda a, b: ambi.concatenate([a, b]).reshape(2, -1, 3).max(axis=0),
    lambda a, b: a + (b[b > 0] ** 2).sum() / 9,
    lambda a, b: a[:, ambi.asarray([2, 0, 0])],
    lambda a, b: ambi.nn.functional.softmax(a, -1),
]


def random_steps(rng, count, depth):
    """Each step is an operator, a branch or a loop, and the places of its two operands."""
    steps = []
    for made in range(2, 2 + count):
        kind = rng.choice(["plain"] * 12 + ["branch", "loop"] * depth)
        blocks = [random_steps(rng, 3, depth - 1) for _ in range(2 if kind != "plain" else 0)]
        places = made - 1 - min(int(rng.expovariate(0.5)), made - 1), rng.randrange(made)
        steps.append((kind, rng.choice(OPERATORS), blocks, places))
    return steps


def evaluate(steps, a, b, turns):
    values = (a, b)
    for kind, operator, blocks, (i, j) in steps:
        a, b = values[i], values[j]
        if kind == "plain":
            a = operator(a, b)
        elif kind == "branch":
            a = evaluate(blocks[0], a, b, turns)[-1] if b[0, 0] > 0 else a * b
        else:
            for _ in range(turns):
                a = ambi.tanh(evaluate(blocks[1], a, b, turns)[-1])
        values = (*values, a)
    return values


def outcome(function, arrays):
    leaves = [ambi.array(x) for x in arrays]
    for x in leaves:
        x.requires_grad = True
    results = function(*leaves, ambi.asarray(2))
    loss = sum((y * y).sum() for y in results[:2])
    if loss.requires_grad:
        loss.backward()
    return [y.numpy() for y in results], [x.grad for x in leaves]


def all_ops(program):
    return sorted({op for op, _ in program._program.all_ops()})


@pytest.mark.parametrize("seed", range(30))
def test_values_and_gradients_are_those_without_a_backend(seed, quick_compiler):
    rng = random.Random(seed)
    steps = random_steps(rng, 10, 2)

    def function(a, b, turns):
        values = evaluate(steps, a, b, turns)
        return values[-1], values[-3], values[4]

    spec = ambi.TensorSpec(("n" if seed % 2 else 4, 3), "float64")
    program = ambi.to_static(function).program(spec, spec, ambi.asarray(2))
    ops = all_ops(program)
    for _ in range(2):
        taken = rng.sample(ops, rng.randint(1, len(ops)))
        ambi.backends.register("test", Taking(*taken))
        program = program.optimize_for("test")
    program = program.optimize_for("native") if seed % 3 == 0 else program
    arrays = np.random.default_rng(seed).normal(size=(2, 4, 3))
    (values, gradients), expected = outcome(program, arrays), outcome(function, arrays)
    assert_allclose(values, expected[0], rtol=1e-9, atol=1e-12)
    for gradient, wanted in zip(gradients, expected[1], strict=True):
        assert (gradient is None) == (wanted is None)
        if wanted is not None:
            assert_allclose(gradient.numpy(), wanted.numpy(), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("seed", range(20))
def test_no_two_neighbours_could_be_one_subgraph(seed):
    rng = random.Random(seed)
    plain = [rng.choice(OPERATORS[:5]) for _ in range(60)]
    steps = [("plain", op, (), s[3]) for op, s in zip(plain, random_steps(rng, 60, 0), strict=True)]
    taken = rng.sample(["add", "subtract", "multiply", "tanh", "maximum", "sin"], 4)
    x = ambi.ones((2, 3))
    program = optimized(lambda a, b: evaluate(steps, a, b, 0)[30:], Taking(*taken), x, x + 1)
    assert set(itertools.chain(*(p.ops for p in program.partitions))) <= set(taken)
    ancestors = {}
    for node in program.nodes:
        parents = {value.producer for value in node.inputs} - {None}
        farther = set().union(*(ancestors[parent] for parent in parents))
        ancestors[node] = parents | farther
        assert node.op not in taken
        if node.op == "partition":
            assert all(parent in farther for parent in parents if parent.op == "partition")
