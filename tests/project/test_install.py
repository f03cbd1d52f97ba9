"""What `cmake --install` gives a C project, after the prefix has been moved."""

import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import QUICK_CC, ROOT

import ambi

pytestmark = pytest.mark.slow

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]

# Its own names are some that a library might have used inside.
USER = """
#include <ambi/ambi.h>
#include <stdio.h>
int home, pool, run, join, apply, crc32, inflate;
int main(void) {
    ambi_tensor *x = ambi_ones(AMBI_DIMS(2, 3), AMBI_FLOAT32);
    const char *name = "x";
    ambi_save("x.npz", &name, &x, 1);
    x = ambi_archive_find(ambi_load("x.npz"), "x");
    printf("%g", ambi_item(ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false)));
    return ambi_failed();
}
"""

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(ambi 0.1 REQUIRED)
foreach(kind ambi static)
  add_executable(with_${kind} user.c)
  target_link_libraries(with_${kind} PRIVATE ambi::${kind})
endforeach()
"""


def output(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def need(tool):
    if not shutil.which(tool):
        pytest.skip(f"no {tool}")
    return tool


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (ROOT / "build/libambi.so").exists():
        pytest.skip("libambi.so is not built; `make test` builds it")
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def flags(prefix, *options):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    words = need("pkg-config"), "--cflags", "--libs", *options, "ambi"
    return [*output(*words, env=environment).split(), f"-Wl,-rpath,{prefix}/lib"]


def test_the_command_needs_nothing_but_the_c_library(prefix):
    assert output(prefix / "bin/ambi", "--version", env={}) == f"ambi {ambi.__version__}\n"
    for path in ("bin/ambi", "lib/libambi.so"):
        needed = re.findall(r"NEEDED.*\[(\w+)", output("readelf", "-d", prefix / path))
        assert "libc" in needed and set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}


@pytest.mark.parametrize(("compiler", "language"), [("cc", "c11"), ("c++", "c++11")])
def test_each_header_compiles_by_itself(prefix, compiler, language):
    headers = sorted((prefix / "include/ambi").iterdir())
    assert [path.name for path in headers] == sorted(os.listdir(ROOT / "include/ambi"))
    options = f"-std={language}", "-x", language[:-2], "-fsyntax-only", "-pedantic", *STRICT
    output(need(compiler), *options, "-Wno-unused-function", f"-I{prefix}/include", *headers)


@pytest.mark.parametrize(("compiler", "linking"), [("c++", []), ("cc", ["--static"])])
def test_pkg_config(prefix, tmp_path, compiler, linking):
    (tmp_path / "user.c").write_text(USER)
    words = flags(prefix, *linking)
    if linking:
        words[words.index("-lambi")] = "-l:libambi.a"
    output(need(compiler), *STRICT, "user.c", *words, cwd=tmp_path)
    assert output("./a.out", cwd=tmp_path) == "6"


def test_find_package(prefix, tmp_path):
    (tmp_path / "user.c").write_text(USER)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    output("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=tmp_path)
    output("cmake", "--build", tmp_path)
    for name, is_shared in (("with_ambi", True), ("with_static", False)):
        assert output(tmp_path / name, cwd=tmp_path) == "6"
        assert ("libambi" in output("readelf", "-d", tmp_path / name)) == is_shared


def test_the_example_serves_many_clients_and_cancels_an_endless_run(prefix, tmp_path, monkeypatch):
    def halve(x):
        while x.max() > 1:
            x = x * 0.25 * 2
        return {"y": x}

    monkeypatch.setenv("AMBI_CC", QUICK_CC)
    program = ambi.to_static(halve).program(ambi.TensorSpec(("batch", 2)))
    program.save(tmp_path / "m.ambi")
    program.save_kernels(tmp_path / "k.so")
    output("cc", ROOT / "examples/c/serve.c", "-pthread", *flags(prefix), "-o", tmp_path / "serve")

    def connect(line):
        client = socket.create_connection(("127.0.0.1", port), timeout=60)
        client.sendall(f"{line}\n".encode())
        return client

    def answer(client):
        with client, client.makefile() as lines:
            return lines.read()

    words = "./serve", "m.ambi", "0", "k.so"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, env={"PATH": ""}, **pipes) as server:
        try:
            port = int(server.stdout.readline().split()[-1])
            endless = connect("inf 1")
            requests = [f"{2**n} {2 ** (n - 1)} " * n for n in range(1, 25)]
            with ThreadPoolExecutor(6) as clients:
                answers = list(clients.map(lambda line: answer(connect(line)), requests))
            assert answers == [f"y:{' 1 0.5' * n}\n" for n in range(1, 25)]
            assert answer(connect("1 2 3")).startswith("error: reshape")
            assert answer(connect("1 two")) == "error: item 1 is not a number\n"
        finally:
            server.send_signal(signal.SIGTERM)
        assert answer(endless).startswith("error: the run was cancelled")
        assert server.wait(60) == 0 and server.stderr.read() == ""
