"""The oneDNN plug-in, against Ambi's own kernels."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import run_python

import ambi
import ambi.nn.functional as F
from ambi import nn

pytestmark = pytest.mark.usefixtures("onednn")


def normal(*shape):
    return ambi.random.normal(size=shape)


def check(function, *inputs):
    """Returns the operators of each partition."""
    program = ambi.to_static(function).program(*inputs).optimize_for("onednn")
    for _ in range(2):
        assert_allclose(program(*inputs).numpy(), function(*inputs).numpy(), rtol=1e-4, atol=1e-4)
    return [list(p.ops) for p in program.partitions]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.MaxPool2d(2), nn.ReLU()
        )
        self.main = nn.Sequential(nn.Conv2d(16, 24, 3, 2, 1), nn.ReLU(), nn.Conv2d(24, 24, 3, 1, 1))
        self.skip = nn.Sequential(nn.Conv2d(16, 24, 1, 2, bias=False), nn.BatchNorm2d(24))

    def forward(self, x):
        x = self.stem(x)
        return F.adaptive_avg_pool2d(F.relu(self.main(x) + self.skip(x)), 1)


def test_a_network_is_one_subgraph():
    (ops,) = check(Residual().eval(), normal(2, 3, 17, 14))
    assert ops.count("conv") == 4 and "multiply" not in ops and ops[-1] == "avg_pool"
    program = Residual().eval().program(normal(2, 3, 17, 14))
    assert len(program.optimize_for("onednn", fold_batch_norm=False).partitions) > 1


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        ((5, 7), {"stride": (2, 1), "padding": (1, 2)}),
        ((16, 16), {"dilation": 2, "padding": "same"}),
        ((16, 32), {"groups": 2}),
        ((24, 24), {"groups": 24, "padding": 1}),
        ((6, 9), {"groups": 3, "padding": 5}),
    ],
)
def test_convolutions(channels, options):
    layer = nn.Conv2d(*channels, (3, 2), **options)
    assert check(lambda x: F.silu(layer(x)), normal(2, channels[0], 9, 8)) == [
        ["conv", "add", "silu"]
    ]


@pytest.mark.parametrize(
    ("pool", "taken"),
    [
        (nn.MaxPool2d(3, 2, 1, ceil_mode=True), True),
        (nn.MaxPool2d(2, 1, dilation=2), True),
        (nn.AvgPool2d(3, 2, 1), True),
        (nn.AvgPool2d(3, 2, 1, count_include_pad=False), True),
        (nn.AdaptiveAvgPool2d(1), True),
        (nn.MaxPool2d(2, 1, 1, dilation=2), False),
        (nn.AvgPool2d(3, 2, ceil_mode=True), False),
        (nn.AdaptiveAvgPool2d(3), False),
    ],
)
def test_pooling(pool, taken):
    assert bool(check(pool, normal(2, 10, 8, 7) - 3)) == taken


@pytest.mark.parametrize("activation", [F.relu, F.gelu, F.sigmoid, F.silu, ambi.tanh])
def test_products_with_what_follows(activation):
    first, second = nn.Linear(12, 20), nn.Linear(20, 12)
    (ops,) = check(lambda x: second(activation(first(x))) + x, normal(2, 5, 12))
    assert len(ops) == 6


def test_products_of_inputs_and_of_images():
    assert check(lambda a, b: a.T @ b, normal(5, 3), normal(5, 4))
    layer, weight = nn.Conv2d(3, 16, 3), normal(16, 4)
    assert len(check(lambda x: layer(x).transpose(0, 2, 3, 1) @ weight, normal(1, 3, 6, 6))) == 1
    assert check(lambda a: a @ a, normal(3, 3).astype("float64")) == []


def test_sizes_and_thread_counts_change():
    net = Residual().eval()
    spec = ambi.TensorSpec(("n", 3, "h", "w"))
    program, threads = net.program(spec).optimize_for("onednn"), ambi.get_num_threads()
    try:
        for count, shape in [(1, (2, 3, 12, 12)), (3, (2, 3, 12, 12)), (2, (0, 3, 9, 30))]:
            ambi.set_num_threads(count)
            x = normal(*shape)
            assert_allclose(program(x).numpy(), net(x).numpy(), atol=1e-5)
    finally:
        ambi.set_num_threads(threads)


@pytest.mark.parametrize("special", [ambi.nan, ambi.inf])
def test_special_values_pass_through(special):
    x = normal(2, 3, 12, 12)
    x[0, 1, 5, 5] = special
    net = Residual().eval()
    check(net, x)
    assert np.isnan(net(x).numpy()[0]).all()


def test_gradients_go_through_the_original():
    net, x = Residual().eval(), normal(2, 3, 12, 12)
    program, parameters = net.program(x).optimize_for("onednn"), list(net.parameters())
    got, expected = (ambi.autograd.grad((f(x) ** 2).sum(), parameters) for f in (program, net))
    for a, b in zip(got, expected, strict=True):
        assert_allclose(a.numpy(), b.numpy(), rtol=1e-3, atol=1e-5)


def test_threads_share_a_program():
    net, inputs = Residual().eval(), normal(3, 4, 3, 40, 40)
    with ambi.no_grad():
        program = net.program(inputs[0]).optimize_for("onednn")
    results = [None] * 3

    def work(k):
        results[k] = [program(inputs[k]).numpy() for _ in range(5)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(3):
        assert_allclose(results[k], [net(inputs[k]).numpy()] * 5, atol=1e-5)


def test_one_pool_runs_everything_and_a_forked_child_goes_on():
    code = """if True:
        import os, numpy as np, ambi
        count = lambda: len(os.listdir("/proc/self/task"))
        x, weight = np.ones((256, 256), "float32"), np.ones((256, 256), "float32")
        f = ambi.to_static(lambda x, w: ambi.exp(x @ w * 0), backend="onednn")
        before = count()
        assert f(x, weight).numpy().min() == 1
        print(count() - before, flush=True)
        if os.fork() == 0:
            os._exit(int(f(x, weight).numpy().min() != 1))
        assert os.wait()[1] == 0
    """
    assert run_python(code, AMBI_NUM_THREADS="2").stdout.split() == ["1"]


def test_where_it_is_not_built_the_error_says_how_to_get_it(tmp_path):
    package = Path(ambi.__file__).parent
    shutil.copytree(package, tmp_path / "ambi", ignore=shutil.ignore_patterns("ambi_backend_*"))
    code = """if True:
        import ambi
        try:
            ambi.to_static(abs, backend="onednn")
        except ValueError as error:
            print(ambi.backends.available(), error)
    """
    output = run_python(code, PYTHONPATH=str(tmp_path)).stdout
    assert output.startswith("['native']") and "conda-forge onednn" in output
