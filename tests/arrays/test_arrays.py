"""Making, rearranging and indexing arrays: the corners that the operator table's rows leave out.

Each case is an expression that is evaluated with NumPy and with Ambi as `xp`.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

import ambi

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)

OPERANDS = {
    "v": np.array([3.0, -1, 0, 2.5, 7]),
    "m": np.arange(12.0).reshape(3, 4) - 2,
    "c": np.arange(24, dtype=np.int8).reshape(2, 3, 4),
    "i": np.array([2, 0, 1]),
    "s": np.array(4.0),
}

RESULTS = """
zeros((2, 3), order='F').strides[0] < 8 + 1
full((2, 3), [1, 2, 3], 'int8', 'F').T.reshape(-1)
full(2, [0.1, 0.2], 'float64'), xp.full((2, 2), 0.1, 'float64', 'F')
full_like(m, 0.1, shape=(2,))
full_like(c, 2.7)
ones_like(m, 'int8', 'F', shape=(2, 3))
arange(stop=3)
arange(5, 0, -2, 'uint8')
arange(True, 4)
arange(2**63 - 2, 2**63 + 1, dtype='uint64')
arange(-(2**63), 2**63 - 1, 2**62, 'int64')
arange(0, 1, 0.3, 'float64')
arange(3, 1)
linspace(0, 1, 0, dtype='float64')
linspace(s, 9, 1, retstep=True)[0], xp.isnan(xp.linspace(s, 9, 1, retstep=True)[1])
linspace(-1, 2, 7, dtype='int32')
linspace([0.1, 1], [[2], [3]], 3, False, dtype='float64', axis=-1)
linspace(1j, 2, 3, dtype='complex128')
logspace(s, 6, 3, base=[2, 3], axis=1)
geomspace(s, 4000, 4)
meshgrid()
meshgrid(v)
meshgrid(v, i, s, sparse=True)
meshgrid(m, i, indexing='ij', copy=False)
indices(())
indices((2, 0), 'int8')
ix_([], [True, False, True])
mgrid[1:3, 0:6:2]
ogrid[:2, :3]
mgrid[0:1:3j].tolist(), xp.mgrid[:2, 0:1:0.5].tolist()
r_[v, 0, 1:4]
r_[m, m]
c_[i, i]
c_[m, i]
s_[1:, ::2] == (slice(1, None), slice(None, None, 2))
fromfunction(lambda a, b, k: k * a + b, (2, 3), dtype='int64', k=3)
apply_along_axis(lambda x: x.sum(), 0, m)
apply_along_axis(xp.diag, -2, c)
hanning(1).tolist(), xp.hamming(0).shape, xp.bartlett(-1).shape, xp.bartlett(3).tolist()
eye(2, 3, 5, 'int8'), xp.eye(0, dtype=bool)
tri(3, 2, -4, bool)
diag(i, -1), xp.diag(m, 9)
diagonal(c, -1, -1, 0)
trace(c), xp.trace(m, dtype='int16')
tril(i), xp.triu(m, 2**40)
tril_indices(3, -5), xp.triu_indices(2, -9, 3), xp.diag_indices(2, 3)
vander(i, 4, True), xp.vander(v, 0)
reshape(m.T, (2, 6), 'F', copy=False)
reshape(m[:0], (2, -1))
reshape(m, 12)
moveaxis(c, (), ()), xp.moveaxis(c, [0, 1, 2], [-1, 0, 1])
rollaxis(c, -1), xp.rollaxis(c, 0, 3), xp.rollaxis(c, 1, -1)
rot90(m, -1), xp.rot90(m, 4), xp.rot90(c, -6, (1, 2))
atleast_1d(), xp.atleast_2d(s, v), xp.atleast_3d(m)
trim_zeros(xp.pad(v, 2), 'b'), xp.trim_zeros(v * 0), xp.trim_zeros(xp.pad(m, 1), 'f', 1)
broadcast_arrays(), xp.broadcast_arrays(i, s)
broadcast_shapes(), xp.broadcast_shapes(3, (2, 1), (0, 1, 1))
concatenate([m, c], None)
concatenate(c, 1)
concatenate([v, [0.1]])
concatenate([v, v], dtype='int8', casting='unsafe')
concat([i, v], out=xp.zeros(8, 'complex128'))
stack([s, s], dtype='complex128')
hstack([1, i, True]), xp.vstack([i, i], dtype='int8'), xp.column_stack([m, i])
hstack([v, 0.1]), xp.vstack([0.1, 0.2], dtype='float64'), xp.block([0.1, v]), xp.append(0.1, v)
block(s), xp.block([s, v]), xp.block([[[m]], [[m]]])
append(v, 0.1), xp.append(v, [0.1, 2]), xp.append(m, m[:1], 0)
insert(v, 5, 0.1), xp.insert(v, [1], [0.1, 0.2]), xp.insert(v, [], 1), xp.insert(i, 0, 2.9)
insert(m, 1, i, 1), xp.insert(m, [1], i[:, None], 1), xp.insert(m, [1], i, 1)
insert(v, slice(None, None, -2), i), xp.insert(v, v > 1, 9)
delete(v, []), xp.delete(v, [0, 0, -1]), xp.delete(m, [[1], [2]]), xp.delete(v, v > 1)
split(v, i), xp.split(m, i[0], 1), xp.split(v, []), xp.array_split(v, 7), xp.hsplit(v, [2])
tile(s, 2), xp.tile(m, 0), xp.tile(v, ())
repeat(s, 2, 0), xp.repeat(m, [2], 1), xp.repeat(m, i, 0), m.repeat(i[0]), xp.repeat(v[:0], [])
resize(v[:0], 3), xp.resize(m, (2, 0)), xp.resize(m, ())
roll(m, (1, 2)), xp.roll(m, 1, (0, 0)), xp.roll(m[:0], 3, 0), xp.roll(s, 1)
pad(v, 1, constant_values=(0.1, 0.2)), xp.pad(i, 1, constant_values=2.9)
pad(m, [[1], [2]]), xp.pad(m, [(1, 2)]), xp.pad(m, i[:2]), xp.pad(s, 1)
pad(m, {-1: (1, 2), 0: 1}, 'edge')
pad(m, 1, 'empty')[1:-1, 1:-1]
pad(m[:0], [(0, 0), (1, 1)], 'wrap')
take(v, [True, False]), xp.take(s, 0, 0), m.take([], 1), xp.take(v, -9, mode='clip')
take_along_axis(m, i, None)
choose(i, [1, 2, 3]), i.choose(m[:, :3]), xp.choose([-1, 5], [v[:2], s], mode='wrap')
compress([0, 1], m, 0), m.compress([0, 2, 1]), xp.compress([], v), xp.extract(m > 3, m)
select([v > 2, v < 0], [v, 0.3], 0.1), xp.choose(i, [0.1, s, 0.3], out=v[:3])
piecewise(v, v > 0, [xp.sqrt]), xp.piecewise(s, [s < 0, s > 0], [1, 0.1])
packbits(c), xp.packbits(c[:0], 1), xp.unpackbits(xp.packbits(i), count=11)
argwhere(s), xp.argwhere(s * 0), xp.flatnonzero(s)
unravel_index(7, (3, 4), 'F'), xp.unravel_index(i, 3), xp.unravel_index(0, ())
ravel_multi_index((1, 2), (3, 4)), xp.ravel_multi_index([i, -i], (2, 2), 'clip')
unravel_index(2**40 + 1, (2**21, 2**20)), xp.ravel_multi_index((2**20, 1), (2**21, 2**20))
"""

WRITES = """
v[:2] = [0.1, 0.2]
v[i] = (0.1, 0.2, 0.3)
m[1] = m[None, :1]
m[..., ::-1] = m
c[c[..., 0] > 4, 1:3] = 5
i[0] = 2.9
m[i, i] += 1
xp.put(m.T, [0, -1, 5], [0.1, 0.2])
m.put([20, -3], 1, 'clip')
xp.put(v, i, [])
xp.put(v[::-2], i[:2], 8)
xp.put_along_axis(m, i[:, None], 0.1, 1)
xp.put_along_axis(m, i, [0.1, 0.2, 0.3], None)
xp.putmask(m.T, m.T > 3, [0.1, 0.2])
xp.place(m, m.reshape(-1) > 3, [0.1, 0.2])
xp.fill_diagonal(c[:, :2, :2], 9)
xp.fill_diagonal(m.T, [0.1, 0.2], wrap=True)
xp.copyto(v, [0.1], where=v > 0)
xp.copyto(c, 5, 'safe')
xp.copyto(i, v[:3], 'unsafe')
xp.copyto(v, v[::-1], where=True)
xp.copyto(m, 1, where=False)
xp.split(m, 2, 1)[1][...] = 0
xp.rot90(m)[0] = 1
xp.reshape(m, -1, copy=True)[0] = 9
xp.meshgrid(v, i)[0][0] = 9
xp.resize(v, 2)[0] = xp.tile(v, 1)[0] = xp.roll(v, 0)[0] = xp.pad(v, 0)[0] = 9
xp.delete(v, [])[0] = xp.block(v)[0] = xp.hstack([v])[0] = xp.repeat(v, 1)[0] = 9
"""

ERRORS = """
zeros(-1)
ones((2, -1), order='F')
zeros(2, order='K')
full(2, [1, 2, 3])
arange()
arange(0, 1, 0)
linspace(0, 1, -1)
linspace(v, i)
geomspace(0, 1)
meshgrid(v, indexing='yx')
indices((-1,))
ix_(m)
eye(-1)
diag(c)
diagonal(v)
diagonal(m, 0, 1, -1)
trace(m, 0, 0, 2)
fill_diagonal(c, 0)
fill_diagonal(v, 0)
diag_indices_from(m)
tril_indices_from(c)
vander(m)
reshape(m.T, -1, copy=False)
reshape(m, (5, -1))
matrix_transpose(v)
moveaxis(c, (0, 0), (1, 2))
moveaxis(c, (0, 1), 1)
rollaxis(c, 0, 4)
fliplr(v)
rot90(m, 1, (0, 0))
rot90(m, 1, (0,))
trim_zeros(v, 'x')
broadcast_arrays(v, i)
broadcast_shapes((2,), (3,))
broadcast_shapes(-1)
concatenate([])
concatenate([s, s])
concatenate([v, v], dtype='int8')
concatenate([v, i], casting='no')
concatenate([v], out=v, dtype='float64')
concatenate([v], out=m)
vstack([v, i])
block([v, [v]])
block([])
block([(v, v)])
append(m, v, 0)
insert(v, 6, 1)
insert(v, [0, 6], 1)
insert(v, [[0, 1]], 1)
insert(v, [0, 1], i)
insert(i, 0, 1j)
delete(v, 5)
delete(v, [0, -6])
delete(v, [0.5, 1])
delete(v, [True])
split(v, 2)
array_split(v, 0)
vsplit(v, 1)
dsplit(m, 1)
repeat(v, -1)
repeat(i, [1, -1, 1])
repeat(v, i)
resize(v, -1)
roll(m, (1, 2, 3), (0, 1))
pad(v, -1)
pad(v, 1.5)
pad(v, (1, 2, 3))
pad(c, [(1, 2), (1, 2)])
pad(v, 1, 'mirror')
pad(v, 1, 'edge', constant_values=1)
pad(v[:0], 1, 'reflect')
pad(v, 1, 'maximum', stat_length=0)
take(v, 5)
take(v, [0.5] * s)
take(v[:0], 0, mode='wrap')
take(v, 0, mode='nearest')
put(v, 5, 1)
put_along_axis(m, i, 1, 1)
take_along_axis(m, m, 1)
choose(i, [1, 2])
compress([0, 0, 0, 1], i)
compress(m, m)
select([v], [v])
select([v > 0], [v, v])
putmask(v, i, 1)
place(v, v > 0, [])
copyto(i, 0.5)
copyto(v, m)
copyto(v, 1, where=i)
unravel_index(12, (3, 4))
unravel_index(-1, (3, 4))
ravel_multi_index((3, 0), (3, 4))
ravel_multi_index((0,), (3, 4))
apply_along_axis(xp.sum, 1, m[:0])
piecewise(v, [v > 0], [1, 2, 3])
packbits(v)
unpackbits(c)
unpackbits(xp.packbits(i), count=-9)
"""


def lines(text):
    return text.strip().splitlines()


def names_for(xp):
    return {"xp": xp} | {name: xp.array(array) for name, array in OPERANDS.items()}


def assert_same(ours, theirs):
    if isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, np.ndarray | np.generic):
        assert_allclose(ours.numpy(), theirs, rtol=1e-14 * (theirs.dtype.kind in "fc"), strict=True)
        assert theirs.dtype.kind in "fc" or ours.tolist() == theirs.tolist()
    else:
        assert ours == theirs


@pytest.mark.parametrize("case", lines(RESULTS))
def test_results(case):
    assert_same(*(eval(f"xp.{case}", names_for(xp)) for xp in (ambi, np)))


@pytest.mark.parametrize("case", lines(WRITES))
def test_writes(case):
    ours, theirs = names_for(ambi), names_for(np)
    exec(case, ours)
    exec(case, theirs)
    for name in OPERANDS:
        assert_array_equal(ours[name].numpy(), theirs[name], strict=True)


@pytest.mark.parametrize("case", lines(ERRORS))
def test_errors_are_of_numpys_kind(case):
    with pytest.raises((IndexError, TypeError, ValueError, ZeroDivisionError)) as theirs:
        eval(f"xp.{case}", names_for(np))
    kinds = tuple(kind for kind in theirs.type.__mro__[:-3] if kind.__module__ == "builtins")
    names = names_for(ambi)
    with pytest.raises(kinds):
        eval(f"xp.{case}", names)
    for name, array in OPERANDS.items():
        assert_array_equal(names[name].numpy(), array)


@st.composite
def paddings(draw):
    dtype = draw(st.sampled_from(["float64", "int16"]))
    shape = draw(npst.array_shapes(max_dims=3, max_side=4))
    array = draw(npst.arrays(dtype, shape, elements=st.integers(-9, 9), fill=st.nothing()))

    def pairs(low, high):
        return draw(npst.arrays(int, (len(shape), 2), elements=st.integers(low, high))).tolist()

    options = {
        "constant": {"constant_values": pairs(-9, 9)},
        "edge": {},
        "wrap": {},
        "linear_ramp": {"end_values": pairs(-9, 9)},
    }
    for mode in ("reflect", "symmetric"):
        options[mode] = {"reflect_type": draw(st.sampled_from(["even", "odd"]))}
    for mode in ("maximum", "minimum", "mean", "median"):
        options[mode] = {"stat_length": pairs(1, 5)}
    return array, pairs(0, 9), options


@settings(seeded, max_examples=25)
@given(paddings())
def test_every_mode_pads_as_numpy(case):
    array, widths, options = case
    for mode, keywords in options.items():
        ours, theirs = (xp.pad(array, widths, mode, **keywords) for xp in (ambi, np))
        assert_allclose(ours.numpy(), theirs, atol=1e-13, strict=True, err_msg=mode)


@seeded
@given(st.integers(-4, 3) | st.slices(4) | st.lists(st.integers(-4, 3)), st.integers(0, 1))
def test_insertion_and_deletion_as_numpy(where, axis):
    array = np.arange(16).reshape(4, 4)
    count = np.arange(4)[where].size
    values = np.moveaxis(-np.arange(4 * count).reshape(count, 4), 0, axis)
    assert_same(*(xp.insert(array, where, values, axis) for xp in (ambi, np)))
    assert_same(*(xp.delete(array, where, axis) for xp in (ambi, np)))


def test_a_diagonal_is_a_read_only_view():
    x = ambi.zeros((2, 2))
    diagonal = x.diagonal()
    x[1, 1] = 5
    assert diagonal.tolist() == [0, 5]
    with pytest.raises(ValueError, match="read-only"):
        diagonal[0] = 1


@pytest.mark.parametrize("join", [ambi.vstack, ambi.hstack, ambi.dstack, ambi.column_stack])
def test_a_list_of_varying_length_joins_as_a_plain_one(join):
    def gather(x, turns):
        items = [[], [], [], []]
        scalars, vectors, matrices, cubes = items
        for turn in range(turns):
            scalars.append(x[0, 0, 0] + turn)
            vectors.append(x[0, 0] + turn)
            matrices.append(x[0] + turn)
            cubes.append(x + turn)
        return join(scalars), join(vectors), join(matrices), join(cubes)

    arguments = ambi.array(OPERANDS["c"]), ambi.asarray(5)
    assert_same(ambi.to_static(gather)(*arguments), tuple(t.numpy() for t in gather(*arguments)))


def test_a_program_checks_its_data():
    def function(counts, at):
        return ambi.repeat(counts, counts), ambi.unravel_index(at, (2, 2))

    static = ambi.to_static(function)
    assert static(ambi.asarray([2, 1]), ambi.asarray(3))[0].tolist() == [2, 2, 1]
    with pytest.raises(ValueError, match="repeat: a count is negative"):
        static(ambi.asarray([2, -1]), ambi.asarray(3))
    with pytest.raises(ValueError, match="unravel_index: an index is outside"):
        static(ambi.asarray([2, 1]), ambi.asarray(4))
    assert static.capture_count == 1
