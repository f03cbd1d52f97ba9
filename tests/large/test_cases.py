"""The table names every primitive, and its cases hold at a small size, within their memory."""

import re

import pytest
from cases import CASES, ROWS
from harness import MODES, SOURCE, past

import ambi
from ambi import _native

# They have no kernel that runs over elements, or are a way of running the others.
EXEMPT = {
    *("a static function", "fused", "elementwise_gradient", "custom_gradient", "head", "constant"),
    *("stop_gradient", "straight_through", "gate", "witness", "witnessed", "carrier", "seat"),
    *("retired", "require", "require_gradient", "check_number", "refuse_if", "number_power"),
    *(
        "partition",
        "derive",
        "pack",
        "packed_matmul",
        "packed_conv",
        "winograd_pack",
        "winograd_conv",
    ),
    *("to_global", "place", "from_pieces", "to_local", "check_pieces", "end_all_reduce"),
    *("sample_piece",),  # messages.py runs it, and the collectives, on two ranks
}


def test_the_table_names_every_primitive():
    text = "".join(path.read_text() for path in SOURCE.rglob("*.c"))
    defined = {*ROWS, *re.findall(r'(?:\.name = |\bREDUCTION\()"([\w ]+)"', text)}
    assert {name for case in CASES for name in case.primitives} == defined - EXEMPT


def noting_primitives(found):
    """Runs a function eagerly, and captures it with its gradient to see what that is made of."""

    def run(function, **options):
        def with_gradient(*inputs):
            results = function(*inputs)
            first = results[0] if isinstance(results, tuple) else results
            wanted = [x for x in inputs if x.requires_grad]
            if wanted and ambi.isdtype(first.dtype, ("real floating", "complex floating")):
                return results, ambi.autograd.grad([first], wanted)
            return results

        def call(*inputs):
            program = ambi.to_static(with_gradient, **options).program(*inputs)
            found.update(re.findall(r"\w+", str(program)))
            return function(*inputs)

        return call

    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_runs_the_primitives_that_it_names(case):
    found = set()
    case.check(past(16), noting_primitives(found))
    assert set(case.primitives) <= found


@pytest.fixture
def one_thread():
    threads = ambi.get_num_threads()
    ambi.set_num_threads(1)
    yield
    ambi.set_num_threads(threads)


def peak_of(case, n):
    _native.buffer_peak()
    case.check(n, MODES["eager"])
    return _native.buffer_peak()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_makes_no_temporary_beyond_its_budget(case, one_thread):
    """The growth between two sizes leaves out the scratch memory of kernels."""
    few, many = past(18), past(20)
    start = peak_of(case, few)
    assert (peak_of(case, many) - start) / (many - few) <= case.allocates + 0.5
