"""Keeps test runs apart from the user's kernel cache, and from each other's random streams."""

import os
import shutil
import sys
import tempfile

import pytest
from support import QUICK_CC, ROOT

pytest.register_assert_rewrite("both_modes", "samples")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "mpiexec" in item.fixturenames:
            item.add_marker("jobs")


def pytest_configure(config):
    cache = tempfile.TemporaryDirectory(prefix="ambi-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["AMBI_CACHE_DIR"] = cache.name
    # Open MPI would refuse more ranks than cores.
    os.environ.update(
        OMPI_MCA_rmaps_base_oversubscribe="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    )


@pytest.fixture(autouse=True)
def seeded():
    import ambi  # Not before the environment is set.

    ambi.random.seed(0)


@pytest.fixture
def no_compiler(monkeypatch, recwarn):
    monkeypatch.setenv("AMBI_CC", "/bin/false")


@pytest.fixture
def quick_compiler(monkeypatch):
    """A compiler that hardly optimises, unless the run has chosen one."""
    monkeypatch.setenv("AMBI_CC", os.environ.get("AMBI_CC") or QUICK_CC)


def lack(what):
    """Where every plug-in is required, as in CI, the absence of one is a failure."""
    (pytest.fail if os.environ.get("AMBI_REQUIRE_PLUGINS") else pytest.skip)(f"no {what}")


@pytest.fixture
def onednn():
    """Its name."""
    import ambi

    if "onednn" not in ambi.backends.available():
        lack("oneDNN 3")
    return "onednn"


@pytest.fixture
def mpiexec():
    """Gives the words that start Python on some ranks."""
    from ambi import _native

    if not (_native.has_transport() and shutil.which("mpiexec")):
        lack("MPI")
    return lambda ranks: ["mpiexec", "-n", str(ranks), sys.executable]


@pytest.fixture(scope="session")
def command():
    """The path of the ambi command."""
    path = ROOT / "build/bin/ambi"
    assert path.exists(), "`make build` builds the ambi command"
    return path
