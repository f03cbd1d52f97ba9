"""The workloads' data and weights, as NumPy arrays that are the same for every engine.

Weights have PyTorch's names and layouts. models.py shows what is computed with them.
"""

from dataclasses import dataclass, field

import numpy as np

# Small, so that thousands of steps on one batch leave the gradients at ordinary sizes.
LEARNING_RATE = 1e-4
SOLVER_TOLERANCE = 1e-6
GPT = {"blocks": 4, "width": 256, "heads": 4, "time": 128, "vocabulary": 256}
ENCODER = {"blocks": 6, "width": 384, "heads": 12}
LSTM_WIDTH = 64
LSTM_STEPS = 100
# Input channels, output channels and stride of each residual block.
RESNET_BLOCKS = [
    (64, 64, 1), (64, 64, 1), (64, 128, 2), (128, 128, 1),
    (128, 256, 2), (256, 256, 1), (256, 512, 2), (512, 512, 1),
]  # fmt: skip


@dataclass
class Workload:
    steps: int
    chosen_batch: int | None
    dtype: str
    inputs: list = field(default_factory=list)
    weights: dict = field(default_factory=dict)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def batch(self, usual):
        return self.chosen_batch or usual

    def normal(self, *shape, std=1.0):
        return self.rng.standard_normal(shape, np.float32) * np.float32(std)

    def add_layer(self, name, outputs, inputs, *kernel, bias=True):
        fan_in = inputs * np.prod(kernel)
        self.weights[f"{name}.weight"] = self.normal(outputs, inputs, *kernel, std=fan_in**-0.5)
        if bias:
            self.weights[f"{name}.bias"] = self.normal(outputs, std=0.1)

    def add_norm(self, name, size):
        self.weights[f"{name}.weight"] = 1 + self.normal(size, std=0.1)
        self.weights[f"{name}.bias"] = self.normal(size, std=0.1)

    def add_conv_and_norm(self, name, outputs, inputs, size):
        self.add_layer(f"{name}.0", outputs, inputs, size, size, bias=False)
        self.add_norm(f"{name}.1", outputs)
        self.weights[f"{name}.1.running_mean"] = self.normal(outputs, std=0.1)
        self.weights[f"{name}.1.running_var"] = 1 + self.normal(outputs, std=0.1) ** 2

    def add_transformer(self, blocks, width):
        for block in range(blocks):
            self.add_norm(f"blocks.{block}.norm1", width)
            self.add_layer(f"blocks.{block}.qkv", 3 * width, width)
            self.add_layer(f"blocks.{block}.out", width, width)
            self.add_norm(f"blocks.{block}.norm2", width)
            self.add_layer(f"blocks.{block}.up", 4 * width, width)
            self.add_layer(f"blocks.{block}.down", width, 4 * width)
        self.add_norm("norm", width)


def tiny_op(w):
    w.inputs = [w.normal(w.batch(16)), w.normal(w.batch(16))]


def gemm(w):
    w.inputs = [w.normal(w.batch(1024), w.batch(1024)) for _ in range(2)]


def fused(w):
    w.inputs = [w.normal(w.batch(4096), 1024), w.normal(1024), w.normal(w.batch(4096), 1024)]


def mlp(w):
    w.inputs = [w.normal(w.batch(128), 784), w.rng.integers(0, 10, w.batch(128))]
    w.add_layer("0", 256, 784)
    w.add_layer("2", 128, 256)
    w.add_layer("4", 10, 128)


def cnn(w):
    w.inputs = [w.normal(w.batch(64), 1, 28, 28), w.rng.integers(0, 10, w.batch(64))]
    w.add_layer("0", 32, 1, 3, 3)
    w.add_layer("3", 64, 32, 3, 3)
    w.add_layer("7", 128, 64 * 7 * 7)
    w.add_layer("9", 10, 128)


def gpt(w):
    tokens, time, width = GPT["vocabulary"], GPT["time"], GPT["width"]
    batch = w.batch(8)
    w.inputs = [w.rng.integers(0, tokens, (batch, time)), w.rng.integers(0, tokens, batch * time)]
    w.weights["positions"] = w.normal(time, width)
    w.weights["tokens.weight"] = w.normal(tokens, width)
    w.add_transformer(GPT["blocks"], width)
    w.add_layer("head", tokens, width)


def encoder(w):
    w.inputs = [w.normal(w.batch(1), 128, ENCODER["width"])]
    w.add_transformer(ENCODER["blocks"], ENCODER["width"])


def resnet18(w):
    w.inputs = [w.normal(w.batch(1), 3, 224, 224)]
    w.add_conv_and_norm("stem", 64, 3, 7)
    for block, (inputs, outputs, stride) in enumerate(RESNET_BLOCKS):
        w.add_conv_and_norm(f"blocks.{block}.first", outputs, inputs, 3)
        w.add_conv_and_norm(f"blocks.{block}.second", outputs, outputs, 3)
        if stride > 1:
            w.add_conv_and_norm(f"blocks.{block}.shortcut", outputs, inputs, 1)
    w.add_layer("head", 1000, 512)


def lstm(w):
    w.inputs = [w.normal(w.steps, w.batch(16), LSTM_WIDTH), w.rng.integers(0, 10, w.batch(16))]
    w.add_layer("from_input", 4 * LSTM_WIDTH, LSTM_WIDTH)
    w.add_layer("from_hidden", 4 * LSTM_WIDTH, LSTM_WIDTH, bias=False)
    w.add_layer("head", 10, LSTM_WIDTH)


def solver(w):
    """x = a @ x + b, whose error shrinks by 1% a turn, so that it takes some 850 turns."""
    a = w.rng.random((w.batch(64),) * 2, np.float32)
    w.inputs = [0.99 * a / a.sum(1, keepdims=True), 0.01 * w.rng.random(len(a), np.float32)]


ROWS = {
    f.__name__: f for f in (tiny_op, gemm, fused, mlp, cnn, gpt, encoder, resnet18, lstm, solver)
}
# These take an Adam step on the cross-entropy with their second input, and give the loss.
TRAINING = ("mlp", "cnn", "gpt", "lstm")


def make(row, steps=LSTM_STEPS, batch=None, dtype="float32"):
    def converted(array):
        return array.astype(dtype) if array.dtype.kind == "f" else array

    workload = Workload(steps, batch, dtype)
    ROWS[row](workload)
    workload.inputs = [converted(array) for array in workload.inputs]
    workload.weights = {name: converted(array) for name, array in workload.weights.items()}
    return workload
