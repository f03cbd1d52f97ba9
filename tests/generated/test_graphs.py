"""Random graphs do the same in every mode; and the harness can tell when they do not."""

import subprocess
import sys

import campaign
import graph_trials
import graphs
import pytest
from graphs import Graph, Input

import ambi

ARGUMENTS = [campaign.__file__, "graphs", "run"]


@pytest.mark.slow
def test_on_one_process(quick_compiler):
    modes = [mode for mode in graph_trials.MODES if mode != "sharded"]
    subprocess.run([sys.executable, *ARGUMENTS, "200", "--modes", *modes], check=True)


@pytest.mark.slow
def test_on_two_ranks(mpiexec):
    subprocess.run([*mpiexec(2), *ARGUMENTS, "200", "--modes", "sharded"], check=True, timeout=600)


def graph_of(*lines, gradient="outside"):
    inputs = [Input("x0", "float32", ("n", 9), differentiated=True)]
    return Graph(0, inputs, list(lines), ["v1"], [{"n": 13}, {"n": 0}, {"n": 1}], gradient)


@pytest.fixture
def verdict_with(monkeypatch, no_compiler):
    """The verdict on a graph in which `fault` changes a lazy tensor, and no other."""

    def judge(fault, graph):
        monkeypatch.setitem(graphs.NAMESPACE, "fault", lambda x: fault(x) if x.is_lazy else x)
        return graph_trials.judge([graph], ["built-in"])["built-in"][0]

    return judge


@pytest.mark.parametrize(
    "fault, reason",
    [
        (lambda x: x * (1 + 2**-23), "result"),
        (lambda x: x + 0, "result"),  # which loses the sign of a zero
        (lambda x: x.astype("float64"), "type of result"),
        (lambda x: x.detach(), "type of result"),
        (lambda x: x[:9], "type of result"),
        (lambda x: ambi.where(x < -0.1, x.detach(), x), "gradient"),
        (lambda x: (x[0], x)[1], "IndexError"),
    ],
)
def test_a_difference_is_seen(verdict_with, fault, reason):
    verdict = verdict_with(fault, graph_of("v1 = fault(ambi.trunc(x0) * x0 * -0.1)"))
    assert verdict.kind == "different" and verdict.reason.startswith(reason)


def test_a_wrong_second_derivative_is_seen(verdict_with):
    graph = graph_of("v2 = ambi.sin(x0)", "v1 = fault(v2)", gradient="twice")
    verdict = verdict_with(lambda x: x - 0.01 * (x - x.detach()) ** 2, graph)
    assert verdict.kind == "different" and "gradient 2" in verdict.detail


def test_a_lost_write_or_view_is_seen(verdict_with):
    assert verdict_with(lambda x: x.copy(), graph_of("v1 = fault(x0)[1:]")).reason == "aliases"
    lines = "v1 = x0 * 2", "fault(x0)[1:] = 0"
    assert verdict_with(lambda x: x.copy(), graph_of(*lines)).reason == "argument"


@pytest.mark.parametrize(
    "fault, kind", [(lambda x: ambi.roll(x, 3, 1), "rounded"), (lambda x: x * 1.0001, "different")]
)
def test_a_sum_may_differ_by_its_order_alone(verdict_with, fault, kind):
    graph = graph_of("v2 = ambi.sin(x0)", "v1 = fault(v2).sum(1)  # rounds")
    assert verdict_with(fault, graph).kind == kind


def test_the_program_that_is_printed_gives_the_verdict(no_compiler, monkeypatch, capsys):
    monkeypatch.setitem(graphs.NAMESPACE, "fault", lambda x: x + x.is_lazy)
    graph = graph_of("v2 = x0.T", "v3 = fault(v2)", "x0 *= 2", "v1 = v3 * 3")
    small, verdict = campaign.shrink("graphs", graph, "saved")
    assert small.lines == ["v3 = fault(x0)"]
    exec(graph_trials.program_for(small, "saved"), {})
    assert repr(verdict) in capsys.readouterr().out
