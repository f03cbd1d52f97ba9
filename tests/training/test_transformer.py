"""Transformers, and the batches of sequences that they take."""

import math

import numpy as np
import pytest

import ambi
from ambi import nn
from ambi.data import DataLoader
from ambi.nn.utils.rnn import pad_sequence

both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


def wave(*shape, phase=0):
    return ambi.asarray(np.sin(np.arange(math.prod(shape)) ** 2 + phase).reshape(shape))


# Settings, then PyTorch 2.10's loss and the sum of its absolute gradients. The weights go by their
# places in `state_dict`, so this checks that order too.
@both_modes
@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, [4.604242026509754, 83.2980686183813]),
        (
            {"norm_first": True, "activation": "gelu", "bias": False, "batch_first": True},
            [2.498493076114312, 80.84019373963365],
        ),
    ],
)
def test_a_transformer_with_every_mask_is_pytorchs(wrap, settings, expected, no_compiler):
    model = nn.Transformer(4, 2, 2, 2, 6, 0.0, dtype="float64", **settings)
    state = enumerate(model.state_dict().items())
    model.load_state_dict({name: wave(*x.shape, phase=i) for i, (name, x) in state})
    padding = ambi.asarray([[False, False, True], [False, False, False], [False, True, True]])
    masks = wave(3, 3), model.generate_square_subsequent_mask(3), wave(3, 3, phase=2)
    paddings = ambi.where(padding, -math.inf, 0.0), padding[::-1], padding
    y = wrap(model)(wave(3, 3, 4), wave(3, 3, 4, phase=1), *masks, *paddings)
    loss = (y * wave(3, 3, 4, phase=3)).sum()
    loss.backward()
    slopes = sum(abs(parameter.grad).sum() for parameter in model.parameters())
    assert [loss.item(), slopes.item()] == pytest.approx(expected, rel=1e-9)


def test_a_stack_copies_its_layer_but_a_transformer_draws_each_anew():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2)
    decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 8), 2)
    whole = nn.Transformer(4, 2, 2, 2, 8)
    assert not any(parameter.is_determined for parameter in whole.parameters())
    for stack, copied in (encoder, True), (decoder, True), (whole.encoder, False):
        first, second = (layer.linear1.weight for layer in stack.layers)
        assert ambi.array_equal(first, second) == copied and not ambi.shares_memory(first, second)


def test_a_causal_encoder_does_not_look_ahead():
    layer = nn.TransformerEncoderLayer(4, 2, 8, activation=ambi.tanh, dtype="float64").eval()
    x = wave(5, 2, 4)
    assert ambi.allclose(layer(x, is_causal=True)[:3], layer(x[:3], is_causal=True))
    with pytest.raises(ValueError, match="TransformerEncoderLayer: unknown activation"):
        nn.TransformerEncoderLayer(4, 2, activation="rectify")


def test_pad_sequence():
    rows = [[1, 2], [3], [4, 5, 6]]
    assert pad_sequence(rows).T.tolist() == [[1, 2, 0], [3, 0, 0], [4, 5, 6]]
    left = pad_sequence(rows, True, -1, "left")
    assert left.dtype == "int64" and left.tolist() == [[-1, 1, 2], [-1, -1, 3], [4, 5, 6]]
    slope = ambi.grad(lambda x: pad_sequence([x, x[:1]]).sum())(ambi.ones((2, 1)))
    assert slope.tolist() == [[2], [1]]
    with pytest.raises(ValueError, match=r"\(1, 2\), \(1, 3\)"):
        pad_sequence([ambi.ones((1, 2)), ambi.ones((1, 3))])


def test_a_loader_gives_its_examples_to_collate_fn():
    loader = DataLoader([[1, 2], [3], [4]], 2, collate_fn=pad_sequence)
    assert [batch.tolist() for batch in loader] == [[[1, 3], [2, 0]], [[4]]]
    arrays = np.arange(3), np.arange(3) * 10
    assert list(DataLoader(arrays, 2, collate_fn=list)) == [[(0, 0), (1, 10)], [(2, 20)]]
    with pytest.raises(ValueError, match="pad in the dataset"):
        DataLoader(arrays, 2, collate_fn=list, placement=ambi.placement("cpu", [0]))


@both_modes
def test_unflatten(wrap, no_compiler):
    x = ambi.arange(24).reshape(2, 6, 2)
    assert ambi.array_equal(wrap(nn.Unflatten(-2, (2, -1)))(x), x.reshape(2, 2, 3, 2))
    with pytest.raises(ValueError, match="Unflatten"):
        nn.Unflatten(3, (1, 1))(x)
