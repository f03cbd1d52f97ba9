"""The package as a whole: its stubs, its exports, and what importing it loads."""

import ast
import importlib
import inspect
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import ambi
import ambi.nn.functional as F
from ambi import _native, nn, optim


def test_the_stubs_are_current():
    stubs = runpy.run_path(ROOT / "tools/stubs.py")["stubs"]()
    stale = [path.name for path, text in stubs.items() if path.read_text() != text]
    assert stale == [], "run `make format`, which runs tools/stubs.py"


def public_callables():
    """The functions of the array namespaces and the methods of Tensor, each with its stub."""
    stubs = Path(ambi.__file__).parent / "_native"
    owners = {ambi: "array", ambi.linalg: "linalg", ambi.random: "random", F: "nn"}
    for owner, stub in (owners | {ambi.Tensor: "__init__"}).items():
        tree = ast.parse((stubs / f"{stub}.pyi").read_text())
        if owner is ambi.Tensor:
            tree = next(node for node in tree.body if getattr(node, "name", "") == "Tensor")
        declared = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
        for name in dir(owner):
            member = getattr(owner, name)
            if not name.startswith("_") and inspect.isroutine(member):
                yield f"{owner.__name__}.{name}", member, declared.get(name)


def test_every_public_function_has_a_docstring_a_signature_and_types():
    assert (Path(ambi.__file__).parent / "py.typed").exists()
    for name, function, stub in public_callables():
        assert inspect.getdoc(function), name
        parameters = list(inspect.signature(function).parameters)
        if function.__name__.endswith("printoptions"):  # NumPy's own
            continue
        if inspect.isfunction(function) or inspect.ismethod(function):
            assert "return" in function.__annotations__, name
            continue
        declared = [node.arg for node in ast.walk(stub.args) if isinstance(node, ast.arg)]
        skipped = hasattr(function, "__objclass__")  # a stub calls the receiver `self`
        assert sorted(declared[skipped:]) == sorted(parameters[skipped:]), name
        assert ast.get_docstring(stub) == inspect.getdoc(function), name
        assert function in _native._result_types or function is ambi.Tensor.numpy, name


def test_functional_exports_every_layer_function():
    def public(module):
        return {name for name in vars(module) if not name.startswith("_")}

    assert public(F) == public(_native.nn)


def test_importing_loads_nothing_heavy():
    script = "import sys, ambi.data, ambi.nn, ambi.optim; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"gzip", "numpy.random", "subprocess", "tqdm"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    "module",
    [
        "autograd",
        "data",
        "init",
        "nn",
        "nn.utils",
        "nn.utils.rnn",
        "optim",
        "optim.lr_scheduler",
        "static",
    ],
)
def test_a_module_lists_only_its_own_names(module):
    module = importlib.import_module(f"ambi.{module}")
    assert dir(module) == sorted(module.__all__)
    assert not hasattr(module, "to_static") and not hasattr(module, "TensorSpec")


def test_pickles_name_nothing_private():
    model = nn.Sequential(nn.Linear(2, 3, dtype="bfloat16"), nn.BatchNorm1d(3))
    model.hybridize(input_spec=[ambi.TensorSpec(("batch", 2))])
    model.register_forward_hook(print)
    optimizer = optim.Adam(model.parameters(), lr=0.5)
    things = model, optimizer, ambi.to_static(model), ambi.init.Normal(std=2), ambi.float16
    data = pickle.dumps((*things, optim.lr_scheduler.StepLR(optimizer, 1), ambi.init.Zeros()))
    assert not re.findall(rb"ambi[\w.]*\._\w+", data)
    twin, twin_optimizer, _, initializer, *_ = pickle.loads(data)
    weight = twin[0].weight
    assert type(weight) is nn.Parameter and weight.requires_grad and weight.dtype == "bfloat16"
    assert weight.tolist() == model[0].weight.tolist() and repr(initializer) == "Normal(0.0, 2)"
    group = twin_optimizer.param_groups[0]
    assert group["params"][0] is weight and group._variables["lr"].item() == 0.5


def test_eager_work_loads_no_static_machinery():
    code = """if True:
        import sys, ambi
        str(ambi.ones(2) + 1), ambi.grad(ambi.sin)(1.0)
        try:
            ambi.ones(2) @ ambi.ones(3)
        except ValueError:
            assert "ambi.static" not in sys.modules
        from ambi import *
        assert to_static(lambda x: x + 1)(ones(1)) == 2 and TensorSpec.__module__ == "ambi"
    """
    subprocess.run([sys.executable, "-c", code], check=True)
