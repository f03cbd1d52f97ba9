"""Keeps test runs apart from the user's kernel cache, and from each other's random streams."""

import os
import tempfile

import pytest


def pytest_configure(config):
    cache = tempfile.TemporaryDirectory(prefix="ambi-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["AMBI_CACHE_DIR"] = cache.name


@pytest.fixture(autouse=True)
def seeded():
    import ambi  # Not before the environment is set.

    ambi.random.seed(0)


@pytest.fixture
def onednn():
    """Its name. Where every plug-in is required, as in CI, its absence is a failure."""
    import ambi

    if "onednn" not in ambi.backends.available():
        (pytest.fail if os.environ.get("AMBI_REQUIRE_PLUGINS") else pytest.skip)("no oneDNN 3")
    return "onednn"
