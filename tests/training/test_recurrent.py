"""Recurrent layers and cells, against their equations in NumPy."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
from ambi import nn

LAYERS = {
    "tanh": nn.RNN,
    "relu": lambda *args, **kwargs: nn.RNN(*args, nonlinearity="relu", **kwargs),
    "gru": nn.GRU,
    "lstm": nn.LSTM,
    "projected": lambda *args, **kwargs: nn.LSTM(*args, proj_size=2, **kwargs),
}


def normal(*shape):
    return ambi.random.normal(size=shape, dtype="float64").numpy()


def parts(state):
    return list(state) if isinstance(state, tuple) else [state]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(kind, weights, suffix, x, state):
    h = state[0]
    drive = weights["weight_ih" + suffix] @ x + weights.get("bias_ih" + suffix, 0)
    echo = weights["weight_hh" + suffix] @ h + weights.get("bias_hh" + suffix, 0)
    if kind in ("tanh", "relu"):
        return [np.tanh(drive + echo) if kind == "tanh" else np.maximum(drive + echo, 0)]
    if kind == "gru":
        reset, update, _ = np.split(sigmoid(drive + echo), 3)
        new = np.tanh(np.split(drive, 3)[2] + reset * np.split(echo, 3)[2])
        return [(1 - update) * new + update * h]
    i, f, g, o = np.split(drive + echo, 4)
    c = sigmoid(f) * state[1] + sigmoid(i) * np.tanh(g)
    h = sigmoid(o) * np.tanh(c)
    return [weights["weight_hr" + suffix] @ h if kind == "projected" else h, c]


def reference(kind, layer, x, states):
    """One sequence, [time, features], through a bidirectional layer."""
    weights = {name: value.numpy() for name, value in layer.state_dict().items()}
    finals = []
    for depth in range(layer.num_layers):
        outputs = np.zeros((2, len(x), states[0].shape[-1]))
        for side, suffix in enumerate([f"_l{depth}", f"_l{depth}_reverse"]):
            state = [part[len(finals)] for part in states]
            for t in range(len(x))[:: -1 if side else 1]:
                state = step(kind, weights, suffix, x[t], state)
                outputs[side, t] = state[0]
            finals.append(state)
        x = np.concatenate(outputs, -1)
    return x, [np.stack(part) for part in zip(*finals, strict=True)]


def random_state(layer, *leading):
    h = normal(*leading, layer.proj_size or layer.hidden_size)
    is_pair = isinstance(layer, (nn.LSTM, nn.LSTMCell))
    return (h, normal(*leading, layer.hidden_size)) if is_pair else h


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", LAYERS)
def test_each_sequence_of_a_padded_batch_is_as_if_alone(kind, bias):
    layer = LAYERS[kind](3, 4, 2, bias=bias, bidirectional=True, dtype="float64")
    x, lengths, state = normal(5, 4, 3), [2, 5, 0, 1], random_state(layer, 4, 4)
    outputs, final = layer(x, state, lengths=lengths)
    for index, length in enumerate(lengths):
        first = [part[:, index] for part in parts(state)]
        expected, expected_final = reference(kind, layer, x[:length, index], first)
        alone = layer(x[:length, index], tuple(first) if len(first) == 2 else first[0])
        assert_allclose(outputs[:length, index].numpy(), expected, atol=1e-12)
        assert_allclose(alone[0].numpy(), expected, atol=1e-12)
        assert not outputs[length:, index].any()
        for padded, single, part in zip(parts(final), parts(alone[1]), expected_final, strict=True):
            assert_allclose([padded[:, index].numpy(), single.numpy()], [part, part], atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "make"), [("tanh", nn.RNNCell), ("gru", nn.GRUCell), ("lstm", nn.LSTMCell)]
)
def test_a_cell_takes_one_step(kind, make):
    cell = make(None, 4, dtype="float64")
    x, state = normal(2, 3), random_state(cell, 2)
    after = [part.numpy() for part in parts(cell(x, state))]
    weights = {name: value.numpy() for name, value in cell.state_dict().items()}
    assert list(weights) == ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
    expected = step(kind, weights, "", x[1], [part[1] for part in parts(state)])
    assert_allclose([part[1] for part in after], expected, atol=1e-12)
    from_zeros = step(kind, weights, "", x[0], [np.zeros(4)] * 2)
    assert_allclose([part.numpy() for part in parts(cell(x[0]))], from_zeros, atol=1e-12)


def test_weights_have_the_names_and_layouts_of_pytorch():
    layer = nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2)
    shapes = [(name, p.shape) for name, p in layer.named_parameters()]
    assert shapes[:5] == [
        ("weight_ih_l0", (20, 3)),
        ("weight_hh_l0", (20, 2)),
        ("bias_ih_l0", (20,)),
        ("bias_hh_l0", (20,)),
        ("weight_hr_l0", (2, 5)),
    ]
    assert len(shapes) == 20 and shapes[15] == ("weight_ih_l1_reverse", (20, 4))
    assert not any(p.is_determined for p in layer.parameters())
    assert 0.4 < max(abs(p).max().item() for p in layer.parameters()) <= 5**-0.5


def test_the_input_size_comes_from_a_call_or_a_checkpoint():
    called, loaded = (nn.GRU(None, 4, 2, bidirectional=True) for _ in range(2))
    x = ambi.random.normal(size=(5, 2, 3))
    outputs = called(x)[0].numpy()
    loaded.load_state_dict(called.state_dict())
    assert loaded.input_size == 3
    for twin in (loaded, copy.deepcopy(called), pickle.loads(pickle.dumps(called))):
        assert_array_equal(twin(x)[0].numpy(), outputs)


def test_initializers_and_batch_first():
    options = {"weight_init": ambi.init.Constant(0.5), "bias_init": ambi.init.Ones()}
    layer = nn.RNN(1, 1, nonlinearity="relu", batch_first=True, **options)
    outputs, h = layer([[[2.0], [4.0], [6.0]]])
    assert outputs.tolist() == [[[3], [5.5], [7.75]]] and h.tolist() == [[[7.75]]]


def test_dropout_acts_between_layers_in_train_mode():
    x = ambi.random.normal(size=(4, 2, 3))
    layer = nn.GRU(3, 4, 2, dropout=1.0)
    assert_array_equal(layer(x)[0].numpy(), layer(2 * x)[0].numpy())
    assert layer(x)[0].all()
    layer.eval()
    assert (layer(x)[0] != layer(2 * x)[0]).all()


def test_half_types_round_once():
    layer, x = nn.LSTM(3, 4, dtype="bfloat16"), ambi.random.normal(size=(9, 2, 3), dtype="bfloat16")
    outputs, (_, c) = layer(x)
    wide = copy.deepcopy(layer).to("float32")(x.astype("float32"))[0]
    assert c.dtype == "bfloat16" and outputs.tolist() == wide.astype("bfloat16").tolist()


def loss_of(layer, x, lengths):
    outputs, final = layer(x, lengths=lengths)
    return (outputs * outputs).sum() + parts(final)[-1].sum()


@pytest.mark.parametrize("kind", ["gru", "projected"])
def test_gradients_match_differences_and_ignore_the_padding(kind):
    layer = LAYERS[kind](2, 3, bidirectional=True, dtype="float64")
    x, lengths = ambi.asarray(normal(4, 2, 2)), [4, 2]
    x[2:, 1] = np.nan
    x.requires_grad = True
    loss_of(layer, x, lengths).backward()
    assert not x.grad[2:, 1].any()
    for tensor in (x, *layer.parameters()):
        direction, values, losses = normal(*tensor.shape), tensor.numpy(), []
        for shift in (1e-6, -2e-6, 1e-6):
            values += shift * direction
            losses.append(loss_of(layer, x, lengths).item())
        slope = (tensor.grad.numpy() * direction).sum()
        assert_allclose(slope, (losses[0] - losses[1]) / 2e-6, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_one_capture_serves_every_length(kind):
    layer = LAYERS[kind](2, 3, bidirectional=kind == "gru", dtype="float64")
    specs = [ambi.TensorSpec(("time", "batch", 2), "float64"), ambi.TensorSpec(("batch",), "int64")]
    static = ambi.to_static(lambda x, lengths: loss_of(layer, x, lengths), input_spec=specs)
    for time, lengths in [(4, [4, 2]), (7, [0, 7, 3]), (1, [1])]:
        x = ambi.asarray(normal(time, len(lengths), 2))
        x.requires_grad = True
        losses = static(x, ambi.asarray(lengths)), loss_of(layer, x, lengths)
        assert_allclose(losses[0].item(), losses[1].item(), rtol=1e-12)
        gradients = [ambi.autograd.grad(loss, [x, *layer.parameters()]) for loss in losses]
        for actual, expected in zip(*gradients, strict=True):
            assert_allclose(actual.numpy(), expected.numpy(), atol=1e-12)
    assert static.capture_count == 1
    with pytest.raises(ValueError, match="lengths must be"):
        static(normal(3, 2, 2), ambi.asarray([4, 1]))


def test_a_program_does_not_grow_with_the_sequence():
    layer = nn.LSTM(2, 3)
    programs = (layer.program(ambi.TensorSpec((time, 4, 2))) for time in (50, 5000))
    short, long = ([node.op for node in program.nodes] for program in programs)
    assert short == long and long.count("while") == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: nn.GRU(3, 4)(x[0, 0]), ValueError, "2 or 3 axes"),
        (lambda x: nn.GRU(2, 4)(x), ValueError, r"\(5, 2, 2\), not \(5, 2, 3\)"),
        (lambda x: nn.GRU(3, 4, 2)(x, ambi.ones((1, 2, 4))), ValueError, r"h must .* \(2, 2, 4\)"),
        (lambda x: nn.LSTM(3, 4)(x, ambi.ones((2, 1, 2, 4))), TypeError, "pair"),
        (lambda x: nn.RNN(3, 4)(x, lengths=[6, 1]), ValueError, "lengths must be"),
        (lambda x: nn.RNN(3, 4)(x, lengths=[-1, 1]), ValueError, "lengths must be"),
        (lambda x: nn.RNN(3, 4)(x, lengths=[1]), ValueError, "lengths must have shape"),
        (lambda x: nn.RNN(3, 4)(x, lengths=[1.0, 2.0]), TypeError, "integers"),
        (lambda x: nn.RNN(3, 4)(x * 1j), TypeError, "complex"),
        (lambda x: nn.RNN(3, 4, nonlinearity="gelu"), ValueError, "nonlinearity"),
        (lambda x: nn.LSTM(3, 4, proj_size=4), ValueError, "proj_size"),
        (lambda x: nn.GRU(3, 4, 0), ValueError, "num_layers"),
        (lambda x: nn.GRUCell(3, 0), ValueError, "hidden_size"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(ambi.ones((5, 2, 3)))
