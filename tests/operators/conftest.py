"""Fits the operator table to pytest."""

import pytest

pytest.register_assert_rewrite("eager_checks")


def pytest_itemcollected(item):
    """Lets `-k` find a test of several rows by the name of any of them."""
    if hasattr(item, "callspec"):
        item.extra_keyword_matches.update(row.name for row in item.callspec.params.get("rows", ()))
