"""ambi.onnx.save, judged by ONNX's checker and by ONNX Runtime against eager results.

tests/operators/test_exported.py does the same for each row of the operator table.
"""

import inspect
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import QUICK_CC

import ambi
import ambi.nn.functional as F
from ambi import TensorSpec, nn, static
from ambi.onnx._export import model as exporter

VECTOR = TensorSpec(("n",))
NAN, INF = np.nan, np.inf


@pytest.fixture(autouse=True)
def quick_compiler(monkeypatch):
    monkeypatch.setenv("AMBI_CC", QUICK_CC)


def floats(*values):
    return np.array(values, np.float32)


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def as_arrays(results):
    """A list whose length depends on data is one output, with its items stacked."""
    results = results if isinstance(results, tuple) else (results,)
    return [np.array([*map(np.asarray, y)]) if isinstance(y, list) else y for y in results]


class Exported:
    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self.path, self.session = path, onnxruntime.InferenceSession(path, options)
        self.graph = onnx.load(path, load_external_data=False).graph
        self.operators = Counter(node.op_type for node in self.graph.node)

    def __call__(self, *arrays):
        names = [x.name for x in self.graph.input]
        return self.session.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)))

    def compare(self, function, *cases, tolerance=1e-5):
        for arrays in cases:
            with ambi.no_grad():
                expected = as_arrays(function(*map(ambi.array, arrays)))
            for actual, wanted in zip(self(*arrays), map(np.asarray, expected), strict=True):
                assert actual.shape == wanted.shape
                if wanted.dtype.kind == "f":
                    assert_allclose(actual, wanted, tolerance, tolerance / 10)
                else:
                    assert_array_equal(actual, wanted, strict=True)


@pytest.fixture
def export(tmp_path):
    def export(function, *inputs):
        ambi.onnx.save(ambi.to_static(function).program(*inputs), tmp_path / "m.onnx")
        return Exported(tmp_path / "m.onnx")

    return export


def sizes_of(value):
    return [size.dim_param or size.dim_value for size in value.type.tensor_type.shape.dim]


# Networks


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.inner, self.up = (
            nn.Conv2d(4, 4, 3, padding=1, groups=2),
            nn.ConvTranspose2d(8, 4, 2, 2),
        )
        self.head = nn.Linear(4, 5)

    def forward(self, images):
        x = F.max_pool2d(F.relu(self.norm(self.stem(images))), 2)
        x = self.up(ambi.concatenate([x, F.relu(x + self.inner(x))], axis=1))
        return {"logits": self.head(F.avg_pool2d(x, 2).mean((2, 3)))}


def test_a_convolutional_network_is_the_ordinary_graph(export):
    model = Residual()
    model(normal(4, 3, 8, 8))
    exported = export(model.eval(), TensorSpec(("batch", 3, 8, 8)))
    exported.compare(lambda x: model(x)["logits"], [normal(1, 3, 8, 8)], [normal(3, 3, 8, 8)])
    graph = exported.graph
    assert not {"Transpose", "Shape", "Gather", "Cast"} & exported.operators.keys()
    layers = [node for node in graph.node if node.op_type in ("Conv", "ConvTranspose", "Gemm")]
    assert [node.input[2] for node in layers] == ["stem.bias", "inner.bias", "up.bias", "head.bias"]
    assert [(x.name, sizes_of(x)) for x in (*graph.input, *graph.output)] == [
        ("images", ["batch", 3, 8, 8]),
        ("logits", ["batch", 5]),
    ]
    state = model.state_dict()
    assert {x.name for x in graph.initializer} == state.keys() - {"norm.num_batches_tracked"}
    for x in graph.initializer:
        assert_array_equal(onnx.numpy_helper.to_array(x), state[x.name].numpy())


def test_a_convolution_in_one_dimension_needs_no_transposition(export):
    model = nn.Sequential(nn.Conv1d(2, 4, 3), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(4, 3, 1))
    exported = export(model, TensorSpec(("batch", 2, "length")))
    exported.compare(model, [normal(2, 2, 9)])
    assert "Transpose" not in exported.operators


def test_images_of_any_size(export):
    model = Residual().eval()
    exported = export(model, TensorSpec((None, 3, "height", "width")))
    exported.compare(lambda x: model(x)["logits"], [normal(1, 3, 5, 9)], [normal(2, 3, 8, 6)])
    assert "Transpose" not in exported.operators


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_weights_keep_their_half_dtype(export, dtype):
    weight = ambi.asarray(normal(4, 3)).astype(dtype)

    def function(x):
        return ambi.tanh(x.astype(dtype) @ weight.T).astype("float32")

    exported = export(function, TensorSpec(("n", 3)))
    exported.compare(function, [normal(2, 3)], tolerance=2**-6)
    assert [len(x.raw_data) for x in exported.graph.initializer] == [24]


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.qkv, self.norm = nn.Embedding(11, 8), nn.Linear(8, 24), nn.LayerNorm(8)

    def forward(self, ids, most):
        keys = values = ambi.zeros((1, 0, 8))
        made = []
        while len(made) < most:
            x = self.tokens(ids)[None]
            q, k, v = ambi.split(self.qkv(self.norm(x)), 3, axis=-1)
            keys, values = ambi.concatenate([keys, k], 1), ambi.concatenate([values, v], 1)
            mixed = F.gelu(F.scaled_dot_product_attention(q[:, -1:], keys, values))
            ids = ambi.argmax(mixed[0] @ self.tokens.weight.T, axis=-1)
            made.append(ids[0])
            if ids[0] == 10:
                break
        return made, keys


def test_generation_with_a_cache_that_grows(export):
    ambi.random.seed(0)
    model = Generator()
    exported = export(model, TensorSpec(("length",), "int64"), TensorSpec((), "int64"))
    cases = [([1, 2, 3], 6), ([4], 1), ([9, 0], 12)]
    exported.compare(model, *cases)
    assert exported.operators["Loop"] == 1
    again = ambi.onnx.load(exported.path)
    exported.compare(lambda *inputs: tuple(again(*inputs)), *cases)


# Control flow and sizes


def collatz(n):
    path = [n]
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        path.append(n)
    return path, len(path)


def nested(x):
    total = ambi.zeros(())
    for i in range(x.shape[0]):
        for j in range(i):
            if x[j] < 0:
                continue
            total = total + x[i] * x[j]
        if total > 20:
            return total, i
    return total, -1


def branches_of_two_sizes(x):
    y = x[::2] if x.sum() > 0 else ambi.concatenate([x, x[::-1]])
    return y, y.shape[0] // 2, x[1:]


def shrinking(x):
    turns = 0
    while x.shape[0] > 1:
        x, turns = x[x > x.min()], turns + 1
    return x, turns


def ragged_stack(x):
    stack = [x[:1]]
    for i in range(x.shape[0]):
        stack.append(x[: i + 1] * 2)
        if x[i] < 0:
            stack[0] = stack.pop()
    return ambi.concatenate(stack)


def filling(x):
    cache = ambi.zeros((x.shape[0], 2))
    for i in range(x.shape[0]):
        cache[i, 1] = x[i] + cache[i - 1, 1]
    return cache


def python_numbers(x):
    count = int(x[0]) * 7 - 9
    return count // 4, count % x.shape[0], float(x[-1]) ** 2 / x.shape[0], x, x


@pytest.mark.parametrize(
    "function", [nested, branches_of_two_sizes, shrinking, ragged_stack, filling, python_numbers]
)
def test_control_flow(export, function):
    cases = [[floats(1, -2, 3, 4, 5)], [floats(-3, -1)], [floats(2)]]
    exported = export(function, VECTOR)
    exported.compare(function, *cases)
    again = ambi.onnx.load(exported.path)
    exported.compare(again, *cases)


def test_a_branch_that_is_decided_already(export):
    def function(x):
        return static.cond(ambi.ones(()) > 0, lambda: x[1:], lambda: x)

    exported = export(function, VECTOR)
    exported.compare(function, [floats(1, 2, 3)])
    assert "If" not in exported.operators


def test_a_list_is_stacked(export):
    export(collatz, TensorSpec((), "int64")).compare(collatz, [6], [1])


def test_a_program_that_was_built_under_a_guard(tmp_path):
    with static.program_guard(program := static.Program()):
        hidden = nn.Linear(3, 2)(static.data("x", ["batch", 3]))
        y = F.relu(hidden)
    expected = static.Executor().run(program, {"x": normal(4, 3)}, [y, hidden])
    for fetches, count in [(None, 1), ([y, hidden], 2)]:
        ambi.onnx.save(program, tmp_path / "m.onnx", fetches)
        assert_allclose(Exported(tmp_path / "m.onnx")(normal(4, 3)), expected[:count], 1e-5)


def test_a_program_is_not_saved_under_the_suffix_of_another_format(tmp_path):
    program = ambi.to_static(lambda x: x * 2).program(VECTOR)
    for name in ("m.onnx", "m.SafeTensors"):
        with pytest.raises(ValueError, match="an Ambi program does not go in a"):
            program.save(tmp_path / name)
    with pytest.raises(ValueError, match=r"an ONNX model does not go in a \.ambi file"):
        ambi.onnx.save(program, tmp_path / "m.ambi")
    assert not list(tmp_path.iterdir())


def test_partitions_are_exported_as_what_they_compute(tmp_path):
    model = nn.Sequential(nn.Linear(3, 4), nn.GELU())
    program = model.program(TensorSpec(("batch", 3))).optimize_for("native")
    ambi.onnx.save(program, tmp_path / "m.onnx")
    Exported(tmp_path / "m.onnx").compare(model, [normal(2, 3)])


# Where ONNX differs


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint16", "uint64"])
def test_integers_at_their_limits(export, dtype):
    def function(x, y):
        quotients = x // y, x % y, ambi.fmod(x, y), x // 3, ambi.gcd(x, y)
        bits = x << y, x >> y, x**3, x ** (y & 15), ambi.bitwise_count(x)
        return *quotients, *bits, x.sum(), (x | 1).prod(), x.max(), x.argmin(), ambi.sort(x)

    limits = np.iinfo(dtype)
    edges = [0, 1, 7, limits.max, limits.max - 1, limits.min, *([-1, -7] if limits.min else [])]
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.array(edges, dtype)] * 2))
    export(function, *[TensorSpec(("n",), dtype)] * 2).compare(function, [x, y])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_and_infinities(export, dtype):
    def function(x, y):
        orders = x.max(0), x.min(1), x.argmax(0), x.argmin(), ambi.argsort(x), ambi.sort(x)
        pairs = x // y, x % y, ambi.maximum(x, y), ambi.hypot(x, y), ambi.logaddexp(x, y)
        return *orders, *pairs, ambi.atan2(x, y), ambi.expm1(x), ambi.log1p(x), ambi.erfc(x)

    edges = np.array([1, NAN, INF, -INF, 0, -7.5, 2, 1e-20], dtype)
    exported = export(function, *[TensorSpec(("a", "b"), dtype)] * 2)
    exported.compare(function, np.meshgrid(edges, edges), tolerance=100 * np.finfo(dtype).eps)


def test_arithmetic_on_bools(export):
    def function(x, y):
        return x + y, x * y, x > y, x @ y, x.sum(), x.max(), ambi.where(x, y, ~y), x.argmax()

    x, y = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    export(function, x, y).compare(function, [x, y])


def test_long_sums_are_accurate(export):
    def function(x):
        return x.sum(), x.cumsum()[-1]

    export(function, VECTOR).compare(function, [np.full(10**6, 0.1, np.float32)])


def test_a_query_that_sees_no_key(export):
    inputs = normal(1, 2, 4), normal(1, 3, 4), normal(1, 3, 5), np.array([[0, 0, 0], [1, 0, 1]]) > 0

    def function(query, key, value, mask):
        return F.scaled_dot_product_attention(query, key, value, mask)

    export(function, *inputs).compare(function, inputs)


# Checks, prints and refusals


def guarded(x):
    assert x.min() > 0, "needs positive numbers"
    while x.max() < 100:
        if x.min() == 8:
            raise ValueError("met an eight")
        x = x * 2
    return x[2] / (int(x[0]) - 112), 1 // (int(x[0]) - 160)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (floats(0, 0, 0), "needs positive numbers.*test_onnx_export.py, line"),
        (floats(1, 2, 3), "met an eight"),
        (floats(5, 5, 5), "division by zero"),
        (floats(3, 3), "the program needs|Reshape"),
    ],
)
def test_checks_fail_the_run(export, x, message):
    exported = export(guarded, VECTOR)
    exported.compare(guarded, [floats(3, 5, 7)])
    with pytest.raises(Exception, match=message):
        exported(x)


@pytest.mark.parametrize("indices", [[-1], [3]])
def test_indices_stay_checked(export, indices):
    embedding = export(nn.Embedding(3, 2), TensorSpec(("n",), "int64"))
    with pytest.raises(Exception, match="out of data bounds"):
        embedding(indices)
    pair = export(lambda x, i: x[i * 0, i * 4], normal(3, 3), TensorSpec(("n",), "int64"))
    with pytest.raises(Exception, match="out of data bounds"):
        pair(normal(3, 3), indices)


def test_prints_are_left_out_with_a_warning(export):
    def function(x):
        if x.sum() > 0:
            print("positive:", x)
        return -x

    with pytest.warns(UserWarning, match=f"line {function.__code__.co_firstlineno + 2}: print"):
        exported = export(function, VECTOR)
    assert exported.operators.keys() == {"Neg", "Identity"}


def test_one_error_lists_all_that_cannot_be_said(export, tmp_path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", ambi.zeros(()))

        def forward(self, x):
            self.calls += 1
            x = F.dropout(x)
            if x.sum() > 0:
                x = ambi.gammaln(x)
            y = F.conv1d(x.astype("float64")[None], ambi.ones((1, 1, 1), dtype="float64"))
            return y, abs(x * 1j)

    (tmp_path / "m.onnx").write_bytes(b"old")
    with pytest.raises(NotImplementedError) as caught:
        export(Model(), VECTOR)
    first = inspect.getsourcelines(Model.forward)[1]
    faults = ["a write to 'calls'", "random numbers", "", "gammaln", "Conv in float64", "complex"]
    expected = [(first + 1 + i, fault) for i, fault in enumerate(faults) if fault]
    for line, (number, fault) in zip(str(caught.value).split("\n")[1:], expected, strict=True):
        assert line.startswith(f'  File "{__file__}", line {number}: ')
        assert fault in line
    assert (tmp_path / "m.onnx").read_bytes() == b"old"


def test_other_things_are_refused(export, tmp_path):
    with pytest.raises(TypeError, match=r"not a Linear; get one from module\.program"):
        ambi.onnx.save(nn.Linear(1, 1), tmp_path / "m.onnx")
    with pytest.raises(NotImplementedError, match="returns no tensor"):
        export(lambda x: None, VECTOR)
    with pytest.raises(FileNotFoundError):
        ambi.onnx.save(ambi.to_static(ambi.abs).program(VECTOR), tmp_path / "absent" / "m.onnx")


# Files


def test_external_data_is_replaced_atomically(export, tmp_path, monkeypatch):
    def files():
        return {path.name for path in tmp_path.iterdir()}

    def fail_on_the_model(path, pieces):
        if path.name == "m.onnx":
            raise OSError("the disk is full")
        write(path, pieces)

    write, x = ambi._native.write_atomically, normal(2, 40)
    first, second = (nn.Sequential(nn.Linear(40, 50), nn.Linear(50, 30)) for _ in range(2))
    monkeypatch.setattr(exporter, "_LARGEST_FILE", 10_000)
    export(first, x).compare(first, [x])
    assert files() == {"m.onnx", "m.onnx.data"}
    assert (tmp_path / "m.onnx").stat().st_size < 2000
    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(ambi._native, "write_atomically", fail_on_the_model)
        export(second, x)
    assert files() == {"m.onnx", "m.onnx.data"}
    Exported(tmp_path / "m.onnx").compare(first, [x])
    export(second, x).compare(second, [x])
    assert files() == {"m.onnx", "m.onnx.1.data"}
    monkeypatch.undo()
    export(first, x).compare(first, [x])
    assert files() == {"m.onnx"}
