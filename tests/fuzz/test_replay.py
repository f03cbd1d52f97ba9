"""Each fuzz target takes the first of its seeds, so that a campaign would get as far as it did."""

import itertools
import subprocess

import pytest
import seeds

pytestmark = pytest.mark.slow


@pytest.fixture
def accepted(command, tmp_path):
    def replay(target, contents):
        paths = [tmp_path / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        words = [command.parent.parent / "fuzz", f"--target={target}", *paths]
        run = subprocess.run(words, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return int(run.stderr.split()[-1])

    return replay


@pytest.mark.parametrize("target", seeds.MAKERS)
def test_seeds_are_accepted_and_rubbish_is_not(accepted, tmp_path, target):
    contents = list(itertools.islice(seeds.MAKERS[target](tmp_path / "seed"), 40))
    assert accepted(target, contents) == len(contents) > 0
    assert accepted(target, [b"", b"\0?", bytes(range(200))]) == 0


@pytest.mark.parametrize(
    ("target", "old", "new"), [("npz", b"|b1", b"|u1"), ("program", b"turn ", b"TURN ")]
)
def test_checksums_are_mended(accepted, tmp_path, target, old, new):
    content = next(seeds.MAKERS[target](tmp_path / "seed"))
    assert old in content and accepted(target, [content.replace(old, new)]) == 1
