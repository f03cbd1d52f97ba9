"""Refuses the extension's allocations in turn, in the module that failing_extension.c makes.

    exhaustion_trials.py MODULE DEPTH [SCENARIO ...]

With a DEPTH of 0 it tries every allocation, and else one for each chain of that many callers. A
scenario is a generator of steps, and returns its outcome. A step must succeed, or raise MemoryError
and then succeed. The scenario must end as usual, and give back all that it took. The scenario
`operators`, which runs only if it is named, stands for one for each row of the operator table.
"""

import contextlib
import ctypes
import gc
import gzip
import importlib.util
import os
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np


class Finder:
    def find_spec(self, name, *_):
        if name == "ambi._native":
            return importlib.util.spec_from_file_location(name, os.path.abspath(sys.argv[1]))
        return None


sys.meta_path.insert(0, Finder())
sys.path.append(str(Path(__file__).parent.parent / "operators"))

import samples  # noqa: E402

import ambi  # noqa: E402
import ambi.nn.functional as F  # noqa: E402
from ambi import nn, optim, static  # noqa: E402


class Allocations(ctypes.Structure):
    _names = "blocks mapped_bytes handles counting requests first_refused last_refused depth"
    _fields_ = (
        *((n, ctypes.c_int64) for n in _names.split()),
        ("callers", ctypes.c_uint64 * 2**17),
    )


allocations = ctypes.POINTER(Allocations).in_dll(
    ctypes.CDLL(ambi._native.__file__), "allocation_counts"
)[0]
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)


def eager_step():
    model = nn.Sequential(nn.Linear(None, 4), nn.LayerNorm(4), nn.Dropout(0.5))
    optimizer = optim.Adam(model.parameters())

    def find_gradients():
        ambi.random.seed(1)
        optimizer.zero_grad()
        F.cross_entropy(model(X)[:, ::-1], [0, 1, 2]).backward()

    def update():
        for parameter, state in optimizer.state.items():
            if state["step"].is_determined and state["step"].item() == 1:
                parameter.grad = None  # it was updated before the failure
        optimizer.step()

    yield find_gradients
    yield update
    return (yield lambda: [parameter.tolist() for parameter in model.parameters()])


def arrays():
    def join():
        x = ambi.asarray([[1, 2.5], [3, 4]], np.float32)
        x[x > 3] = 0
        parts = [*ambi.split(x, 2), np.from_dlpack(x), ambi.from_dlpack(X)[:, :2]]
        return repr(ambi.concatenate(parts)), x.sum().item(), [row.tolist() for row in x]

    def share():
        array = np.zeros(2, np.float32)
        ambi.asarray(array)[0] = 1
        return array.tolist()

    def describe():
        x = pickle.loads(pickle.dumps(ambi.zeros((300, 2), "complex64")))
        return x.shape, x.strides, x.size, complex(x[0, 0]), f"{x.real.max():.1f}", str(x.dtype)

    def give_several():
        x = ambi.random.default_rng([2**70, 1]).integers(0, 1000, (2, 3))
        found = *ambi.unique_counts(x), *ambi.nonzero(x), *ambi.histogram(x, 2)
        found += ambi.tensordot(x, x, ([0], [0])), ambi.einsum(x, [0, 1], [1]), np.add(x, 1)
        return [np.asarray(each).tolist() for each in found]

    return (yield join), (yield share), (yield describe), (yield give_several)


class Doubling(ambi.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, gradient):
        return gradient * 2


def custom_gradient():
    return (yield lambda: ambi.grad(lambda x: Doubling.apply(x).sum())(ambi.asarray(X)).tolist())


def settle(x):
    sums = []
    while x.sum() < 9:
        x = x + 1 if x.max() > 0 else -x
        sums.append(x.sum())
    return {"x": x, "last": sums[-1]}


def capture():
    function = ambi.to_static(settle)
    result = yield lambda: function(ambi.asarray(X))
    return result["x"].tolist(), result["last"].item()


def search(x, limit):
    assert x.ndim == 2 and x.sum() < limit, f"{x.sum().item():.1f} is too much"
    found = []
    for index, row in enumerate(x):
        if row.max() < 0 or len(found) > x.shape[0] // 2:
            continue
        found.append(row[int(row.argmax()) :].sum() * index)
        if found[-1] > limit:
            return ambi.stack(found), -1
    return ambi.stack(found), len(found)


def constructs():
    function = ambi.to_static(search, input_spec=[ambi.TensorSpec((None, 4))])
    found, count = yield lambda: function(X, 9)
    return found.tolist(), count


def global_tensors():
    placement = yield lambda: ambi.placement("cpu", ranks=[0])
    model = nn.Linear(4, 2)
    yield lambda: model.place(placement, ambi.sbp.split(0))
    x = yield lambda: ambi.asarray(X).to_global(placement, ambi.sbp.broadcast)
    y = yield lambda: ambi.to_static(model)(x)
    return (yield lambda: (repr(y), y.to_local().tolist(), str(y.sbp), y.placement.ranks))


def forgiving(x):
    with contextlib.suppress(Exception):
        x = x + 1
    try:
        return x * x.shape[0]
    except Exception:
        return x


def handlers():
    """Eagerly one call would take the handler. A capture must not make all of them take it."""
    function = ambi.to_static(forgiving)
    for rows in 2, 3, 3:
        result = yield lambda: function(X[:rows])  # noqa: B023
    return result.tolist(), function(np.ones((5, 4), np.float32)).tolist(), function.capture_count


def static_gradient():
    model = nn.Linear(4, 2, activation="tanh")
    model.hybridize()
    y = yield lambda: model(X)
    gradients = yield lambda: ambi.autograd.grad(y, model.weight, retain_graph=True)
    return gradients[0].tolist()


def static_step():
    model = nn.Linear(4, 3, bias=False)
    optimizer = optim.SGD(model.parameters(), lr=0.5)

    @ambi.to_static
    def learn(x):
        optimizer.zero_grad()
        F.dropout(model(x)).sum().backward()
        optimizer.step()

    def start_and_learn():
        """A call that fails may have had some of its effects, as an eager one may."""
        ambi.random.seed(1)
        model.load_state_dict({"weight": X})
        learn(X)

    yield start_and_learn
    yield start_and_learn
    return model.weight.tolist(), learn.capture_count


def executor():
    def build():
        main, startup = static.Program(), static.Program()
        main.random_seed = startup.random_seed = 1
        with static.program_guard(main, startup):
            return main, startup, nn.Linear(4, 1, bias=False)(static.data("x", [None, 4]))

    main, startup, y = yield build
    yield lambda: static.Executor().run(startup)
    return (yield lambda: static.Executor().run(main, {"x": X}, y))[0].tolist()


class Inliner:
    def supports(self, node):
        return node.op == "sin"

    def compile(self, subprogram):
        return lambda x: ambi.sin(x) + 1  # so that it shows who ran


def python_backend():
    program = ambi.to_static(lambda x: ambi.sin(x) * 2).program(X)
    taken = yield lambda: program.optimize_for("inliner")
    taken.save("p.ambi")
    loaded = yield lambda: static.load("p.ambi")
    os.remove("p.ambi")
    return (yield lambda: loaded(X).tolist()), (yield lambda: [n.op for n in loaded.nodes])


def tensor_files():
    yield lambda: ambi.save("t.safetensors", {"model": {"weight": X}, "epoch": 3})
    loaded = yield lambda: ambi.load("t.safetensors")
    np.savez_compressed("t.npz", x=X)
    inflated = yield lambda: ambi.load("t.npz")
    Path("t.idx").write_bytes(gzip.compress(bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 9])))
    labels = yield lambda: ambi.data.read_idx("t.idx")
    os.remove("t.idx")
    os.remove("t.npz")
    os.remove("t.safetensors")
    return (
        loaded["model"]["weight"].tolist(),
        loaded["epoch"],
        inflated["x"].tolist(),
        labels.tolist(),
    )


def program_file():
    program = ambi.to_static(nn.Linear(4, 2)).program(ambi.TensorSpec((None, 4)))
    yield lambda: program.save("p.ambi")
    loaded = yield lambda: static.load("p.ambi")
    os.remove("p.ambi")
    return (yield lambda: (str(loaded), [x.tolist() for x in loaded.variables().values()]))


def onnx_file():
    layer = nn.Linear(4, 2, activation="relu")
    program = ambi.to_static(lambda x: layer(x).sum(0)).program(ambi.TensorSpec((None, 4)))
    yield lambda: ambi.onnx.save(program, "m.onnx")
    loaded = yield lambda: ambi.onnx.load("m.onnx")
    os.remove("m.onnx")
    return loaded(X).tolist()


SCENARIOS = (
    *(arrays, eager_step, custom_gradient, tensor_files, program_file, python_backend),
    *(handlers, executor, static_gradient, static_step, capture, constructs),
    *(global_tensors, onnx_file),
)


def operator(row):
    """The scenario of a row of the operator table: its results, and their gradients."""

    def differentiate(inputs):
        ambi.random.seed(1)
        results = samples.as_list(row.function(*inputs))
        if tracked := [y for y in results if y.requires_grad]:
            sum(abs(y).sum() for y in tracked).backward()
        return results

    def scenario():
        def step():
            inputs = [x.copy() for x in given]
            free = samples.track(row, inputs)
            return differentiate(inputs) + [x.grad for x in free if x.grad is not None]

        return [repr(y.tolist()) for y in (yield step)]

    given = samples.make_inputs(row, samples.usual_dtype(row))
    return scenario


def attempt(step):
    """Gives its result, and whether it took a second try."""
    allocations.counting = True
    try:
        return step(), False
    except MemoryError:
        if allocations.requests <= allocations.first_refused:
            raise
    finally:
        allocations.counting = False
    assert ambi.autograd.is_recording() and not ambi.ones(1).is_lazy and not sys.getprofile()
    return step(), True


def run(scenario, refused=2**62):
    """Gives the outcome, and whether there was an error."""
    allocations.requests = 0
    allocations.first_refused = allocations.last_refused = refused
    ambi.random.seed(0)
    steps, result, erred = scenario(), None, False
    while True:
        try:
            step = steps.send(result)
        except StopIteration as end:
            assert not os.listdir()
            return end.value, erred
        result, was_retried = attempt(step)
        erred |= was_retried


def holdings():
    gc.collect()
    sys._clear_type_cache()
    return allocations.blocks, allocations.handles, sys.getallocatedblocks()


def try_allocation(scenario, request, expected):
    """What is made once and kept, such as a line of source, does not come again."""
    for _ in range(5):
        before = np.array(holdings())
        outcome, erred = run(scenario, request)
        assert outcome == expected, f"it ended with {outcome}, not {expected}"
        del outcome
        before -= holdings()
        if before.min() >= 0:
            return erred
    raise AssertionError(f"it leaks {-before} blocks, libraries and objects")


def try_allocations(name, scenario, depth, tried):
    """Gives the numbers of allocations, trials and errors."""
    run(scenario)
    allocations.depth = depth
    expected, _ = run(scenario)
    allocations.depth, count, trials, errors = 0, allocations.requests, 0, 0
    gc.collect()
    gc.freeze()  # or each collection would take longer than its trial
    for request, callers in enumerate(allocations.callers[:count]):
        if depth and request and callers in tried:
            continue
        tried.add(callers)
        trials += 1
        try:
            errors += try_allocation(scenario, request, expected)
        except Exception as error:
            raise AssertionError(f"{name}, allocation {request}") from error
    return count, trials, errors


def cases_of(name):
    if name != "operators":
        return [(name, globals()[name])]
    return [(row.name, operator(row)) for row in importlib.import_module("test_table").ROWS]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "fused kernels cannot be compiled")
    ambi.backends.register("inliner", Inliner())
    chains = set()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[3:] or [each.__name__ for each in SCENARIOS]:
            counts = [try_allocations(*case, int(sys.argv[2]), chains) for case in cases_of(name)]
            count, trials, errors = np.sum(counts, axis=0)
            print(f"{name}: {count} allocations, {trials} trials, {errors} errors", flush=True)
            assert errors
