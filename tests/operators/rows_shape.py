"""Rows for views, joins, splits, and copies in which elements repeat or move."""

from functools import partial

import numpy as np
from table import ALL, NUMBERS, Input, Row

import ambi
import ambi.nn.functional as F

BLOCK = (3, 4, 5)
FEW = ("int8", "complex64", "float32", "float64")  # for what only rearranges other rows' views


def row(name, expression, *inputs, dtypes=ALL, **options):
    """`expression` takes the namespace, ambi or NumPy, and then the inputs, or their shapes."""
    return Row(
        name,
        lambda *tensors: expression(ambi, *tensors),
        lambda *arrays: expression(np, *arrays),
        [Input(each) if isinstance(each, tuple) else each for each in inputs or [BLOCK]],
        dtypes=dtypes,
        **options,
    )


brief = partial(row, dtypes=FEW)


def padded(label, widths, dtypes=FEW, **keywords):
    mode = label.split("-")[0]
    return row(
        f"pad-{label}", lambda xp, x: xp.pad(x, widths, mode, **keywords), (3, 4), dtypes=dtypes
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
    brief("reshape_fortran", lambda xp, x: xp.reshape(x, (2, -1, 5), "F", copy=True)),
    brief("ravel", lambda xp, x: (xp.ravel(x, "F"), x.flatten("F")), empty=[0], scalar=True),
    brief("moveaxis_several", lambda xp, x: xp.moveaxis(x, (0, -1), (1, 0)), empty=[0]),
    brief("matrix_transpose", lambda xp, x: xp.matrix_transpose(x), empty=[0]),
    brief("linalg.matrix_transpose", lambda xp, x: xp.linalg.matrix_transpose(x)),
    brief("rollaxis", lambda xp, x: xp.rollaxis(x, 0, 2), empty=[0]),
    brief("fliplr_flipud", lambda xp, x: (xp.fliplr(x), xp.flipud(x)), empty=[0]),
    brief("rot90", lambda xp, x: xp.rot90(x, 3, (2, 0)), empty=[0]),
    brief(
        "atleast",
        lambda xp, x: (xp.atleast_1d(x), xp.atleast_2d(x), xp.atleast_3d(x)),
        (3,),
        scalar=True,
    ),
    brief("broadcast_arrays", lambda xp, *xs: xp.broadcast_arrays(*xs), (3, 1), (4,), empty=[0]),
    brief(
        "broadcast_shapes",
        lambda xp, x: xp.resize(x, xp.broadcast_shapes(x.shape, (2, 1, 1))),
        (3, 4),
        empty=[0],
    ),
    brief(
        "apply_along_axis", lambda xp, x: xp.apply_along_axis(xp.diag, 0, x), (3, 2), symbolic=False
    ),
    row(
        "packbits",
        lambda xp, x: xp.packbits(x, 0, "little"),
        (11, 2),
        dtypes=("bool", "int8"),
        empty=[0],
    ),
    row(
        "unpackbits",
        lambda xp, x: xp.unpackbits(x, 1, -3),
        Input((3, 2), 0, 256),
        dtypes=["uint8"],
        empty=[0],
    ),
    brief("trim_zeros", lambda xp, x: xp.trim_zeros(xp.pad(x, 1)), (3, 4), empty=[0]),
    brief("vstack", lambda xp, *xs: xp.vstack(xs), (3, 4), (4,), empty=[0], scalar=True),
    brief("hstack", lambda xp, *xs: xp.hstack(xs), (3, 4), (3, 2), empty=[0, 1], scalar=True),
    brief("dstack", lambda xp, *xs: xp.dstack(xs), (3, 4), BLOCK, empty=[0, 1], scalar=True),
    brief("column_stack", lambda xp, *xs: xp.column_stack(xs), (3,), (3, 2), empty=[0, 1]),
    brief("block", lambda xp, x, y: xp.block([[x, x], [y, y]]), (2, 3), (3,), empty=[0]),
    brief("append", lambda xp, x, y: xp.append(x, y), (3, 4), (2,), empty=[0], scalar=True),
    brief("insert_run", lambda xp, x, y: xp.insert(x, -1, y, 1), (3, 4), (2, 3)),
    brief(
        "insert_each",
        lambda xp, x, at, y: xp.insert(x, at, y, 1),
        (3, 4),
        Input((6,), -4, 5, "int64"),
        (6,),
        empty=[0],
    ),
    brief(
        "delete",
        lambda xp, x, at: [xp.delete(x, each, 1) for each in (-2, slice(None, None, -2), at)],
        (3, 5),
        Input((3,), -5, 5, "int64"),
        empty=[0],
    ),
    brief("split", lambda xp, x: xp.split(x, 2, 1), empty=[0]),
    brief("split_at", lambda xp, x: xp.split(x, [1, -1, 9], -1)),
    brief("array_split", lambda xp, x: xp.array_split(x, 3), (5, 2), empty=[0]),
    brief(
        "vsplit_hsplit_dsplit",
        lambda xp, x: xp.vsplit(x, [1]) + xp.hsplit(x, 2) + xp.dsplit(x, [2]),
    ),
    brief("unstack", lambda xp, x: xp.unstack(x, axis=1), symbolic=False),
    row("tile", lambda xp, x: xp.tile(x, (2, 1, 3)), (3, 1), empty=[0], scalar=True),
    row("repeat", lambda xp, x: xp.repeat(x, 2, 1), empty=[0]),
    brief(
        "repeat_each",
        lambda xp, x, n: xp.repeat(x, n, 0),
        (5, 2),
        Input((5,), 0, 4, "uint8"),
        empty=[0, 1],
    ),
    row("roll", lambda xp, x: xp.roll(x, (-1, 7), (0, 2)), empty=[0]),
    brief("roll_flat", lambda xp, x: xp.roll(x, 7), scalar=True),
    brief("resize", lambda xp, x: xp.resize(x, (5, 3)), (2, 3), empty=[0], scalar=True),
    brief(
        "pad-constant",
        lambda xp, x, values: xp.pad(x, [(1, 2), (0, 3)], constant_values=values),
        (3, 4),
        (2, 1),
        symbolic=False,
        empty=[0],
    ),
    padded("edge", (1, 2)),
    padded("wrap", [(1, 7), (9, 2)]),
    padded("reflect", [(1, 7), (9, 2)]),
    padded("symmetric-odd", [(1, 7), (9, 2)], reflect_type="odd"),
    padded("linear_ramp", (2, 3), FEW[1:], end_values=(1, -2)),
    padded("maximum", (1, 2), FEW[2:], stat_length=2),
    padded("mean", (1, 2)),
    padded("median", (1, 2), FEW[2:]),
    Row(
        "functional_pad-constant",
        partial(F.pad, pad=(1, 2, -1, 1), value=2),
        lambda x: np.pad(x[:, 1:], [(0, 0), (0, 1), (1, 2)], constant_values=2),
        [Input(BLOCK)],
        dtypes=NUMBERS,
        empty=[0],
    ),
    *(
        Row(
            f"functional_pad-{mode}",
            partial(F.pad, pad=(4, 1, 0, 2), mode=mode),
            partial(np.pad, pad_width=[(0, 0), (0, 2), (4, 1)], mode=theirs),
            [Input(BLOCK)],
            empty=[0],
        )
        for mode, theirs in [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
    ),
]
