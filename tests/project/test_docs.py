"""The examples in the README and the docs run. Those on one page share their names."""

import inspect
import re
import subprocess

import numpy as np
import pytest
from support import ROOT

import ambi
from ambi import nn, optim, static

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def run_examples(page):
    text, names = page.read_text(), {"__name__": "example"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that errors name the page's line
        exec(compile(padding + block[1], str(page), "exec"), names)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if "```python" in page.read_text()],
    ids=lambda page: page.name,
)
def test_examples_run(page):
    run_examples(page)


@pytest.mark.slow
def test_the_readme_trains_with_no_python(command, tmp_path, monkeypatch, no_compiler):
    monkeypatch.chdir(tmp_path)
    run_examples(README)
    x = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    np.save("x.npy", x)
    np.save("y.npy", x @ np.float32([[1], [-2], [3]]) + 4)
    arguments = re.findall(r"`ambi (run .*?)`", README.read_text())[0].split()
    subprocess.run([command, *arguments, "-o", "weight.npy"], check=True, timeout=60)
    np.testing.assert_allclose(np.load("weight.npy"), [[1, -2, 3]], atol=1e-2)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", README.read_text(), re.MULTILINE)
    pages = [f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")]
    assert sorted(listed) == sorted([*pages, "docs/reference/README.md"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_source_files_that_pages_name_exist():
    folders = ["bench", "cli", "examples", "include", "plugins", "python", "src", "tests", "tools"]
    files = [str(path) for folder in folders for path in (ROOT / folder).rglob("*")]
    pattern = r"`([\w/]+/\w+\.(?:c|h|inc|def|py)|(?:src|python|tests|ops|compiler)/[\w/]*\w)/?`"
    named = {name for page in PAGES for name in re.findall(pattern, page.read_text())}
    for page in "architecture.md", "control-flow.md":  # where any path is one of the project's
        words = re.findall(r"`([\w/.]+)`", (ROOT / "docs" / page).read_text())
        named |= {word.rstrip("/") for word in words if re.search(r"/|\.(c|h|py)$", word)}
    assert len(named) > 50
    assert {name for name in named if not any(file.endswith(f"/{name}") for file in files)} == set()


def test_the_equivalents_run(tmp_path, no_compiler):
    rows = re.findall(r"^\|.*\|(.*`.*)\|$", (ROOT / "docs/equivalents.md").read_text(), re.M)
    assert len(rows) > 70
    for code in re.findall(r"`(.+?)`", " ".join(rows)):
        model, t = nn.Linear(4, 2), ambi.arange(1.0, 17).reshape(4, 4)
        names = {"ambi": ambi, "F": nn.functional, "nn": nn, "optim": optim, "static": static}
        names |= {"t": t, "a": t + 1, "b": t + 2, "mask": t > 4, "indices": t.argsort()}
        names |= {"model": model, "layer": model, "optimizer": optim.SGD(model.parameters())}
        names |= {"data": [1.0, 2.0], "state": nn.Linear(4, 2).state_dict()}
        names |= {"ranks": ambi.placement("cpu", [0]), "sbp": ambi.sbp.split(0)}
        exec(code, names | {"path": tmp_path / ("model.onnx" if "onnx" in code else "model")})


def test_what_the_limits_call_absent_is():
    table = (ROOT / "docs/limits.md").read_text().split("|---|---|")[1].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)`", table))
    assert len(listed) > 10 and listed.isdisjoint([*dir(nn), *dir(nn.functional), *dir(optim)])


def test_the_list_of_numpys_names_is_true_and_whole():
    table = (ROOT / "docs/numpy.md").read_text().split("|---|---|")[1].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)`", table))
    assert listed <= set(dir(ambi))
    assert len(listed & set(dir(np))) >= 260
    functions = {name for name in dir(np) if inspect.isroutine(getattr(ambi, name, None))}
    assert {name for name in functions - listed if not name.startswith("_")} <= {"show_config"}
