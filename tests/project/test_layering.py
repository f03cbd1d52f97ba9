"""Includes point downward, and the libraries show nothing but their public names."""

import re
import subprocess

import pytest
from support import ROOT

import ambi

# The parts of a folder, the lowest first. Those joined by a plus may include each other.
LAYERS = {
    "src": "base kernels tensor transport ir dispatch ops runtime compiler io",
    "src/ops": "ops primitives+global+autograd+control+state+numpy nn",
    "src/compiler": "cache survey simplify backends+native fusion global compile calls",
}
PUBLIC_HEADERS = sorted((ROOT / "include/ambi").glob("*.h"))


def sources(folder):
    paths = sorted((ROOT / folder).rglob("*"))
    return [path for path in paths if path.suffix in (".c", ".h", ".inc", ".def")]


def private_includes(path):
    return re.findall(r'^\s*#\s*include\s+"([^"]+)"', path.read_text(), re.MULTILINE)


def included_files(path):
    for name in private_includes(path):
        beside = path.parent / name
        yield (beside if beside.exists() else ROOT / "src" / name).resolve()


def heights(folder):
    return {part: i for i, layer in enumerate(LAYERS[folder].split()) for part in layer.split("+")}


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


@pytest.mark.parametrize("folder", LAYERS)
def test_every_part_has_its_layer(folder):
    assert {path.stem for path in (ROOT / folder).iterdir()} == set(heights(folder))


@pytest.mark.parametrize("folder", LAYERS)
def test_includes_point_downward(folder):
    def height(path):
        return heights(folder)[path.relative_to(ROOT / folder).parts[0].partition(".")[0]]

    upward = [
        f"{path.relative_to(ROOT)} includes {target.relative_to(ROOT)}"
        for path in sources(folder)
        for target in included_files(path)
        if target.is_relative_to(ROOT / folder) and height(target) > height(path)
    ]
    assert upward == []


def test_the_library_includes_nothing_of_its_users():
    targets = {target for path in sources("src") for target in included_files(path)}
    assert targets <= set(sources("src"))


def test_plugins_see_only_their_interfaces():
    targets = {target for path in sources("plugins") for target in included_files(path)}
    assert targets - set(sources("plugins")) == {ROOT / "src/transport/transport.h"}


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
