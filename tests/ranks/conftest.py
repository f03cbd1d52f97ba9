import pytest


@pytest.fixture(autouse=True)
def compiled_quickly(quick_compiler):
    """Every rank would run the C compiler, and what it makes is tested elsewhere."""
