"""The operator table: one row describes an operator, and test_table.py derives every check from it.

Rows live in the files rows_*.py of this folder, each of which defines a list `ROWS`:

    Row("log", ambi.log, np.log, [Input((3, 4), 0.1, 5)], empty=[0], scalar=True)
    Row("take", lambda x, i: ambi.take(x, i, axis=1), lambda x, i: np.take(x, i, axis=1),
        [Input((3, 4)), Input((5,), 0, 4, dtype="int64")], dtypes=ALL)
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEX
ALL = BOOL + NUMBERS


@dataclass(frozen=True)
class Input:
    """Random values from [low, high), cut down to what the dtype can hold.

    An input with no `dtype` takes each of the row's dtypes in turn, and is differentiated. One
    with a dtype (indices, masks, targets) keeps it, and is not.
    """

    shape: tuple[int, ...]
    low: float = -3
    high: float = 3
    dtype: str | None = None


@dataclass(frozen=True)
class Row:
    """One operator with one choice of its attributes.

    name            Unique within its file.
    function        From tensors to a tensor, or to a tuple or list of them. If it is one of Ambi's
                    own or a `partial` of one, and takes `out`, that is checked too.
    reference       The same in NumPy. It gets floats as float64, complex numbers as complex128,
                    and integers and bools as they are, unless the result is a float.
    inputs          The arguments. An array stands for itself; if it is float64 it takes the row's
                    dtypes and is differentiated, as an Input with no dtype is.
    dtypes          The dtypes to try. If float64 is among them, derivatives are checked in it, and
                    in complex128 if that is among them too.
    differentiable  Whether first and second derivatives must match finite differences.
    empty           Positions of the inputs whose first axis may be made empty, all at once.
    scalar          Whether all the inputs may be made 0-d.
    symbolic        Whether a program may leave the sizes of the inputs open.
    result          The result's dtype, where it does not follow from the inputs and the reference.
    roundings       How many roundings of the largest result the error may reach.
    """

    name: str
    function: Callable
    reference: Callable
    inputs: Sequence[Input | np.ndarray]
    _: KW_ONLY
    dtypes: Sequence[str] = FLOATS
    differentiable: bool = True
    empty: Sequence[int] = ()
    scalar: bool = False
    symbolic: bool = True
    result: str | None = None
    roundings: float = 8
