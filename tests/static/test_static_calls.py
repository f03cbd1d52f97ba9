"""What a static function takes and returns, and when it is captured again."""

import copy
import cProfile
import dataclasses
import gc
import pickle
import sys
import weakref
from collections import OrderedDict, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
from ambi import TensorSpec, nn, static

Pair = namedtuple("Pair", "first second")


@dataclasses.dataclass
class Batch:
    x: object
    scale: float = 1.0


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: object


@ambi.to_static
def doubled(x):
    """Twice x."""
    return x * 2


def tensor(*values):
    return ambi.asarray(values, dtype="float32")


def test_new_values_reuse_a_capture_and_new_types_do_not():
    f = ambi.to_static(lambda x: x * 2 + 1)
    assert f(tensor(1, 2)).tolist() == [3, 5] and f(tensor(3, 4)).tolist() == [7, 9]
    assert f.capture_count == 1
    assert f(tensor(1)).tolist() == [3] and f(ambi.asarray([1, 2])).dtype == ambi.int64
    assert f(tensor(0, 0)).tolist() == [1, 1] and f.capture_count == 3


def test_arrays_and_undetermined_tensors_are_inputs():
    f = ambi.to_static(lambda x: x + 1)
    for value in (1, 2):
        assert f(np.full(2, value, np.float32)).tolist() == [value + 1] * 2
        assert f(ambi.undetermined((2,), initializer=ambi.init.Constant(value)))[0] == value + 1
    assert f.capture_count <= 2


def test_python_values_are_told_apart_by_type_and_bits():
    f = ambi.to_static(lambda value: repr(value))
    values = [1, True, 1.0, 0.0, -0.0, "1", None, np.float32(1), (1,)]
    for value in values * 2:
        assert f(copy.deepcopy(value)) == repr(value)
    assert f.capture_count == len(values)

    g = ambi.to_static(lambda x, fill, part: x[part] + fill)
    for _ in range(2):
        assert np.isnan(g(tensor(1, 2), float("nan"), slice(0, 1000)).numpy()).all()
    assert g.capture_count == 1


def test_containers_go_in_and_come_out():
    def swap(pair, batch, *, extra):
        scaled = batch.x * batch.scale
        return {
            "pair": Pair(pair.second, pair.first + 1),
            "list": [Batch(scaled, 3.0), Frozen(extra["k"][0].value * 2), "text", None],
            "maps": (OrderedDict(a=scaled), defaultdict(list, b=[1]), {2, 3}),
        }

    f = ambi.to_static(swap)
    for n in (1, 2):
        out = f(Pair(tensor(n), 7), Batch(tensor(n), 10.0), extra={"k": [Frozen(tensor(n))]})
        batch, frozen, *rest = out["list"]
        assert type(out["pair"]) is Pair and out["pair"] == (7, n + 1)
        assert (type(batch), batch.x.item(), batch.scale) == (Batch, 10 * n, 3)
        assert frozen.value.item() == 2 * n and rest == ["text", None]
        ordered, default, numbers = out["maps"]
        assert type(ordered) is OrderedDict and ordered["a"] is batch.x
        assert default == {"b": [1]} and default["c"] == [] and numbers == {2, 3}
        default["b"].append(2)
    assert f.capture_count == 1


def test_keywords_and_defaults():
    f = ambi.to_static(lambda a, b=2, **rest: a - b + sum(rest.values()))
    one, five = tensor(1), tensor(5)
    calls = [f(five), f(five, b=one), f(b=five, a=one), f(a=five, b=one), f(one, self=five)]
    assert [t.item() for t in calls] == [3, 4, -4, 4, 4]
    with pytest.raises(TypeError, match="missing 1 required"):
        f()


def test_results_are_fresh_and_keep_their_sharing():
    outside = [1]

    @ambi.to_static
    def f(given):
        made = [np.zeros(2)]
        return made, made, given, outside

    for _ in range(2):
        given = [tensor(1)]
        a, b, c, d = f(given)
        assert a is b and c is given and d is outside and a[0].tolist() == [0, 0]
        a[0][:] = 1


def test_the_same_tensor_twice_is_not_two_tensors():
    @ambi.to_static
    def f(a, b):
        a += 1
        return b * 1, a is b

    for _ in range(2):
        x, y = tensor(1), tensor(1)
        assert f(x, x) == (2, True) and f(y, tensor(1)) == (1, False)


def test_changes_to_argument_containers_are_replayed():
    @ambi.to_static
    def f(items, table, batch):
        items.append(items[0] + 1)
        table["new"] = table.pop("old") * 2
        batch.x = batch.x - 1

    for n in (1, 2):
        first = tensor(n)
        items, table, batch = [first], {"old": tensor(n)}, Batch(tensor(n))
        assert f(items, table, batch) is None
        assert items[0] is first and items[1] == n + 1
        assert table == {"new": 2 * n} and batch.x == n - 1
    assert f.capture_count == 1


def test_a_container_may_hold_itself():
    items = [tensor(1)]
    items.append(items)
    assert ambi.to_static(lambda v: v[1][1][0] + 1)(items).item() == 2


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    @ambi.to_static
    def apply(self, x):
        return x * self.factor

    @ambi.to_static
    def twice(self, x):
        return self.apply(self.apply(x))

    @ambi.to_static
    @classmethod
    def name(cls):
        return cls.__name__


def test_a_decorated_method_belongs_to_its_instance():
    a, b, x = Scaler(2), Scaler(3), tensor(1)
    assert [s.apply(x).item() for s in (a, b, a)] == [2, 3, 2] and a.apply.capture_count == 1
    assert b.twice(x).item() == 9 and Scaler.apply(b, x).item() == 3 and a.name() == "Scaler"
    for duplicate in (copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a))):
        duplicate.factor = 5
        assert (duplicate.apply(x).item(), a.apply(x).item()) == (5, 2)
    reference = weakref.ref(a)
    del a
    gc.collect()
    assert reference() is None


def test_a_module_is_left_as_it_was():
    layer, x = nn.Linear(2, 3), ambi.ones((4, 2))
    before = dict(vars(layer))
    assert_allclose(ambi.to_static(layer)(x).numpy(), layer(x).numpy(), rtol=1e-6)
    assert vars(layer).keys() == before.keys()


def test_a_static_function_looks_like_its_function():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    assert pickle.loads(pickle.dumps(doubled)) is doubled


def test_a_nested_static_function_runs_inline():
    inner = ambi.to_static(lambda x: x + 1)
    assert ambi.to_static(lambda x: inner(inner(x)))(tensor(1)).item() == 3
    assert inner.capture_count == 0


def test_grad_mode_is_part_of_the_key():
    w = nn.Parameter(tensor(2))
    f = ambi.to_static(lambda x: x * w)
    for _ in range(2):
        assert f(tensor(1)).requires_grad
        with ambi.no_grad():
            assert not f(tensor(1)).requires_grad
    assert f.capture_count == 2


def test_declared_sizes_share_a_capture():
    @ambi.to_static(input_spec=[TensorSpec(("rows", 2)), {"b": TensorSpec(("rows",))}])
    def f(x, extra):
        return x.reshape(x.shape[0] * 2).mean() + extra["b"], x.shape[0] * 3

    for rows in (2, 5, 1):
        values, size = f(ambi.ones((rows, 2)), extra={"b": ambi.ones(rows)})
        assert values.tolist() == [2] * rows and type(size) is int and size == 3 * rows
    assert f.capture_count == 1
    with pytest.raises(ValueError, match=r"x has shape \(2, 3\).*\('rows', 2\)"):
        f(ambi.ones((2, 3)), {"b": ambi.ones(2)})
    with pytest.raises(ValueError, match=r"extra.b has shape \(3,\).*rows is 2"):
        f(ambi.ones((2, 2)), {"b": ambi.ones(3)})
    with pytest.raises(TypeError, match="x has dtype float64"):
        f(np.ones((2, 2)), {"b": ambi.ones(2)})


def test_a_declared_size_of_one_broadcasts():
    f = ambi.to_static(lambda a, b: a + b, input_spec=[TensorSpec([None]), TensorSpec([None])])
    for a, b, size in [(1, 1, 1), (4, 1, 4), (6, 1, 6), (4, 4, 4), (1, 5, 5), (0, 1, 0)]:
        assert f(ambi.ones(a), ambi.ones(b)).tolist() == [2] * size
    assert f.capture_count == 3
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        f(ambi.ones(2), ambi.ones(3))


def test_bad_options_are_named():
    with pytest.raises(ValueError, match=r"'tpu'.*'native'"):
        ambi.to_static(abs, backend="tpu")
    with pytest.raises(ValueError, match="speed"):
        ambi.to_static(abs, speed=3)
    with pytest.raises(TypeError, match="list of TensorSpecs"):
        ambi.to_static(abs, input_spec=[(1, 2)])
    with pytest.raises(TypeError, match="a function or a module"):
        ambi.to_static(3)
    with pytest.raises(ValueError, match="negative"):
        TensorSpec((-1, 2))


def test_a_program_is_captured_without_running():
    total, seen = ambi.zeros(2), {}

    def f(x, scale, y):
        total[...] += x.sum(0)
        seen["called"] = True
        return {"out": ambi.exp(x) * scale + y}

    spec = TensorSpec(("batch", 2), "float32")
    program = ambi.to_static(f).program(spec, y=spec, scale=2)
    assert isinstance(program, static.Program) and total.tolist() == [0, 0] and not seen
    assert "exp" in [node.op for node in program.nodes] and "batch" in str(program)

    x, y = nn.Parameter(ambi.zeros((3, 2))), ambi.ones((3, 2))
    with ambi.no_grad():
        assert program(y, y)["out"].shape == (3, 2) and total.tolist() == [3, 3]
    with pytest.raises(TypeError, match=r"\(x, y\)"):
        program(x)
    with pytest.raises(ValueError, match=r"\(3, 5\)"):
        program(ambi.ones((3, 5)), y)


def test_a_program_is_differentiable():
    program = ambi.to_static(lambda x, y: x * x * y).program(tensor(1), tensor(1))
    x = nn.Parameter(tensor(3))
    program(x, y=tensor(2)).backward()
    assert x.grad.item() == 12


def test_one_warning_names_what_keeps_changing():
    f = ambi.to_static(lambda x, step: step)
    with pytest.warns(RuntimeWarning, match="argument step changed from 8 to 9") as caught:
        assert [f(tensor(1), step) for step in range(100)] == list(range(100))
    assert len(caught) == 1 and caught[0].filename == __file__
    assert len(f._captures) < 100


def test_threads_share_a_function():
    f = ambi.to_static(lambda x: (x * x).sum())
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: f(ambi.full(1000, float(n))).item(), range(40)))
    assert sums == [1000 * n * n for n in range(40)] and f.capture_count == 1


def test_a_failed_capture_leaves_everything_working():
    f = ambi.to_static(lambda a, b: a @ b)
    with pytest.raises(ValueError, match="matmul"):
        f(ambi.ones((2, 3)), ambi.ones((2, 3)))
    assert not ambi.ones(1).is_lazy and gc.isenabled() and sys.getprofile() is None
    assert f(ambi.ones((1, 3)), ambi.ones((3, 1))).item() == 3


def test_a_profiler_goes_on_after_a_capture():
    def afterwards():
        pass

    with cProfile.Profile() as profiler:
        ambi.to_static(lambda x: x)(tensor(1))
        afterwards()
    assert afterwards.__code__ in [entry.code for entry in profiler.getstats()]


def test_compiling_drops_what_no_result_needs():
    program = ambi.to_static(lambda x: (ambi.sort(x), x + 1)[1]).program(tensor(2, 1))
    assert "sort" in str(program) and "sort" not in program._compiled_text()


def test_a_static_module_has_the_attributes_of_its_module():
    module = ambi.nn.Sequential(ambi.nn.Linear(2, 2), ambi.nn.Dropout(0.5))
    static, x = ambi.to_static(module), ambi.ones((1, 2))
    assert static.eval() is static and not module.training
    assert static.state_dict().keys() == module.state_dict().keys() and "train" in dir(static)
    assert static(x).tolist() == module(x).tolist() and static.capture_count == 1
    static.label = "encoder"
    assert module.label == "encoder" and not hasattr(static, "absent")

    parent = ambi.nn.Sequential(static, ambi.nn.ReLU())
    assert [*map(id, parent.parameters())] == [*map(id, module.parameters())]
    assert ambi.to_static(parent)(x).tolist() == parent(x).tolist()
    assert copy.deepcopy(parent)(x).tolist() == parent(x).tolist()
    assert parent.train() and module.training
