"""What layers add to the functions they call: initial values, inferred sizes and state."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn

both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


def normal(*shape):
    return ambi.random.normal(size=shape)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert_allclose(np.asarray(actual), np.asarray(expected), rtol=1e-5, atol=1e-5)


# A maker that takes the input size, that size, and an input's shape.
SIZED = {
    "linear": (lambda n: nn.Linear(n, 5, activation="tanh"), 6, (2, 3, 6)),
    "conv1d": (lambda n: nn.Conv1d(n, 4, 3, groups=2), 6, (6, 9)),
    "conv2d": (lambda n: nn.Conv2d(n, 4, (3, 2), 2, 1), 3, (2, 3, 7, 8)),
    "conv_transpose2d": (lambda n: nn.ConvTranspose2d(n, 4, 3, 2, groups=2), 6, (2, 6, 4, 5)),
    "batch_norm1d": (lambda n: nn.BatchNorm1d(n, affine=False), 3, (4, 3)),
    "batch_norm2d": (nn.BatchNorm2d, 3, (2, 3, 4, 5)),
    "group_norm": (lambda n: nn.GroupNorm(2, n), 6, (2, 6, 5)),
    "layer_norm": (nn.LayerNorm, 5, (2, 3, 5)),
    "rms_norm": (nn.RMSNorm, 5, (2, 3, 5)),
}


@both_modes
@pytest.mark.parametrize("name", SIZED)
def test_an_inferred_size_gives_the_layer_that_a_declared_one_does(name, wrap):
    make, size, shape = SIZED[name]
    x, layers = normal(*shape), []
    for given in (size, None):
        ambi.random.seed(1)
        layers.append(make(given))
        assert not any(t.is_determined for t in (*layers[-1].parameters(), *layers[-1].buffers()))
    declared, inferred = layers
    assert_close(wrap(inferred)(x), declared(x))
    assert repr(inferred) == repr(declared)
    for key, value in declared.state_dict().items():
        assert_close(inferred.state_dict()[key], value)


def test_an_inferred_size_is_kept():
    layer = nn.Linear(None, 2)
    layer([[1.0, 2.0, 3.0]])
    assert layer.in_features == 3
    with pytest.raises(ValueError):
        layer(ambi.ones((1, 4)))


@pytest.mark.parametrize(
    "layer, fan_in",
    [
        (lambda: nn.Linear(50, 400), 50),
        (lambda: nn.Conv2d(8, 400, 3, groups=2), 36),
        (lambda: nn.ConvTranspose2d(2, 400, 2), 1600),
    ],
)
def test_default_weights_are_uniform_within_the_bound_of_pytorch(layer, fan_in):
    for parameter in layer().parameters():
        scaled = parameter.numpy() * math.sqrt(fan_in)
        assert 0.97 < abs(scaled).max() <= 1 + 1e-6 and abs(scaled.std() - 3**-0.5) < 0.05


def test_linear_takes_initializers_and_an_activation():
    constant = ambi.init.Constant
    layer = nn.Linear(2, 1, activation="relu", weight_init=constant(2), bias_init=constant(-3))
    assert layer(ambi.asarray([[1.0, 2.0], [1.0, 0.0]])).tolist() == [[3], [0]]


def test_the_padding_row_of_an_embedding_is_zero_and_stays_so():
    layer = nn.Embedding(4, 3, padding_idx=-1)
    assert not layer.weight.is_determined
    rows = layer(ambi.asarray([3, 1, 1]))
    rows.backward()
    assert rows[0].tolist() == [0, 0, 0] and (layer.weight.numpy()[:3] != 0).all()
    assert layer.weight.grad[:, 0].tolist() == [0, 2, 0, 0]


@pytest.mark.parametrize(
    "padding, borders", [((1, 2), [(1, 1), (2, 2)]), ("same", [(0, 1), (1, 1)])]
)
@pytest.mark.parametrize(
    "mode, numpy_mode",
    [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
def test_padding_modes(mode, numpy_mode, padding, borders):
    layer, x = nn.Conv2d(2, 3, (2, 3), padding=padding, padding_mode=mode), normal(1, 2, 5, 6)
    padded = np.pad(x.numpy(), [(0, 0), (0, 0), *borders], numpy_mode)
    assert_close(layer(x), F.conv2d(padded, layer.weight, layer.bias))


@both_modes
@pytest.mark.parametrize("momentum", [0.25, None])
def test_batch_norm_tracks_statistics_and_uses_them_in_eval_mode(momentum, wrap):
    layer = nn.BatchNorm1d(3, momentum=momentum)
    call, mean, variance = wrap(layer), np.zeros(3), np.ones(3)
    for count in (1, 2, 3):
        x = normal(8, 3).numpy() * 2 + count
        assert_close(call(x), (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5))
        mean += (x.mean(0) - mean) * (momentum or 1 / count)
        variance += (x.var(0, ddof=1) - variance) * (momentum or 1 / count)
    layer.eval()
    assert_close(call(x), (x - mean) / np.sqrt(variance + 1e-5))
    assert layer.num_batches_tracked.item() == 3


def test_batch_norm_without_statistics_always_uses_the_batch():
    layer, x = nn.BatchNorm2d(3, track_running_stats=False), normal(2, 3, 4, 4)
    assert_array_equal(layer(x).numpy(), layer.eval()(x).numpy())
    assert list(layer.state_dict()) == ["weight", "bias"]


@pytest.mark.parametrize(
    "kind, shape", [(nn.InstanceNorm1d, (2, 3, 5)), (nn.InstanceNorm2d, (2, 3, 4, 5))]
)
def test_instance_norm_standardises_each_channel_of_each_example(kind, shape):
    x, axes = normal(*shape), tuple(range(2, len(shape)))
    expected = (x - x.mean(axes, keepdims=True)) / (x.var(axes, keepdims=True) + 0.1) ** 0.5
    plain, affine = kind(3, 0.1), kind(None, 0.1, affine=True, bias_init=ambi.init.Ones())
    assert_close(plain.eval()(x), expected)
    assert_close(affine(x), expected + 1)
    assert plain.state_dict() == {} and affine.num_features == 3
    with pytest.raises(ValueError, match=f"takes {len(shape)} axes"):
        plain(x[0])


def test_prelu_learns_a_slope_for_each_channel():
    layer = nn.PReLU(2, 0.5)
    y = layer([[-2.0, np.inf], [-4.0, -1.0]])
    y.backward()
    assert y.tolist() == [[-1, np.inf], [-2, -0.5]] and layer.weight.grad.tolist() == [-6, -1]
    assert nn.PReLU()(-4.0).tolist() == -1
    with pytest.raises(ValueError, match="prelu: weight"):
        layer(ambi.ones(2))


def test_the_cosine_with_a_zero_vector_is_zero():
    assert_close(nn.CosineSimilarity(0)([[3, 0], [4, 0]], [[0], [2]]), ambi.asarray([0.8, 0]))


def test_dropout_acts_in_train_mode_alone():
    layer, x = nn.Dropout(0.75), ambi.ones(1000)
    assert set(layer(x).tolist()) == {0, 4} and set(layer.eval()(x).tolist()) == {1}


def reference_attention(layer, query, key, value, mask):
    """Takes [batch, time, features], and a mask that is added to [batch, heads, time, time]."""
    state = {name: t.numpy() for name, t in layer.state_dict().items()}
    if "in_proj_weight" in state:
        weights = np.split(state["in_proj_weight"], 3)
    else:
        weights = [state[f"{name}_proj_weight"] for name in "qkv"]
    projections = zip((query, key, value), weights, np.split(state["in_proj_bias"], 3), strict=True)
    q, k, v = [(x @ w.T + b).reshape(*x.shape[:2], layer.num_heads, -1) for x, w, b in projections]
    scores = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) / math.sqrt(q.shape[-1]) + mask)
    scores /= scores.sum(-1, keepdims=True)
    mixed = np.einsum("bhqk,bkhd->bqhd", scores, v).reshape(query.shape)
    return mixed @ state["out_proj.weight"].T + state["out_proj.bias"], scores


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("kdim, vdim", [(6, 6), (4, 5)])
def test_attention_with_both_masks(kdim, vdim, batch_first):
    layer = nn.MultiheadAttention(
        6, 2, kdim=kdim, vdim=vdim, batch_first=batch_first, bias_init=ambi.init.Normal(0, 1)
    )
    inputs = [normal(3, 4, 6).numpy(), normal(3, 5, kdim).numpy(), normal(3, 5, vdim).numpy()]
    added, padding = normal(6, 4, 5).numpy(), np.arange(5) >= np.array([[5], [3], [1]])
    mask = added.reshape(3, 2, 4, 5) + np.where(padding, -np.inf, 0)[:, None, None]
    expected, weights = reference_attention(layer, *inputs, mask)
    if not batch_first:
        *inputs, expected = [x.swapaxes(0, 1) for x in (*inputs, expected)]

    output, average = layer(*inputs, padding, attn_mask=added)
    assert_close(output, expected)
    assert_close(average, weights.mean(1))
    output, nothing = layer(*inputs, padding, need_weights=False, attn_mask=added)
    assert_close(output, expected)
    assert nothing is None


@both_modes
@pytest.mark.parametrize("need_weights", [False, True])
def test_causal_self_attention_on_one_sequence(need_weights, wrap):
    layer, x = nn.MultiheadAttention(6, 3, dropout=0.5).eval(), normal(4, 6)
    forbidden = np.triu(np.ones((4, 4), bool), 1)
    expected, _ = reference_attention(
        layer, *[x.numpy()[None]] * 3, np.where(forbidden, -np.inf, 0)
    )
    for options in ({"is_causal": True}, {"attn_mask": forbidden}):
        output, _ = wrap(lambda x, **kw: layer(x, x, x, need_weights=need_weights, **kw))(
            x, **options
        )
        assert_close(output, expected[0])


def test_layers_take_a_symbolic_batch_and_length():
    attention = nn.MultiheadAttention(4, 2, batch_first=True)
    norm, head = nn.BatchNorm1d(None), nn.Linear(None, 3)

    def model(x, padding):
        y, _ = attention(x, x, x, padding, is_causal=True)
        return head(norm(y.mean(1)))

    spec = [ambi.TensorSpec((None, None, 4), "float32"), ambi.TensorSpec((None, None), "bool")]
    static = ambi.to_static(model, input_spec=spec)
    for batch, length in [(2, 3), (5, 6), (7, 8), (3, 9)]:
        x, padding = normal(batch, length, 4), ambi.random.bernoulli(0.3, (batch, length))
        padding[:, 0] = False
        assert_allclose(static(x, padding).numpy(), model(x, padding).numpy(), atol=1e-3)
    assert static.capture_count == 1


WEIGHTS = np.array([1, 2, 3, 4], np.float32)
WINDOW = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
STATELESS = [
    *(
        (getattr(nn, name), getattr(F, name.lower()), {})
        for name in (
            "ReLU", "ReLU6", "SiLU", "Mish", "Sigmoid", "LogSigmoid", "Tanh", "Hardsigmoid",
            "Hardswish",
        )
    ),
    (nn.LeakyReLU, F.leaky_relu, {"negative_slope": 0.3}),
    (nn.ELU, F.elu, {"alpha": 2.0}),
    (nn.GELU, F.gelu, {"approximate": "tanh"}),
    (nn.Softplus, F.softplus, {"beta": 2.0}),
    (nn.Hardtanh, F.hardtanh, {"min_val": -0.5, "max_val": 0.25}),
    (nn.GLU, F.glu, {"axis": 1}),
    (nn.Softmax, F.softmax, {"axis": 1}),
    (nn.LogSoftmax, F.log_softmax, {"axis": 1}),
    (nn.MaxPool1d, F.max_pool1d, WINDOW | {"dilation": 2}),
    (nn.MaxPool2d, F.max_pool2d, WINDOW | {"dilation": 2}),
    (nn.AvgPool1d, F.avg_pool1d, WINDOW | {"count_include_pad": False}),
    (nn.AvgPool2d, F.avg_pool2d, WINDOW | {"count_include_pad": False}),
    (nn.AdaptiveAvgPool1d, F.adaptive_avg_pool1d, {"output_size": 3}),
    (nn.AdaptiveAvgPool2d, F.adaptive_avg_pool2d, {"output_size": (2, 3)}),
    (nn.AdaptiveMaxPool1d, F.adaptive_max_pool1d, {"output_size": 3}),
    (nn.AdaptiveMaxPool2d, F.adaptive_max_pool2d, {"output_size": (2, 3)}),
]  # fmt: skip
LOSSES = [
    (nn.MSELoss, F.mse_loss, {}),
    (nn.L1Loss, F.l1_loss, {}),
    (nn.SmoothL1Loss, F.smooth_l1_loss, {"beta": 0.3}),
    (nn.HuberLoss, F.huber_loss, {"delta": 0.3}),
    (nn.KLDivLoss, F.kl_div, {"log_target": True}),
    (nn.BCELoss, F.binary_cross_entropy, {"weight": WEIGHTS}),
    (nn.BCEWithLogitsLoss, F.binary_cross_entropy_with_logits, {"pos_weight": WEIGHTS}),
    (nn.NLLLoss, F.nll_loss, {"weight": WEIGHTS, "ignore_index": 1}),
    (nn.CrossEntropyLoss, F.cross_entropy, {"ignore_index": 1, "label_smoothing": 0.1}),
]


@pytest.mark.parametrize("layer, function, settings", STATELESS)
def test_a_layer_passes_its_settings_on(layer, function, settings):
    x = normal(2, 6, 8) * 4
    assert_close(layer(**settings)(x), function(x, **settings))


@pytest.mark.parametrize("layer, function, settings", LOSSES)
def test_a_loss_passes_its_settings_on(layer, function, settings):
    x, target = ambi.random.uniform(size=(2, 3, 4))
    target = ambi.asarray([1, 3, 0]) if "ignore_index" in settings else target
    loss = layer(reduction="sum", **settings)(x, target)
    assert_close(loss, function(x, target, reduction="sum", **settings))


def attend(**masks):
    x = ambi.ones((3, 2, 4))
    return nn.MultiheadAttention(4, 2)(x, x, x, **masks)


@pytest.mark.parametrize(
    "error, message, action",
    [
        (TypeError, "'axis'", lambda: nn.Softmax(dim=1)),
        (TypeError, "'start_axis'", lambda: nn.Flatten(start_dim=1)),
        (ValueError, "relu", lambda: nn.Linear(1, 1, activation="rleu")),
        (ValueError, "groups", lambda: nn.Conv2d(3, 4, 1, groups=2)),
        (ValueError, "groups", lambda: nn.Conv2d(None, 4, 1, groups=2)(ambi.ones((1, 3, 2, 2)))),
        (ValueError, "infer", lambda: nn.Conv2d(None, 4, 1)(ambi.ones((2, 2)))),
        (ValueError, "kernel_size", lambda: nn.Conv2d(1, 1, (1, 2, 3))),
        (ValueError, "stride", lambda: nn.Conv1d(1, 1, 3, 2, "same")),
        (ValueError, "padding_mode", lambda: nn.Conv1d(1, 1, 3, padding_mode="wrap")),
        (ValueError, "groups", lambda: nn.GroupNorm(4, 6)),
        (ValueError, "4 axes", lambda: nn.BatchNorm2d(2)(ambi.ones((3, 2)))),
        (ValueError, "between", lambda: nn.Dropout(1.5)),
        (IndexError, "padding_idx", lambda: nn.Embedding(3, 2, padding_idx=3)),
        (ValueError, "heads", lambda: nn.MultiheadAttention(5, 2)),
        (ValueError, "attn_mask", lambda: attend(attn_mask=ambi.ones((1, 3)))),
        (ValueError, "key_padding_mask", lambda: attend(key_padding_mask=ambi.ones((3, 2)))),
    ],
)
def test_bad_settings_and_inputs_are_explained(error, message, action):
    with pytest.raises(error, match=message):
        action()


def test_dropout2d_drops_whole_channels():
    layer, x = nn.Dropout2d(0.5), ambi.ones((4, 16, 3, 2))
    assert set(layer(x).sum(axis=(2, 3)).ravel().tolist()) == {0, 12}
    assert (layer.eval()(x) == 1).all()


def test_upsample():
    x = ambi.asarray([[[0.0, 3.0]]])
    assert nn.Upsample(scale_factor=2)(x).tolist() == [[[0, 0, 3, 3]]]
    np.testing.assert_allclose(nn.Upsample(4, None, "linear", True)(x).numpy(), [[[0, 1, 2, 3]]])


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: nn.ReLU(inplace=True), "ReLU: .*'inplace'; leave it out"),
        (lambda: nn.ReLU(True), "ReLU: too many"),
        (lambda: nn.Dropout(0.1, inplace=True), "Dropout: .*'inplace'; leave it out"),
        (lambda: nn.Conv2d(1, 2), "Conv2d: missing .*'kernel_size'"),
        (lambda: nn.Softmax(dim=1), "Softmax: .*the word is 'axis'"),
        (lambda: nn.Linear(1, 1, weight_init=ambi.init.Xavier), "not a class"),
    ],
)
def test_arguments_that_do_not_fit_are_explained(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def attend_with_masks(layer, x):
    batch, time = x.shape[:2]
    x = x + ambi.arange(36.0).reshape(9, 4)[:time] / 36
    future = ambi.triu(ambi.ones((time, time), dtype="bool"), 1)
    padding = ambi.zeros((batch, x.shape[1]), dtype="bool")
    each_head = ambi.broadcast_to(future, (batch * 2, time, time))
    return (
        layer(x, x, x, padding, attn_mask=future)[0]
        + layer(x, x, x, need_weights=False, attn_mask=each_head)[0]
        + layer(x, x, x, is_causal=True)[0]
    )


SEQUENCES, IMAGES = ("batch", 4, "length"), ("batch", 4, "height", "width")
SYMBOLIC_LAYERS = [
    (lambda: nn.MultiheadAttention(4, 2, 0.2, batch_first=True), ("batch", "time", 4)),
    (lambda: nn.Sequential(nn.Linear(None, 4), nn.LayerNorm(None), nn.GLU()), ("batch", "time", 4)),
    (lambda: nn.RMSNorm(None, elementwise_affine=False), SEQUENCES),
    (lambda: nn.Conv1d(None, 2, 3, padding="same", padding_mode="reflect"), SEQUENCES),
    (lambda: nn.Sequential(nn.BatchNorm1d(None), nn.MaxPool1d(2), nn.Softmax()), SEQUENCES),
    (lambda: nn.Sequential(nn.Conv2d(None, 2, 3), nn.ConvTranspose2d(None, 2, 3, 2)), IMAGES),
    (lambda: nn.Sequential(nn.BatchNorm2d(4), nn.GroupNorm(2, None), nn.AvgPool2d(2)), IMAGES),
    (lambda: nn.Sequential(nn.Dropout2d(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), IMAGES),
    (lambda: nn.Sequential(nn.Upsample(scale_factor=2), nn.AdaptiveMaxPool2d(1)), IMAGES),
    (lambda: nn.Upsample(scale_factor=2, mode="bilinear"), IMAGES),
    (lambda: nn.Sequential(nn.InstanceNorm2d(None, affine=True), nn.PReLU(4)), IMAGES),
]


@pytest.mark.parametrize("make, shape", SYMBOLIC_LAYERS)
def test_layers_take_symbolic_sizes(make, shape):
    layer = make()

    def f(x):
        attends = isinstance(layer, nn.MultiheadAttention)
        return attend_with_masks(layer, x) if attends else layer(x)

    static = ambi.to_static(f, input_spec=[ambi.TensorSpec(shape)])
    for size in (5, 8):
        x = ambi.random.normal(size=[size if isinstance(n, str) else n for n in shape])
        state = ambi.random.get_state()
        result = static(x)
        ambi.random.set_state(state)
        np.testing.assert_allclose(result.numpy(), f(x).numpy(), atol=1e-4)
    assert static.capture_count == 1
