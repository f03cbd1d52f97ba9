"""Sharded against whole. Every rank runs this, and tests/ranks/ starts them."""

import itertools

import samples
from samples import as_list, assert_matches, inexact, make_inputs, usual_dtype, widen

import ambi
from ambi.sbp import broadcast, partial_sum, split

# These rows read only the shapes of their inputs.
FROM_SIZES = {
    *(
        f"creation-{name}"
        for name in ["arange", "empty", "eye", "fromfunction", "indices", "mgrid"]
    ),
    *(f"creation-{name}" for name in ["triangle_indices", "windows", "zeros_ones"]),
    *(f"random-{name}" for name in ["rand", "randn", "random", "standard_exponential"]),
    "random-standard_normal",
}


def choices(tensor):
    return [*map(split, range(tensor.ndim)), partial_sum, broadcast]


def layouts_for(tensors, mesh_axes):
    """All the inputs alike, and then each unlike the next; so too the axes of a mesh."""
    longest = max((len(choices(x)) for x in tensors), default=0)
    shifts = (0, 1) if len(tensors) > 1 or mesh_axes > 1 else (0,)
    for shift, first in itertools.product(shifts, range(longest)):
        yield [
            [
                choices(x)[(first + shift * (i + axis)) % len(choices(x))]
                for axis in range(mesh_axes)
            ]
            for i, x in enumerate(tensors)
        ]


def spread(tensor, placement, sbp):
    """Every rank has a term of a partial sum, where those can add up exactly."""
    whole = tensor.detach().copy().place(placement, sbp)
    if partial_sum not in sbp or tensor.dtype == ambi.bool or len(placement.shape) > 1:
        return whole
    ranks = placement.ranks
    own = ranks.index(rank) if (rank := ambi.distributed.rank()) in ranks else 0
    owners = ambi.arange(tensor.size).reshape(tensor.shape) % len(ranks)
    return ambi.where(owners == own, tensor.detach(), 0).to_global(placement, sbp)


def compare(row, actual, expected, label):
    assert actual.dtype == expected.dtype, label
    assert_matches(actual, widen(expected), 4 * row.roundings, label)


def values_and_gradients(function, tensors):
    outputs = as_list(function(*tensors))
    free = [x for x in tensors if x.requires_grad]
    floats = inexact(outputs)
    heads = [ambi.cos(ambi.cumsum(ambi.ones_like(y).reshape(-1))).reshape(y.shape) for y in floats]
    return [y.detach() for y in outputs], samples.pull_back(floats, heads, free)


def check_sharded(row, placement, wrap=lambda function: function, stride=1):
    """`stride` takes only some of the layouts, which differ from row to row."""
    whole = make_inputs(row, usual_dtype(row))
    samples.track(row, whole)
    expected, slopes = values_and_gradients(row.function, whole)
    run = wrap(lambda *tensors: values_and_gradients(row.function, tensors))
    layouts = list(layouts_for(whole, len(placement.shape)))
    for layout in layouts[len(row.name) % min(stride, len(layouts) or 1) :: stride]:
        tensors = [spread(x, placement, sbp) for x, sbp in zip(whole, layout, strict=True)]
        free = samples.track(row, tensors)
        outputs, gradients = run(*tensors)
        for actual, wanted in zip(outputs, expected, strict=True):
            compare(row, actual, wanted, f"a result, from {layout}")
            assert actual.placement == (None if row.name in FROM_SIZES else placement), layout
        for actual, wanted, leaf in zip(gradients, slopes, free, strict=True):
            compare(row, actual, wanted, f"a gradient, from {layout}")
            assert (actual.placement, actual.sbp) == (leaf.placement, leaf.sbp)
        for actual, wanted in zip(tensors, whole, strict=True):
            assert_matches(actual, widen(wanted), 0, f"an input was changed, from {layout}")
