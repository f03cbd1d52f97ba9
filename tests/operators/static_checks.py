"""Static against eager. Rows share one program, since the C compiler's work is most of the cost,
and it compiles equal loops once. The program holds each row four times: once on fixed sizes, with
the gradients taken inside the function, and three times on symbolic sizes, with `backward` called
on the results, so that each input has each grad_req."""

import contextlib
import functools

import samples
from samples import as_list, assert_matches, inexact, make_inputs, usual_dtype, widen

import ambi


def values_and_gradients(function, tensors, heads):
    outputs = as_list(function(*tensors))
    floats = inexact(outputs)
    # A size that depends on data is a symbol, which the head's fixed size must be told to match.
    heads = [head.reshape(y.shape) for head, y in zip(heads, floats, strict=True)]
    slopes = samples.pull_back(floats, heads, [x for x in tensors if x.requires_grad])
    return [y.detach() for y in outputs] + slopes


def run_all(functions, inside, outside):
    results = []
    for function, fixed, copies in zip(functions, inside, outside, strict=True):
        results.append([values_and_gradients(function, *fixed)])
        results[-1] += [as_list(function(*tensors)) for tensors in copies]
    return results


def doubled(row):
    """The row with each size other than 1 doubled, if it takes them so."""
    shapes = [tuple(n * min(n, 2) for n in spec.shape) for spec in row.inputs]
    larger = samples.with_shapes(row, shapes)
    try:
        row.function(*make_inputs(larger, usual_dtype(row)))
    except (IndexError, ValueError):
        return row
    return larger


def declare(row):
    """The row's input_spec, in which each size other than 1 is a symbol of its own."""
    if not row.symbolic:
        return None
    tensors = make_inputs(samples.emptied(row), usual_dtype(row))
    specs = [ambi.TensorSpec([1 if n == 1 else None for n in x.shape], x.dtype) for x in tensors]
    return [specs for _ in samples.turns(row)]


class Case:
    """A row at some sizes, with its eager results, and its gradients in each of two passes."""

    def __init__(self, row):
        self.row = row
        self.tensors = make_inputs(row, usual_dtype(row))
        free = samples.track(row, self.tensors)
        self.outputs = as_list(row.function(*self.tensors))
        floats = inexact(self.outputs)
        self.heads = [samples.heads_for(floats), [ambi.ones_like(y) for y in floats]]
        self.slopes = [samples.pull_back(floats, h, free, retain_graph=True) for h in self.heads]

    def leaves(self, turn):
        tensors = [x.detach().copy() for x in self.tensors]
        samples.attach_requests(samples.free_inputs(self.row, tensors), turn)
        return tensors

    def compare(self, static, eager):
        for index, (actual, expected) in enumerate(zip(static, eager, strict=True)):
            assert actual.dtype == expected.dtype
            assert_matches(actual, widen(expected), 4 * self.row.roundings, f"result {index}")

    def compare_gradients(self, tensors):
        free = samples.free_inputs(self.row, tensors)
        for leaf, *passes in zip(free, *self.slopes, strict=True):
            samples.check_delivery(self.row, leaf, *passes)


@contextlib.contextmanager
def blaming(row):
    try:
        yield
    except Exception as error:
        error.add_note(f"in the row {row.name}, on shapes {[x.shape for x in row.inputs]}")
        raise


def check_two_passes(function, fixed, cases):
    inside = [(case.tensors, case.heads[0]) for case in fixed]
    outside = [[case.leaves(turn) for turn in samples.turns(case.row)] for case in cases]
    for number in range(2):
        results = function(inside, outside)
        assert function.capture_count == 1, "it was captured again"
        outputs, heads = [], []
        for case, (_, *copies) in zip(cases, results, strict=True):
            outputs += [y for copy in copies for y in inexact(copy)]
            heads += len(copies) * case.heads[number]
        samples.backward(outputs, heads)
    for case, (result, *_) in zip(fixed, results, strict=True):
        with blaming(case.row):
            case.compare(result, case.outputs + case.slopes[0])
    for case, (_, *copies), leaves in zip(cases, results, outside, strict=True):
        with blaming(case.row):
            for result, tensors in zip(copies, leaves, strict=True):
                case.compare(result, case.outputs)
                case.compare_gradients(tensors)


def check_together(rows):
    body = functools.partial(run_all, [row.function for row in rows])
    function = ambi.to_static(body, input_spec=[None, [declare(row) for row in rows]])
    fixed = [Case(row) for row in rows]
    for resize in (doubled, samples.emptied):
        cases = [Case(resize(case.row)) if case.row.symbolic else case for case in fixed]
        check_two_passes(function, fixed, cases)


def failure_of(rows):
    try:
        check_together(rows)
    except Exception as error:
        return error
    return None


def check_static(rows):
    """Where the program fails as a whole, halves of it are tried, to name a row that fails."""
    error = failure_of(rows)
    if error is None:
        return
    if not any(note.startswith("in the row") for note in getattr(error, "__notes__", ())):
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]) if len(rows) > 1 else ():
            check_static(half)
        error.add_note(f"in the rows {', '.join(row.name for row in rows)}")
    raise error
