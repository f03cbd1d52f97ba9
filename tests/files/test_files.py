"""The formats of tensors, against NumPy and the safetensors package, and atomic saves."""

import errno
import io
import json
import os
import pickle
import resource
import signal
import stat
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

import ambi

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]
SUFFIXES = [".safetensors", ".npz"]
MAPPED = 300_000  # float32 elements of a file that is too large to be copied
W = np.arange(6, dtype=np.float32).reshape(2, 3)


def sample(dtype, shape=(3, 5)):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 7
    return np.asarray(values * (1 + 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def assert_same(loaded, expected):
    assert list(loaded) == list(expected)
    for name, array in expected.items():
        assert_array_equal(np.asarray(loaded[name]), array, strict=True)


def packed(header, data=b"", padding=0):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text += b" " * (-len(text) % 8 + padding)
    return struct.pack("<Q", len(text)) + text + data


def record(dtype="F32", shape=(2, 3), offsets=(0, 24)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def written(write, *arguments, **options):
    write(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


def zipped(entries, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def npy(header, version=1):
    return b"\x93NUMPY" + struct.pack("<BBH", version, 0, len(header)) + header.encode()


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "given").unlink(missing_ok=True)
        (tmp_path / "given").write_bytes(content)
        return ambi.load(tmp_path / "given")

    return load


# Formats

ARRAYS = {dtype: sample(dtype) for dtype in DTYPES} | {
    "0-d": sample("f4", ()),
    "empty": sample("i4", (0, 2)),
    'größe/"😀"\\\n': W,
    "": W,
}


def test_safetensors_as_the_package_writes_and_reads_them(tmp_path, load):
    theirs = load(safetensors.numpy.save(ARRAYS, {"note": "kept"}))
    assert_same({name: theirs[name] for name in ARRAYS}, ARRAYS)
    ambi.save(path := tmp_path / "a.safetensors", ARRAYS)
    ours = safetensors.numpy.load_file(path)
    assert_same({name: ours[name] for name in ARRAYS}, ARRAYS)
    assert_same(ambi.load(path), ARRAYS)


def test_escapes_unknown_fields_and_null_metadata(load):
    header = {"__metadata__": None, "é😀\t/": record() | {"more": [{"a": -1.5e3}, "]\\", True]}}
    assert_same(load(packed(header, W.tobytes())), {"é😀\t/": W})


def test_bfloat16_keeps_its_bits(tmp_path, load):
    bits = np.array([0x3F80, 0x7FC1, 0x8000, 1], np.uint16)
    loaded = load(packed({"w": record("BF16", [4], [0, 8])}, bits.tobytes()))
    assert loaded["w"].dtype == ambi.bfloat16 and loaded["w"][0].item() == 1
    ambi.save(tmp_path / "again", loaded)
    assert (tmp_path / "again").read_bytes().endswith(bits.tobytes())


@pytest.mark.parametrize("count", [6, MAPPED])
@pytest.mark.parametrize("padding", [0, 1, 2])
def test_misaligned_tensors_and_untidy_booleans(load, count, padding):
    array = sample("f4", count)
    header = {"b": record("BOOL", [3], [0, 3]), "w": record("F32", [count], [3, 3 + 4 * count])}
    loaded = load(packed(header, b"\0\1\xfe" + array.tobytes(), padding))
    assert loaded["w"].numpy().flags.aligned and loaded["b"].sum().item() == 2
    assert_array_equal((loaded["w"] + 1).numpy(), array + 1)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", ["<", ">"])
def test_npy_as_numpy_writes_it(load, version, order):
    for dtype in [*DTYPES, "c16"]:
        for shape, layout in [((), "C"), ((0, 3), "F"), (4, "C"), ((2, 3, 4), "F"), ((2, 3), "C")]:
            array = sample(dtype, shape)
            stored = array.astype(array.dtype.newbyteorder(order), order=layout)
            loaded = load(written(np.lib.format.write_array, stored, version))
            assert_array_equal(loaded.numpy(), array, strict=True)
            assert loaded.flags.c_contiguous


def test_a_header_from_python_2(load):
    header = '{"shape": (2L, 3L), "fortran_order": False, "descr": "<f4"}\n'
    assert_array_equal(load(npy(header) + W.tobytes()).numpy(), W)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz_as_numpy_writes_it(load, write):
    arrays = ARRAYS | {"long": sample("f4", 4 * MAPPED), "fortran": W.T}
    assert_same(load(written(write, **arrays)), arrays)
    assert load(written(write)) == {}


def test_zip64_and_a_comment(load, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    content = written(np.savez_compressed, a=W, b=W.T)
    assert b"PK\6\6" in content
    assert_same(load(content[:-2] + b"\5\0hello"), {"a": W, "b": W.T})


def test_numpy_reads_what_is_saved(tmp_path):
    arrays = ARRAYS | {"c16": sample("c16")}
    ambi.save(path := tmp_path / "a.npz", arrays)
    with np.load(path) as theirs:
        assert_same(theirs, arrays)
    assert_same(ambi.load(path), arrays)
    for array in arrays.values():
        ambi.save(tmp_path / "a.npy", ambi.asarray(array))
        assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)


@pytest.mark.slow
def test_more_entries_than_a_plain_zip_archive_has_room_for(tmp_path):
    ambi.save(path := tmp_path / "a.npz", dict.fromkeys(map(str, range(66_000)), ambi.ones(1)))
    with np.load(path) as theirs:
        assert len(theirs) == len(ambi.load(path)) == 66_000 and theirs["65999"] == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_views_recipes_and_tied_weights_are_saved_by_value(tmp_path, suffix):
    base = ambi.arange(24.0).reshape(4, 6)
    base.requires_grad = True
    tensors = {"a": base, "tied": base, "view": base.T[::-2], "recipe": ambi.undetermined(3)}
    tensors["slabs"] = ambi.broadcast_to(ambi.arange(2.0)[:, None, None], (2, 1100, 2000))
    ambi.save(path := tmp_path / f"a{suffix}", tensors)
    loaded = ambi.load(path)
    assert_same(loaded, {name: tensor.numpy() for name, tensor in tensors.items()})
    loaded["a"][...] = 0
    assert loaded["tied"].max().item() == 23 and not loaded["a"].requires_grad


@pytest.mark.parametrize(
    ("name", "start"), [("a.NPY", b"\x93"), ("a.Npz", b"PK"), ("a", b"{"), ("a.ckpt", b"{")]
)
def test_the_suffix_decides_a_save_and_the_content_a_load(tmp_path, name, start):
    ambi.save(str(tmp_path / name), W)
    assert (tmp_path / name).read_bytes()[8 if start == b"{" else 0 :].startswith(start)
    loaded = ambi.load(os.fsencode((tmp_path / name).rename(tmp_path / "misnamed.npy")))
    assert_array_equal((loaded["arr_0"] if start == b"PK" else loaded).numpy(), W)


# Mappings


def resident_bytes(path):
    with open("/proc/self/smaps") as maps:
        after_name = maps.read().split(f"{path}\n")[1:]
    return sum(int(part.split("Rss:")[1].split()[0]) * 1024 for part in after_name)


def test_loading_copies_nothing_and_the_mapping_goes_with_its_last_tensor(tmp_path):
    ambi.save(path := tmp_path / "a.safetensors", {"w": ambi.ones(1 << 22), "v": W})
    w = ambi.load(path)["w"]
    assert resident_bytes(path) < 1 << 22
    assert w.sum().item() == 1 << 22 and resident_bytes(path) >= 1 << 24
    del w
    assert resident_bytes(path) == 0


@pytest.mark.parametrize("count", [6, MAPPED])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_loaded_tensor_and_its_file_are_independent(tmp_path, suffix, count):
    ambi.save(path := tmp_path / f"a{suffix}", {"w": ambi.ones(count), "v": ambi.ones(count)})
    loaded = ambi.load(path)
    loaded["w"] += 1
    assert ambi.load(path)["w"].max().item() == 1
    ambi.save(path, {"v": loaded["w"]})
    assert ambi.load(path)["v"].min().item() == 2
    path.unlink()
    assert loaded["v"].sum().item() == count


def test_numpy_may_rewrite_a_file_that_has_been_loaded(tmp_path):
    np.save(path := tmp_path / "a.npy", np.ones(MAPPED))
    loaded = ambi.load(path)
    np.save(path, W)
    assert loaded.sum().item() == MAPPED


# Shards


@pytest.fixture
def index(tmp_path):
    """As in a hub's cache, where each file is a link."""
    (tmp_path / "blobs").mkdir(), (tmp_path / "model").mkdir()
    safetensors.numpy.save_file({"a": W, "c": W + 2}, tmp_path / "blobs/1")
    safetensors.numpy.save_file({"b": W + 1}, tmp_path / "blobs/2")
    for name, blob in {"one": "1", "two": "2", "model.safetensors.index.json": "3"}.items():
        (tmp_path / "model" / name).symlink_to(f"../blobs/{blob}")

    def write(**shards):
        listing = {"metadata": {"total_size": 72}, "weight_map": shards}
        (tmp_path / "blobs/3").write_text(json.dumps(listing, indent=2))
        return tmp_path / "model/model.safetensors.index.json"

    return write


def test_a_sharded_checkpoint_by_its_index_or_its_folder(index):
    path = index(a="one", b="two", c="one")
    for given in (path, path.parent):
        assert_same(ambi.load(given), {"a": W, "b": W + 1, "c": W + 2})


@pytest.mark.parametrize(
    ("shard", "kind", "message"),
    [
        ("three", FileNotFoundError, "three"),
        ("two", ValueError, "lists 'a' in two, which has no such tensor"),
        ("../blobs/1", ValueError, "not a file in the index's folder"),
        ("/one", ValueError, "not a file in the index's folder"),
        ("././one", ValueError, "not a file in the index's folder"),
        (".//one", ValueError, "not a file in the index's folder"),
        ("model.safetensors.index.json", ValueError, "not a shard"),
    ],
)
def test_a_wrong_index(index, shard, kind, message):
    with pytest.raises(kind, match=message):
        ambi.load(index(a=shard))


# Refusals

NPY = written(np.save, W)
SHAPED = "{'descr': '<f4', 'fortran_order': False, 'shape': %s}"
REFUSED = {
    "empty": (b"", "an empty file"),
    "unknown": (b"\x1b[2Jtext", r'starts with "\\x1b\[2Jtext"'),
    "pickle": (pickle.dumps({"w": W}), "a Python pickle.*safetensors"),
    "old-pickle": (pickle.dumps({"w": 1}, 0), "a Python pickle"),
    "pytorch": (zipped({"model/data.pkl": b"."}), "PyTorch checkpoint.*save_file"),
    "old-pytorch": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch checkpoint"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "page": (b"<!DOCTYPE html>", "web page"),
    "onnx": (b"\x08\x08\x12\x07pytorch", "ambi.onnx.load"),
    "config": (b'{"model_type": "bert"}', "no .weight_map"),
    "objects": (written(np.savez, a=np.array([{}])), "'a': its dtype is object.*pickle"),
    "strings": (written(np.save, np.array(["abc"])), "dtype '<U3'"),
    "fields": (written(np.save, np.zeros(1, "i4,f4")), "structured dtype"),
    "float8": (packed({"w": record("F8_E4M3")}), "'w' has the dtype F8_E4M3.*BF16"),
    "long-header": (struct.pack("<Q", 2**63) + b"{}", "limit of 100000000"),
    "deep": (packed(b'{"w":{"x":' + b"[" * 10_000), "deeper than the limit of 64"),
    "axes": (packed({"w": record(shape=[1] * 17)}), "more axes than the limit of 16"),
    "negative": (packed({"w": record(shape=[-1])}), "a size"),
    "fraction": (packed({"w": record(shape=[6.0])}), "a size"),
    "overflow": (packed({"w": record(shape=[2**62, 4], offsets=[0, 0])}), "does not fit"),
    "misfit": (packed({"w": record(shape=[5])}, bytes(24)), "does not fit bytes 0 to 24"),
    "incomplete": (packed({"w": {"dtype": "F32"}}), "lacks"),
    "overlap": (packed({"w": record(), "v": record()}, bytes(24)), "overlaps"),
    "gap": (packed({"w": record(offsets=[4, 28])}, bytes(28)), "follows a gap"),
    "nul": (packed({"a\0b": record()}, bytes(24)), "other than NUL"),
    "not-utf8": (packed(b'{"\xff":1}'), "Unicode"),
    "repeated": (
        packed({"w": record(), "v": record(offsets=[24, 48])}, bytes(48)).replace(b'"v"', b'"w"'),
        "two tensors have the name 'w'",
    ),
    "npy-version": (npy("{}", 4), "version 4.0"),
    "npy-header": (npy("{'descr': __import__('os')}"), "header is damaged"),
    "npy-long-header": (npy("", 2) + b"\xff\x7f", "limit of 65536"),
    "npy-overflow": (npy(SHAPED % ((2**70, 2),)), "too large"),
    "npy-promise": (npy(SHAPED % ((2**50,),)), "cut short"),
    "other-zip": (zipped({"notes.txt": ""}), "'notes.txt' in it is not a .npy"),
    "bzip2": (zipped({"a.npy": NPY}, zipfile.ZIP_BZIP2), "method 12"),
    "checksum": (zipped({"a.npy": NPY}).replace(W.tobytes(), bytes(24)), "checksum"),
    "outline": (packed({"__metadata__": {"ambi.outline": '{"tensor":"w"}'}}), "outline"),
    "deep-outline": (packed({"__metadata__": {"ambi.outline": "[" * 10_000}}), "outline"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_and_says_what_it_is(load, case):
    content, message = REFUSED[case]
    with pytest.raises(ValueError, match=f"given: .*{message}"):
        load(content)


WHOLE = {
    "safetensors": safetensors.numpy.save({"w": W, "b": W > 1}),
    "npy": NPY,
    "stored": written(np.savez, w=W),
    "deflated": written(np.savez_compressed, w=W),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_every_cut_is_refused_and_no_changed_byte_does_harm(load, kind):
    whole = WHOLE[kind]
    for at in range(len(whole)):
        with pytest.raises(ValueError, match="given"):
            load(whole[:at])
        try:
            loaded = load(whole[:at] + bytes([whole[at] ^ 0x85]) + whole[at + 1 :])
        except ValueError:
            continue
        if kind in ("stored", "deflated"):  # which have checksums
            assert_same(loaded, {"w": W})


@pytest.mark.parametrize(
    ("name", "data", "kind", "message"),
    [
        ("a.npy", {"w": W}, ValueError, "holds one tensor"),
        ("a.npz", {"model": {"w": W}}, TypeError, "use a .safetensors file"),
        ("a.npz", {"w": W, "h": ambi.ones(1, ambi.bfloat16)}, TypeError, "no bfloat16"),
        ("a.npz", {"w" * 70_000: W}, ValueError, "too long"),
        ("a", {"w": sample("c16")}, TypeError, "'w' is complex128"),
        ("a", {"__metadata__": W}, ValueError, "reserves"),
        ("a", {"a\0b": W}, ValueError, "null byte"),
        ("a", {"opt": {"f": len}}, TypeError, "'opt.f' is of type builtin"),
        ("a", ambi.nn.Linear(None, 2), TypeError, "state_dict"),
        ("a", ambi.nn.Linear(None, 2).state_dict(), RuntimeError, "not known yet.*'weight'"),
        ("a.pt", {"w": W}, ValueError, "not .pt"),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, name, data, kind, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(kind, match=message):
        ambi.save(tmp_path / name, data)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_static_function_neither_saves_nor_loads(tmp_path):
    ambi.save(path := str(tmp_path / "a.npy"), W)
    for function in (lambda x: ambi.save(path, x), lambda x: x + ambi.load(path)):
        with pytest.raises(ambi.ConversionError, match="input or output"):
            ambi.to_static(function)(ambi.ones(3))


# The file system


def test_the_systems_errors_are_pythons(tmp_path):
    (tmp_path / "file").touch()
    for path, kind in [
        (tmp_path / "none/a", FileNotFoundError),
        (tmp_path / "file/a", NotADirectoryError),
        (tmp_path, IsADirectoryError),
    ]:
        for function in (ambi.load, lambda path: ambi.save(path, W)):
            with pytest.raises(kind) as caught:
                function(path)
            assert caught.value.filename == str(path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="a pipe"):
        ambi.load(tmp_path / "pipe")


def test_permissions_and_links_are_kept(tmp_path):
    link, real = tmp_path / "latest", tmp_path / "run/real"
    real.parent.mkdir(), link.symlink_to("run/real"), (tmp_path / "usual").touch()
    ambi.save(link, W)
    assert real.stat().st_mode == (tmp_path / "usual").stat().st_mode
    real.chmod(0o640)
    ambi.save(link, W + 1)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert_array_equal(ambi.load(real).numpy(), W + 1)
    assert os.listdir(real.parent) == ["real"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe.npy")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        ambi.save(path, W)
        assert_array_equal(np.load(io.BytesIO(reader.read())), W)
    assert path.is_fifo()


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".npy"])
def test_a_write_that_fails_leaves_the_old_file(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=path.name) as caught:
            ambi.save(path, ambi.ones(MAPPED))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
def test_a_process_that_dies_while_it_writes_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    code = f"""if True:
        import ambi, resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        ambi.save({str(path)!r}, ambi.ones({MAPPED}))
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGXFSZ
    assert path.read_text() == "old"
