"""Runs every check on every row of the operator table (see table.py)."""

import dataclasses
import importlib
import math
import os
from pathlib import Path

import eager_checks
import pytest
import saved_checks
import static_checks

pytestmark = pytest.mark.filterwarnings("error:fused kernels cannot be compiled")

FOLDER = Path(__file__).parent
ROWS_PER_PROGRAM = 40
# Their programs are compiled as a user's are. The loops of other rows are made of the same parts.
OPTIMISED = ("arrays-", "elementwise-")
# These run again on each lower instruction set. Other rows compose the same kernels.
EAGER_KERNELS = ("arrays-", "dense-", "elementwise-", "nn-", "products-mat", "random-")
GENERATED_KERNELS = ("exp", "logsumexp", "maximum", "tanh")


def rows_of(path):
    area = path.stem.removeprefix("rows_")
    rows = importlib.import_module(path.stem).ROWS
    return [dataclasses.replace(row, name=f"{area}-{row.name}") for row in rows]


def batches_of(rows):
    count = math.ceil(len(rows) / ROWS_PER_PROGRAM)
    return [rows[len(rows) * i // count : len(rows) * (i + 1) // count] for i in range(count)]


def marked(row):
    marks = [pytest.mark.kernels] if row.name.startswith(EAGER_KERNELS) else []
    return pytest.param(row, id=row.name, marks=marks)


FILES = [rows_of(path) for path in sorted(FOLDER.glob("rows_*.py"))]
ROWS = [row for rows in FILES for row in rows]
BATCHES = [batch for rows in FILES for batch in batches_of(rows)]


@pytest.mark.parametrize("rows", BATCHES, ids=lambda rows: f"{rows[0].name}..{rows[-1].name}")
def test_static(rows, monkeypatch):
    if not rows[0].name.startswith(OPTIMISED) and not os.environ.get("AMBI_CC"):
        monkeypatch.setenv("AMBI_CC", str(FOLDER.parent / "quick_cc"))
    static_checks.check_static(rows)


@pytest.mark.parametrize("rows", BATCHES, ids=lambda rows: f"{rows[0].name}..{rows[-1].name}")
def test_saved(rows, no_compiler, tmp_path):
    saved_checks.check_saved(rows, tmp_path / "rows.ambi")


@pytest.mark.kernels
def test_generated_code():
    rows = [row for row in ROWS if row.name.split("-")[1] in GENERATED_KERNELS]
    assert {row.name.split("-")[1] for row in rows} == set(GENERATED_KERNELS)
    static_checks.check_static(rows)


@pytest.mark.parametrize("row", [marked(row) for row in ROWS])
def test_eager(row):
    for check in eager_checks.CHECKS:
        check(row)


def test_names_are_unique():
    assert len({row.name for row in ROWS}) == len(ROWS)
