"""The examples in the README and the docs run. Those on one page share their names."""

import inspect
import re

import numpy as np
import pytest
from support import ROOT

import ambi

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_examples_run(page):
    text, names = page.read_text(), {"__name__": "example"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that errors name the page's line
        exec(compile(padding + block[1], str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_list_of_numpys_names_is_true_and_whole():
    table = (ROOT / "docs/numpy.md").read_text().split("|---|---|")[1].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)`", table))
    assert listed <= set(dir(ambi))
    assert len(listed & set(dir(np))) >= 260
    functions = {name for name in dir(np) if inspect.isroutine(getattr(ambi, name, None))}
    assert {name for name in functions - listed if not name.startswith("_")} <= {"show_config"}
