"""Lists that change under tensor control flow, and sizes that depend on data."""

import copy
import dataclasses
import heapq
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
import ambi.nn.functional as F
from ambi import static

VALUES = [0.5, -1.5, 2.0, 1.25]
COUNTS = (0, 1, 3, 4)

Pair = namedtuple("Pair", "value position")


@dataclasses.dataclass
class Step:
    value: ambi.Tensor
    label: str


def assert_same(actual, expected, tensors):
    """Compares two results, and collects their pairs of tensors that need gradients."""
    assert type(actual) is type(expected)
    if isinstance(expected, ambi.Tensor):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-12)
        tensors += [(actual, expected)] * expected.requires_grad
    elif isinstance(expected, (list, tuple)):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, tensors)
    elif isinstance(expected, (dict, Step)):
        items = [[*getattr(x, "__dict__", x).items()] for x in (actual, expected)]
        assert_same(*items, tensors)
    else:
        assert actual == expected


def outcome(function, x, n):
    try:
        return function(x, ambi.asarray(n))
    except (IndexError, ValueError) as error:
        return type(error)


def vector(values=VALUES):
    x = ambi.asarray(values, "float64")
    x.requires_grad = True
    return x


def check(function, counts=COUNTS):
    """One capture of `function(x, n)` gives the eager results, errors and gradients for each n."""
    converted, x = ambi.to_static(function), vector()
    for n in counts:
        tensors = []
        assert_same(outcome(converted, x, n), outcome(function, x, n), tensors)
        if tensors:
            losses = [
                sum((y * y * weight).sum() for weight, y in enumerate(side, 1))
                for side in zip(*tensors, strict=True)
            ]
            assert_same(*(ambi.autograd.grad(loss, [x]) for loss in losses), [])
    assert converted.capture_count == 1


def refuses(function, text, n=2):
    with pytest.raises(ambi.ConversionError, match=text) as caught:
        ambi.to_static(function)(vector(), ambi.asarray(n))
    assert "test_tensor_arrays.py" in str(caught.value)


def powers(x, n):
    out = []
    for _ in range(n):
        x = x * 1.5
        out.append(x)
    return out


def prefixes(x, n):
    out = []
    for i in range(n):
        out.append(x[:i] * 2)
    return out


both_kinds = pytest.mark.parametrize("make", [powers, prefixes])


@both_kinds
def test_a_returned_array_is_a_list(make):
    check(make)


@both_kinds
def test_reading(make):
    def read(x, n):
        out = make(x, n)
        return out[0], out[-1], out[n - 2], out[len(out) // 2], len(out), bool(out), out == []

    check(read)


@both_kinds
def test_changing(make):
    def change(x, n):
        out = make(x, n)
        alias, before = out, copy.copy(out)
        alias.insert(n - 2, x)
        out += [x + 1, x + 2]
        out[-n] = x * x
        out.extend(before)
        del out[0]
        out.reverse()
        return out.pop(), out.pop(n // 2), out, before

    check(change)


@both_kinds
def test_slices_and_sums_of_lists(make):
    def rearrange(x, n):
        out, front = make(x, n), [x]
        alias = front
        front += out[1:]
        joined = [x] + out[::-2] + list(out)  # noqa: RUF005
        joined[1 : n - 1] = [x * 3]
        return alias, joined

    check(rearrange)


def test_joins():
    def join(x, n):
        rows = powers(x.reshape(2, 2), n)
        stacked = ambi.stack(rows), ambi.stack(rows, -1), ambi.asarray(rows, "float32")
        return stacked, [ambi.concatenate(rows, axis) for axis in (0, 1, None)], sum(rows)

    check(join)


def test_joins_of_items_that_differ_in_size():
    def join(x, n):
        columns = []
        for i in range(n):
            columns.append(x.reshape(2, 2)[:, : i % 3])
        return ambi.concatenate(columns, axis=1)

    check(join)
    check(lambda x, n: ambi.concatenate(prefixes(x, n)[-1:]))
    check(lambda x, n: ambi.stack(prefixes(x, n)), (0, 1, 3))


def test_arithmetic_with_a_tensor_is_on_the_stacked_items():
    def scale(x, n):
        shifted = powers(x, n)
        shifted += x
        return shifted, powers(x, n) * n

    check(scale, (1, 3))


def test_a_stack_grows_and_shrinks_in_one_loop():
    def evaluate(x, n):
        stack, total = [x[:1], x[1:]], x[0] * 0
        while stack:
            top = stack.pop()
            total = total * 2 + top.sum()
            if top.shape[0] > 1 and n > 0:
                stack.extend([top[1:] * 2, top[:0], top[:1]])
                n = n - 1
        return total

    check(evaluate)


def test_an_item_depends_on_earlier_ones():
    def recur(x, n):
        out = [x, x * x]
        for _ in range(n):
            out.append(ambi.sin(out[-1]) * out[-2])
        return ambi.stack(out)

    check(recur)


def test_iteration():
    def walk(x, n):
        out, total = powers(x, n), x * 0
        for i, item in enumerate(reversed(out)):
            total = total * 2 + item * i
        return total, [a * b for a, b in zip(out, out[2:], strict=False)]

    check(walk)


def test_lists_are_made_from_what_has_a_lazy_length():
    def gather(x, n):
        out, squares = [x, *reversed(powers(x, n))], [i * i for i in range(n)]
        out.extend(x[:n, None] * x)
        return out, list(enumerate(x[:n])), 4 in squares, 4.5 not in squares, type(out) is list

    check(gather)


def test_a_branch_appends_or_clears():
    def keep(x, n):
        out = [x]
        if n > 0:
            out.append(x * 2)
        if n > 3:
            out.clear()
        return out

    check(keep)


def test_items_may_be_numbers_and_containers():
    def record(x, n):
        out, counts = [], []
        for i in range(n):
            out.append({"pair": Pair(x[i], i), "step": Step(x[:i], "a"), "more": [i > 1, i / 2]})
            counts.append(i * i)
        return out, counts, sum(counts), ambi.asarray(counts, "int32")

    check(record)


def test_numbers_and_rows_become_tensors_as_they_do_eagerly():
    def table(x, n):
        rows, halves = [], []
        for i in range(n):
            rows.append((x[i], i))
            halves.append(i / 2)
        return ambi.asarray(halves), ambi.stack(rows, 1) if rows else x[None]

    check(table)


def test_a_plain_list_takes_a_lazy_index():
    def look_up(x, n):
        items, tally = [x, x[1:], x * 2], [0, 0, 0, 0]
        for i in range(n):
            tally[i * i % 4] += 1
        items[n - 1] = -x
        return (1.5, 2.5, 3.5, 4.5)[n], items[-n], items, tally

    check(look_up)


def test_a_bound_method_follows_its_list():
    def push_all(x, n):
        out = []
        push = out.append
        for i in range(n):
            push(x * i)
        return out

    check(push_all)


def test_an_argument_may_turn_the_list_of_its_method_into_an_array():
    def f(x, n):
        items, order = [x, x * 2, x * 3], [2, 0, 1]
        items.append(items.pop(n))
        return items, order[order.pop(n) - 1]

    check(f)


def test_a_list_is_repeated_a_lazy_number_of_times():
    check(lambda x, n: ([0] * int(n), (int(n) - 2) * [x, x * 2], [] * int(n)))


def test_a_list_of_none_is_filled_by_a_loop():
    def f(x, n):
        out = [None] * 40
        for i in range(40):
            out[i] = x * i + n
        return ambi.stack(out)

    check(f)


@pytest.mark.parametrize("count", [lambda n: 3, lambda n: int(n) + 1])
def test_items_may_be_none(count):
    def f(x, n):
        out, totals = [None] * count(n), [None] * count(n)
        for i in range(n):
            out[i], totals[i] = x[: i + 1] * i, x[i].item()
        return out, totals, out[-1] is None, None in out, out[0], [x, *out]

    def g(x, n):
        out = powers(x, n)
        out.append(None)
        return out, ambi.stack(out[:-1]), ambi.concatenate(out[:-1])

    check(f)
    check(g)
    refuses(lambda x, n: ambi.stack([*powers(x, n), None]), "holds None")
    refuses(lambda x, n: f(x, n)[0].count(None), "may hold None")


def test_the_tuple_of_an_array():
    def f(x, n):
        out = powers(x, n)
        items = tuple(out)
        out.append(x)
        doubled = [item * 2 for item in items[1:]]
        return ambi.stack(items), ambi.concatenate(items), items[-1], len(items), doubled, items

    def matches(x, n):
        match tuple(powers(x, n)):
            case (first, _):
                return first

    check(f)
    refuses(matches, "length of this tuple")
    refuses(lambda x, n: tuple(powers(x, n)) == (), "length of this tuple")


def test_a_loop_of_known_length_gives_a_list_of_known_length():
    def unzip(x, n):
        out = []
        for i in range(40):
            out.append((x[0] * i, i))
        values, _ = zip(*out, strict=True)
        return values[-1], ambi.stack(out).shape

    check(unzip, [0])


def test_an_argument_and_an_attribute_receive_the_items():
    class Holder:
        items = None

    @ambi.to_static
    def fill(x, n, out):
        holder.items = powers(x, n)
        out.extend(holder.items)

    holder = Holder()
    for n in (2, 3):
        out = [vector()]
        fill(out[0], ambi.asarray(n), out)
        assert_same([out[1:], holder.items], [powers(out[0], n)] * 2, [])


def test_only_the_parameter_that_is_looked_up_gets_a_gradient():
    weights = [vector(), vector()]
    ambi.to_static(lambda i: weights[i].sum())(ambi.asarray(-1)).backward()
    assert weights[0].grad is None and weights[1].grad.tolist() == [1] * 4


def test_appending_without_recording_keeps_histories():
    def gather(x, n):
        out = powers(x, n)
        with ambi.no_grad():
            out.append(x)
            return out[0]

    check(gather)


def test_an_unused_item_gets_no_gradient():
    def last_root(x, n):
        out = []
        for i in range(n):
            out.append(ambi.sqrt(x * x * i))
        return out[-1]

    check(last_root, [3])


def test_third_derivatives():
    def derivatives(function):
        x = vector()
        y = function(x, ambi.asarray(4))
        for _ in range(3):
            (y,) = ambi.autograd.grad(ambi.sin(y).sum(), [x], create_graph=True)
        return y

    def joined(x, n):
        out = prefixes(ambi.sin(x), n)
        return ambi.concatenate([out.pop() ** 3, out[-1]])

    assert_allclose(derivatives(ambi.to_static(joined)).numpy(), derivatives(joined).numpy())


# Refusals


def unpacks(x, n):
    return (*powers(x, n),)


def bypasses_the_methods(x, n):
    out = powers(x, n)
    heapq.heappop(out)
    return out


def mixes_ranks(x, n):
    return powers(x, n).append(x[0])


def holds_an_object(x, n):
    return [x, object()][n]


def writes_to_what_it_stored(x, n):
    out, y = powers(x, n), x * 2
    out.append(y)
    y += 1
    return out


def writes_to_an_item(x, n):
    out = powers(x, n)
    out[0][0] = 1
    return out


def changes_a_stored_dict(x, n):
    out = []
    for _ in range(n):
        out.append({"x": x})
    out[0]["x"] = x * 2
    return out


def asks_which_it_is(x, n):
    return [x, x * 2][n - 1] is x


def keeps_an_iterator(x, n):
    out = [x, x]
    items = iter(out)
    out[n - 1] = x * 2
    return next(items)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (unpacks, "needs the length"),
        (bypasses_the_methods, "needs a real list"),
        (mixes_ranks, "1-d float64 tensor and 0-d float64 tensor"),
        (holds_an_object, "cannot hold object"),
        (writes_to_what_it_stored, "writ"),
        (writes_to_an_item, "writ"),
        (changes_a_stored_dict, "change"),
        (asks_which_it_is, "`is`"),
        (keeps_an_iterator, "iterator"),
    ],
)
def test_what_a_tensor_array_cannot_do_is_refused(function, text):
    refuses(function, text)


def test_an_empty_list_does_not_take_the_shape_of_its_items():
    refuses(lambda x, n: ambi.asarray(powers(x, n)), "empty", 0)


def test_the_sum_of_no_tensors_is_its_start():
    check(lambda x, n: (sum(powers(x, n)), sum(prefixes(x, n)[:1], 0.5), sum(x[:n])))


def test_a_scalar_of_either_kind_is_widened_in_an_array():
    def f(x, n):
        totals, total = [], 0
        for i in range(n):
            totals.append(total)
            total = total + x[i]
        return ambi.asarray(totals, "float64"), ambi.asarray([*totals, total], "float64")

    check(f)


# The public functions


def squares(x, n):
    def body(i, array):
        static.array_write(x * i, i, array)
        return i + 1, static.array_write(static.array_read(array, i) ** 2, i // 2, array)

    start = ambi.zeros(1, "int64"), static.create_array("float64")
    _, array = static.while_loop(lambda i, _: i < n, body, start)
    return array, static.array_length(array)


def test_the_array_functions_work_eagerly_and_in_a_program():
    array, length = squares(ambi.ones(1), 3)
    assert ([item.item() for item in array], length.item()) == ([1, 4, 2], 3)
    check(squares)
    check(lambda x, n: static.array_write(x, n, [x * 2, x * 3]), (-3, -1, 0, 2, 3))


# Sizes that depend on data


def test_masks():
    def select(x, n):
        grid, y = x.reshape(2, 2), x * 1
        chosen = x > n - 2
        y[chosen] = x[chosen] ** 2
        y[y > 1] *= 2
        reduced = ambi.logsumexp(x[chosen]), x[chosen].sum()
        return y, grid[grid[0] < n], ambi.nonzero(grid < n - 1), ambi.where(chosen), reduced

    check(select)


def test_an_index_of_either_sign_gives_a_view():
    def write(x, n):
        y, i = x * 1, int(n)
        y[i][...] = 7
        y[-i:i] *= 2
        y[i::-1][:2] += x[i]
        return y

    check(write, (-5, -4, -1, 0, 1, 3, 4))


def test_a_slice_of_one_element_broadcasts():
    def scale(x, n):
        y = x
        for t in range(n):
            y = y * x[t : t + 1] + x[n - 1 : n]
        return y

    check(scale)
    refuses(lambda x, n: x[(i := int(n)) : i + 1], "has none", 4)


def test_options_may_depend_on_data():
    def resize(x, n):
        k, line = int(n), x.reshape(1, 1, 4)
        padded = [
            F.pad(line, (k - 2, 2 - k), mode) for mode in ("constant", "reflect", "replicate")
        ]
        pooled = F.max_pool1d(line, k + 1), F.avg_pool1d(line, 2, k + 1, ceil_mode=True)
        strided = F.conv1d(line, line[..., :2], stride=k + 1, padding=k)
        return padded, pooled, strided, F.interpolate(line[..., : k + 1], scale_factor=1.7)

    check(resize, (0, 1, 3))


def test_a_squeeze_whose_rank_would_vary_is_refused():
    check(lambda x, n: x[x > n].squeeze(), (-2, 0, 5))
    refuses(lambda x, n: x[x > n * np.float64(1.5)].squeeze(), "give the axis", 1)


def test_items_of_other_sizes_are_written_over_each_other():
    def rewrite(x, n):
        out = [x[:1], x[:0], x[1:3]]
        for i in range(n):
            out[i % 3] = x[: (i * 3 + 2) % 5] * out[(i + 1) % 3].sum() + 1
            static.array_write(x[i % 4 :] * i, 3, out)
            if i == 4:
                out.pop()
        return out

    check(rewrite, (0, 1, 3, 5, 8))


def test_a_path_that_returns_a_number_builds_no_list():
    def number_or_list(x, n):
        kept = [item for item in x if n]
        if n:
            return 0.5
        for _ in range(2):
            if n:
                break
        else:
            kept = [x[0] for _ in kept]
        return kept

    check(number_or_list, (0, 1))
