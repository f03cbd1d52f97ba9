"""Undetermined global tensors, modules and loaders."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import ALL, LAST, MESH, RANK, SBPS, VALUE, WORLD, spread, traffic

import ambi
from ambi import _native, init, nn, optim
from ambi.data import DataLoader
from ambi.sbp import broadcast, split

SHAPE = (7, 3, 601)
INITIALIZERS = [
    init.Zeros(),
    init.Constant(2.5),
    init.Uniform(-1, 2),
    init.Normal(1, 3),
    init.TruncatedNormal(),
    init.Kaiming(),
    init.FromArray(np.arange(np.prod(SHAPE)).reshape(SHAPE) % 99),
    init.FromArray(np.arange(601) % 99),
]


@pytest.mark.parametrize("initializer", INITIALIZERS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_each_rank_makes_its_piece_of_the_same_values(initializer, dtype):
    def recipe(seed):
        ambi.random.seed(seed)
        return ambi.undetermined(SHAPE, dtype, initializer)

    layouts = [(ALL, sbp) for sbp in [*SBPS, split(2)]] + [(MESH, (split(2), split(0)))]
    expected = recipe(0).numpy()
    for placement, sbp in layouts:
        x = recipe(RANK).place(placement, sbp)
        assert not x.is_determined
        with traffic() as sent:
            x.determine()
        assert sent.bytes == 0
        assert x.numpy().tobytes() == expected.tobytes()


def test_a_later_initializer_follows_the_first_rank_too():
    x = ambi.undetermined((9, 2)).place(LAST, split(0))
    ambi.random.seed(RANK)
    x.set_initializer(init.Normal())
    ambi.random.seed(WORLD - 1)
    assert_array_equal(x.numpy(), ambi.undetermined((9, 2), initializer=init.Normal()).numpy())


def test_no_rank_holds_more_than_its_piece():
    x = ambi.undetermined((1200, 4096), initializer=init.Normal(0, 2)).place(ALL, split(1))
    _native.buffer_peak()
    x.determine()
    assert _native.buffer_peak() < 1.1 * x.nbytes / WORLD


def make_model():
    ambi.random.seed(3)
    return nn.Sequential(nn.Embedding(9, 5, padding_idx=4), nn.Linear(None, 6), nn.BatchNorm1d(6))


def test_a_module_is_placed_by_patterns():
    model = make_model()
    optimizer = optim.Adam(model.parameters())
    assert model.place(ALL, {"0.weight": split(0), "1.*": split(1)}) is model
    state = dict(model.named_parameters()) | dict(model.named_buffers())
    splits = {name: x.sbp[0] for name, x in state.items() if x.sbp != (broadcast,)}
    assert splits == {"0.weight": split(0), "1.weight": split(1)}
    assert not any(p.is_determined for p in model.parameters())
    assert optimizer.state[model[1].weight]["exp_avg"].sbp == (split(1),)
    whole = make_model()
    np.testing.assert_allclose(
        model(spread([1, 4, 8])).numpy(), whole([1, 4, 8]).numpy(), atol=1e-5
    )


def test_patterns_that_do_not_fit_change_nothing():
    model = make_model()
    with pytest.raises(ValueError, match=r"no parameter or buffer has a name like '\*\.wieght'"):
        model.place(ALL, {"0.weight": split(0), "*.wieght": split(0)})
    with pytest.raises(ValueError, match=r"'1\.bias' has shape \(6,\)"):
        model.place(ALL, {"1.bias": split(1)})
    assert all(p.is_local for p in model.parameters())


def test_checkpoints_pass_between_layouts():
    whole = nn.Linear(5, 7)
    whole.load_state_dict({"weight": VALUE, "bias": VALUE[:, 0]})
    rows, columns = nn.Linear(5, 7).place(ALL, split(0)), nn.Linear(None, 7).place(LAST, split(1))
    back = nn.Linear(5, 7)
    for source, target in [(whole, rows), (rows, columns), (columns, back)]:
        target.load_state_dict(source.state_dict())
    assert (columns.weight.sbp, back.weight.is_local) == ((split(1),), True)
    assert_array_equal(back.weight.numpy(), VALUE)
    assert_array_equal(rows.to("float64").weight.numpy(), VALUE)


class Examples:
    def __init__(self):
        self.read = []

    def __len__(self):
        return 13

    def __getitem__(self, index):
        self.read.append(index)
        return {"x": np.full(2, index), "pair": (index, str(index))}


@pytest.mark.parametrize(("placement", "sbp"), [(ALL, None), (MESH, (broadcast, split(0)))])
def test_a_loader_reads_only_the_rows_of_its_piece(placement, sbp):
    examples = Examples()
    whole = DataLoader(Examples(), 6, shuffle=True, seed=5)
    loader = DataLoader(examples, 6, shuffle=True, seed=5 + RANK, placement=placement, sbp=sbp)
    for batch, expected in zip(loader, whole, strict=True):
        assert_array_equal(batch["x"].numpy(), expected["x"].numpy())
        own = batch["pair"][0].to_local().tolist()
        assert batch["pair"][1] == list(map(str, own))
        assert examples.read == own or (not own and len(examples.read) == 1)
        examples.read.clear()


def test_a_loader_of_arrays_serves_some_of_the_ranks():
    (batch,) = next(iter(DataLoader((VALUE,), 5, placement=LAST)))
    assert (batch.placement, batch.sbp) == (LAST, (split(0),))
    assert_array_equal(batch.numpy(), VALUE[:5])
    with pytest.raises(ValueError, match=r"split\(0\) or broadcast"):
        DataLoader((VALUE,), 5, placement=ALL, sbp=split(1))


def test_a_loader_refuses_global_data():
    with pytest.raises(ValueError, match="cannot hold global tensors"):
        DataLoader((spread(VALUE),), 5)
    with pytest.raises(ValueError, match="cannot hold global tensors"):
        next(iter(DataLoader(list(spread(VALUE)), 5, placement=ALL)))
