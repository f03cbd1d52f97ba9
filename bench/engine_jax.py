"""JAX: whole steps under jit with donated state, channels last, scan and while_loop."""

import functools
import operator

import jax
import jax.numpy as jnp
from jax import lax
from workloads import ENCODER, GPT, LEARNING_RATE, RESNET_BLOCKS, SOLVER_TOLERANCE, TRAINING

VERSION = jax.__version__


def own_layout(row, name, weight):
    """From PyTorch's layouts to [in, out] and [height, width, in, out]."""
    if weight.ndim == 4:
        return weight.transpose(2, 3, 1, 0)
    if (row, name) == ("cnn", "7.weight"):  # It reads flattened images, now with channels last.
        return weight.reshape(-1, 64, 7, 7).transpose(2, 3, 1, 0).reshape(-1, len(weight))
    return weight if name in ("positions", "tokens.weight") else weight.T


def with_bias(w, name, x):
    return x + w[f"{name}.bias"] if f"{name}.bias" in w else x


def linear(w, name, x):
    return with_bias(w, name, x @ w[f"{name}.weight"])


def conv(w, name, x, stride=1):
    kernel = w[f"{name}.weight"]
    padding = [(len(kernel) // 2,) * 2] * 2
    layouts = ("NHWC", "HWIO", "NHWC")
    y = lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=layouts)
    return with_bias(w, name, y)


def max_pool(x, size, padding=0):
    borders = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), borders)


def halve(x):
    """2x2 max pooling, in the form whose gradient XLA runs fastest."""
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))


def standardize(x):
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def layer_norm(w, name, x):
    return with_bias(w, name, standardize(x) * w[f"{name}.weight"])


def fused(x, bias, residual):
    return standardize(jax.nn.gelu(x + bias, approximate=False) + residual)


def mlp(w, x):
    return linear(w, "4", jax.nn.relu(linear(w, "2", jax.nn.relu(linear(w, "0", x)))))


def cnn(w, x):
    for name in ("0", "3"):
        x = halve(jax.nn.relu(conv(w, name, x)))
    return linear(w, "9", jax.nn.relu(linear(w, "7", x.reshape(len(x), -1))))


def transformer(w, x, blocks, heads, causal):
    for block in (f"blocks.{number}" for number in range(blocks)):
        qkv = linear(w, f"{block}.qkv", layer_norm(w, f"{block}.norm1", x))
        q, k, v = (part.reshape(*x.shape[:2], heads, -1) for part in jnp.split(qkv, 3, -1))
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=causal)
        x = x + linear(w, f"{block}.out", mixed.reshape(x.shape))
        wide = linear(w, f"{block}.up", layer_norm(w, f"{block}.norm2", x))
        x = x + linear(w, f"{block}.down", jax.nn.gelu(wide, approximate=False))
    return layer_norm(w, "norm", x)


def gpt(w, tokens):
    x = w["tokens.weight"][tokens] + w["positions"]
    x = transformer(w, x, GPT["blocks"], GPT["heads"], True)
    return linear(w, "head", x).reshape(-1, GPT["vocabulary"])


def encoder(w, x):
    return transformer(w, x, ENCODER["blocks"], ENCODER["heads"], False)


def resnet18(w, x):
    def conv_and_norm(name, x, stride):
        scale = w[f"{name}.1.weight"] * lax.rsqrt(w[f"{name}.1.running_var"] + 1e-5)
        centred = conv(w, f"{name}.0", x, stride) - w[f"{name}.1.running_mean"]
        return centred * scale + w[f"{name}.1.bias"]

    x = max_pool(jax.nn.relu(conv_and_norm("stem", x, 2)), 3, 1)
    for number, (_, _, stride) in enumerate(RESNET_BLOCKS):
        y = jax.nn.relu(conv_and_norm(f"blocks.{number}.first", x, stride))
        y = conv_and_norm(f"blocks.{number}.second", y, 1)
        x = jax.nn.relu(y + (conv_and_norm(f"blocks.{number}.shortcut", x, 2) if stride > 1 else x))
    return linear(w, "head", x.mean((1, 2)))


def lstm(w, sequence):
    def cell(state, x):
        h, c = state
        i, f, g, o = jnp.split(linear(w, "from_input", x) + linear(w, "from_hidden", h), 4, -1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        return (jax.nn.sigmoid(o) * jnp.tanh(c), c), None

    zeros = jnp.zeros_like(sequence[0])
    (h, _), _ = lax.scan(cell, (zeros, zeros), sequence)
    return linear(w, "head", h)


def solver(a, b):
    def turn(state):
        new = a @ state[0] + b
        return new, abs(new - state[0]).max()

    return lax.while_loop(lambda state: state[1] > SOLVER_TOLERANCE, turn, (b, abs(b).max()))[0]


def training(model, weights, inputs):
    def loss_of(w, x, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(model(w, x)), y[:, None], 1).mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def adam_step(state, x, y):
        w, mean, square, count = state
        loss, gradient = jax.value_and_grad(loss_of)(w, x, y)
        count += 1
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, gradient)
        rate, unbias = LEARNING_RATE / (1 - 0.9**count), 1 / (1 - 0.999**count)
        w = jax.tree.map(
            lambda p, m, s: p - rate * m / (jnp.sqrt(s * unbias) + 1e-8), w, mean, square
        )
        return (w, mean, square, count), loss

    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)), jnp.zeros(()))

    def step():
        nonlocal state
        state, loss = adam_step(state, *inputs)
        return loss.block_until_ready()

    step.moments = lambda: state[1]
    return step


FUNCTIONS = {f.__name__: f for f in (fused, mlp, cnn, gpt, encoder, resnet18, lstm, solver)}
FUNCTIONS |= {"tiny_op": operator.add, "gemm": operator.matmul}


def prepare(row, workload, threads, compiled):
    """JAX takes its number of threads from the process's affinity."""
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    weights = {name: jnp.array(own_layout(row, name, w)) for name, w in workload.weights.items()}
    inputs = [jnp.array(x.transpose(0, 2, 3, 1) if x.ndim == 4 else x) for x in workload.inputs]
    if row in TRAINING:
        return training(FUNCTIONS[row], weights, inputs)
    function = jax.jit(FUNCTIONS[row])
    arguments = [weights, *inputs] if weights else inputs
    return lambda: function(*arguments).block_until_ready()
