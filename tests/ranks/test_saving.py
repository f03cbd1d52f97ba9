"""Global tensors in files."""

import os
import resource
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import ALL, FIRST, LAST, MESH, RANK, SBPS, VALUE, WORLD, spread

import ambi
from ambi import _native, nn, optim
from ambi.sbp import broadcast, split

SLAB = 4 << 20


@pytest.fixture
def folder():
    """The same one on every rank."""
    name = tempfile.mkdtemp() if RANK == 0 else ""
    path = Path(
        spread(np.frombuffer(name.encode().ljust(999), np.uint8)).tobytes().decode().strip()
    )
    yield path
    spread(VALUE, split(0)).numpy()  # which waits for all
    if RANK == 0:
        shutil.rmtree(path)


@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
def test_layouts_on_a_line_or_a_mesh_are_saved_whole(folder, suffix):
    tensors = {f"{p} {s}": spread(VALUE, s, p) for p in (ALL, FIRST, LAST) for s in SBPS}
    tensors |= {f"{a} {b}": spread(VALUE, (a, b), MESH) for a in SBPS for b in SBPS}
    tensors["view"] = spread(np.vstack([VALUE.T, VALUE.T]), split(0))[5:].T
    tensors["local"] = ambi.asarray(VALUE + RANK)
    odd = {"0-d": np.array(3), "empty": np.zeros((0, 2)), "short": np.array([True])}
    placed = {name: spread(a, split(0) if a.ndim else broadcast, LAST) for name, a in odd.items()}
    ambi.save(folder / f"a{suffix}", tensors | placed)
    loaded = ambi.load(folder / f"a{suffix}")
    for name, expected in (dict.fromkeys(tensors, VALUE) | odd).items():
        assert_array_equal(loaded[name].numpy(), expected, strict=True)


def mapped_bytes(path):
    after_name = Path("/proc/self/smaps").read_text().split(f"{path}\n")[1:]
    return sum(int(part.split("Rss:")[1].split()[0]) * 1024 for part in after_name)


@pytest.mark.parametrize("shape", [(2, 3_000_001), (2003, 3001)])
def test_no_rank_holds_a_whole_tensor(folder, shape):
    def layer(sbp):
        return nn.Linear(shape[1], shape[0], bias=False, weight_init=ambi.init.Uniform()).place(
            ALL, sbp
        )

    source, target = layer(split(0)), layer(split(1))
    state = {"weight": source.weight.determine()}
    _native.buffer_peak()
    ambi.save(folder / "a", state)
    assert _native.buffer_peak() < 2.1 * SLAB
    state = ambi.load(folder / "a")
    target.load_state_dict(state)
    assert _native.buffer_peak() < 1.1 * source.weight.nbytes / WORLD
    assert mapped_bytes(folder / "a") < SLAB
    assert (source.weight == target.weight).all().item() and target.weight.sbp == (split(1),)


def test_training_goes_on_in_another_layout_on_other_ranks(folder):
    def prepare(placement, sbp):
        model = nn.Linear(300, 400).place(placement, sbp)
        return model, optim.Adam(model.parameters())

    def train(model, optimizer):
        optimizer.zero_grad()
        sum((p * p).sum() for p in model.parameters()).backward()
        optimizer.step()

    first = prepare(FIRST, split(0))
    train(*first)
    ambi.save(folder / "a", [part.state_dict() for part in first])
    train(*first)
    for placement, sbp, steps_before in [(ALL, split(1), 0), (LAST, broadcast, 1)]:
        second = prepare(placement, sbp)
        for _ in range(steps_before):
            train(*second)
        for part, state in zip(second, ambi.load(folder / "a"), strict=True):
            part.load_state_dict(state)
        train(*second)
        assert_array_equal(second[0].weight.numpy(), first[0].weight.numpy())


def test_a_failure_to_write_raises_on_every_rank(folder):
    tensors = {name: ambi.ones((2, SLAB // 4)).place(ALL, split(1)) for name in "ab"}
    with pytest.raises(FileNotFoundError, match="none"):
        ambi.save(folder / "none/a", tensors)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (SLAB + 999 if RANK == 0 else limits[0], limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            ambi.save(folder / "a", tensors)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(folder) == []


def test_each_file_that_a_rank_names_is_written(folder):
    ambi.save(path := folder / str(RANK // 2), [spread(VALUE, split(1), LAST), RANK])
    tensor, writer = ambi.load(path)
    assert_array_equal(tensor.numpy(), VALUE)
    assert writer == RANK // 2 * 2


def test_the_state_of_a_subclass_follows_its_parameter(folder):
    class Own(optim.Optimizer):
        def step(self):
            pass

    parameter = spread(VALUE, split(1), requires_grad=True)
    optimizer = Own([parameter], {})
    optimizer.state[parameter] = {"mean": parameter.detach() * 2, "norm": spread(1.0), "steps": 3}
    ambi.save(folder / "a", optimizer.state_dict())
    optimizer.load_state_dict(ambi.load(folder / "a"))
    state = optimizer.state[parameter]
    assert (state["mean"].sbp, state["norm"].sbp, state["steps"]) == ((split(1),), (broadcast,), 3)
    assert_array_equal(state["mean"].numpy(), VALUE * 2)
