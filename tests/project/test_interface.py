"""Whatever is public stays as it is, is documented, and is used. tools/interface.py lists it."""

import importlib
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import ambi

sys.path.insert(0, str(ROOT / "tools"))
tool = importlib.import_module("interface")
sys.path.pop(0)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def interface(command):
    return tool.Interface()


def test_nothing_is_gone_or_has_changed(interface):
    listed = tool.committed_listing()
    assert len(listed) > 2000
    assert sorted(tool.breaks(listed, interface.listing())) == []


def test_the_listing_and_the_reference_are_current(interface):
    stale = [path.name for path, text in interface.files().items() if path.read_text() != text]
    assert stale == [], "run `make format`; a name that it adds to the listing is kept for good"


def test_a_change_of_each_kind_is_noticed(interface, monkeypatch, tmp_path):
    listed = interface.listing()
    monkeypatch.delattr(ambi, "sinc")
    monkeypatch.setattr(ambi.grad, "__defaults__", (1,))
    include = shutil.copytree(tool.interface_c.INCLUDE, tmp_path / "include")
    for header, old, new in [
        ("base.h", "bool ambi_failed(void);", ""),
        ("base.h", "(int count);", "(int64_t count);"),
        ("init.h", "AMBI_FAN_OUT, AMBI_FAN_AVERAGE", "AMBI_FAN_AVERAGE, AMBI_FAN_OUT"),
        ("optim.h", "*beta1, *beta2;", "*beta2, *beta1;"),
    ]:
        path = include / "ambi" / header
        path.write_text(path.read_text().replace(old, new))
    monkeypatch.setattr(tool.interface_c, "INCLUDE", include)
    monkeypatch.setattr(tool.interface_c, "HEADERS", sorted(include.glob("ambi/*.h")))
    assert {text.split()[0] for text in tool.breaks(listed, tool.Interface().listing())} == {
        *("ambi.sinc", "ambi.grad", "ambi_failed", "ambi_set_num_threads"),
        *("AMBI_FAN_AVERAGE", "AMBI_FAN_OUT", "ambi_adam_options.beta1", "ambi_adam_options.beta2"),
    }


@pytest.mark.parametrize(
    ("old", "new", "is_compatible"),
    [
        ("function (a, b=1)", "function (a, b=1, c=2, *, d=3, **rest)", True),
        ("function (a, /, *, b=1)", "function (x=0, b=1)", True),
        ("method (*, a=1, b=2)", "method (*, b=2, a=1)", True),
        ("class (*sizes)", "class (*shape, dtype=None)", True),
        ("class", "class (a)", True),
        ("class (a)", "class", False),
        ("function (a, b=1)", "function (a)", False),
        ("function (a, b=1)", "function (a, b=2)", False),
        ("function (a, b=1)", "function (a, b)", False),
        ("function (a, b=1)", "function (a, c=1)", False),
        ("function (a, b=1)", "function (a, *, b=1)", False),
        ("function (a, b=1)", "function (a, b=1, /)", False),
        ("function (a=1, b=1)", "function (b=1, a=1)", False),
        ("function (a=1, /)", "function (a=2, /)", False),
        ("function (a)", "function (a, b, /)", False),
        ("function (a)", "function (a, *, b)", False),
        ("function (*, a=1)", "function (*, a=2)", False),
        ("function (*rest)", "function (a=1, *rest)", False),
        ("function (*rest)", "function ()", False),
        ("function (**rest)", "function ()", False),
        ("method ()", "attribute", False),
        ("void (int)", "void (int64_t)", False),
        ("ambi_dtype 3", "ambi_dtype 4", False),
    ],
)
def test_which_changes_are_compatible(old, new, is_compatible):
    assert (list(tool.breaks({"name": old}, {"name": new})) == []) == is_compatible


def test_only_a_struct_with_reserved_words_gets_new_fields():
    old = {"closed": "struct of 8 bytes", "open": "struct of 8 bytes, some reserved", "f": "int ()"}
    new = old | {"closed.x": "bool at 4", "open.x": "bool at 4", "g": "int ()"}
    del new["f"]
    assert [text.split()[0] for text in tool.breaks(old, new)] == ["f", "closed.x"]


def test_a_version_may_rise_and_its_structs_then_grow(interface):
    listed = interface.listing()
    version, struct = "AMBI_BACKEND_VERSION", "ambi_backend"
    number = int(listed[version].split()[1])
    risen = {version: f"#define {number + 1}"}
    grown = {struct: re.sub(r"\d+", "4096", listed[struct]), f"{struct}.more": "int at 4092"}

    def broken(changes):
        return {text.split()[0] for text in tool.breaks(listed, listed | changes)}

    assert broken(risen) == broken(risen | grown) == set()
    assert broken(grown) == grown.keys()
    for wrong in (
        {version: f"#define {number - 1}"},
        {struct: re.sub(r"\d+", "4", listed[struct])},
        {f"{struct}.version": "int at 8"},
        {"ambi_dims.more": "int at 4092"},
        {"AMBI_MAX_DIMS": "#define 32"},
    ):
        assert broken(risen | wrong) == wrong.keys()


def test_no_public_class_is_a_base_for_the_sake_of_its_code(interface):
    """A base is kept for good. These are PyTorch's too, or are what `isinstance` is asked about."""
    bases = [each for each in interface.python if each.kind == "base"]
    roots = ambi.nn.Module, ambi.optim.Optimizer, ambi.optim.lr_scheduler.LRScheduler
    own = [each for each in bases if each.value.__module__.startswith("ambi")]
    others = {each.name for each in own if each.value not in (*roots, ambi.init.Initializer)}
    assert others == {"ambi.nn.Parameter(Tensor)", "ambi.optim.AdamW(Adam)"}


def test_the_compiler_agrees_with_the_listed_types(interface):
    checks = []
    for name, kind, form, *_ in interface.c:
        if kind in ("function", "variable", "field"):
            value = "(({} *)0)->{}".format(*name.split(".")) if kind == "field" else name
            same = f"__builtin_types_compatible_p(__typeof__({value}), {form.split(' at ')[0]})"
            checks.append(f'puts({same} ? "same" : "{name}");')
    assert set(tool.interface_c.run_c("\n".join(checks)).split()) == {"same"}


def test_modules_show_their_own_names_alone(interface):
    modules = [each.value for each in interface.python if each.kind == "module" and each.value]
    for module in modules:
        shown = [name for name in dir(module) if name[0] != "_"]
        assert sorted(getattr(module, "__all__", shown)) == shown
        for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
            is_plugin = found.name.startswith("ambi_")
            assert found.name[0] == "_" or found.name in shown or is_plugin
    borrowed = [each for each in interface.python if each.kind == "borrowed"]
    assert [each.name for each in borrowed if each.form != "numpy"] == []


def test_every_python_name_has_a_docstring(interface):
    """Attributes, constants and a layer's `forward` are described with their class or module."""
    described = ("module", "class", "function", "method")
    bare = [each.name for each in interface.python if each.kind in described and not each.doc]
    assert [name for name in bare if not name.endswith(".forward")] == []
    assert [each.name for each in interface.python if re.search("`_[a-z]", each.doc or "")] == []


def test_every_c_name_has_a_comment_or_the_docstring_of_its_python_function(interface):
    twins = {f"ambi_{name}" for name in dir(ambi) + dir(ambi.nn.functional) + dir(ambi.Tensor)}
    twins |= {f"ambi_random_{name}" for name in dir(ambi.random)}
    bare = [each for each in interface.c if not each.has_comment]
    assert [each.name for each in bare if each.kind != "function" or each.name not in twins] == []


def test_every_environment_variable_and_header_is_documented(interface):
    assert len(interface.variables) >= 4
    for page, names in {
        "reference/README.md": interface.variables,
        "c-api.md": [header.name for header in tool.interface_c.HEADERS],
    }.items():
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_primitive_is_documented_with_its_attributes():
    """c/test_format.c checks that the list is the library's."""
    lines = (ROOT / "docs/reference/primitives.md").read_text().splitlines()
    for entry in (ROOT / "tests/data/primitives_1.txt").read_text().splitlines():
        name, *attributes = (re.sub(r"^\w:|_[hw]$", "", word) for word in entry.split())
        rows = [line for line in lines if f"`{name}`" in line.split(" | ")[0]]
        assert any(all(f"`{each}`" in row for each in attributes) for row in rows), entry


def test_every_name_is_used_by_a_test_or_an_example(interface):
    """This sees words alone. operators/test_coverage.py checks that each function is called."""
    paths = [path for folder in ("tests", "examples") for path in (ROOT / folder).rglob("*")]
    sources = [path for path in paths if path.suffix in (".c", ".h", ".py")]
    text = "".join(path.read_text() for path in sources if path.name != Path(__file__).name)
    words = set(re.findall(r"\w+|--[\w-]+", text))
    names = [each.name for each in interface.python if each.kind not in ("base", "special")]
    names = [name for name in names if not re.fullmatch(r"objects(\.\w+)?", name)]
    names += [each.name for each in interface.c if each.kind in ("function", "macro", "constant")]
    names += [name for name in interface.listing() if " --" in name] + interface.variables
    assert [name for name in names if re.split("[. ]", name)[-1] not in words] == []


def test_the_examples_of_the_c_guide_run(tmp_path):
    """Those that follow the first are the body of its function `example`, one after another."""
    text = (ROOT / "docs/c-api.md").read_text()
    frame, *bodies = re.findall(r"^```c\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert len(bodies) >= 4 and frame.count("/* ... */") == 1
    (tmp_path / "guide.c").write_text(frame.replace("/* ... */", "\n".join(bodies)))
    library = f"-L{ROOT}/build", f"-Wl,-rpath,{ROOT}/build", "-lambi"
    options = "-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"
    subprocess.run(["cc", *options, "guide.c", *library], cwd=tmp_path, check=True)
    subprocess.run("./a.out", cwd=tmp_path, check=True)
