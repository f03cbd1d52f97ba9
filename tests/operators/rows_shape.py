"""Rows for ambi/shape.h, and for basic indexing, which is made of its views."""

import numpy as np
from table import ALL, Input, Row

import ambi

BLOCK = (3, 4, 5)


def row(name, expression, *shapes, **options):
    """`expression` takes the namespace, ambi or NumPy, and then the inputs."""
    return Row(
        name,
        lambda *tensors: expression(ambi, *tensors),
        lambda *arrays: expression(np, *arrays),
        [Input(shape) for shape in shapes or [BLOCK]],
        dtypes=ALL,
        **options,
    )


ROWS = [
    row("reshape", lambda xp, x: xp.reshape(x, (-1, 2, 10)), empty=[0]),
    row("reshape_to_vector", lambda xp, x: x.reshape(-1), scalar=True),
    row("reshape_transposed", lambda xp, x: x.T.reshape(10, 6)),
    Row(
        "flatten",
        lambda x: ambi._native.flatten(x, 1, -1),
        lambda x: x.reshape(len(x), 20),
        [Input(BLOCK)],
        dtypes=ALL,
        empty=[0],
    ),
    row("transpose", lambda xp, x: xp.transpose(x), empty=[0], scalar=True),
    row("transpose_axes", lambda xp, x: xp.transpose(x, (1, -1, 0)), empty=[0]),
    row("swapaxes", lambda xp, x: xp.swapaxes(x, 0, -1), empty=[0]),
    row("moveaxis", lambda xp, x: xp.moveaxis(x, 0, -1), empty=[0]),
    row("expand_dims", lambda xp, x: xp.expand_dims(x, (0, -1)), empty=[0], scalar=True),
    row("squeeze", lambda xp, x: xp.squeeze(x), (3, 1, 4, 1), empty=[0], scalar=True),
    row("squeeze_axis", lambda xp, x: xp.squeeze(x, -1), (3, 1, 4, 1), empty=[0]),
    row("flip", lambda xp, x: xp.flip(x), empty=[0], scalar=True),
    row("flip_axes", lambda xp, x: xp.flip(x, (0, -1)), empty=[0]),
    row("broadcast_to", lambda xp, x: xp.broadcast_to(x, (2, *BLOCK)), (3, 1, 5), scalar=True),
    row("slice", lambda xp, x: x[1:, ::2, 1:-1], empty=[0]),
    row("slice_backwards", lambda xp, x: x[::-1, :, 3::-2], empty=[0]),
    row("slice_to_nothing", lambda xp, x: x[:, 3:1]),
    row("overlapping_slices", lambda xp, x: x[:, 1:] * x[:, :-1], empty=[0]),
    row("select", lambda xp, x: x[:, -1], empty=[0]),
    row("select_element", lambda xp, x: x[1, 2, -3]),
    row("new_axes", lambda xp, x: x[None, ..., None], empty=[0], scalar=True),
    row("concatenate", lambda xp, x, y: xp.concatenate([x, y, x]), (2, 5), (3, 5), empty=[0]),
    row("concatenate_last", lambda xp, *xs: xp.concatenate(xs, -1), (3, 2), (3, 5), empty=[0, 1]),
    row("stack", lambda xp, *xs: xp.stack(xs), BLOCK, BLOCK, empty=[0, 1], scalar=True),
    row("stack_last", lambda xp, *xs: xp.stack(xs, -1), BLOCK, BLOCK, empty=[0, 1]),
]
