"""Nested data in files, and training that goes on from a checkpoint."""

import collections
import json
import math
import random

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn, optim
from ambi.data import DataLoader
from ambi.optim import lr_scheduler

MAPPED = (600, 500)  # a weight whose file is too large to be copied


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch, recwarn):
    monkeypatch.setenv("AMBI_CC", "/bin/false")


@pytest.fixture
def round_trip(tmp_path):
    def round_trip(data):
        ambi.save(tmp_path / "checkpoint.safetensors", data)
        return ambi.load(tmp_path / "checkpoint.safetensors")

    return round_trip


def test_plain_values_keep_their_types_and_order(round_trip):
    data = {
        "numbers": [1, 1.0, True, -0.0, 0.1, 5e-324, math.inf, -math.inf, math.nan, 1 - 2j],
        "big": [2**53 + 1, -(2**200)],
        "numpy": [np.float32(0.1), np.float64(0.1), np.uint64(2**64 - 1), np.bool_(True)],
        "texts": ["", 'é😀"\\\0\udcff', b"\0\xff"],
        "keys": {1: "int", "1": "str", None: (), (2, "a"): [], 0.5: {}, "dict": {"tensor": "w"}},
        "sets": ({3}, frozenset()),
        "generators": [random.Random(0).getstate(), np.random.default_rng(0).bit_generator.state],
    }
    assert repr(round_trip(data)) == repr(data)
    assert round_trip({"huge": 7**9000}) == {"huge": 7**9000}
    assert round_trip(collections.OrderedDict(a=collections.Counter("xx"))) == {"a": {"x": 2}}
    assert round_trip({}) == {} and round_trip(None) is None


def test_nested_tensors_have_names_that_other_readers_can_use(round_trip, tmp_path):
    a, b, c, d = (ambi.full(2, i) for i in range(4))
    loaded = round_trip({"m": {"w": a, "all": [b, (c.numpy(),)]}, "m.w": d})
    tensors = [loaded["m"]["w"], loaded["m"]["all"][0], *loaded["m"]["all"][1], loaded["m.w"]]
    assert [tensor.tolist() for tensor in tensors] == [[i, i] for i in range(4)]
    names = safetensors.numpy.load_file(tmp_path / "checkpoint.safetensors")
    assert set(names) == {"m.w", "m.all.0", "m.all.1.0", "m.w'"}


def test_nesting_has_a_limit(round_trip):
    data = 1
    for level in range(64):
        data = [[data], (data,), {"in": data}][level % 3]
    assert round_trip(data) == data
    (circle := []).append(circle)
    for refused in ([data], circle):
        with pytest.raises(ValueError, match="deeper than 64"):
            round_trip(refused)


def test_a_tensor_that_the_outline_lacks_is_not_dropped(tmp_path):
    outline = {"ambi.outline": json.dumps({"dict": [["epoch", 3]]})}
    safetensors.numpy.save_file({"added": np.ones(1)}, tmp_path / "edited", outline)
    with pytest.raises(ValueError, match=r"edited: .*no place for 'added'"):
        ambi.load(tmp_path / "edited")


# Modules


def test_all_that_does_not_match_is_reported_together(round_trip):
    state = round_trip({"weight": ambi.ones((3, 3)), "extra": ambi.ones(1)})
    with pytest.raises(RuntimeError) as caught:
        nn.Linear(2, 3).load_state_dict(state)
    for part in ("'weight' has shape (3, 3)", "missing keys: 'bias'", "unexpected keys: 'extra'"):
        assert part in str(caught.value)


@pytest.mark.parametrize("names", [["0.weight"], ["1.weight"], ["0.weight", "1.weight"]])
def test_tied_weights_load_under_any_of_their_names(round_trip, names):
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3, bias=False))
    model[1].weight = model[0].weight
    assert model.load_state_dict({}, strict=False) == (["0.weight", "1.weight"], [])
    assert model.load_state_dict(round_trip(dict.fromkeys(names, ambi.ones((3, 2))))) == ([], [])
    assert model[1].weight is model[0].weight and model[0].weight.tolist() == [[1, 1]] * 3


@pytest.mark.parametrize("write", ["none", "ambi", "numpy", "live numpy", "static"])
def test_loading_a_state_does_not_undo_writes_to_it(round_trip, write):
    state = round_trip({"weight": ambi.ones(MAPPED)})
    weight = state["weight"]
    if write == "ambi":
        weight += 1
    elif write == "static":
        ambi.to_static(lambda w: w.__iadd__(1))(weight)
    elif write != "none":
        array = weight.numpy()
        array += 1
        array = array if write == "live numpy" else None
    layer = nn.Linear(None, MAPPED[0], bias=False)
    layer.load_state_dict(state)
    for tensor in (weight, layer.weight):
        assert tensor.min().item() == tensor.max().item() == 1 + (write != "none")


def test_mapped_weights_are_packed_and_writes_to_them_are_seen(round_trip):
    weight, x = round_trip(ambi.ones(MAPPED)), ambi.ones((8, MAPPED[0]))
    product = ambi.to_static(lambda x: x @ weight)
    assert product(x).max().item() == MAPPED[0]
    ran = [row.name for row in product.program(x).profile(x)]
    assert "packed_matmul" in ran and "pack" not in ran
    weight *= 2
    assert product(x).min().item() == 2 * MAPPED[0]


# Resuming


class Training:
    def __init__(self, seed, make_optimizer, wrap):
        ambi.random.seed(seed)
        self.model = nn.Sequential(
            nn.Linear(None, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 3)
        )
        self.optimizer = optimizer = make_optimizer(self.model.parameters())
        stages = [lr_scheduler.LinearLR(optimizer), lr_scheduler.CosineAnnealingLR(optimizer, 9)]
        self.schedule = lr_scheduler.SequentialLR(optimizer, stages, [3])
        rng = np.random.default_rng(0)
        examples = rng.normal(size=(20, 5)).astype(np.float32), rng.integers(0, 3, 20)
        self.loader = DataLoader(examples, 4, shuffle=True)
        self.step = wrap(self.step)

    def step(self, x, labels):
        self.optimizer.zero_grad()
        loss = F.cross_entropy(self.model(x), labels)
        loss.backward()
        self.optimizer.step()
        return loss

    def losses(self):
        while True:
            for batch in self.loader:
                loss = self.step(*batch).item()
                self.schedule.step()
                yield loss

    def parts(self):
        return {name: vars(self)[name] for name in ("model", "optimizer", "schedule", "loader")}


def take(count, items):
    return [next(items) for _ in range(count)]


@pytest.mark.parametrize(
    ("make_optimizer", "wrap", "steps_before"),
    [
        (optim.AdamW, lambda f: f, 0),
        (optim.AdamW, ambi.to_static, 0),
        (lambda p: optim.SGD(p, 0.1, momentum=0.9), lambda f: f, 1),
        (lambda p: optim.SGD(p, 0.1, momentum=0.9), ambi.to_static, 2),
        (optim.RMSprop, lambda f: f, 0),
    ],
)
@pytest.mark.parametrize("stop", [7, 10], ids=["mid-epoch", "last-batch"])
def test_training_resumes_bit_for_bit(round_trip, make_optimizer, wrap, steps_before, stop):
    first = Training(0, make_optimizer, wrap)
    take(stop, losses := first.losses())
    state = {name: part.state_dict() for name, part in first.parts().items()}
    state = round_trip(state | {"random": ambi.random.get_state()})
    expected = take(7, losses)

    second = Training(1, make_optimizer, wrap)
    take(steps_before, second.losses())
    for name, part in second.parts().items():
        part.load_state_dict(state[name])
    ambi.random.set_state(state["random"])
    assert take(7, second.losses()) == expected
    for name, tensor in first.model.state_dict().items():
        assert_array_equal(second.model.state_dict()[name].numpy(), tensor.numpy())
