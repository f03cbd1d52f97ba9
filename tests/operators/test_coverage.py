"""Every public function is called by a row of the table, or is listed here as no operator."""

import inspect
import sys

import pytest
import samples
from test_table import ROWS

import ambi
import ambi.nn.functional as F

# They compute nothing from a tensor's values.
NOT_OPERATORS = {
    ambi: """
        can_cast iscomplexobj isdtype isrealobj isscalar issubdtype promote_types result_type
        may_share_memory ndim shape shares_memory size
        from_dlpack frombuffer fromiter undetermined
        array2string get_printoptions printoptions set_printoptions
        load save
        get_num_threads set_num_threads show_config
        errstate grad to_static value_and_grad
    """,
    ambi.linalg: "",
    ambi.random: "get_state set_state",
    F: "",
}


def identity(function):
    """The functions, methods and aliases of one binding row share it."""
    if inspect.isfunction(function):
        return inspect.unwrap(function).__code__
    return getattr(function, "__name__", None), function.__doc__


def calls_of(row):
    """What the row's function is or calls. A `partial` inside it hides its call from the profiler,
    and the calls that Ambi makes in turn do not count."""
    found = {identity(getattr(row.function, "func", row.function))}

    def note(frame, event, builtin):
        caller = frame.f_back if event == "call" else frame
        if event in ("call", "c_call") and not caller.f_globals["__name__"].startswith("ambi"):
            found.add(frame.f_code if event == "call" else identity(builtin))

    tensors = samples.make_inputs(row, samples.usual_dtype(row))
    before = sys.getprofile()
    sys.setprofile(note)
    try:
        row.function(*tensors)
    finally:
        sys.setprofile(before)
    return found


@pytest.fixture(scope="module")
def called():
    return set().union(*map(calls_of, ROWS))


@pytest.mark.parametrize("module", NOT_OPERATORS, ids=lambda module: module.__name__)
def test_every_public_function_has_a_row(module, called):
    functions = inspect.getmembers(module, inspect.isroutine)
    without = {name for name, f in functions if name[0] != "_" and identity(f) not in called}
    excused = set(NOT_OPERATORS[module].split())
    assert not without - excused, f"no row calls {' '.join(sorted(without - excused))}"
    assert not excused - without, "these have rows, or are gone"
