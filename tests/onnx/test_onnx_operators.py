"""Imported ONNX operators, judged by ONNX Runtime, with symbolic sizes and at older opsets."""

from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import ambi

pytestmark = pytest.mark.filterwarnings("ignore:fused kernels cannot be compiled")

SIZES = [{"b": 2, "h": 7, "w": 6, "t": 5}, {"b": 1, "h": 10, "w": 9, "t": 1}]
IMAGE, VOLUME, SIGNAL = "b 4 h w", "b 2 h w 5", "b 4 h"


class Fed(NamedTuple):
    """An input of a graph. A string stands for one of normal floats."""

    shape: str
    dtype: str = "float32"
    bounds: tuple[int, int] | None = None

    def axes(self):
        return [int(size) if size.isdigit() else size for size in self.shape.split()]

    def draw(self, sizes, rng):
        shape = [sizes.get(size, size) for size in self.axes()]
        values = rng.integers(*self.bounds, shape) if self.bounds else rng.normal(size=shape)
        return np.asarray(values, self.dtype)


class Case:
    """One node. An input is fed, or an array for an initializer, or None."""

    def __init__(self, op, opset, *inputs, outputs=1, **attributes):
        self.op, self.opset, self.outputs, self.attributes = op, opset, outputs, attributes
        self.names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
        given = dict(
            zip(self.names, (Fed(x) if type(x) is str else x for x in inputs), strict=True)
        )
        self.fed = {name: x for name, x in given.items() if type(x) is Fed}
        self.stored = {name: x for name, x in given.items() if type(x) is np.ndarray}

    def __str__(self):
        return f"{self.op}{self.opset}"

    def save(self, folder, sizes=None):
        """With symbolic sizes, but for those given."""
        results = [f"y{i}" for i in range(self.outputs)]
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)),
                [(sizes or {}).get(size, size) for size in x.axes()],
            )
            for name, x in self.fed.items()
        ]
        graph = helper.make_graph(
            [helper.make_node(self.op, self.names, results, **self.attributes)],
            "case",
            inputs,
            [helper.make_empty_tensor_value_info(name) for name in results],
            [numpy_helper.from_array(array, name) for name, array in self.stored.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "m.onnx")
        return folder / "m.onnx"

    def draw(self, sizes):
        rng = np.random.default_rng(0)
        return {name: x.draw(sizes, rng) for name, x in self.fed.items()}


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def weight(*shape):
    return np.random.default_rng(shape).uniform(-0.5, 0.5, shape).astype(np.float32)


def whole(shape, low, high, dtype="int64"):
    return Fed(shape, dtype, (low, high))


def recurrent(op, opset, *more, ways=1, **attributes):
    rows = 4 * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    weights = weight(ways, rows, 3), weight(ways, rows, 4), weight(ways, 2 * rows)
    attributes = {"direction": "bidirectional" if ways == 2 else "forward"} | attributes
    outputs = 2 + (op == "LSTM")
    return Case(op, opset, "h b 3", *weights, *more, outputs=outputs, hidden_size=4, **attributes)


def resize(opset, mode, mapping, *inputs, **attributes):
    attributes |= {"mode": mode, "coordinate_transformation_mode": mapping}
    return Case("Resize", opset, IMAGE, *inputs, **attributes)


LENGTHS, BYTES = whole("b", 1, 8, "int32"), whole(IMAGE, 0, 256, "uint8")
STEP, ZERO = np.array(0.05, np.float32), np.array(120, np.uint8)
FILTERS = np.random.default_rng(0).integers(0, 256, (3, 4, 3, 3), np.uint8)
BIASES = np.array([900, -4000, 0], np.int32)
REGIONS = floats([0, 0, 9, 8], [2.5, 1, 3, 12], [-4, 3, 20, 5]), ints(0, 0, 0)

DIFFERENTIABLE = [
    Case("Pow", 11, "b 3", np.array(2, np.float32)),
    Case("Mean", 11, "b 3", "3", "b 1"),
    Case("Clip", 11, "b h", None, np.array(0.5, np.float32)),
    Case("PRelu", 11, IMAGE, weight(4, 1, 1)),
    *(Case(op, 12, "b h", alpha=0.7) for op in ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu")),
    *(Case(f"Reduce{op}", 11, IMAGE, axes=[-1, 0]) for op in ("L1", "L2", "LogSumExp", "Max")),
    Case("ReduceSum", 13, IMAGE, ints(2), keepdims=0),
    Case("ReduceMean", 18, IMAGE, ints(), noop_with_empty_axes=1),
    Case("CumSum", 11, "b h", np.array(-1), exclusive=1, reverse=1),
    Case("TopK", 11, "b h", ints(3), largest=0, outputs=2),
    Case("Gemm", 11, "3 b", weight(5, 3), weight(5), transA=1, transB=1, alpha=0.5, beta=2.0),
    Case("Einsum", 12, "b h 3", "b w 3", equation="bik, bjk -> bij"),
    Case("Det", 11, "b 4 4"),
    Case("GatherElements", 11, "b h", whole("b w", -7, 7), axis=1),
    Case("GatherND", 12, "b h w", whole("b t 1", -7, 7), batch_dims=1),
    *(
        Case("ScatterElements", 18, "b h", whole("b w", -3, 3), "b w", axis=1, reduction=how)
        for how in ("none", "add", "mul", "max", "min")
    ),
    Case("ScatterND", 16, "h w", whole("t 1", 0, 3), "t w", reduction="mul"),
    Case("TensorScatter", 24, "b 2 h 3", "b 2 t 3", whole("b", 0, 9), mode="circular"),
    Case("Trilu", 14, "b h w", whole("", -2, 3), upper=0),
    Case("Pad", 11, "b h w", ints(0, 2, -1, 1, -3, 2), np.array(1.5, np.float32)),
    Case("Pad", 18, "b h w", whole("4", 0, 4), None, ints(-1, 1), mode="reflect"),
    Case("Pad", 19, "b h w", ints(0, 2, -1, 0, 3, 2), mode="edge"),
    Case("DepthToSpace", 11, "b 8 h w", blocksize=2, mode="CRD"),
    Case("SpaceToDepth", 11, "b 2 4 6", blocksize=2),
    Case("ReverseSequence", 11, "b h 2", whole("b", 1, 8), batch_axis=0, time_axis=1),
    Case("BatchNormalization", 11, IMAGE, weight(4), weight(4), weight(4), weight(4) + 1),
    Case("InstanceNormalization", 11, IMAGE, weight(4), weight(4)),
    Case("GroupNormalization", 21, IMAGE, weight(4), weight(4), num_groups=2),
    Case("LayerNormalization", 17, "b t 6", weight(6), weight(6), outputs=3),
    Case("LayerNormalization", 17, "b 3 6", weight(6), axis=1),
    Case("RMSNormalization", 23, "b t 6", weight(6)),
    Case("LpNormalization", 11, IMAGE, axis=1, p=1),
    Case("MeanVarianceNormalization", 11, IMAGE),
    Case("LRN", 11, IMAGE, size=3, alpha=0.5),
    *(Case(op, opset, "b h w") for op in ("Softmax", "LogSoftmax") for opset in (11, 13)),
    Case("SoftmaxCrossEntropyLoss", 13, SIGNAL, whole("b h", 0, 4), ignore_index=1, outputs=2),
    Case("Conv", 11, SIGNAL, weight(6, 2, 3), weight(6), group=2, pads=[2, 0], dilations=[2]),
    Case("Conv", 11, IMAGE, weight(3, 4, 3, 2), strides=[2, 3], auto_pad="SAME_LOWER"),
    Case("Conv", 11, VOLUME, weight(4, 1, 3, 2, 2), group=2, strides=[2, 1, 1], pads=[1] * 6),
    Case("ConvTranspose", 11, SIGNAL, weight(4, 2, 3), strides=[2], auto_pad="SAME_UPPER"),
    Case("ConvTranspose", 11, IMAGE, weight(4, 2, 3, 3), weight(4), group=2, pads=[1, 0, 2, 1]),
    Case("ConvTranspose", 11, VOLUME, weight(2, 2, 3, 1, 2), strides=[2, 1, 2], pads=[1, 0, 0] * 2),
    Case("Col2Im", 18, "b 8 12", ints(4, 5), ints(2, 2)),
    Case("MaxPool", 11, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1),
    Case("MaxPool", 11, IMAGE, kernel_shape=[3, 2], strides=[2, 2], auto_pad="SAME_UPPER"),
    Case("MaxPool", 12, VOLUME, kernel_shape=[2, 3, 2], pads=[1] * 6, storage_order=1, outputs=2),
    Case("AveragePool", 11, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    Case("AveragePool", 11, SIGNAL, kernel_shape=[3], pads=[2, 1], count_include_pad=1),
    Case(
        "AveragePool", 19, IMAGE, kernel_shape=[2, 2], dilations=[2, 3], strides=[3, 2], ceil_mode=1
    ),
    Case("LpPool", 11, IMAGE, kernel_shape=[2, 3], p=3, auto_pad="SAME_LOWER"),
    *(Case(f"Global{kind}Pool", 11, IMAGE) for kind in ("Average", "Lp", "Max")),
    recurrent("RNN", 11, LENGTHS, "2 b 4", ways=2),
    recurrent("RNN", 11, activations=["LeakyRelu"], activation_alpha=[0.3], direction="reverse"),
    recurrent("GRU", 11, LENGTHS, ways=2),
    recurrent("GRU", 14, None, "1 b 4", linear_before_reset=1),
    recurrent("LSTM", 11, LENGTHS, "2 b 4", "2 b 4", ways=2),
    recurrent("LSTM", 14, None, None, "1 b 4", weight(1, 12), clip=0.6),
    recurrent("LSTM", 14, input_forget=1),
    Case("Attention", 23, "b 4 h 8", "b 2 h 8", "b 2 h 6", is_causal=1),
    Case("Attention", 23, "b t 8", "b h 8", "b h 8", "t h", q_num_heads=2, kv_num_heads=2),
    Case("Attention", 23, *["b 2 t 4"] * 3, None, *["b 2 h 4"] * 2, is_causal=1, outputs=3),
    Case("RotaryEmbedding", 23, "b 2 t 8", weight(9, 4), weight(9, 4), whole("b t", 0, 9)),
    resize(11, "nearest", "asymmetric", floats(), floats(1, 1, 2, 0.7), nearest_mode="floor"),
    resize(11, "nearest", "tf_half_pixel_for_nn", floats(), floats(1, 1, 1.5, 3)),
    resize(13, "linear", "align_corners", None, floats(1, 1, 2, 3)),
    resize(13, "cubic", "half_pixel", None, floats(1, 1, 0.6, 1.7), exclude_outside=1),
    resize(18, "linear", "pytorch_half_pixel", None, None, ints(1, 13), axes=[2, 3]),
    resize(18, "linear", "half_pixel", None, None, whole("2", 3, 6), axes=[2, 3], antialias=1),
    resize(19, "linear", "half_pixel_symmetric", None, floats(1, 1, 0.6, 1.3)),
    *(
        Case("GridSample", 16, IMAGE, "b t 3 2", mode=mode, padding_mode=border, align_corners=1)
        for mode, border in [
            ("bilinear", "zeros"),
            ("nearest", "border"),
            ("bicubic", "reflection"),
        ]
    ),
    Case("AffineGrid", 20, "2 2 3", ints(2, 1, 4, 5)),
    Case("RoiAlign", 11, IMAGE, *REGIONS, output_height=2, output_width=3, spatial_scale=0.5),
    Case("RoiAlign", 16, IMAGE, *REGIONS, output_height=2, sampling_ratio=1, mode="max"),
    Case("DFT", 17, "b h 2"),
    Case("STFT", 17, "b h 1", np.array(2), weight(4)),
]
OTHERS = [
    Case("Div", 11, whole("b h", -9, 9), ints(-4)),
    Case("Mod", 11, whole("b h", -9, 9, "int32"), np.array(-4, np.int32)),
    Case("Pow", 12, whole("b h", 0, 2000), floats(3)),
    Case("IsInf", 11, Fed("b h"), detect_negative=0),
    Case("ReduceMean", 11, whole("b h", -(2**25), 2**25, "int32"), axes=[1]),
    Case("ReduceMin", 18, "b 0", ints(1)),
    Case("ArgMax", 12, whole("b h", 0, 2, "int32"), axis=1, select_last_index=1),
    Case("Hardmax", 11, "b h w"),
    Case("OneHot", 11, whole("b h", -4, 4), ints(4), floats(-1, 2), axis=1),
    Case("EyeLike", 11, "h w", k=-1),
    Case("NonZero", 11, whole("h w", 0, 2)),
    Case("Compress", 11, "b h", whole("h", 0, 2, "bool"), axis=-1),
    Case("Unique", 11, whole("h 2", 0, 2), axis=0, sorted=0, outputs=4),
    Case("MaxPool", 12, whole(IMAGE, -128, -126, "int8"), kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    Case("Dropout", 11, "b h"),
    Case("NonMaxSuppression", 11, "b h 4", "b 3 h", ints(4), floats(0.1), floats(-0.5)),
    Case("QuantizeLinear", 11, IMAGE, np.array(0.01, np.float32), ZERO),
    Case("DequantizeLinear", 13, BYTES, weight(4), np.arange(4, dtype=np.uint8)),
    Case("DynamicQuantizeLinear", 11, IMAGE, outputs=3),
    Case("MatMulInteger", 11, whole("b 3", 0, 256, "uint8"), FILTERS[0, 0], ZERO, FILTERS[1, 0, 0]),
    Case("ConvInteger", 11, BYTES, FILTERS, ZERO, ZERO, pads=[1, 0, 2, 1]),
    Case("QLinearConv", 11, BYTES, STEP, ZERO, FILTERS, floats(0.01, 0.02, 0.03), ZERO, STEP, ZERO),
    Case("QLinearConv", 11, BYTES, STEP, ZERO, FILTERS, floats(0.01), ZERO, STEP, ZERO, BIASES),
]


@pytest.fixture(autouse=True)
def built_in_kernels(monkeypatch):
    """The compiler has its own tests, and would take most of the time."""
    monkeypatch.setenv("AMBI_CC", "/bin/false")


def judge(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(str(path), options)


def run(program, feed):
    results = program(*feed.values())
    return list(results) if isinstance(results, tuple | list) else [results]


def compare(results, wanted):
    for result, expected in zip(results, wanted, strict=True):
        if expected.dtype.kind == "f":
            assert_allclose(result.numpy(), expected, rtol=1e-4, atol=1e-5, strict=True)
        else:
            assert_array_equal(result.numpy(), expected, strict=True)


@pytest.mark.parametrize("case", DIFFERENTIABLE + OTHERS, ids=str)
def test_one_program_matches_at_every_size(case, tmp_path):
    path = case.save(tmp_path)
    program, session = ambi.onnx.load(path), judge(path)
    for feed in map(case.draw, SIZES):
        compare(run(program, feed), session.run(None, feed))


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=str)
def test_the_gradient_matches_differences(case, tmp_path):
    path, feed = case.save(tmp_path, SIZES[0]), case.draw(SIZES[0])
    x, session, rng = ambi.array(feed["x0"]), judge(path), np.random.default_rng(1)
    x.requires_grad = True
    results = run(ambi.onnx.load(path), feed | {"x0": x})
    compare(results, session.run(None, feed))
    head, step = rng.normal(size=results[0].shape), rng.normal(0, 2e-4, x.shape).astype(np.float32)
    (results[0] * head).sum().backward()
    above, below = (session.run(None, feed | {"x0": feed["x0"] + s})[0] for s in (step, -step))
    terms = x.grad.numpy() * step
    error = terms.sum() - ((above - below) * head).sum() / 2
    assert abs(error) < 0.02 * np.linalg.norm(terms)


@pytest.mark.parametrize(
    ("case", "mean", "deviation"),
    [
        (Case("RandomNormalLike", 11, "b h", mean=3.0, scale=2.0), 3, 2),
        (Case("RandomUniform", 11, shape=[4, 1000], low=1.0, high=3.0), 2, 3**-0.5),
        (Case("Bernoulli", 15, np.full(4000, 0.1, np.float32)), 0.1, 0.3),
        (Case("Multinomial", 11, np.log(floats([9, 1])), sample_size=4000), 0.1, 0.3),
        (Case("Dropout", 13, whole("b h", 1, 2, "float32"), None, whole("", 1, 2, "bool")), 1, 1),
    ],
    ids=str,
)
def test_draws_are_new_in_each_run(case, mean, deviation, tmp_path):
    program, feed = ambi.onnx.load(case.save(tmp_path)), case.draw({"b": 4, "h": 1000})
    first, second = (run(program, feed)[0].numpy() for _ in range(2))
    assert (first != second).any()
    assert_allclose([first.mean(), first.std()], [mean, deviation], atol=0.1 * deviation)


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (Case("RandomNormalLike", 11, "b", seed=1.0), NotImplementedError, "seed"),
        (Case("Dropout", 13, "b", None, np.array(True), seed=1), NotImplementedError, "seed"),
        (Case("ReduceSum", 13, "b h", whole("1", 0, 1)), NotImplementedError, "axes"),
        (Case("Pad", 11, "b", ints(1, 1), mode="mirror"), NotImplementedError, "'mirror'"),
        (Case("Resize", 10, "b h", floats(1, 2)), NotImplementedError, "opset 11"),
        (Case("Det", 11, "h h"), NotImplementedError, "fixed size"),
        (recurrent("RNN", 11, activations=["Affine"]), NotImplementedError, "'affine'"),
        (Case("Softmax", 13, "b h", axis=2), ValueError, "axis"),
        (Case("Conv", 11, IMAGE, weight(1, 4, 3, 3), strides=[0, 1]), ValueError, "strides"),
        (
            Case("Conv", 11, IMAGE, weight(1, 4, 3, 3), kernel_shape=[2, 2]),
            ValueError,
            "kernel_shape",
        ),
    ],
    ids=str,
)
def test_what_is_not_honoured_is_refused_by_name(case, error, words, tmp_path):
    with pytest.raises(error, match=words):
        ambi.onnx.load(case.save(tmp_path))


def test_corners_are_aligned_only_at_whole_sizes(tmp_path):
    case = resize(13, "linear", "align_corners", None, floats(1, 1, 1, 0.5))
    even, odd = map(case.draw, SIZES)
    program = ambi.onnx.load(path := case.save(tmp_path))
    compare(run(program, even), judge(path).run(None, even))
    with pytest.raises(ValueError, match="whole sizes"):
        run(program, odd)
    with pytest.raises(NotImplementedError, match="fractional"):
        ambi.onnx.load(case.save(tmp_path, SIZES[1]))
