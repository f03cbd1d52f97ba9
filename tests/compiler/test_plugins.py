"""C plug-ins, built outside the tree against ambi/backend.h alone."""

import os
import shutil
import signal
import subprocess
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT

import ambi

X = np.array([1, -2, 3], np.float32)


@pytest.fixture
def build(tmp_path):
    (tmp_path / "ambi").mkdir()
    shutil.copy(ROOT / "include/ambi/backend.h", tmp_path / "ambi")

    def build(source):
        (tmp_path / "plugin.c").write_text(source)
        flags = "-std=c11", "-shared", "-fPIC", "-I.", "-Wl,--no-undefined"
        subprocess.run(["cc", *flags, "plugin.c", "-o", "plugin.so"], cwd=tmp_path, check=True)
        return tmp_path / "plugin.so"

    return build


def test_the_example(build):
    path = build((ROOT / "examples/backend/tiled.c").read_text())
    assert ambi.backends.load(path) == ambi.backends.load(str(path)) == "tiled"
    assert "tiled" in ambi.backends.available()

    def f(a, b):
        gap = ambi.nn.functional.relu(a - b)
        return ambi.cumsum(gap * gap + 2) * a, gap

    program = ambi.to_static(f).program(*[ambi.TensorSpec(("n",))] * 2)
    tiled = program.optimize_for("tiled", min_nodes=2)
    assert tiled.partitions == [("tiled", ("subtract", "relu", "multiply", "add"))]
    for n in (3, 70_001, 0):
        a, b = ambi.random.normal(size=(2, n))
        assert_array_equal(tiled(a, b), program(a, b))
    with pytest.raises(ValueError, match="'tiled' has no option 'nodes'; it knows 'min_nodes'"):
        program.optimize_for("tiled", nodes=2)
    with pytest.raises(RuntimeError, match="'tiled' failed: min_nodes must be a whole number"):
        program.optimize_for("tiled", min_nodes="few")


PROBE = """
#include <ambi/backend.h>
#include <stdlib.h>
#include <unistd.h>

static bool is(const ambi_host *host, const char *mode) {
    return strcmp(host->option(host, "mode"), mode) == 0;
}

/* Takes each negation. */
static void select_nodes(const ambi_host *host, const ambi_graph *block) {
    for (int n = 0; n < block->node_count; n++)
        if (strcmp(block->nodes[n].op, "negative") == 0)
            host->take(host, is(host, "stray") ? &block->node_count : &n, 1);
}

static void *compile(const ambi_host *host, const ambi_graph *subgraph) {
    if (is(host, "compile"))
        host->fail(host, "no device");
    return NULL;
}

/* Gives whether its input has changed. */
static bool run(const ambi_host *host, void *kernel, const ambi_graph *subgraph) {
    if (is(host, "wait")) {
        char byte = 0;
        write(atoi(host->option(host, "inside")), &byte, 1);
        read(atoi(host->option(host, "go")), &byte, 1);
    }
    if (is(host, "run"))
        host->fail(host, "device lost");
    for (int i = 0; i < 3; i++)
        ((float *)subgraph->values[subgraph->outputs[0]].data)[i] =
            subgraph->values[subgraph->inputs[0]].changed;
    return !is(host, "decline");
}

/* Turns each sine into a running sum, doubled. */
static bool rewrite(const ambi_host *host, const ambi_graph *block, int n, int *outputs) {
    if (strcmp(block->nodes[n].op, "sin") != 0)
        return false;
    const char *axis = is(host, "attribute") ? "axes" : "axis";
    ambi_graph_attribute how[] = {{axis, 1, (int64_t[]){0}}, {"dtype", .text = "float32"}};
    int in[2] = {0, host->add_scalar(host, "float32", 2)};
    ambi_graph_node sum = {"cumsum", 1, 1, 2, block->nodes[n].inputs, 0, how};
    ambi_graph_node product = {is(host, "op") ? "times" : "multiply", 2, 1, 0, in};
    host->add_node(host, &sum, in);
    host->add_node(host, &product, outputs);
    if (is(host, "shape"))
        outputs[0] = in[1];
    return true;
}

const ambi_backend ambi_backend_plugin = {
    AMBI_BACKEND_VERSION, "probe", (const char *const[]){"mode", "inside", "go", 0},
    .rewrite = rewrite, .select = select_nodes, .compile = compile, .run = run};
"""


@pytest.fixture
def probe(build):
    if "probe" not in ambi.backends.available():
        ambi.backends.load(build(PROBE))
    return lambda function, mode="": ambi.to_static(function, backend="probe", mode=mode)


def test_a_run_is_told_what_has_changed(probe):
    weight = ambi.ones(3)
    function = probe(lambda: -weight)
    seen = [function()[0].item(), function()[0].item()]
    weight += 1
    seen += [function()[0].item(), function()[0].item()]
    array = weight.numpy()
    seen += [function()[0].item(), function()[0].item()]
    del array
    assert [*seen, function()[0].item(), function()[0].item()] == [1, 0, 1, 0, 1, 1, 1, 0]


def test_a_declined_run_is_ambis(probe):
    assert probe(lambda x: -x, "decline")(X).tolist() == [-1, 2, -3]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_during_a_run_goes_on_without_the_backend(probe):
    (entered, inside), (go, release), x = os.pipe(), os.pipe(), ambi.ones(100_000)
    program = ambi.to_static(lambda x: -x).program(x)
    program = program.optimize_for("probe", mode="wait", inside=inside, go=go)
    (thread := threading.Thread(target=program, args=(x,))).start()
    os.read(entered, 1)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(int(program(x)[-1] != -1))
    os.write(release, b"x")
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
    for descriptor in (entered, inside, go, release):
        os.close(descriptor)


def test_a_pass_adds_nodes(probe):
    assert probe(lambda x: ambi.sin(x) + 1)(X).tolist() == [3, -1, 5]


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("stray", "the backend 'probe' took node"),
        ("compile", "the backend 'probe' failed: no device"),
        ("run", "the backend 'probe' failed: device lost"),
        ("attribute", r"cumsum: an attribute is unknown.*backend 'probe'"),
        ("op", r"named 'times'.*backend 'probe'"),
        ("shape", r"the backend 'probe' replaced a sin node.* by float32 with shape \(\)"),
    ],
)
def test_failures_name_the_backend(probe, mode, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        probe(lambda x: -ambi.sin(x), mode)(X)


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("int other;", r"plugin\.so is no backend: it lacks the symbol ambi_backend_plugin"),
        ('const ambi_backend ambi_backend_plugin = {99, "new"};', "'new'.*version 99.*version 1"),
        ('const ambi_backend ambi_backend_plugin = {1, "idle"};', "'idle'.*needs `select`"),
    ],
)
def test_what_is_no_usable_plugin_is_refused(build, definition, message):
    path, before = build(f"#include <ambi/backend.h>\n{definition}"), ambi.backends.available()
    with pytest.raises((RuntimeError, ValueError), match=message):
        ambi.backends.load(path)
    assert ambi.backends.available() == before


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RuntimeError, match=r"cannot load the backend .*absent\.so"):
        ambi.backends.load(tmp_path / "absent.so")
