"""Each row of the table, exported with symbolic sizes, is right in ONNX Runtime or refused."""

import functools

import onnx
import onnxruntime
import pytest
import samples
import static_checks
from test_table import BATCHES

import ambi

# fmt: off
REFUSED = (
    "random-",
    "conversions-asarray", "elementwise-imag", "statistics-sort_complex",  # complex numbers
    "dense-conv1d-same", "dense-conv2d-same",  # the padding follows from a symbolic kernel
    "creation-kaiser", "elementwise-i0", "elementwise-frexp", "elementwise-nextafter",
    "elementwise-spacing", "elementwise-erfinv", "elementwise-gammaln", "elementwise-digamma",
    "elementwise-polygamma",
)
# fmt: on


def inputs_of(row):
    return samples.make_inputs(row, samples.usual_dtype(row))


def run_all(functions, inputs):
    return [samples.as_list(function(*x)) for function, x in zip(functions, inputs, strict=True)]


def export(rows, path):
    specs = [static_checks.declare(row)[0] if row.symbolic else inputs_of(row) for row in rows]
    body = functools.partial(run_all, [row.function for row in rows])
    ambi.onnx.save(ambi.to_static(body).program(specs), path)


def check_together(rows, path):
    export(rows, path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    for resize in (static_checks.doubled, samples.emptied):
        inputs = [inputs_of(resize(row) if row.symbolic else row) for row in rows]
        arrays = [x.numpy() for tensors in inputs for x in tensors]
        feed = {x.name: array for x, array in zip(session.get_inputs(), arrays, strict=True)}
        outputs = iter(session.run(None, feed))
        for row, tensors in zip(rows, inputs, strict=True):
            with static_checks.blaming(row):
                for expected in samples.as_list(row.function(*tensors)):
                    actual = ambi.asarray(next(outputs))
                    assert actual.dtype == expected.dtype
                    samples.assert_matches(actual, samples.widen(expected), 4 * row.roundings, "")


@pytest.mark.slow
@pytest.mark.parametrize("rows", BATCHES, ids=lambda rows: f"{rows[0].name}..{rows[-1].name}")
def test_exported(rows, tmp_path):
    for row in rows:
        if row.name.startswith(REFUSED):
            with static_checks.blaming(row), pytest.raises(NotImplementedError):
                export([row], tmp_path / "m.onnx")
    if taken := [row for row in rows if not row.name.startswith(REFUSED)]:
        check_together(taken, tmp_path / "m.onnx")
