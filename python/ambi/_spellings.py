"""What to write in place of a name that PyTorch or NumPy has, and Ambi has not."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec

import numpy as np

from ambi import _native

Arguments = ParamSpec("Arguments")

# Each key is one or more names. A tensor's methods also serve for the functions of `ambi`.
_TENSOR = {
    "bmm mm mv": "write `a @ b`",
    "bfloat16 bool byte double float half int long to type type_as": (
        "write `t.astype(dtype)`, and leave out a device"
    ),
    "cat": "write `ambi.concatenate(tensors, axis)`",
    "chunk": "write `ambi.array_split(t, count, axis)`",
    "clamp clamp_max clamp_min": "write `t.clip(low, high)`",
    "clone": "write `t.copy()`",
    "contiguous": "leave it out, as `t.reshape` copies where it must",
    "cpu cuda is_cuda": "leave it out, as every tensor is on the CPU",
    "dim": "write `t.ndim`",
    "eq ge gt le lt ne": "write the comparison, as in `a == b`",
    "div mul neg sub": "write the operator, as in `a * b`",
    "expand expand_as": "write `ambi.broadcast_to(t, shape)`",
    "gather": "write `ambi.take_along_axis(t, indices, axis)`",
    "grad_fn": "`t.is_leaf` says whether it has a history",
    "index_select": "write `t.take(indices, axis)`",
    "is_floating_point": 'write `ambi.isdtype(t.dtype, "real floating")`',
    "masked_fill": "write `ambi.where(mask, value, t)`",
    "masked_fill_": "write `t[mask] = value`",
    "masked_select": "write `t[mask]`",
    "multinomial": "write `ambi.random.categorical(p=t)`",
    "new_empty new_full new_ones new_tensor new_zeros": (
        "write `ambi.zeros(shape, t.dtype)` or its like"
    ),
    "norm": "write `ambi.linalg.vector_norm(t)`",
    "numel": "write `t.size`",
    "permute": "write `t.transpose(axes)`",
    "register_hook": "pass it through an `ambi.autograd.Function`",
    "repeat_interleave": "write `t.repeat(counts, axis)`",
    "requires_grad_": "write `t.requires_grad = True`",
    "scatter scatter_": "write `ambi.put_along_axis(t, indices, values, axis)`",
    "split": "write `ambi.split(t, count, axis)`, which takes the number of parts",
    "t": "write `t.T`",
    "unbind": "write `ambi.unstack(t)`",
    "unflatten view_as": "write `t.reshape(shape)`",
    "unsqueeze": "write `ambi.expand_dims(t, axis)`, or index with None",
}
_AMBI = {
    "FloatTensor LongTensor as_tensor from_numpy": "write `ambi.asarray(data, dtype)`",
    "bernoulli multinomial normal poisson rand randint randn": "see `ambi.random`",
    "compile jit": "write `ambi.to_static`",
    "cuda device": "leave it out, as every tensor is on the CPU",
    "enable_grad": "write `ambi.autograd.record()`",
    "flatten": "write `t.reshape(shape)`",
    "float": "write `ambi.float32`",
    "half": "write `ambi.float16`",
    "inference_mode set_grad_enabled": "write `ambi.no_grad()`",
    "int long": "write `ambi.int64`",
    "is_tensor": "write `isinstance(t, ambi.Tensor)`",
    "manual_seed": "write `ambi.random.seed(n)`",
    "ndarray": "write `ambi.Tensor`",
    "ndenumerate": (
        "write `np.ndenumerate(t)` for the bare values, or index `t` with each item of "
        "`ambi.ndindex(t.shape)`, which keeps gradients"
    ),
    "rand_like": "write `ambi.random.uniform(size=t.shape)`",
    "randn_like": "write `ambi.random.normal(size=t.shape)`",
    "randperm": "write `ambi.random.permutation(n)`",
    "savez savez_compressed": "write `ambi.save(path, tensors)` with a dict and a .npz path",
    "tensor": "write `ambi.array(data)`",
    "utils": "see `ambi.data.DataLoader`",
    "vectorize": (
        "write the function on whole tensors, with `ambi.where` for its branches; "
        "`np.vectorize` takes tensors too, but gives an array with no gradient"
    ),
}
_NN = {
    "DataParallel SyncBatchNorm parallel": "lay out the model with `ambi.nn.Module.place`",
    "LazyBatchNorm1d LazyBatchNorm2d LazyConv1d LazyConv2d LazyLinear": (
        "give the ordinary layer None as its input size"
    ),
    "init": (
        "give a layer one of `ambi.init` as `weight_init=`, or call "
        "`t.set_initializer(initializer)` before its first use"
    ),
}
# Functions that PyTorch gives more positional arguments.
_CALLS = {
    "empty ones zeros": "give a shape as one tuple",
    "flatten": "to keep some axes, use `t.reshape(shape)` or `nn.Flatten`",
    "repeat": "to repeat a whole tensor, write `ambi.tile(t, counts)`",
    "view": "for another shape, write `t.reshape(shape)`",
}
_KEYWORDS = {
    "allow_unused": "leave it out, as an unused input gets zeros",
    "device": "leave it out, as every tensor is on the CPU",
    "dim dims": "the word is 'axis'",
    "enable_nested_tensor": "leave it out, as there are no nested tensors",
    "end_dim start_dim": "`nn.Flatten` has 'start_axis' and 'end_axis', and a tensor `reshape`",
    "foreach fused": "leave it out, as each parameter's step is one kernel already",
    "gradient": "the word is 'grad'",
    "inplace": "leave it out, as layers return new tensors",
    "keepdim": "the word is 'keepdims'",
    "last_epoch": "to resume, call `load_state_dict`",
    "num_workers persistent_workers pin_memory prefetch_factor": (
        "leave it out, as batches are made in this process"
    ),
    "requires_grad": "make the tensor, then write `t.requires_grad = True`",
    "unbiased": "write `ddof=1` for True",
}


def _by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: cure for names, cure in table.items() for name in names.split()}


_TABLES = {
    "Tensor": _by_name(_TENSOR),
    "ambi": _by_name(_TENSOR | _AMBI),
    "ambi.nn": _by_name(_NN),
    "call": _by_name(_CALLS),
    "keyword": _by_name(_KEYWORDS),
}
_FUNCTIONS = {"ambi": _native.array, "ambi.nn.functional": _native.nn}
_NUMPY = {"ambi": np, "ambi.linalg": np.linalg}


def _cure(owner: str, name: str) -> str | None:
    if cure := _TABLES.get(owner, {}).get(name):
        return cure
    if owner in ("Tensor", "ambi"):
        for module, functions in _FUNCTIONS.items():
            if callable(getattr(functions, name, None)):
                return f"call the function `{module}.{name}`"
    if owner == "Tensor" and name.endswith("_"):
        return "write `t[...] = value` or `t += value`, under `ambi.no_grad()` for a parameter"
    if owner == "ambi.random" and hasattr(np.random.Generator, name):
        return "draw with NumPy, and give the array to `ambi.asarray`"
    if owner in _NUMPY and name in _NUMPY[owner].__all__:
        return "use NumPy's, outside static functions and on tensors that need no gradient"
    return None


def advice(owner: str, name: str) -> str:
    """The end of an error's message. `owner` is "Tensor", "call", "keyword" or a module's name."""
    cure = None if name.startswith("_") else _cure(owner, name)
    return f"; {cure}" if cure else ""


def missing(owner: str, name: str) -> AttributeError:
    """The error for an attribute that is not there."""
    subject = "a Tensor" if owner == "Tensor" else f"module {owner!r}"
    return AttributeError(f"{subject} has no attribute {name!r}{advice(owner, name)}")


def explains_arguments(init: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Makes a constructor name its class when arguments do not fit, and answer PyTorch's."""

    @functools.wraps(init)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            init(*args, **kwargs)
        except TypeError:
            signature = inspect.signature(init)
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                unknown = [name for name in kwargs if name not in signature.parameters]
                hint = advice("keyword", unknown[0]) if unknown else ""
                raise TypeError(f"{type(args[0]).__name__}: {error}{hint}") from None
            raise

    return checked
