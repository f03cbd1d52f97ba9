"""A program from a file against the one that was saved."""

import samples
import sharded_checks
import static_checks
from samples import make_inputs, usual_dtype

import ambi


def run_all(functions, fixed, symbolic):
    results = []
    for function, first, second in zip(functions, fixed, symbolic, strict=True):
        values, slopes = sharded_checks.values_and_gradients(function, first)
        results.append([*values, *slopes, *samples.as_list(function(*second))])
    return results


def check_saved(rows, path):
    """The rows share a file. Each is there with its gradients, and again with symbolic sizes."""
    fixed, symbolic = ([make_inputs(row, usual_dtype(row)) for row in rows] for _ in range(2))
    for row, tensors in zip(rows, fixed, strict=True):
        samples.track(row, tensors)
    specs = [(static_checks.declare(row) or [None])[0] for row in rows]
    functions = [row.function for row in rows]
    program = ambi.to_static(run_all, input_spec=[None, None, specs]).program(
        functions, fixed, symbolic
    )
    program.save(path)
    results = []
    for each in (program, ambi.static.load(path)):
        ambi.random.seed(0)
        results.append(each(fixed, symbolic))
    for row, expected, actual in zip(rows, *results, strict=True):
        for x, y in zip(expected, actual, strict=True):
            assert (x.dtype, x.shape, x.tobytes()) == (y.dtype, y.shape, y.tobytes()), row.name
