"""Effects and errors in converted code, and the source that conversion depends on."""

import contextlib
import gc
import importlib
import itertools
import json
import linecache
import logging
import re
import sys
import traceback
import weakref

import pytest

import ambi

positive, negative = ambi.asarray(2), ambi.asarray(-3)


def refusal_of(function, argument=positive):
    """The message, and the source text of the line that it names."""
    with pytest.raises(ambi.ConversionError) as caught:
        ambi.to_static(function)(argument)
    found = re.fullmatch(r'(.*)\n  File "(.*)", line \d+\n    (.*)', str(caught.value), re.S)
    assert found[2] == __file__
    return found[1], found[3]


def shown(error):
    return "".join(traceback.format_exception(error))


# Effects


class Mine(ValueError):
    pass


def test_raise_and_assert_keep_their_type_and_message():
    @ambi.to_static
    def checked(x):
        assert x != 0, f"got {x.item():03d}"
        if x < 0:
            raise Mine("%d is negative" % x.item())  # noqa: UP031
        return x

    assert checked(positive).item() == 2
    with pytest.raises(AssertionError, match=r"^got 000\n"):
        checked(ambi.asarray(0))
    with pytest.raises(Mine, match=r"^-3 is negative\n") as caught:
        checked(negative)
    assert "raise Mine(" in shown(caught.value) and ambi.__path__[0] not in shown(caught.value)
    assert checked.capture_count == 1


def test_print_happens_at_each_run_and_before_an_error(capsys):
    @ambi.to_static
    def report(x):
        for i in range(x):
            print("turn", i, "of {}".format(x.item()), sep="-")  # noqa: UP032
        print(", ".join([str(x.item()), "done"]))
        raise KeyError("always")

    for x in positive, negative:
        with pytest.raises(KeyError, match="always"):
            report(x)
    assert capsys.readouterr().out == "turn-0-of 2\nturn-1-of 2\n2, done\n-3, done\n"


def test_an_error_that_waits_for_a_print_still_shows_its_callers(capsys):
    def inner(x):
        return x.reshape(5)

    def outer(x):
        print("before")
        return inner(x) + 1

    with pytest.raises(ValueError, match=r"(?s)return inner\(x\) \+ 1.*return x.reshape\(5\)"):
        ambi.to_static(outer)(positive)
    assert capsys.readouterr().out == "before\n"


def test_a_variable_that_no_turn_has_bound_is_an_error_of_the_run():
    @ambi.to_static
    def last_index(x):
        for i in range(x):
            last = i
        return last

    @ambi.to_static
    def through_a_closure(x):
        def twice():
            return last * 2

        for i in range(x):
            last = i
        return twice()

    assert (last_index(positive), through_a_closure(positive)) == (1, 2)
    for function in last_index, through_a_closure:
        with pytest.raises(NameError, match="'last'"):
            function(negative)


def test_an_endless_loop_that_only_an_error_ends():
    @ambi.to_static
    def count_up(x):
        for i in itertools.count():
            assert i < x * 20, i

    with pytest.raises(AssertionError, match=r"^40\n"):
        count_up(positive)


def test_a_lazy_step_of_zero_and_a_strict_zip_are_checked():
    stepping = ambi.to_static(lambda x: sum(1 for _ in range(0, 4, x)))
    assert stepping(positive) == 2
    with pytest.raises(ValueError, match="must not be zero"):
        stepping(ambi.asarray(0))
    pairing = ambi.to_static(lambda x: sum(1 for _ in zip(range(x), range(2), strict=True)))
    assert pairing(positive) == 2
    with pytest.raises(ValueError, match="argument 2 is longer than argument 1"):
        pairing(negative)


def check(x):
    if x < 0:
        raise Mine("negative")
    return x


class Swallowing:
    def __enter__(self):
        pass

    def __exit__(self, kind, error, trace):
        return kind is Mine


@contextlib.contextmanager
def forgiving():
    try:  # noqa: SIM105
        yield
    except ValueError:
        pass


@contextlib.contextmanager
def tidy():
    try:
        yield
    finally:
        pass


def test_an_error_of_the_run_that_could_be_caught_is_refused():
    def handled(x, errors=(KeyError, ValueError)):
        try:
            return check(x)
        except errors:
            return x

    def in_a_generator(x):
        def values():
            try:
                yield check(x)
            except Mine:
                yield x

        return next(values())

    def under(manager):
        def function(x):
            with manager():
                check(x)

        return function

    managers = Swallowing, forgiving, lambda: contextlib.suppress(ValueError)
    for function in handled, in_a_generator, *map(under, managers):
        message, line = refusal_of(function)
        assert "cannot catch it" in message and line == 'raise Mine("negative")'


def test_an_error_of_the_run_passes_what_cannot_catch_it():
    @ambi.to_static
    def function(x):
        try:
            with tidy(), ambi.no_grad(), contextlib.suppress(KeyError):
                return check(x)
        except KeyError:
            return x

    assert function(positive).item() == 2
    with pytest.raises(Mine):
        function(negative)


def test_cleaning_up_that_an_error_of_the_run_would_skip_is_refused():
    def function(x):
        try:
            check(x)
        finally:
            x[...] = 0

    assert "cleans up" in refusal_of(function)[0]


def test_cleaning_up_that_only_an_error_would_start_is_refused():
    class Noting:
        def __enter__(self):
            pass

        def __exit__(self, *exception):
            self.error = exception[1]

    @contextlib.contextmanager
    def transaction():
        is_done = False
        try:
            yield
            is_done = True
        finally:
            if not is_done:
                print("rollback")

    def rolling_back(x):
        is_done = False
        try:
            check(x)
            is_done = True
        finally:
            if not is_done:
                print("rollback")

    def undoing(x):
        pending = ["step"]
        try:
            check(x)
            pending.clear()
        finally:
            for step in pending:
                print("undo", step)

    def under(x, manager):
        with manager():
            check(x)

    managed = (lambda x: under(x, Noting)), (lambda x: under(x, transaction))
    for function in rolling_back, undoing, *managed:
        assert "cleans up" in refusal_of(function)[0]


def test_an_exit_comes_after_what_is_printed_before_it(capsys):
    @ambi.to_static
    def leave(x):
        print("leaving", x.item())
        sys.exit(3)

    with pytest.raises(SystemExit, match="3"):
        leave(positive)
    assert capsys.readouterr().out == "leaving 2\n"


def test_a_handler_around_a_check_inside_a_block_is_refused():
    def function(x):
        for i in range(x):
            try:
                x = x + int(1 / (x.item() - i))
            except ZeroDivisionError:
                continue
        return x

    assert "around the call" in refusal_of(function)[0]


# Refusals


def test_what_has_no_static_meaning_is_refused_at_its_line():
    def in_a_generator(x):
        def values():
            if x > 0:
                yield x

        return list(values())

    def unbound(x):
        if x > 0:
            y = x
        return y

    def deleted(x):
        y = x
        if x > 0:
            del y
        _ = y

    def two_kinds(x):
        if x > 0:
            return x
        return "text"

    def shared_iterator(x):
        items = iter([1, 2, 3])
        for item in items:
            if x > item:
                break
        return list(items)

    class Stream:
        def __init__(self):
            self.items = iter([1, 2, 3])

        def __iter__(self):
            return self.items

    def held_iterator(x):
        stream = Stream()
        for item in stream:
            if x > item:
                break
        return list(stream)

    def recursion(x):
        return x if x < 1 else recursion(x - 1)

    def typed_pattern(x):
        match x.item():
            case int():
                return x

    def caught_artefact(x):
        try:
            return getattr(x, f"row{x.item()}")
        except TypeError:
            return x

    def deep(x, depth=600):
        if depth:
            return deep(x, depth - 1)
        return x

    assert "too deeply" in refusal_of(deep)[0] and deep(1) == 1

    class Adding:
        def __add__(self, x):
            return x if x > 0 else -x

    adding = Adding()
    for function, words, line in [
        (in_a_generator, "it is a generator", "if x > 0:"),
        (unbound, "y", "if x > 0:"),
        (deleted, "only some paths", "if x > 0:"),
        (two_kinds, "the result is", "if x > 0:"),
        (shared_iterator, "make a list", "for item in items:"),
        (held_iterator, ".items is advanced", "for item in stream:"),
        (recursion, "write a loop", "return x if x < 1 else recursion(x - 1)"),
        (typed_pattern, "use `if`", "case int():"),
        (caught_artefact, "real value", 'return getattr(x, f"row{x.item()}")'),
        (lambda x: adding + x, "decorate it", "return x if x > 0 else -x"),
    ]:
        found = refusal_of(function)
        assert words in found[0] and found[1] == line
    assert "use `==`" in refusal_of(lambda x: x.item() is len(()))[0]


def test_a_lazy_break_is_refused_where_its_iterator_would_show_it():
    def used_again(x, wrap):
        items = iter([1, 2, 3])
        for item in wrap(items):
            if x > item:
                break
        return list(items)

    def relay(items):
        yield from items

    def closing():
        try:
            yield from (1, 2)
        finally:
            print("closed")

    def left_open(x):
        return any(x > item for item in closing())

    for wrap in lambda items: items, relay, lambda items: map(abs, items):
        assert "how far" in refusal_of(lambda x, wrap=wrap: used_again(x, wrap))[0]
    assert "leaves a `try`" in refusal_of(left_open)[0]


def test_what_a_library_cannot_do_is_put_in_the_users_terms():
    def encoded(x):
        try:
            return json.dumps(x.item())
        except TypeError:
            return "no JSON"

    assert "real value" in refusal_of(encoded)[0]
    logger = logging.Logger("training")
    assert "log outside" in refusal_of(lambda x: logger.warning("step"))[0]


def test_a_traceback_shows_the_users_frames_alone():
    def inner(x):
        for _ in range(2):
            if x.ndim == 0:
                x = [x.reshape(5) for _ in "a"]

    def outer(x):
        return x.ndim == 0 and inner(x)

    with pytest.raises(ValueError, match="reshape") as caught:
        ambi.to_static(outer)(positive)
    frames = traceback.extract_tb(caught.value.__traceback__)[1:]
    assert [(frame.name, frame.line) for frame in frames] == [
        ("outer", "return x.ndim == 0 and inner(x)"),
        ("inner", 'x = [x.reshape(5) for _ in "a"]'),
    ]


def test_an_error_of_the_run_shows_its_line():
    @ambi.to_static
    def pick(x):
        if x != 0:
            x = ambi.arange(2)[x]
        return x

    with pytest.raises(IndexError, match=r"line \d+\n    x = ambi.arange\(2\)\[x\]"):
        pick(positive)


# Source

MAGNITUDE = "import ambi\ndef f(x):\n    return ambi.sum(-x, axis=None) if x < 0 else x\n"


def defined(text, file):
    namespace = {}
    exec(compile(text, file, "exec"), namespace)
    return namespace["f"]


def test_without_source_only_a_tensor_dependent_branch_is_refused():
    straight = defined("def f(x):\n    return -x if x.ndim == 0 else x", "<stdin>")
    assert ambi.to_static(straight)(positive).item() == -2
    with pytest.raises(ambi.ConversionError, match=r'(?s)no source.*"<stdin>", line 3'):
        ambi.to_static(defined(MAGNITUDE, "<stdin>"))(positive)


def test_a_notebook_keeps_its_source_in_the_line_cache(monkeypatch):
    entry = len(MAGNITUDE), None, MAGNITUDE.splitlines(keepends=True), "<cell>"
    monkeypatch.setitem(linecache.cache, "<cell>", entry)
    assert ambi.to_static(defined(MAGNITUDE, "<cell>"))(negative).item() == 3


@pytest.mark.parametrize("old, new", [("< 0", "> 0"), ("0", "1"), ("axis", "akis"), ("-x", "+x")])
def test_source_that_has_been_edited_is_not_used(old, new, tmp_path):
    path = tmp_path / "edited.py"
    path.write_text(MAGNITUDE.replace(old, new))
    with pytest.raises(ambi.ConversionError, match="not the code that is running"):
        ambi.to_static(defined(MAGNITUDE, str(path)))(negative)


def test_a_module_that_is_loaded_again_is_converted_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    path = tmp_path / "reloaded.py"
    path.write_text(MAGNITUDE)
    module = importlib.import_module("reloaded")
    assert ambi.to_static(module.f)(negative).item() == 3
    code = weakref.ref(module.f.__code__)
    path.write_text(MAGNITUDE.replace("< 0", "< -5"))
    assert ambi.to_static(importlib.reload(module).f)(negative).item() == -3
    gc.collect()
    assert code() is None


def test_code_shows_the_converted_source():
    code = ambi.to_static(check).code
    assert code.startswith("def check(x):") and "_ambi.branch(x < 0, then" in code
    compile(code, "<converted>", "exec")


def test_a_guard_says_how_to_branch():
    advised = pytest.raises(ambi.ConversionError, match=r"ambi\.to_static, or use static\.cond")
    with advised, ambi.static.program_guard(ambi.static.Program()):
        if ambi.static.data("x", ()) > 0:
            pass
