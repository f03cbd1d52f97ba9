"""The ONNX importer's core: shapes, control flow, sequences, functions, files and refusals."""

import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import ambi
from ambi import optim, static

onnxruntime.set_default_logger_severity(4)
RNG = np.random.default_rng(0)
LARGEST = 2**63 - 1


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def model_of(text, opset=18, **initializers):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, value in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


@pytest.fixture
def load(tmp_path):
    def load(model, **options):
        (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
        return ambi.onnx.load(tmp_path / "m.onnx", **options)

    return load


def assert_same(got, expected):
    if isinstance(expected, list):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert_allclose(np.asarray(got), expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.fixture
def check(load):
    """Compares one program with ONNX Runtime, on each list of inputs."""

    def check(model, *calls):
        program, session = load(model), onnxruntime.InferenceSession(model.SerializeToString())
        for inputs in calls:
            feed = {i.name: np.asarray(x) for i, x in zip(model.graph.input, inputs, strict=True)}
            got = program(**feed)
            assert_same(got if isinstance(got, tuple) else [got], session.run(None, feed))
        return program

    return check


def ops_of(program):
    return [node.op for node in program.nodes]


# Programs

DENSE = """g (float[batch, 3] x) => (float[batch, 1] y, float[batch, 1] hidden) {
    hidden = Gemm(x, w, b)
    y = Mul(hidden, two)
}"""


def dense():
    return model_of(DENSE, w=floats(3, 1), b=floats(1), two=np.float32(2), unused=floats(2))


def test_a_model_trains(load):
    with ambi.no_grad():
        program = load(dense())
    assert list(program.variables()) == ["w", "b"]
    optimizer, x = optim.SGD(program.variables().values(), lr=0.1), floats(64, 3)
    for _ in range(60):
        optimizer.zero_grad()
        ((program(x)[0] - x.sum(1, keepdims=True)) ** 2).mean().backward()
        optimizer.step()
    assert_allclose(program.variables()["w"].numpy(), 0.5, atol=1e-3)


def test_names_survive_saving(load, tmp_path):
    program, x = load(dense()).optimize_for("native"), floats(2, 3)
    program.save(tmp_path / "m.ambi")
    loaded = static.load(tmp_path / "m.ambi")
    assert list(loaded.variables()) == ["w", "b"]
    assert list(ambi._native.result_names(loaded._program)) == ["y", "hidden"]
    assert_same(loaded(x=x), [y.numpy() for y in program(x)])


def test_results_share_no_memory(load):
    program = load(model_of("g (float[2] x) => (float[2] x, float[2] w) {}", w=floats(2)))
    x = ambi.ones(2)
    with ambi.no_grad():
        for result in program(x):
            result[...] = 7
    assert x.tolist() == [1, 1] and 7 not in program.variables()["w"]


def test_statistics_are_not_trained(load):
    text = "g (float[n, 2] x) => (float[n, 2] y) { y = BatchNormalization(x, s, b, mean, var) }"
    program = load(model_of(text, **dict.fromkeys(["s", "b", "mean", "var"], floats(2) ** 2)))
    assert {k for k, v in program.variables().items() if v.requires_grad} == {"s", "b"}


def test_an_initializer_that_decides_axes_is_a_constant(check):
    text = """g (float[n, 3] x) => (float[n, 1] y) {
        axes = Cast<to = 7>(given)
        y = ReduceSum(x, axes)
    }"""
    assert not check(model_of(text, given=np.ones(1, np.float32)), [floats(2, 3)]).variables()


def test_bfloat16(load):
    model = model_of("g (bfloat16[2] x) => (bfloat16[2] y) { y = Add(x, w) }")
    model.graph.initializer.append(helper.make_tensor("w", onnx.TensorProto.BFLOAT16, [2], [1, 3]))
    assert load(model)(ambi.ones(2, "bfloat16")).tolist() == [2, 4]


def test_shapes_can_be_given(load):
    model = model_of("g (float[] x, seq(float[n]) s) => (float[] y) { y = Squeeze(x) }")
    with pytest.raises(NotImplementedError, match="'x' has no declared shape"):
        load(model)
    with pytest.raises(NotImplementedError, match="'s' is a sequence"):
        load(model, shapes={"x": (1, 2)})
    with pytest.raises(NotImplementedError, match="would decide the rank"):
        load(model, shapes={"x": (1, "n"), "s": []})
    with pytest.raises(ValueError, match="no input 'z'"):
        load(model, shapes={"z": ()})
    assert load(model, shapes={"x": (1, 2), "s": [[3]]})(floats(1, 2), [floats(3)]).shape == (2,)


# Shapes


def test_computed_shapes_leave_no_nodes(check):
    text = """g (float[b, n, 6] x) => (float[] y) {
        shape = Shape(x)
        narrow = Cast<to = 6>(shape)
        wide = Cast<to = 7>(narrow)
        width = Gather(wide, last)
        half = Div(width, two)
        halves = Unsqueeze(half, zero)
        front = Slice(wide, zero, minus_one)
        rows = ReduceProd(front)
        wanted = Concat<axis = 0>(rows, minus_one, halves)
        split = Reshape(x, wanted)
        target = Concat<axis = 0>(minus_one, rows, minus_one, minus_one)
        open = Equal(target, minus_one)
        ones = ConstantOfShape<value = int64[1] {1}>(four)
        full = Where(open, ones, target)
        y = Expand(split, full)
    }"""
    model = model_of(text, last=-1, two=2, zero=ints(0), minus_one=ints(-1), four=ints(4))
    program = check(model, [floats(2, 5, 6)], [floats(1, 1, 6)])
    assert ops_of(program) == ["reshape", "copy"]
    assert "[1, b*n, 2, 3]" in str(program)


def test_division_of_sizes_rounds_toward_zero(check):
    text = """g (float[n] x) => (float[] y) {
        n = Shape(x)
        less = Sub(n, five)
        half = Div(less, two)
        size = Add(half, five)
        y = ConstantOfShape(size)
    }"""
    check(model_of(text, five=ints(5), two=ints(2)), *([floats(n)] for n in (0, 2, 4, 8)))


def test_reshape_by_an_input(check):
    text = "g (float[a, b] x, int64[3] shape) => (float[] y) { y = Reshape(x, shape) }"
    shapes = (2, 2, 3), (0, -1, 2), (-1, 0, 1), (1, 1, -1)
    program = check(model_of(text), *([floats(2, 6), ints(*shape)] for shape in shapes))
    for shape in (5, 1, 1), (-1, -1, 1), (-2, -6, 1), (5, -1, 1):
        with pytest.raises((ValueError, ambi.ConversionError)):
            program(floats(2, 6), ints(*shape))


def test_expand_broadcasts_sizes_that_vary(check):
    text = "g (float[a, 2] x, int64[2] shape) => (float[] y) { y = Expand(x, shape) }"
    cases = (1, (3, 1)), (3, (1, 2)), (3, (3, 2)), (1, (0, 1)), (0, (1, 1))
    program = check(model_of(text), *([floats(rows, 2), ints(*shape)] for rows, shape in cases))
    for shape in (2, 2), (4, 2), (3, 3):
        with pytest.raises(ValueError, match="cannot be broadcast"):
            program(floats(3, 2), ints(*shape))


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slice_clamps_its_bounds(check, step):
    text = "g (float[n] x, int64[1] a, int64[1] b) => (float[] y) { y = Slice(x, a, b, z, step) }"
    bounds = -LARGEST, -9, -2, 0, 3, 9
    pairs = [(a, b) for a in (*bounds, LARGEST) for b in bounds] + [(1, LARGEST)] * (step > 0)
    fixed = {"z": ints(0), "step": ints(step)}
    check(model_of(text, **fixed), *([floats(5), ints(a), ints(b)] for a, b in pairs))
    text = "g (float[n] x) => (float[] y) { y = Slice(x, a, b, z, step) }"
    for a, b in (-9, -LARGEST), (LARGEST, -LARGEST), (1, -1):
        check(model_of(text, a=ints(a), b=ints(b), **fixed), [floats(5)], [floats(1)])


def test_range_tile_and_split_by_inputs(check):
    text = """g (int64 stop, int64 step, int64[1] repeats, int64[2] lengths, float end)
            => (int64[] a, int64[] b, int64[] c, int64[] d, float[] e) {
        range = Range(one, stop, step)
        tiled = Tile(range, repeats)
        a, b = Split(tiled, lengths)
        c, d = Split<num_outputs = 2>(tiled)
        e = Range(half, end, half)
    }"""
    program = check(
        model_of(text, one=1, half=np.float32(0.5)),
        [6, 2, ints(1), ints(1, 2), np.float32(2.1)],
        [-3, -3, ints(3), ints(6, 0), np.float32(0)],
    )
    with pytest.raises(ValueError, match="do not split"):
        program(6, 2, ints(1), ints(1, 1), np.float32(0))


# Control flow and sequences


def test_if_reads_and_trains_what_is_around_it(check):
    text = """g (float[n] x, bool c) => (float[] y) {
        y = If(c) <
            then_branch = t () => (float[] z) <float[1] inner = {3}> { z = Mul(x, inner) },
            else_branch = e () => (float[] z) { z = Concat<axis = 0>(x, outer) }>
    }"""
    program = check(model_of(text, outer=floats(2)), [floats(3), True], [floats(1), False])
    program(np.ones(3, np.float32), True).sum().backward()
    assert program.variables()["inner"].grad.tolist() == [3]


def test_an_if_on_a_shape_is_decided_if_it_can_be(load):
    text = """g (float[n] x) => (float[] y) {
        shape = Shape(x)
        c = Equal(shape, one)
        y = If(c) <
            then_branch = t () => (float[] z) { z = Squeeze(x, zero) },
            else_branch = e () => (float[] z) { z = Identity(x) }>
    }"""
    model = model_of(text, one=ints(1), zero=ints(0))
    assert load(model, shapes={"x": [1]})(floats(1)).shape == ()
    with pytest.raises(NotImplementedError, match="a 0-d float32 tensor or a 1-d"):
        load(model)


LOOP = """g (int64 most, bool go, float[n] x) => (float[] y, int64[] same, float[] all, int64[] k) {
    shape = Shape(x)
    y, same, all, k = Loop(most, go, x, shape) <body = b (int64 i, bool c, float[] v, int64[1] s)
            => (bool again, float[] next, int64[1] s, float[] row, int64 turn) {
        turn = Identity(i)
        row = Reshape(x, s)
        next = Concat<axis = 0>(v, row)
        count = Size(next)
        again = Less(count, nine)
    }>
}"""


def test_loop(check):
    calls = ([most, True, floats(n)] for most, n in ((2, 2), (LARGEST, 2), (5, 9)))
    program = check(model_of(LOOP, nine=9), *calls)
    for most, go in (0, True), (-1, True), (3, False):
        assert [y.shape for y in program(most, go, floats(2))] == [(2,), (1,), (0, 2), (0,)]


def test_a_loop_that_stacks_what_may_change_its_size(check):
    text = """g (int64 most, float[n] x) => (float[] y, float[] all) {
        y, all = Loop(most, "", x) <body = b (int64 i, bool c, float[] v)
                => (bool again, float[] next, float[k] row) {
            again = Identity(c)
            next = Slice(v, zero, two)
            row = Neg(v)
        }>
    }"""
    program = check(model_of(text, zero=ints(0), two=ints(2)), [3, floats(2)], [0, floats(2)])
    with pytest.raises(ValueError, match="3 == 2"):
        program(2, floats(3))


def test_scan(check, load):
    text = """g (float[2] h, float[2, n] x, float[n] s) => (float[2] last, float[2, n] all) {
        last, all = Scan(h, x, s) <
            num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
            scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[2] v, float[2] row, float f) => (float[2] next, float[2] out) {
                scaled = Mul(v, f)
                next = Add(scaled, row)
                out = Mul(next, w)
            }>
    }"""
    calls = ([floats(2), floats(2, n), floats(n)] for n in (1, 4))
    program = check(model_of(text, w=floats(2)), *calls)
    h, x, s = floats(2), floats(2, 3), floats(3)
    w, (_, out) = program.variables()["w"], program(h, x, s)
    out.sum().backward()
    assert_allclose(w.grad.numpy(), (out.sum(1) / w).numpy(), rtol=1e-5)
    assert program(h, x[:, :0], s[:0])[1].shape == (2, 0)
    empty = load(model_of(text, w=floats(2)), shapes={"x": (2, 0), "s": (0,)})
    assert_same(empty(h, x[:, :0], s[:0]), [h, x[:, :0]])


def test_sequences(check):
    text = """g (float[n, 2] x, int64 at, bool c)
            => (seq(float[]) s, float[] item, float[] all, int64 length, seq(float[]) mapped) {
        parts = SplitToSequence(x, two)
        longer = SequenceInsert(parts, x, at)
        s = If(c) <
            then_branch = t () => (seq(float[]) z) { z = SequenceErase(longer, at) },
            else_branch = e () => (seq(float[]) z) { z = Identity(longer) }>
        item = SequenceAt(s, at)
        all = ConcatFromSequence<axis = 0>(s)
        length = SequenceLength(s)
        mapped = SequenceMap(s) <body = b (float[] v) => (float[] u) { u = Neg(v) }>
    }"""
    program = check(model_of(text, two=2), [floats(5, 2), 1, True], [floats(2, 2), -1, False])
    with pytest.raises(ValueError, match="outside the sequence"):
        program(floats(2, 2), 3, True)
    x = ambi.asarray(floats(3, 2))
    assert ambi.grad(lambda x: program(x, 0, False)[2].sum())(x).tolist() == [[2, 2]] * 3


def test_optionals(load):
    text = """g (optional(float[2]) o) => (float[] y) {
        has = OptionalHasElement(o)
        y = If(has) <
            then_branch = t () => (float[] z) { z = OptionalGetElement(o) },
            else_branch = e () => (float[] z) { z = Constant<value_float = 4.0>() }>
    }"""
    assert load(model_of(text))([1.0, 2.0]).tolist() == [1, 2]
    assert load(model_of(text), shapes={"o": None})().item() == 4


# Functions


def test_functions_of_the_model(check):
    text = """g (float[n] x) => (float[n] y) {
        a = own.Twice<slope = 0.5>(x)
        y = own.Leaky(a)
    }
    <domain: "own", opset_import: ["": 18, "own": 1]>
    Twice <slope> (x) => (y) { a = own.Leaky<k: float = @slope>(x)  y = Add(a, a) }
    <domain: "own", opset_import: ["": 18]>
    Leaky <k: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @k>(x) }"""
    check(model_of(text), [floats(9)])


def test_functions_of_onnx(check):
    text = """g (float[a, b] x) => (float[] y, float[] window) {
        y = CenterCropPad<axes = [1]>(x, size)
        window = HannWindow(five)
    }"""
    check(model_of(text, size=ints(4), five=5), [floats(2, 7)], [floats(1, 2)])


def test_a_function_that_calls_itself_is_refused(load):
    text = """g (float x) => (float y) { y = own.F(x) }
    <domain: "own", opset_import: ["own": 1]> F (x) => (y) { y = own.F(x) }"""
    with pytest.raises(ValueError, match="nested more than"):
        load(model_of(text))


# Refusals and files


def test_all_that_lacks_is_in_one_error(load):
    text = """g (float[2] x, string[1] s, bool c) => (float[2] y) {
        a = Mystery(x)
        b = Cast<to = 17>(x)
        d = Relu<sharp = 1>(x)
        y = If(c) <
            then_branch = t () => (float[2] z) { z = own.Riddle(x) },
            else_branch = e () => (float[2] z) { z = TfIdfVectorizer(x) }>
    }"""
    with pytest.raises(NotImplementedError, match=r"m\.onnx") as error:
        load(model_of(text))
    for name in ["Mystery", "own.Riddle", "TfIdfVectorizer", "string", "float8e4m3fn", "sharp"]:
        assert name in str(error.value)


@pytest.mark.parametrize(
    ("node", "opset", "kind", "message"),
    [
        ("Add(x, i)", 18, ValueError, "Add node 'y': its inputs are float32 and int64"),
        ("Add(x)", 18, ValueError, "cannot have 1 inputs"),
        ("Sqrt(i)", 18, ValueError, "cannot be a tensor of int64"),
        ("Neg(z)", 18, ValueError, "nothing before it defines 'z'"),
        ("Concat(x, x)", 18, ValueError, "lacks the attribute axis"),
        ("Concat<axis = 0.5>(x, x)", 18, ValueError, "wrong type for its attribute axis"),
        ("Flatten<axis = 3>(x)", 18, ValueError, "out of range"),
        ("Identity(i)", 18, ValueError, "'y' is int64, not float32"),
        ("Unsqueeze(x, i)", 18, NotImplementedError, "the axes must be known"),
        ("Resize(x, x)", 10, NotImplementedError, "before opset 11: Resize"),
        ("Neg(x)", 999, NotImplementedError, "opset 999"),
    ],
)
def test_bad_nodes(load, node, opset, kind, message):
    with pytest.raises(kind, match=message):
        load(model_of(f"g (float[2] x, int64[1] i) => (float[] y) {{ y = {node} }}", opset))


def test_a_sequence_of_varying_length_keeps_its_name(load, tmp_path):
    text = """g (float[2] x, int64 count) => (seq(float[2]) items) {
        none = SequenceEmpty<dtype = 1>()
        always = Constant<value = bool {1}>()
        items = Loop(count, always, none)<body = b (int64 i, bool c, seq(float[2]) old)
            => (bool d, seq(float[2]) new) { d = Identity(c) new = SequenceInsert(old, x) }>
    }"""
    ambi.onnx.save(load(model_of(text)), tmp_path / "again.onnx")
    assert [output.name for output in onnx.load(tmp_path / "again.onnx").graph.output] == ["items"]


def test_other_files_are_refused_by_name(tmp_path):
    path, whole = tmp_path / "bad.onnx", dense().SerializeToString()
    lfs = b"version https://git-lfs.github.com/spec/v1\n"
    cases = {b"": "an empty file", whole[:90]: "cut short", lfs: "Git LFS"}
    cases |= {b"<html>": "a web page", b"\2\0\0\0\0\0\0\0{}": "a safetensors file"}
    for content, message in (*cases.items(), (whole.replace(b"Gemm", b"G\xffmm"), "not UTF-8")):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=rf"bad\.onnx.*{message}"):
            ambi.onnx.load(path)


def external(**fields):
    model = model_of("g () => (float[2] w) {}")
    tensor = model.graph.initializer.add(name="w", dims=[2], data_type=1, data_location=1)
    for key, value in fields.items():
        tensor.external_data.add(key=key, value=str(value))
    return model


def test_external_data_stays_in_the_folder(tmp_path):
    folder, path = tmp_path / "model", tmp_path / "model" / "m.onnx"
    (folder / "data").mkdir(parents=True)
    for file in folder / "data" / "w", tmp_path / "other":
        np.arange(4, dtype=np.float32).tofile(file)
    (folder / "link").symlink_to(tmp_path / "other")
    path.write_bytes(external(location="data/w", offset=4, length=8).SerializeToString())
    assert ambi.onnx.load(path)().tolist() == [1, 2]
    for fields, message in [
        *(({"location": to}, "outside") for to in ("../other", tmp_path / "other", "link")),
        ({"location": "data"}, "not a file"),
        ({"location": "data/w", "offset": 12}, "has no 8 bytes"),
        ({"location": "data/w", "length": 4}, "needs 8 bytes"),
    ]:
        path.write_bytes(external(**fields).SerializeToString())
        with pytest.raises(ValueError, match=message):
            ambi.onnx.load(path)


def test_a_cache_may_link_the_model_and_its_data(tmp_path):
    for name, content in ("m", external(location="w").SerializeToString()), ("w", bytes(8)):
        for folder in "blobs", "snapshot":
            (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / "blobs" / f"hash of {name}").write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/hash of {name}")
    assert ambi.onnx.load(tmp_path / "snapshot" / "m")().tolist() == [0, 0]


# The backend and the command


def test_the_backend_follows_inputs_that_choose_axes():
    backend, x = ambi.onnx.backend, floats(2, 3)
    text = "g (float[2, 3] x, int64[1] axes) => (float[] y) { y = Unsqueeze(x, axes) }"
    prepared = backend.prepare(model_of(text))
    assert prepared.run([x, ints(0)])[0].shape == (1, 2, 3)
    assert prepared.run({"axes": ints(2), "x": x})["y"].shape == (2, 3, 1)
    assert_array_equal(backend.run_node(helper.make_node("Neg", ["x"], ["y"]), [x])[0], -x)
    assert backend.run_model(model_of(text), [x, ints(1)])[0].shape == (2, 1, 3)
    assert backend.supports_device("CPU:0") and not backend.supports_device("CUDA")
    assert backend.is_compatible(dense()) and not backend.is_compatible(dense(), "CUDA")
    assert not backend.is_compatible(model_of("g (float x) => (float y) { y = Bernoulli(x) }"))


@pytest.mark.slow
def test_the_command_converts_both_ways(tmp_path):
    def convert(*names):
        command = [sys.executable, "-m", "ambi.onnx", *names]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    onnx.save(dense(), tmp_path / "a.onnx")
    assert convert("a.onnx", "b.ambi").returncode == convert("b.ambi", "c.onnx").returncode == 0
    feed = {"x": floats(4, 3)}
    sessions = (onnxruntime.InferenceSession(tmp_path / name) for name in ("c.onnx", "a.onnx"))
    assert_same(*(session.run(["y", "hidden"], feed) for session in sessions))
    failed = convert("missing.onnx", "d.ambi")
    assert failed.returncode == 1 and "missing.onnx" in failed.stderr
    assert "Traceback" not in failed.stderr


@pytest.mark.slow
def test_onnx_is_needed_only_when_used():
    code = "import sys; sys.modules['onnx'] = None; import ambi; print('imported'); ambi.onnx"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "imported\n" and "pip install onnx" in done.stderr
