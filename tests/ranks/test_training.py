"""Parallel training gives the losses of one process, and sends what the textbooks count."""

import pytest
from numpy.testing import assert_allclose
from ranks import (
    ALL,
    FIRST,
    LAST,
    MESH,
    WORLD,
    assert_close,
    both_modes,
    kernels,
    random,
    several,
    spread,
    traffic,
)  # fmt: skip

import ambi
import ambi.nn.functional as F
from ambi import nn, optim
from ambi.sbp import broadcast, split

X, LABELS = random(7, 5), [0, 2, 1, 1, 0, 2, 2]
TENSOR_PARALLEL = {"0.*": split(0), "3.weight": split(1)}
SCHEMES = {
    "data": (ALL, broadcast, split(0)),
    "tensor": (ALL, TENSOR_PARALLEL, broadcast),
    "sharded": (LAST, split(0), split(0)),
    "both": (MESH, {k: (broadcast, v) for k, v in TENSOR_PARALLEL.items()}, (split(0), broadcast)),
}


def step_of(model, optimizer, forward=None, clips=False):
    def step(x, y):
        optimizer.zero_grad()
        loss = F.cross_entropy((forward or model)(x), y)
        loss.backward()
        if clips:
            nn.utils.clip_grad_norm_(model.parameters(), 0.2)
        optimizer.step()
        return loss

    return step


def perceptron():
    ambi.random.seed(0)
    return nn.Sequential(nn.Linear(5, 9), nn.GELU(), nn.Dropout(0.2), nn.Linear(9, 3))


def losses(step, *batch):
    return [step(*batch).item() for _ in range(5)]


def single_losses(make_model, make_optimizer, x, **options):
    model = make_model()
    return losses(step_of(model, make_optimizer(model.parameters()), **options), x, LABELS)


def adam(parameters):
    return optim.AdamW(parameters, lr=0.02)


def sgd(parameters):
    return optim.SGD(parameters, lr=0.1, momentum=0.9)


@both_modes
@pytest.mark.parametrize("scheme", SCHEMES)
def test_layouts_alone_make_it_parallel(scheme, wrap):
    placement, weights, data = SCHEMES[scheme]
    model = perceptron().place(placement, weights)
    optimizer = adam(model.parameters())
    batch = spread(X, data, placement), spread(LABELS, data, placement)
    actual = losses(wrap(step_of(model, optimizer, clips=True)), *batch)
    assert_allclose(actual, single_losses(perceptron, adam, X, clips=True), rtol=1e-4)
    for parameter in model.parameters():
        assert parameter.grad.sbp == optimizer.state[parameter]["exp_avg"].sbp == parameter.sbp
        assert optimizer.state[parameter]["step"] == 5


@pytest.mark.parametrize("mode", ["eager", "static", "hybrid"])
def test_a_pipeline(mode):
    model = perceptron()
    model[0].place(FIRST, broadcast)
    model[3].place(LAST, split(1))

    def forward(x):
        return model[3](model[:3](x).to_global(LAST))

    forward = ambi.to_static(forward) if mode == "hybrid" else forward
    step = step_of(model, sgd(model.parameters()), forward, clips=True)
    batch = spread(X, split(0), FIRST), spread(LABELS, broadcast, LAST)
    actual = losses(ambi.to_static(step) if mode == "static" else step, *batch)
    assert_allclose(actual, single_losses(perceptron, sgd, X, clips=True), rtol=1e-4)


class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        ambi.random.seed(0)
        self.images = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Dropout2d(0.2), nn.MaxPool2d(2)
        )
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
        self.recurrent = nn.LSTM(4, 3, batch_first=True)

    def forward(self, x):
        x = self.images(x).reshape(x.shape[0], 4, -1).mT
        return self.recurrent(self.attention(x, x, x, is_causal=True)[0])[0][:, -1]


@both_modes
@pytest.mark.parametrize("weights", [broadcast, split(0)], ids=str)
def test_the_layers_take_global_tensors(weights, wrap, no_compiler):
    model, images = Mixture().place(ALL, weights), random(7, 2, 4, 4)
    batch = spread(images, split(0)), spread(LABELS, split(0))
    actual = losses(wrap(step_of(model, sgd(model.parameters()))), *batch)
    assert_allclose(actual, single_losses(Mixture, sgd, images), rtol=1e-4)


@several
@both_modes
@pytest.mark.parametrize("scheme", ["data", "tensor", "sharded"])
def test_a_step_sends_the_textbook_bytes(scheme, wrap):
    rows, width = 480, 12
    model = nn.Sequential(
        nn.Linear(width, 48), nn.GELU(), nn.Dropout(0.2), nn.Linear(48, width), nn.LayerNorm(width)
    )
    _, weights, data = SCHEMES[scheme]
    model.place(ALL, weights)
    step = wrap(step_of(model, adam(model.parameters())))
    batch = spread(random(rows, width), data), spread([0] * rows, data)
    with traffic() as sent:
        step(*batch)
    size, loss = sum(p.nbytes for p in model.parameters()), 8
    # The backward pass needs only two of the weights again.
    again = model[3].weight.nbytes + model[4].weight.nbytes
    expected = {
        "data": size + loss,
        "tensor": rows * width * 4,
        "sharded": (size + again) // WORLD + size + loss,
    }
    assert sent.bytes == expected[scheme]


@several
@both_modes
@pytest.mark.parametrize("layer", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_recurrent_layer_sends_only_its_gradients(layer, wrap, no_compiler):
    model, twin = layer(4, 4, batch_first=True), layer(4, 4, batch_first=True)
    twin.load_state_dict(model.place(ALL, broadcast).state_dict())
    sequences = random(8 * WORLD, 20, 4)
    x = spread(sequences, split(0))
    with traffic() as sent:
        wrap(lambda x: (model(x)[0] ** 2).sum().backward())(x)
    assert sent.bytes <= sum(p.nbytes for p in model.parameters())
    (twin(sequences)[0] ** 2).sum().backward()
    for parameter, expected in zip(model.parameters(), twin.parameters(), strict=True):
        assert_close(parameter.grad, expected.grad)


@several
@both_modes
def test_a_sharded_recurrent_layer_sends_no_more_for_a_larger_batch(wrap, no_compiler):
    model = nn.LSTM(4, 4).place(ALL, split(0))

    def bytes_for(batch):
        x = spread(random(5, batch * WORLD, 4), split(1))
        with traffic() as sent:
            wrap(lambda x: (model(x)[0] ** 2).sum().backward())(x)
        return sent.bytes

    assert bytes_for(100) == bytes_for(200)


def test_optimizer_state_follows_a_model_to_other_ranks():
    model = perceptron()
    optimizer = adam(model.parameters())
    step = step_of(model, optimizer)
    actual = [step(X, LABELS).item() for _ in range(2)]
    model.place(LAST, split(0))
    batch = spread(X, split(0), LAST), spread(LABELS, split(0), LAST)
    state = ambi.random.get_state()
    with pytest.raises(ambi.ConversionError, match="take one step eagerly"):
        ambi.to_static(step)(*batch)
    ambi.random.set_state(state)
    actual += [step(*batch).item(), *(ambi.to_static(step)(*batch).item() for _ in range(2))]
    assert_allclose(actual, single_losses(perceptron, adam, X), rtol=1e-4)
    moment = optimizer.state[model[0].weight]["exp_avg"]
    assert (moment.placement, moment.sbp) == (LAST, (split(0),))


@both_modes
def test_optimizer_state_may_be_split_where_the_weights_are_not(wrap):
    model = perceptron().place(ALL, broadcast)
    optimizer = adam(model.parameters())
    moments = [s[name] for s in optimizer.state.values() for name in ("exp_avg", "exp_avg_sq")]
    for moment in moments:
        moment.place(ALL, split(0))
    actual = losses(wrap(step_of(model, optimizer)), spread(X, split(0)), spread(LABELS, split(0)))
    assert_allclose(actual, single_losses(perceptron, adam, X), rtol=1e-4)
    assert {moment.sbp for moment in moments} == {(split(0),)}


@several
@both_modes
def test_weights_sharded_along_one_axis_of_a_mesh_all_reduce_only_their_pieces(wrap):
    rows, columns = MESH.shape
    layer = nn.Linear(8, 4 * columns, bias=False).place(MESH, (broadcast, split(0)))
    x = spread(random(100 * WORLD, 8), (split(0), split(0)), MESH)
    with traffic() as sent:
        wrap(lambda x: (layer(x) ** 2).sum().backward())(x)
    whole, piece = layer.weight.nbytes, layer.weight.to_local().nbytes
    gather_and_scatter, all_reduce = (piece + whole) * (columns > 1), piece * (rows > 1)
    assert sent.bytes == gather_and_scatter + all_reduce


@several
def test_gradients_are_summed_in_buckets_during_the_backward_pass():
    model = nn.Sequential(*(nn.Linear(200, 200) for _ in range(14))).place(ALL, broadcast)
    twin = nn.Sequential(*(nn.Linear(200, 200) for _ in range(14)))
    twin.load_state_dict(model.state_dict())
    step = ambi.to_static(step_of(model, sgd(model.parameters())))
    batch = spread(random(7, 200), split(0)), spread(LABELS, split(0))
    assert_allclose(
        losses(step, *batch),
        losses(step_of(twin, sgd(twin.parameters())), random(7, 200), LABELS),
        rtol=1e-4,
    )
    names = kernels(step, *batch)
    assert 2 <= names.count("begin_all_reduce") <= 7
    assert names.count("all_reduce") <= 2  # for the loss, and for the last bucket
    between = names[names.index("begin_all_reduce") : names.index("end_all_reduce")]
    assert sum("matmul" in name for name in between) >= 7
