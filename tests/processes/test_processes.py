"""Forking, interrupting and leaving a process that uses Ambi, and sharing one with PyTorch."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest
from support import QUICK_CC, run_python

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_compiler")]


@pytest.fixture
def held_compiler(tmp_path):
    """Settings for a compiler whose first run sends its pid on the pipe BEGUN, and never ends."""
    os.mkfifo(tmp_path / "begun")
    script = tmp_path / "cc"
    script.write_text(
        f"""#!/bin/sh
        mkdir "$0.ran" 2>/dev/null || exec "{QUICK_CC}" "$@"
        echo $$ > "$BEGUN"
        exec sleep 200
        """
    )
    script.chmod(0o700)
    folders = {"AMBI_CACHE_DIR": str(tmp_path / "cache"), "BEGUN": str(tmp_path / "begun")}
    return {"AMBI_CC": str(script), **folders}


def test_workers_take_and_return_tensors_and_models(tmp_path):
    script = """
        import multiprocessing
        import ambi

        @ambi.to_static
        def double(x):
            return x @ ambi.ones((256, 256)) / 128

        def work(model, x):
            return model(double(x)).detach()

        if __name__ == "__main__":
            model, x = ambi.nn.Linear(256, 1), ambi.ones((256, 256))
            double(x)
            expected = model(x * 2)
            for method in "fork", "spawn":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(bool(ambi.allclose(pool.apply(work, (model, x)), expected)))
    """
    (tmp_path / "main.py").write_text(textwrap.dedent(script))
    done = subprocess.run(
        [sys.executable, tmp_path / "main.py"],
        env=os.environ | {"AMBI_NUM_THREADS": "2"},
        capture_output=True,
        timeout=120,
    )
    assert (done.stdout.split(), done.stderr, done.returncode) == ([b"True", b"True"], b"", 0)


def test_a_child_works_whatever_the_other_threads_were_doing():
    code = """
        import gc, os, signal, threading, warnings
        import ambi

        warnings.simplefilter("ignore")
        weight, over = ambi.ones(1 << 17), threading.Event()
        weight.requires_grad = True
        scaled = ambi.to_static(lambda x, scale: x * scale)

        def capture(scale):
            assert scaled(ambi.ones(2), scale).tolist() == [scale] * 2

        def differentiate(scale):
            (weight * ambi.random.uniform(size=weight.shape)).sum().backward()

        def repeat(work):
            for scale in range(1, 1 << 30):
                if over.is_set():
                    return
                work(scale)

        threads = [threading.Thread(target=repeat, args=[f]) for f in (capture, differentiate)]
        for thread in threads:
            thread.start()
        for _ in range(8):
            differentiate(0)
            if not (child := os.fork()):
                signal.alarm(100)
                capture(-1), differentiate(0)
                os._exit(not gc.isenabled())
            print(os.waitpid(child, 0)[1])
        over.set()
    """
    done = run_python(code, AMBI_NUM_THREADS="2", AMBI_CC="/nonexistent")
    assert (done.stdout.split(), done.stderr) == (["0"] * 8, "")


def test_a_child_does_not_wait_for_the_compiler_of_another_thread(held_compiler):
    code = """
        import os, signal, threading, warnings
        import ambi

        warnings.simplefilter("ignore", DeprecationWarning)
        f, x = ambi.to_static(lambda x: x * x + 1), ambi.ones(4)
        other = threading.Thread(target=lambda: print(f(x)[0].item()))
        other.start()
        compiler = int(open(os.environ["BEGUN"]).read())
        if not (child := os.fork()):
            signal.alarm(100)
            os._exit(int(f(x)[0]))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os.kill(compiler, signal.SIGKILL)
    """
    done = run_python(code, **held_compiler)
    assert (done.stdout.split(), done.stderr) == (["2", "2.0"], "")


def test_ctrl_c_ends_the_compiler_and_the_next_call_compiles(held_compiler):
    code = """
        import os, signal, threading
        import ambi

        def interrupt():
            global compiler
            compiler = int(open(os.environ["BEGUN"]).read())
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        f, x = ambi.to_static(lambda x: x * x + 1), ambi.ones(4)
        threading.Thread(target=interrupt).start()
        try:
            f(x)
        except KeyboardInterrupt:
            print(os.path.exists(f"/proc/{compiler}"), os.listdir(os.environ["AMBI_CACHE_DIR"]))
        print(f(x)[0].item(), f.capture_count, len(os.listdir(os.environ["AMBI_CACHE_DIR"])))
    """
    done = run_python(code, **held_compiler)
    assert (done.stdout.splitlines(), done.stderr) == (["False []", "2.0 1 1"], "")


def test_exit_is_clean_with_live_tensors_and_busy_daemon_threads():
    code = """
        import atexit, threading, warnings
        import numpy as np
        import ambi

        warnings.simplefilter("ignore")
        array = np.ones((300, 300), np.float32)
        x = ambi.asarray(array)
        x.requires_grad = True
        cycle = [(x @ x).sum(), x.numpy(), ambi.from_dlpack(array), np.from_dlpack(ambi.ones(3))]
        cycle.append(cycle)

        @ambi.to_static
        def spin(x):
            return ambi.static.while_loop(lambda x: x > 0, lambda x: [x * 1], [x])

        def repeat(work, begun):
            while True:
                begun.set()
                work()

        spin(ambi.asarray(-1.0))
        for work in (
            lambda: spin(ambi.asarray(np.ones((), np.float32))),
            lambda: (ambi.asarray(array) @ x).sum().backward(),
            lambda: ambi.to_static(lambda x: x + 1)(x),
        ):
            begun = threading.Event()
            threading.Thread(target=repeat, args=[work, begun], daemon=True).start()
            begun.wait()
        atexit.register(lambda: print((x @ x)[0, 0].item()))
        raise SystemExit(3)
    """
    done = run_python(code, status=3, AMBI_NUM_THREADS="2", AMBI_CC="/nonexistent")
    assert (done.stdout, done.stderr) == ("300.0\n", "")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")
@pytest.mark.parametrize("order", ["ambi, torch", "torch, ambi"])
def test_pytorch_is_imported_before_or_after(order):
    code = f"""
        import {order}

        theirs = torch.ones(300, 300)
        ours = ambi.to_static(lambda x: ambi.sqrt(x @ x * 3))(ambi.from_dlpack(theirs @ theirs))
        kept = torch.from_dlpack(ours), ambi.from_dlpack(theirs)
        print((kept[0] * kept[0]).mean().sqrt().round().item())
    """
    done = run_python(code, AMBI_NUM_THREADS="2")
    assert (done.stdout, done.stderr) == ("9000.0\n", "")
