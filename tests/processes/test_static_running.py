"""Compiled loops as a process sees them: compiler runs, other threads and interrupts."""

import _thread
import functools
import operator
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi


def settle(x, turns):
    for _ in range(turns):
        x = ambi.tanh(x) * 2 if x.sum() > 0 else ambi.sin(x) + 1
    return x * x + 3


def test_all_blocks_share_one_library_for_any_number_of_turns(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBI_CACHE_DIR", str(tmp_path))
    x, lines = ambi.asarray([-1.0, 0.5]), set()
    for turns in (40, 4000):
        static = ambi.to_static(settle)
        assert_allclose(static(x, turns).numpy(), settle(x, turns).numpy(), rtol=1e-6)
        text = static.program(x, turns)._compiled_text()
        assert text.count("fused(") == 4  # the test, each side, and the result
        lines.add(text.count("\n"))
    assert len(lines) == 1
    assert len(list(tmp_path.glob("*.so"))) == 1


def test_another_thread_runs_during_an_endless_loop_and_can_interrupt_it(monkeypatch):
    total, begun = ambi.zeros(()), threading.Event()

    @ambi.to_static
    def spin(x):
        print("begun")
        while x > 0:
            x = x * 1
        total[...] = x

    def interrupt():
        begun.wait()
        _thread.interrupt_main()

    spin(ambi.asarray(-1.0))
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=lambda _: begun.set()))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    other = threading.Thread(target=interrupt, daemon=True)
    other.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            spin(ambi.asarray(1.0))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert total.item() == -1
    spin(ambi.asarray(-2.0))
    assert total.item() == -2


def test_ctrl_c_in_the_last_operation_of_no_grad_leaves_recording_on():
    class Interrupting:
        __neg__ = staticmethod(_thread.interrupt_main)  # like a kernel, it runs no bytecode

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    operand = Interrupting()
    try:
        with pytest.raises(KeyboardInterrupt), ambi.no_grad():
            _ = -operand
    finally:
        signal.signal(signal.SIGINT, handler)
    assert ambi.autograd.is_recording()


def test_a_capture_that_is_interrupted_before_it_leaves_no_grad_leaves_recording_on():
    def interrupted(x):
        ambi.no_grad().__enter__()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ambi.to_static(interrupted)(ambi.ones(2))
    assert ambi.autograd.is_recording()


def test_ctrl_c_stops_a_backward_pass_and_the_next_one_works():
    x = ambi.ones(2)
    x.requires_grad = True
    y = (x * 2).sum()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    # No bytecode runs between these calls, so only a pass can notice the signal before the last.
    passes = [functools.partial(y.backward, retain_graph=True)] * 10**6
    remaining = iter([_thread.interrupt_main, *passes])
    try:
        with pytest.raises(KeyboardInterrupt):
            list(map(operator.call, remaining))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert next(remaining, None)
    x.grad = None
    y.backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize("size", [16, 48, 50])
def test_a_matrix_that_a_loop_does_not_change_may_change_between_its_runs(size):
    def powers(a, x):
        for _ in range(40):
            for _ in range(40):
                x = ambi.tanh(a @ x) + x @ a.T / 4
            a = a.T * 0.99
        return x

    a, x = (
        ambi.random.normal(0, 0.3 / size**0.5, (size, size), "float64"),
        ambi.ones(size, "float64"),
    )
    np.testing.assert_allclose(
        ambi.to_static(lambda a, x: powers(a + ambi.eye(size), x))(a, x).numpy(),
        powers(a + ambi.eye(size), x).numpy(),
        rtol=1e-6,
    )
