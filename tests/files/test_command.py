"""The ambi command, and kernels that are built ahead of time."""

import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import QUICK_CC, ROOT

import ambi
from ambi import nn, static

pytestmark = pytest.mark.slow

X = np.arange(6, dtype=np.float32).reshape(2, 3)


class Shrinker(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(3, 3, bias=False, weight_init=ambi.init.FromArray(np.eye(3) / 2))

    def forward(self, x, limit):
        turns = ambi.zeros((), "int64")
        while x.max() > limit:
            x, turns = self.dense(x), turns + 1
        return {"scores": (x * 2 + 1).T, "turns": turns}


def saved(function, path, *specs):
    ambi.to_static(function).program(*(ambi.TensorSpec(*spec) for spec in specs)).save(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, command):
    """Holds m.ambi, its kernels in k.so, and some inputs."""
    folder = tmp_path_factory.mktemp("command")
    saved(Shrinker(), folder / "m.ambi", [("batch", 3)], [()])
    saved(lambda x: x * 3 + 2, folder / "other.ambi", [(None, 3)])
    ambi.save(folder / "x.npy", X)
    ambi.save(folder / "one.npy", np.array(1, np.float32))
    ambi.save(folder / "wide.npy", X.astype(np.float64))
    ambi.save(folder / "both.npz", {"limit": np.array(1, np.float32), "x": X, "spare": X})
    environment = os.environ | {"AMBI_CC": QUICK_CC}
    words = [command, "compile", "m.ambi", "-o", "k.so"]
    subprocess.run(words, cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture
def run(folder, command, monkeypatch):
    """Runs a command line in the folder, and gives its output; or its errors, if it is to fail."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("AMBI_CC", QUICK_CC)

    def run(line, *more, code=0, **environment):
        done = subprocess.run(
            [command, *line.split(), *more],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == code, done.stderr
        assert code or not done.stderr
        return done.stderr if code else done.stdout

    return run


def check_results(path):
    results = ambi.load(path)
    assert_array_equal(results["scores"].numpy(), (X / 4 + 1).T)
    assert results["turns"].item() == 3 and len(results) == 2


@pytest.mark.parametrize(
    "inputs",
    [
        "x=x.npy limit=one.npy",
        "limit=1 x=both.npz",
        "both.npz --threads=2",
        "x.npy one.npy",
        "one.npy x=x.npy --backend native",
    ],
)
def test_inputs_come_in_several_forms(run, inputs, tmp_path):
    assert run(f"run m.ambi {inputs} -o", tmp_path / "out.npz") == ""
    check_results(tmp_path / "out.npz")


def test_results_are_shown_or_saved_by_suffix(run, tmp_path):
    assert run("run m.ambi both.npz").splitlines() == [
        "scores: float32[3, 2] = [1, 1.75, 1.25, 2, 1.5, 2.25]",
        "turns: int64[] = 3",
    ]
    run("run m.ambi both.npz -o", tmp_path / "out.safetensors")
    check_results(tmp_path / "out.safetensors")
    run("run other.ambi x.npy -o", tmp_path / "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), X * 3 + 2)


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("int64", ["-9007199254740993", "9223372036854775807"], ["9223372036854775808", "1.5"]),
        ("uint64", ["18446744073709551615"], ["-1", "18446744073709551616"]),
        ("int8", ["-128"], ["128", "nan"]),
        ("bool", ["0", "1"], ["2"]),
    ],
)
def test_a_number_is_taken_exactly_or_refused(run, tmp_path, dtype, good, bad):
    saved(lambda n: n, tmp_path / "same.ambi", [(), dtype])
    for word in good:
        assert run("run", tmp_path / "same.ambi", f"n={word}").endswith(f"{dtype}[] = {word}\n")
    for word in bad:
        assert f"not a value of {dtype}" in run("run", tmp_path / "same.ambi", f"n={word}", code=1)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "usage: ambi COMMAND"),
        ("walk m.ambi", 2, "no command 'walk'"),
        ("run", 2, "run needs a file"),
        ("run m.ambi --fast", 2, "no option '--fast'"),
        ("run m.ambi --runs 3", 2, "run has no option --runs"),
        ("run m.ambi -o", 2, "-o needs a value"),
        ("run m.ambi -o a -o b", 2, "-o is given twice"),
        ("run m.ambi --threads 0", 2, "positive whole number"),
        ("run m.ambi --threads 100000", 2, "not between 1 and"),
        ("run m.ambi --timeout soon", 2, "number of seconds"),
        ("compile m.ambi", 2, "-o needs a file"),
        ("inspect m.ambi x.npy", 2, "takes one file"),
        ("run absent.ambi", 1, "absent.ambi: No such file"),
        ("run x.npy", 1, "x.npy: "),
        ("run m.ambi", 1, "x: float32[batch, 3]\n  limit: float32[]"),
        ("run m.ambi y=x.npy", 1, "no input 'y'; the program takes x, limit"),
        ("run m.ambi x=x.npy both.npz", 1, "'x' is given twice"),
        ("run m.ambi both.npz x.npy", 1, "no input is left"),
        ("run m.ambi x=absent.npy", 1, "absent.npy: No such file"),
        ("run m.ambi x=wide.npy limit=1", 1, "argument 'x' is float64"),
        ("run m.ambi both.npz -o absent/out.npz", 1, "absent/out.npz: No such file"),
        ("run m.ambi both.npz -o ./m.ambi", 1, "would replace the program"),
        ("run m.ambi both.npz --backend absent", 1, "no backend 'absent'"),
        ("run m.ambi x=x.npy limit=-1 --timeout 0.05", 124, "its time was up"),
        ("bench m.ambi --size rows=2", 1, "no size 'rows'"),
        ("bench m.ambi x.npy --size batch=3", 1, "is 2 already"),
        ("inspect k.so", 1, "k.so: "),
    ],
)
def test_a_mistake_has_a_message_and_an_exit_code(run, line, code, message):
    assert message in run(line, code=code)


def test_help_and_version(run):
    assert run("--version") == f"ambi {ambi.__version__}\n"
    for name in ("run", "inspect", "bench", "compile"):
        assert f"\n  {name} " in run("--help")
        assert run(f"{name} -h").startswith(f"usage: ambi {name} ")
        assert ("--kernels FILE" in run(f"help {name}")) == (name in ("run", "bench"))


def test_output_that_cannot_be_written_is_a_failure(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([command, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_inspect(run):
    shown = re.sub(" +", " ", run("inspect m.ambi"))
    assert "inputs: 2\n x float32[batch, 3]\n limit float32[]\n" in shown
    assert "outputs: 2\n scores float32[3, batch]\n turns int64[]\n" in shown
    assert "variables: 1, with 9 elements in 36 B\n dense.weight float32[3, 3]\n" in shown
    assert " 1 while\n" in shown and " 1 matmul\n" in shown
    assert "= argument limit" in run("inspect m.ambi --text")
    assert "tensors: 3, with 13 elements in 52 B\n  limit  float32[]\n" in run("inspect both.npz")
    assert "float64[2, 3]" in run("inspect wide.npy")


def test_names_stay_text_in_the_terminal(run, tmp_path):
    ambi.save(tmp_path / "w.safetensors", {"größe\x1b[1m\n": X})
    assert "  größe\\x1b[1m\\x0a  float32[2, 3]\n" in run("inspect", tmp_path / "w.safetensors")
    assert "a\\x1bb: No such file" in run("inspect", "a\x1bb", code=1)


def test_bench(run):
    shown = run("bench m.ambi limit=0.01 --size batch=5 --runs 4 --threads 2 --profile")
    assert shown.startswith("x: float32[5, 3], made up\nlimit: float32[]\nthreads: 2 (")
    assert "\nruns: 4\n" in shown and re.search(r"\nmedian: [\d.]+ \w?s\n", shown)
    assert re.search(r" 7  native .*matmul", shown)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_loop_and_leaves_no_output(command, tmp_path, monkeypatch, number):
    def spin(x):
        while x > 0:
            print("turning")
        return x

    monkeypatch.setenv("AMBI_CC", QUICK_CC)
    saved(spin, tmp_path / "spin.ambi", [()])
    with subprocess.Popen(
        [command, "run", "spin.ambi", "x=1", "-o", "out.npz"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"turning\n"
        process.send_signal(number)
        rest, errors = process.stdout.read(), process.stderr.read()
    assert process.returncode == -number and errors == b""
    assert rest.replace(b"turning\n", b"") == b"" and os.listdir(tmp_path) == ["spin.ambi"]


def test_plugins_are_those_of_the_command_and_not_of_the_working_folder(command, folder, tmp_path):
    for name in ("bin/ambi", "lib/ambi_backend_installed.so", "ambi", "ambi_backend_stray.so"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    shutil.copy(command, tmp_path / "bin/ambi")
    words = ["ambi", "run", folder / "m.ambi", "--backend", "absent"]
    done = subprocess.run(words, cwd=tmp_path, env={"PATH": f"{tmp_path}/bin"}, capture_output=True)
    assert b"installed" in done.stderr and b"stray" not in done.stderr


# Kernels


@pytest.mark.parametrize("isa", ["", "baseline"])
def test_kernels_need_no_compiler_on_any_instruction_set(run, tmp_path, isa):
    host = {"AMBI_CC": "absent", "AMBI_CACHE_DIR": str(tmp_path / "cache"), "AMBI_ISA": isa}
    run("run m.ambi both.npz --kernels k.so -o", tmp_path / "out.npz", **host)
    check_results(tmp_path / "out.npz")
    assert "fused(" in run("bench m.ambi both.npz --kernels k.so --runs 1 --profile", **host)
    assert os.listdir(tmp_path) == ["out.npz"]


def test_kernels_are_not_loaded_unless_named(command, folder, tmp_path):
    for name in ("m.so", "kernels.so", "m.ambi.so"):
        shutil.copy(folder / "k.so", tmp_path / name)
    shutil.copy(folder / "m.ambi", tmp_path)
    words = [command, "run", "m.ambi", folder / "both.npz", "-o", "out.npz"]
    done = subprocess.run(words, cwd=tmp_path, env={"PATH": ""}, capture_output=True, check=True)
    assert b"warning: fused kernels cannot be compiled" in done.stderr
    check_results(tmp_path / "out.npz")


def test_compiling_with_no_compiler_fails_and_keeps_the_old_file(run, tmp_path):
    (tmp_path / "k.so").write_text("old")
    assert "AMBI_CC" in run("compile m.ambi -o", tmp_path / "k.so", code=1, AMBI_CC="false")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def with_label(data, offset, text):
    start = len(data) - 80 + offset
    return data[:start] + text + data[start + len(text) :]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1], "not a file of kernels"),
        (lambda data: b"", "not a file of kernels"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
        (lambda data: with_label(data, 0, b"99.0.0\0"), "for Ambi 99.0.0, and this is"),
        (lambda data: with_label(data, 32, b"RISC-V\0"), "for RISC-V, and this CPU is"),
    ],
)
def test_unfit_kernels_are_refused(folder, tmp_path, change, message):
    (tmp_path / "unfit.so").write_bytes(change((folder / "k.so").read_bytes()))
    program = static.load(folder / "m.ambi")
    with pytest.raises(ValueError, match=f"unfit.so: .*{message}"):
        program.load_kernels(tmp_path / "unfit.so")
    program.load_kernels(folder / "k.so")


def test_kernels_from_python_can_be_replaced_while_in_use(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("AMBI_CC", QUICK_CC)
    first, second = static.load(folder / "m.ambi"), static.load(folder / "other.ambi")
    path = shutil.copy(folder / "k.so", tmp_path)
    first.load_kernels(path)
    with pytest.raises(ValueError, match="another program"):
        second.load_kernels(path)
    ambi.to_static(lambda x: x * 3 + 2).program(ambi.TensorSpec((None, 3))).save_kernels(path)
    monkeypatch.setenv("AMBI_CC", "absent")
    second.load_kernels(path)
    with ambi.no_grad():
        assert_array_equal(second(X).numpy(), X * 3 + 2)
        assert_allclose(first(X, np.float32(1))["scores"].numpy(), (X / 4 + 1).T)
    assert any(row.name.startswith("fused") for row in second.profile(X))
    with pytest.raises(RuntimeError, match="before its first call"):
        second.load_kernels(path)


def test_a_program_without_fused_loops_has_kernels_too(run, tmp_path):
    saved(lambda x: x.T, tmp_path / "plain.ambi", [(2, 3)])
    run("compile", tmp_path / "plain.ambi", "-o", tmp_path / "plain.so")
    words = tmp_path / "plain.ambi", "x.npy", "--kernels"
    assert "[0, 3, 1, 4, 2, 5]" in run("run", *words, tmp_path / "plain.so")
    assert "another program" in run("run", *words, "k.so", code=1)


def test_the_demo_ends_with_the_command(command, tmp_path, monkeypatch):
    monkeypatch.setenv("AMBI_CC", "absent")
    monkeypatch.setenv("PATH", f"{command.parent}:{os.environ['PATH']}")
    labels = np.arange(64, dtype=np.uint8) % 4
    images = np.eye(4, dtype=np.uint8)[labels, :, None].repeat(4, axis=2)
    for part in ("train", "t10k"):
        for name, array in (("images", images), ("labels", labels)):
            header = np.array([0x800 + array.ndim, *array.shape], ">u4")
            (tmp_path / f"{part}-{name}").write_bytes(header.tobytes() + array.tobytes())
    demo = ROOT / "examples/train_cnn.py"
    words = [sys.executable, demo, "--data", tmp_path, "--batch-size", "16", "--epochs", "5"]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    *_, trained, shipped = re.findall(r"test accuracy ([\d.]+)%", printed)
    assert trained == shipped and float(shipped) > 50
    assert float(re.search(r"within (\S+) of", printed)[1]) < 1e-4
