"""Includes point downward, and the libraries show nothing but their public names."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT

import ambi

LAYERS = (
    "base",
    "kernels",
    "tensor",
    "transport",
    "ir",
    "dispatch",
    "ops",
    "runtime",
    "compiler",
    "io",
)
PUBLIC_HEADERS = sorted((ROOT / "include/ambi").glob("*.h"))


def sources(folder):
    paths = sorted((ROOT / folder).rglob("*"))
    return [path for path in paths if path.suffix in (".c", ".h", ".inc", ".def")]


def private_includes(path):
    return re.findall(r'^\s*#\s*include\s+"([^"]+)"', path.read_text(), re.MULTILINE)


def symbols(path, *options):
    command = ["nm", "--defined-only", "--extern-only", "--format=posix", *options, path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    # Names with two underscores are the compiler's; a line that ends in a colon names a member.
    return {line.split()[0] for line in lines if line and line[-1] != ":" and line[:2] != "__"}


def built(name):
    path = ROOT / "build" / name
    if not path.exists():
        pytest.skip(f"{name} is not built; `make test` builds it")
    return path


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_point_downward(layer):
    allowed = [ROOT / "src" / name for name in LAYERS[: LAYERS.index(layer) + 1]]
    upward = []
    for path in sources(f"src/{layer}"):
        for name in private_includes(path):
            beside = path.parent / name
            target = (beside if beside.exists() else ROOT / "src" / name).resolve()
            if not any(target.is_relative_to(folder) for folder in allowed):
                upward.append(f"{path.relative_to(ROOT)} includes {name}")
    assert upward == []


def test_public_headers_and_examples_include_nothing_private():
    assert [path for path in PUBLIC_HEADERS + sources("examples") if private_includes(path)] == []


def test_the_main_header_includes_all_the_others():
    included = re.findall(r"#include <ambi/(.+)>", (ROOT / "include/ambi/ambi.h").read_text())
    assert {*included, "ambi.h"} == {path.name for path in PUBLIC_HEADERS}


def test_the_shared_library_exports_the_public_functions_and_no_more():
    text = "".join(path.read_text() for path in PUBLIC_HEADERS)
    declared = set(re.findall(r"^(?!static|typedef)\w[\w *]*?\b(ambi_\w+)\(", text, re.MULTILINE))
    assert symbols(built("libambi.so"), "--dynamic") == declared


def test_the_static_library_keeps_to_its_prefix():
    assert {name for name in symbols(built("libambi.a")) if not name.startswith("ambi_")} == set()


def test_the_extension_exports_its_entry_point_alone():
    assert symbols(ambi._native.__file__, "--dynamic") == {"PyInit__native"}
