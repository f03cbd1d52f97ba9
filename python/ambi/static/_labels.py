"""Names for the variables of a captured program, from how its function reached them."""

from collections.abc import Mapping
from typing import Any

import ambi
from ambi._native import Tensor
from ambi.static._outside.state import State


def labels_of(state: State, own: Mapping[Tensor, str]) -> dict[Tensor, str]:
    """Such as "model.fc.weight", "model.fc.weight.exp_avg" and "optimizer.0.lr".

    `own` has the names that are settled: those of a module whose method was captured.
    """
    labels = dict(own)

    def found(kind: type) -> list[tuple[str, Any]]:
        met = ((state.names[address], value) for address, value in state.seen.items())
        return [(name, value) for name, value in met if issubclass(type(value), kind)]

    modules = found(ambi.nn.Module)
    inner = {id(child) for _, module in modules for child in module.children()}
    for name, module in modules:
        if id(module) not in inner:
            for path, tensor in (*module.named_parameters(name), *module.named_buffers(name)):
                labels.setdefault(tensor, path)
    named = {tensor: name for name, tensor in found(Tensor)}
    for name, optimizer in found(ambi.optim.Optimizer):
        for number, group in enumerate(optimizer.param_groups):
            for setting, tensor in group._variables.items():
                labels.setdefault(tensor, f"{name}.{number}.{setting}")
        for parameter, kept in optimizer.state.items():
            for key, tensor in kept.items():
                if isinstance(tensor, Tensor) and parameter in named:
                    labels.setdefault(tensor, f"{labels.get(parameter, named[parameter])}.{key}")
    return named | labels
