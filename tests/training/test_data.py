"""The data loader, the IDX reader, and the demo that uses both."""

import collections
import gzip
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT

import ambi
from ambi.data import DataLoader, read_idx

Sample = collections.namedtuple("Sample", "image facts")


def numbers(**options):
    return DataLoader((np.arange(10),), 3, **options)


def epoch(loader):
    return [batch.tolist() for (batch,) in loader]


def test_batches_come_in_order_with_or_without_the_last():
    assert epoch(numbers()) == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]] and len(numbers()) == 4
    assert epoch(numbers(drop_last=True))[-1] == [6, 7, 8] and len(numbers(drop_last=True)) == 3
    assert epoch(DataLoader((np.zeros(0),), 3, shuffle=True)) == []


def test_shuffling_keeps_rows_together_and_batches_are_copies():
    images, labels = np.arange(40.0).reshape(20, 2), ambi.arange(20)
    seen = []
    for x, y in DataLoader((images, labels), 6, shuffle=True):
        assert x.dtype == ambi.float64 and x[:, 0].tolist() == (y * 2).tolist()
        seen += y.tolist()
        x[...], y[...] = 0, 0
    assert seen != sorted(seen) == labels.tolist() and images[-1, -1] == 39


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    state = ambi.random.get_state().tolist()
    loader = numbers(shuffle=True, seed=1)
    first, second = epoch(loader), epoch(loader)
    assert ambi.random.get_state().tolist() == state
    assert first != second and epoch(numbers(shuffle=True, seed=2)) not in (first, second)

    abandoned = numbers(shuffle=True, seed=1)
    assert next(iter(abandoned))[0].tolist() == first[0] and epoch(abandoned) == second


def test_with_no_seed_the_order_follows_the_global_one():
    first, second = epoch(numbers(shuffle=True)), epoch(numbers(shuffle=True))
    ambi.random.seed(0)
    assert epoch(numbers(shuffle=True)) == first != second


@pytest.mark.parametrize("done", range(5))
def test_a_state_dict_resumes_in_mid_epoch(done):
    loader, resumed = numbers(shuffle=True), numbers(shuffle=True)
    epoch(loader)
    batches = iter(loader)
    for _ in range(done):
        next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert epoch(resumed) == epoch(batches) and epoch(resumed) == epoch(loader)


def test_samples_are_stacked_field_by_field():
    samples = [
        Sample(np.full(2, i, np.uint8), {"label": i, "weight": i / 2, "name": str(i)})
        for i in range(3)
    ]
    (batch,) = DataLoader(samples, 3)
    assert batch.image.dtype == ambi.uint8 and batch.image.shape == (3, 2)
    assert batch.facts["label"].dtype == ambi.int64 and batch.facts["name"] == ["0", "1", "2"]
    assert batch.facts["weight"].dtype == ambi.float32


def test_bad_loaders_are_explained():
    with pytest.raises(ValueError, match=r"\[3, 4\]"):
        DataLoader((np.ones(3), np.ones(4)), 2)
    with pytest.raises(ValueError, match="batch_size"):
        DataLoader([1], 0)
    with pytest.raises(ValueError, match="batch 5 of 4"):
        numbers().load_state_dict({"seed": 0, "epoch": 0, "batches_done": 5})


def idx(array, code):
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("dtype, code", [("uint8", 8), ("int16", 11), ("float64", 14)])
def test_read_idx(tmp_path, dtype, code, pack):
    array = np.arange(24, dtype=dtype).reshape(2, 3, 4)
    (tmp_path / "file").write_bytes(pack(idx(array, code)))
    tensor = read_idx(tmp_path / "file")
    assert_array_equal(tensor.numpy(), array, strict=True)
    tensor[0] = 1


WHOLE = idx(np.zeros((2, 3), np.uint8), 8)
PACKED = gzip.compress(WHOLE, mtime=0)
VAST = struct.pack(">HBB2I", 0, 8, 2, 2**20, 2**20)


def test_read_idx_joins_the_members_of_a_gzip_file(tmp_path):
    array = np.array([[1, -2], [3, 70000]], np.int32)
    content = idx(array, 12)
    (tmp_path / "file").write_bytes(
        gzip.compress(content[:7]) + bytes(3) + gzip.compress(content[7:])
    )
    assert_array_equal(read_idx(tmp_path / "file").numpy(), array, strict=True)


DAMAGED = {
    "empty": (b"", "empty"),
    "text": (b"text", "an IDX file"),
    "packed text": (gzip.compress(b"text"), "not an IDX file"),
    "cut header": (WHOLE[:6], "cut short"),
    "cut elements": (WHOLE[:-1], "cut short"),
    "long": (WHOLE + b"\0", r"more than the shape \(2, 3\)"),
    "packed long": (gzip.compress(WHOLE + bytes(10**6)), r"more than the shape \(2, 3\)"),
    "cut gzip": (PACKED[:-3], "cut or damaged"),
    "checksum": (PACKED[:-8] + bytes(4) + PACKED[-4:], "cut or damaged"),
    "vast": (VAST, "cut short"),
    "packed vast": (gzip.compress(VAST), "cut short"),
    "overflowing": (b"\0\0\x08\3" + b"\xff" * 12, "too large"),
    "axes": (b"\0\0\x08\x11" + bytes(68), "limit of 16"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_read_idx_refuses_damaged_files(tmp_path, case):
    content, message = DAMAGED[case]
    (tmp_path / "digits").write_bytes(content)
    with pytest.raises(ValueError, match=f"digits: .*{message}"):
        read_idx(tmp_path / "digits")


@pytest.mark.slow
def test_the_demo_learns_from_a_folder(tmp_path):
    rng = np.random.default_rng(0)
    for part in ("train", "t10k"):
        labels = rng.integers(0, 3, 256, np.uint8)
        images = rng.integers(0, 100, (256, 8, 8), np.uint8)
        images[np.arange(256), 3 * labels] += 100
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(idx(images, 8))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels, 8)))
    demo = ROOT / "examples/train_cnn.py"
    command = [sys.executable, demo, "--data", tmp_path, "--batch-size", "16"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert float(re.findall(r"accuracy ([\d.]+)%", printed)[-1]) > 95
    assert "eager step" in printed and "static step" in printed
