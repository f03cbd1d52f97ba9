"""Making global tensors, and changing their layouts."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import ALL, FIRST, LAST, MESH, RANK, SBPS, VALUE, WORLD, random, several, spread, traffic

import ambi
from ambi.sbp import broadcast, partial_sum, split

MESH_SBPS = list(itertools.product(SBPS, SBPS))


def expected_piece(value, placement, sbp):
    where = np.argwhere(np.array(placement.ranks) == RANK)
    if len(where) == 0:
        return np.zeros(0)
    for index, size, each in zip(where[0], placement.shape, sbp, strict=True):
        value = value if each.axis is None else np.array_split(value, size, each.axis)[index]
    return value


def check_change(value, source, target):
    moved = spread(value, source[1], source[0]).to_global(*target)
    assert (moved.placement, moved.sbp, moved.shape) == (*target, value.shape)
    assert_array_equal(moved.numpy(), value)
    if partial_sum not in moved.sbp:
        assert_array_equal(moved.to_local().numpy(), expected_piece(value, *target))


@pytest.mark.parametrize("shape", [(7, 5), (1, 2), (0, 3), (301, 203)])
def test_every_change_keeps_the_value(shape):
    layouts = [(placement, (sbp,)) for placement in (ALL, FIRST, LAST) for sbp in SBPS]
    for source, target in itertools.product(layouts, layouts):
        check_change(random(*shape), source, target)


def test_every_change_on_a_mesh_keeps_the_value():
    layouts = [(MESH, sbp) for sbp in MESH_SBPS]
    others = [(LAST, (split(1),)), (ALL, (partial_sum,))]
    for source, target in itertools.product(layouts + others, layouts + others):
        check_change(VALUE, source, target)


def test_every_change_has_a_gradient():
    layouts = [(p, (sbp,)) for p in (ALL, LAST) for sbp in SBPS] + [
        (MESH, s) for s in MESH_SBPS[::3]
    ]
    for source, target in itertools.product(layouts, layouts):
        x = spread(VALUE, source[1], source[0], requires_grad=True)
        (x.to_global(*target) ** 2).sum().backward()
        assert (x.grad.placement, x.grad.sbp) == source
        assert_array_equal(x.grad.numpy(), 2 * VALUE)


@several
def test_each_change_hands_its_collective_the_textbook_bytes():
    value = random(6 * WORLD, 2 * WORLD)
    whole, piece = value.nbytes, value.nbytes // WORLD
    expected = {
        (split(0), broadcast): piece,
        (split(0), split(1)): piece - piece // WORLD,
        (partial_sum, broadcast): whole,
        (partial_sum, split(0)): whole,
        (broadcast, split(1)): 0,
        (broadcast, partial_sum): 0,
        (split(1), partial_sum): 0,
    }
    for (source, target), count in expected.items():
        x = spread(value, source)
        with traffic() as sent:
            x.to_global(sbp=target)
        assert sent.bytes == count, (source, target)


@pytest.mark.parametrize("size", [5, 100_003])
@pytest.mark.parametrize(
    "dtype", ["int8", "uint64", "float16", "bfloat16", "float32", "float64", "complex64"]
)
def test_partial_sums_add_up_in_any_dtype(dtype, size):
    terms = [(ambi.arange(size) % 7 + rank).astype(dtype) for rank in range(WORLD)]
    total = ambi.stack(terms).sum(0, dtype=dtype)
    for sbp in (broadcast, split(0)):
        summed = terms[RANK].to_global(ALL, partial_sum).to_global(sbp=sbp)
        assert (summed == spread(total)).all()


def test_half_precision_sums_accumulate_in_float32():
    term = ambi.asarray([2048.0 if RANK == 0 else 1.0], "float16")
    assert term.to_global(ALL, partial_sum).item() == np.float16(2047 + WORLD)


def test_all_ranks_get_the_same_bits():
    summed = ambi.asarray(random(70_000, seed=RANK)).to_global(ALL, partial_sum)
    copies = summed.to_global(sbp=broadcast).to_local()[None].to_global(ALL, split(0)).numpy()
    assert (copies == copies[0]).all()


def test_pieces_make_a_whole_and_get_their_gradients():
    for placement, sbp in [(ALL, (split(0),)), (LAST, (split(-1),)), (MESH, (split(0), split(0)))]:
        piece = ambi.array(expected_piece(VALUE, placement, sbp).astype(np.float32))
        piece.requires_grad = piece.size > 0  # which a rank with nothing need not know of
        whole = piece.to_global(placement, sbp)
        assert_array_equal(whole.numpy(), VALUE)
        (whole * whole).sum().backward()
        assert piece.size == 0 or (piece.grad == 2 * piece).all()


@pytest.mark.parametrize("sbp", [split(1), broadcast, partial_sum])
def test_gradients_through_pieces_are_those_of_one_process(sbp):
    x = spread(VALUE, sbp, requires_grad=True)
    (3 * x.to_local()).to_global(ALL, sbp).sum().backward()
    assert_array_equal(x.grad.numpy(), np.full(VALUE.shape, 3))


def test_the_first_rank_supplies_what_is_broadcast():
    assert ambi.asarray(RANK).place(LAST, broadcast).item() == WORLD - 1
    assert ambi.asarray([RANK + 1]).to_global(ALL, broadcast).to_local().item() == 1


def test_place_works_in_place_and_keeps_a_leaf():
    x = ambi.array(VALUE)
    x.attach_grad()
    assert x.place(ALL, split(0)) is x
    assert (x.is_global, x.is_local, x.is_leaf, x.grad.sbp) == (True, False, True, (split(0),))
    assert x.place(ALL, split(1)).grad.sbp == (split(1),)
    assert (ambi.ones(2).sbp, ambi.ones(2).placement) == (None, None)


def test_place_is_differentiated():
    x = ambi.array(VALUE)
    x.requires_grad = True
    ((2 * x).place(LAST, split(0)) ** 2).sum().backward()
    assert_array_equal(x.grad.numpy(), 8 * VALUE)


def test_a_result_has_memory_of_its_own_and_a_piece_has_not():
    x = spread(VALUE)
    assert x.to_global() is x
    x.to_global(sbp=split(0))[...] = 0
    x.numpy()[...] = 0
    assert_array_equal(x.numpy(), VALUE)
    x.to_local()[...] = 1
    assert (x == 1).all()


@several
@pytest.mark.parametrize(
    ("make", "sbp", "message"),
    [
        (lambda: ambi.zeros((2, 3 + RANK)), split(0), r"shape \(2, 3\).*rank 1.*shape \(2, 4\)"),
        (lambda: ambi.zeros(2, "int32" if RANK else "float32"), split(0), "float32.*int32"),
        (lambda: ambi.zeros((2,) * (1 + RANK)), broadcast, "the ranks disagree"),
        (lambda: ambi.zeros(1 + 2 * RANK), split(0), "rank 0 has a piece of shape .1,., but its"),
        (lambda: ambi.zeros(2), split(0) if RANK else broadcast, "different layouts"),
    ],
)
def test_ranks_that_disagree_all_get_one_error(make, sbp, message):
    with pytest.raises(ValueError, match=message) as caught:
        make().to_global(ALL, sbp)
    text = ambi.asarray(list(str(caught.value).encode()))
    assert (text[None].to_global(ALL, split(0)).numpy() == text.numpy()).all()
    with pytest.raises(ValueError, match=r"place: .*(disagree|different)"):
        make().place(ALL, sbp)


@several
def test_ranks_that_are_out_of_step_are_told_and_can_go_on():
    x = spread(VALUE, split(0))
    with pytest.raises(RuntimeError, match="out of step"):
        x.to_global(sbp=split(1) if RANK else broadcast)
    assert_array_equal(x.numpy(), VALUE)


def test_bad_layouts_are_refused():
    for ranks, error in [([], ValueError), ([0] * 2, ValueError), ([WORLD], ValueError)]:
        with pytest.raises(error, match="placement"):
            ambi.placement("cpu", ranks)
    for ranks in (0, [0.5], "0"):
        with pytest.raises(TypeError, match="list of integers"):
            ambi.placement("cpu", ranks)
    with pytest.raises(ValueError, match="'cpu'"):
        ambi.placement("cuda", [0])
    with pytest.raises(ValueError, match="axis 2"):
        spread(VALUE, split(2))
    with pytest.raises(ValueError, match="one sbp for each axis"):
        spread(VALUE, split(0), MESH)
    with pytest.raises(TypeError, match=r"ambi\.sbp"):
        spread(VALUE, 0)
    with pytest.raises(ValueError, match="needs a placement"):
        ambi.ones(2).to_global(sbp=broadcast)


def test_printing_needs_no_other_rank():
    pieces, total = spread(VALUE, split(0)), spread(VALUE, split(0)).sum()
    whole, rows = spread([1, 2]), pieces[2:5]
    pieces += 1
    if RANK == 0:
        assert (
            repr(pieces)
            == f"Tensor(global, shape=(7, 5), dtype=float32, placement={ALL}, sbp=(split(0),))"
        )
        assert "partial_sum" in f"{total}"
        assert "shape=(3, 5)" in str(rows)
        assert (rows.sbp, rows.requires_grad, rows.is_leaf) == ((split(0),), False, True)
        assert str(whole) == "[1 2]"
        assert repr(whole).startswith("Tensor([1, 2],")
    assert_array_equal(rows.numpy(), VALUE[2:5] + 1)


def test_copies_keep_the_layout_and_pickles_the_value():
    x = spread(VALUE, split(1), LAST, requires_grad=True)
    twin = copy.deepcopy(x)
    assert (twin.placement, twin.sbp, twin.requires_grad) == (LAST, (split(1),), True)
    assert_array_equal(pickle.loads(pickle.dumps(x)).numpy(), VALUE)
    for value in (MESH, split(1), broadcast):
        assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value
