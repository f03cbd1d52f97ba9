"""Programs in .ambi files."""

import dataclasses
import re
import struct
import zlib
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_backends import Taking
from support import ROOT

import ambi
import ambi.nn.functional as F
from ambi import TensorSpec, nn, optim, static

VERSION_1 = ROOT / "tests/data/version_1.ambi"
VECTOR, ROWS = TensorSpec(("n",)), TensorSpec(("batch", 3))

pytestmark = pytest.mark.usefixtures("no_compiler")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.ambi"


@pytest.fixture
def reopen(path):
    def through_file(function, *specs):
        program = function if isinstance(function, static.Program) else None
        (program or ambi.to_static(function).program(*specs)).save(path)
        return static.load(path)

    return through_file


class Halver(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(3, 3, weight_init=ambi.init.FromArray(np.eye(3) / 2), bias=False)

    def forward(self, x):
        while x.max() > 1:
            x = self.dense(x)
        return x


def test_loops_names_and_gradients_survive(reopen, path):
    model = Halver()
    loaded = reopen(model, ROWS)
    for x in (ambi.full((2, 3), 8.0), ambi.full((5, 3), 3.0), ambi.zeros((1, 3))):
        assert_array_equal(loaded(x=x).numpy(), model(x).numpy())
    x = ambi.full((2, 3), 5.0)
    loaded(x).sum().backward()
    model(x).sum().backward()
    (weight,) = loaded.variables().values()
    assert list(loaded.variables()) == ["dense.weight"] and weight is not model.dense.weight
    assert_array_equal(weight.grad.numpy(), model.dense.weight.grad.numpy())
    assert "float32[batch, 3] = argument x" in str(loaded)
    assert (
        Path(__file__).name in str(loaded) and bytes(Path(__file__).parent) not in path.read_bytes()
    )
    with pytest.raises(ValueError, match=r"argument 'x' is float32 with shape \(2, 4\)"):
        loaded(ambi.ones((2, 4)))


def test_a_loaded_program_saves_as_it_was_and_owns_its_weights(reopen, path):
    loaded = reopen(reopen(nn.Linear(3, 30_000), ROWS))
    before, x = path.read_bytes(), ambi.ones((2, 3))
    loaded.save(path)
    assert path.read_bytes() == before
    loaded.load_variables({"weight": np.zeros((30_000, 3)), "bias": np.ones(30_000)})
    assert (loaded(x) == 1).all() and path.read_bytes() == before
    assert (reopen(loaded.optimize_for("native"))(x) == 1).all()


def training_step():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.3), nn.Linear(4, 2))
    optimizer, own = optim.Adam(model.parameters(), lr=0.1), ambi.random.default_rng(5)

    def step(x):
        loss = F.cross_entropy(model(x + own.normal(size=3)), (x[:, 0] > 0).astype("int64"))
        loss.backward()  # so that gradients are state too
        optimizer.step()
        return loss

    return step


def test_a_training_step_goes_on_training(reopen):
    x = ambi.random.normal(size=(6, 3))
    program = ambi.to_static(training_step()).program(x)
    program(x)
    loaded, state = reopen(program), ambi.random.get_state()
    expected = [program(x).item() for _ in range(4)]
    ambi.random.set_state(state)
    assert [loaded(x).item() for _ in range(4)] == expected


Pair = namedtuple("Pair", "low high")


@dataclasses.dataclass
class Report:
    total: ambi.Tensor
    note: str


def structured(x):
    rows, ragged, optional = [], [], []
    for i in range((x > 0).sum()):
        rows.append({"i": i, "pair": (x * i, "tag")})
        optional.append(None)
        optional.append(x[0])
        ragged.append(x[:i])
    return {
        "pair": Pair(x.min().item(), x.max()),
        "views": [x[::-1], x[1:].T, x.numpy()],
        3: (None, float("inf"), True, "text", x.shape[0] * 2, []),
        "choice": "many" if x.sum() > 2 else "few",
        "perhaps": x * 2 if x.sum() > 2 else None,
        "rows": rows,
        "ragged": ragged,
        "optional": optional,
    }


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value).__name__, *map(plain, value)
    return type(value), value.tolist() if hasattr(value, "tolist") else value


def test_what_is_returned_keeps_its_form(reopen):
    loaded = reopen(structured, VECTOR)
    for program in (loaded, reopen(loaded)):
        for x in ([1.0, 2.0, 3.0], [-1.0, 1.0], [-1.0, -2.0]):
            assert plain(program(ambi.asarray(x))) == plain(structured(ambi.asarray(x)))
    report = reopen(lambda x: Report(x.sum(), "fine"), VECTOR)(ambi.ones(2))
    assert report == SimpleNamespace(total=2, note="fine")


def test_views_of_variables_stay_views(reopen):
    table = ambi.arange(6.0).reshape(2, 3).copy()
    row = table[1]

    def bump(x):
        table[...] += x
        return row[1:], row.sum()

    loaded = reopen(bump, TensorSpec(()))
    view, total = loaded(ambi.asarray(1.0))
    assert (view.tolist(), total.item()) == ([5, 6], 15)
    loaded(ambi.asarray(1.0))
    assert view.tolist() == [6, 7] and table.sum() == 15


def test_prints_and_errors_need_no_python(reopen, capfd):
    def checked(x):
        print("sum:", x.sum())
        if x.min() < 0:
            raise IndexError(f"negative: {x.min()}")
        return x[x > 1]

    loaded = reopen(checked, VECTOR)
    assert loaded(ambi.asarray([1.0, 2.5])).tolist() == [2.5]
    with pytest.raises(IndexError, match="negative: -4"):
        loaded(ambi.asarray([1.0, -4.0]))
    assert capfd.readouterr().out == "sum: 3.5\nsum: -3\n"


def test_a_custom_rule_keeps_its_value_and_says_that_it_is_gone(reopen):
    class Double(ambi.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
        backward = staticmethod(lambda ctx, g: 7 * g)

    x = ambi.ones(2)
    x.requires_grad = True
    y = reopen(lambda x: Double.apply(x), x)(x)
    assert y.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="custom gradient rule"):
        y.sum().backward()


def test_a_program_built_by_hand(path):
    main = static.Program()
    with static.program_guard(main):
        x = static.data("x", [None, 3], "float32")
        hidden = x @ static.get_variable("w", (3, 2), "float32", ambi.init.Ones())
        hidden.sum()
    main.save(path, hidden)
    assert static.load(path)(x=ambi.ones((1, 3))).tolist() == [[3, 3]]
    main.save(path)
    assert static.load(path)(ambi.ones((1, 3))) == [6]
    assert list(static.load(path).variables()) == ["w"]
    with pytest.raises(TypeError, match=r"fetch a copy\(\)"):
        main.save(path, weight := main.variables()["w"])
    with static.program_guard(main):
        copy = weight.copy()
    main.save(path, copy)
    assert static.load(path)(ambi.ones((1, 3))).tolist() == weight.tolist()


@pytest.mark.parametrize("item", [lambda x, i: x * x[i], lambda x, i: x[: i + 1] ** 2])
def test_gradients_flow_through_a_returned_list(reopen, item):
    def listed(x):
        items = []
        for i in range((x > 0).sum()):
            items.append(item(x, i))
        return items, x * 2

    def gradient(function):
        x = ambi.asarray([1.0, 2.0, -3.0])
        x.requires_grad = True
        items, doubled = function(x)
        (items[1].sum() + doubled.sum()).backward()
        return x.grad.tolist()

    loaded = reopen(listed, VECTOR)
    assert gradient(loaded) == gradient(reopen(loaded)) == gradient(listed)


def test_a_tensor_that_is_returned_twice_has_both_names(reopen):
    loaded = reopen(lambda x: dict.fromkeys(("scores", "last"), x * 2), VECTOR)
    assert ambi._native.result_names(loaded._program) == ["scores", "last"]
    assert [y.tolist() for y in loaded([1.0]).values()] == [[2], [2]]


def test_a_partition_may_take_sizes_that_depend_on_data(reopen):
    def padded(x):
        return ambi.concatenate([x, ambi.zeros((int(x[0]),))]) * 2

    loaded = reopen(ambi.to_static(padded).program(VECTOR).optimize_for("native"))
    assert loaded([2.0, 3.0]).tolist() == [4, 6, 0, 0]
    with pytest.raises(ValueError, match="sizes do not fit"):
        loaded([-1.0, 3.0])


def test_partitions_go_back_to_their_backend_or_do_without(path, monkeypatch):
    monkeypatch.setattr(static._backends, "registered", {"test": (backend := Taking("matmul"))})
    x, expected = ambi.full((2, 3), 4.0), np.ones((2, 3))
    Halver().program(ROWS).optimize_for("test").save(path)
    assert_array_equal(static.load(path)(x).numpy(), expected)
    assert backend.runs == 2
    backend.ops = ("tanh",)
    assert_array_equal(static.load(path)(x).numpy(), expected)
    static._backends.registered.clear()
    loaded = static.load(path)
    assert_array_equal(loaded(x).numpy(), expected)
    assert backend.runs == 2 and [each.backend for each in loaded.partitions] == ["test"]


def test_onednn_takes_its_partitions_again(reopen, onednn):
    model, x = nn.Linear(3, 5), ambi.ones((2, 3))
    loaded = reopen(model.program(x).optimize_for(onednn))
    assert_allclose(loaded(x).numpy(), model(x).numpy(), rtol=1e-5)
    assert onednn in {row.backend for row in loaded.profile(x)}


def test_what_a_file_cannot_hold_is_refused_and_nothing_is_written(path):
    ranks, outside = ambi.placement("cpu", [0]), ambi.ones(2)
    refused = {
        "returns a PurePosixPath|returns a PosixPath": lambda x: (x, Path("a")),
        "a rank's piece": lambda x: x.to_global(ranks, ambi.sbp.broadcast).to_local(),
        "also read from outside": lambda x: x + outside,
    }
    for message, function in refused.items():
        with pytest.raises((TypeError, ValueError), match=message):
            ambi.to_static(function).program(outside).save(path)
    assert list(path.parent.iterdir()) == []


# Damaged files


def sealed(content):
    return content[:-4] + struct.pack("<I", zlib.crc32(content[:-4]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: b[:-5], "cut short"),
        (lambda b: b[:12], "cut short"),
        (lambda b: b + b"\0", "damaged"),
        (lambda b: b[:-10] + b"\1" + b[-9:], "checksum"),
        (lambda b: b[:8] + b"\2" + b[9:], "version 2 of the format.*newer Ambi"),
        (lambda b: sealed(b.replace(b"matmul", b"matmol")), "'matmol'"),
        (lambda b: sealed(b.replace(b"transpose_a", b"transpose_c")), "attributes of 'matmul'"),
        (lambda b: sealed(b.replace(b"dense.", b"dense\33")), "control characters"),
        (lambda b: sealed(b.replace(b'["result"', b'{"result"')), "form"),
        (lambda b: b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    ],
)
def test_a_damaged_file_is_refused_by_name(path, change, message):
    Halver().program(ROWS).save(path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{re.escape(path.name)}.*{message}"):
        static.load(path)


def test_any_changed_byte_of_a_description_is_refused_or_verifies(path):
    Halver().program(ROWS).save(path)
    content, refused = path.read_bytes(), 0
    (length,) = struct.unpack_from("<Q", content, 24)
    for at in range(32, 32 + length):
        for byte in (content[at] ^ 1, 0xFF):
            path.write_bytes(sealed(content[:at] + bytes([byte]) + content[at + 1 :]))
            try:
                assert "program {" in str(static.load(path))
            except ValueError:
                refused += 1
    assert refused > length


def file_with(description):
    body = description.ljust((len(description) + 95) // 64 * 64 - 32, b"\0")
    header = b"\x89AMBI\r\n\x1a" + struct.pack("<3Q", 1, len(body) + 36, len(description))
    return sealed(header + body + bytes(4))


def test_limits_are_refused_by_name(path):
    tables = b"\3\4cond\7on_true\10on_false" + b"\0" + b"\1\1b\2b\3\0"
    descriptions = {
        "256 nested blocks": tables + b"\0\0\0\1\1" * 100_000,
        "4194304 nodes": tables + b"\0\0\0\x81\x80\x80\2" + bytes(2**22 + 1),
        "47 bytes in the name of a size": b"\1\x30" + b"n" * 48 + b"\0\0" + b"\1\0\1",
        "262144 sizes": tables + b"\x81\x80\x10" + b"\1" * (2**18 + 1),
    }
    for limit, description in descriptions.items():
        path.write_bytes(file_with(description))
        with pytest.raises(ValueError, match=f"more than {limit}"):
            static.load(path)
    with pytest.raises(ValueError, match=r"more than 1024 bytes in a name.*cannot be saved"):
        ambi.to_static(lambda x: {"k" * 2000: x}).program(VECTOR).save(path)


# Compatibility


def sampler_of_version_1():
    """What data/version_1.ambi was saved from, for a ("n",) int64 tensor, once and for all."""
    table = nn.Embedding(5, 4, weight_init=ambi.init.FromArray(np.sin(np.arange(20).reshape(5, 4))))
    calls, kernel = ambi.zeros((), "int64"), ambi.full((1, 1, 2, 2), 0.25)

    def sample(tokens):
        calls[...] += 1
        assert tokens.max() < 5, "a token is too large"
        x, found = F.layer_norm(table(tokens), (4,)), []
        while len(found) < 3:
            mixed = F.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True)[0]
            token = F.softmax(mixed[-1] @ table.weight.T + ambi.random.gumbel(size=5), -1).argmax()
            found.append(token.item())
            x = ambi.concatenate([x, table(token[None])]) if token % 2 else x * 2
        blurred = F.max_pool2d(F.conv2d(x[None, None], kernel, padding=1), 2)
        return {"found": found, "rest": (ambi.sort(x[x > 0]).cumsum()[-1] + blurred.sum(), calls)}

    return sample


def test_a_file_of_version_1_opens_and_means_the_same():
    loaded, eager = static.load(VERSION_1), sampler_of_version_1()
    for tokens in ([1, 4], [0, 2, 3, 3]):
        state = ambi.random.get_state()
        expected = eager(ambi.asarray(tokens))
        ambi.random.set_state(state)
        actual = loaded(tokens=ambi.asarray(tokens))
        assert actual["found"] == expected["found"]
        assert_allclose(*([x.item() for x in each["rest"]] for each in (actual, expected)), 1e-5)
    with pytest.raises(RuntimeError, match="a token is too large"):
        loaded(ambi.asarray([7]))
