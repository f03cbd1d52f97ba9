"""The inputs that fuzzing starts from. Ambi writes them, or at least the tensors in them.

Each function gives the contents of files, and may use `path`, which has no suffix, as it likes.
"""

import gzip
import importlib
import io
import json
import random
import struct
import sys
import zipfile
from pathlib import Path

import ambi
import ambi.nn.functional as F
from ambi import TensorSpec, nn, optim

OPERATORS = Path(__file__).parent.parent / "operators"
sys.path.append(str(OPERATORS))
import samples  # noqa: E402
import static_checks  # noqa: E402
from table import ALL  # noqa: E402

SHAPES = [(2, 3), (), (0, 2), (5,), (1, 2, 1, 2)]


def tensors(lacking):
    for i, dtype in enumerate(name for name in ALL if name != lacking):
        yield ambi.random.uniform(0, 9, SHAPES[i % len(SHAPES)]).astype(dtype)


def saved(path, suffix, data):
    ambi.save(path.with_suffix(suffix), data)
    return path.with_suffix(suffix).read_bytes()


def safetensors(path):
    for x in tensors("complex128"):
        yield saved(path, ".safetensors", {"w": x, 'é\n"\U0001f600': x.T})
    yield saved(path, ".safetensors", {"model": {"w": ambi.ones(2)}, "rest": [3, None, (b"a", 1j)]})
    shards = {"a": "shard.safetensors", "b": "./shard.safetensors"}
    yield json.dumps({"metadata": {"é": [1.5, True, None]}, "weight_map": shards}).encode()


def npy(path):
    for x in tensors("bfloat16"):
        content = saved(path, ".npy", x)
        yield content
        yield content.replace(b"'<", b"'>").replace(b"False", b"True ")


def npz(path):
    for x in tensors("bfloat16"):
        content, deflated = saved(path, ".npz", {"w": x, "v": x.T}), io.BytesIO()
        yield content
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(deflated, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name), zipfile.ZIP_DEFLATED)
        yield deflated.getvalue()
    # The end of an archive too large for its fields.
    count, size, offset = struct.unpack("<HII", content[-12:-2])
    end = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, offset)
    yield (
        content[:-22] + end + struct.pack("<4sIQI", b"PK\6\7", 0, offset + size, 1) + content[-22:]
    )


def idx(path):
    codes = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}
    for x in tensors(None):
        if code := codes.get(samples.name_of(x)):
            array = x.numpy().astype(x.numpy().dtype.newbyteorder(">"))
            content = struct.pack(f">HBB{x.ndim}I", 0, code, x.ndim, *x.shape) + array.tobytes()
            yield content
            yield gzip.compress(content, mtime=0)


def einsum(path):
    rng = random.Random(0)
    for _ in range(40):
        dots = rng.choice(["", "..."])
        terms = [
            "".join(rng.choices("abcdZ", k=rng.randrange(3))) for _ in range(rng.randint(1, 5))
        ]
        letters = sorted(set("".join(terms)))
        result = "->" + dots + "".join(rng.sample(letters, rng.randint(0, min(len(letters), 3))))
        text = ", ".join(dots + term for term in terms) + rng.choice(["", result])
        ambi.einsum(text, *(ambi.ones((2,) * len(term)) for term in terms))
        yield bytes([rng.randrange(128)]) + text.encode()


# Programs


def branching(x):
    found = []
    for i in range((x > 0).sum()):
        if x[i] > 0.5:
            found.append(x[: i + 1].sum() * 2**i)
        print("turn", i, x[i])
    assert x.max() < 9, "too large"
    return found, x[x > 0.3][::-1]


def halving(x):
    rows = x[None]
    while x.sum() > 0.5:
        x = x / 2 if x.max() > 0.5 else x * x
        rows = ambi.concatenate([rows, x[None]])
    return rows.T


def filling(x):
    rows = ambi.zeros((x.shape[0], 2))
    for i in range(x.shape[0]):
        rows[i] = ambi.tanh(rows[i - 1] + x[i])
    return rows


class Doubling(ambi.autograd.Function):
    forward = staticmethod(lambda context, x: 2 * x)
    backward = staticmethod(lambda context, head: 2 * head)


def drawing(x):
    return ambi.random.gamma(Doubling.apply(x)) + ambi.random.beta(x, x)


def choosing(x):
    weight = nn.Parameter(ambi.ones(3))
    loss = (x * weight * weight).sum() if x[0] != 0 else x.sum()
    loss.backward(create_graph=True)
    return weight.grad * x


def with_gradient(function):
    def both(x):
        y = function(x)
        return y, ambi.autograd.grad(y.sum(), [x], create_graph=True)

    return both


def training_step(make_optimizer):
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.3), nn.Linear(4, 2))
    optimizer = make_optimizer(model[3].parameters())

    def step(x):
        loss = F.cross_entropy(model(x), (x[:, 0] > 0.5).astype("int64"))
        loss.backward()
        optimizer.step()
        return loss

    return step


def whole_programs():
    """With what no row of the operator table has: blocks, effects, state and partitions."""
    vector, rows = TensorSpec(("n",)), TensorSpec(("n", 3))
    for function in (branching, halving, filling):
        yield ambi.to_static(function).program(vector)
    for function in (halving, filling):
        yield ambi.to_static(with_gradient(function)).program(nn.Parameter(ambi.ones(3)))
    yield ambi.to_static(choosing).program(nn.Parameter(ambi.ones(3)))
    yield ambi.to_static(lambda x: ambi.grad(lambda v: drawing(v).sum())(x)).program(vector)
    for make in (optim.Adam, optim.RMSprop, lambda weights: optim.SGD(weights, 0.1, momentum=0.9)):
        yield ambi.to_static(training_step(make)).program(rows)
    images = nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3))
    for model, spec in [(nn.Linear(3, 5), rows), (images.eval(), TensorSpec((1, 2, 6, 6)))]:
        yield model.program(spec)
        yield model.program(spec).optimize_for("native")


def row_programs(row):
    inputs = samples.make_inputs(row, samples.usual_dtype(row))
    if sum(x.size for x in inputs) > 2000:
        return

    def values(inputs):
        return samples.as_list(row.function(*inputs))

    def gradients(inputs):
        outputs = samples.inexact(values(inputs))
        return samples.pull_back(outputs, outputs, [x for x in inputs if x.requires_grad])

    yield ambi.to_static(values).program(inputs)
    if specs := static_checks.declare(row):
        yield ambi.to_static(values, input_spec=[specs[0]]).program(inputs)
    if samples.track(row, inputs):
        yield ambi.to_static(gradients).program(inputs)


def programs(path):
    def all_programs():
        yield from whole_programs()
        for source in sorted(OPERATORS.glob("rows_*.py")):
            for row in importlib.import_module(source.stem).ROWS:
                yield from row_programs(row)

    for program in all_programs():
        program.save(path)
        if path.stat().st_size <= 16384:
            yield path.read_bytes()


MAKERS = {
    "safetensors": safetensors,
    "npy": npy,
    "npz": npz,
    "idx": idx,
    "einsum": einsum,
    "program": programs,
    "run": programs,
}
