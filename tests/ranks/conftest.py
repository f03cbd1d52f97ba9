import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def quick_compiler(monkeypatch):
    """Every rank would run the C compiler, and what it makes is tested elsewhere."""
    if not os.environ.get("AMBI_CC"):
        monkeypatch.setenv("AMBI_CC", str(Path(__file__).parent.parent / "quick_cc"))
