"""What all optimizers share: parameter groups, state and its checkpoints.

A captured step runs no Python, so everything that may change between steps is a variable: the
state, the step counts and the numeric settings. All of it is made by the constructor.
"""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, ClassVar, Self

import ambi
from ambi import Tensor, _native
from ambi._state import clear_gradients, copy_into, fits, snapshot
from ambi.static import _draft

Parameters = Iterable[Tensor] | Iterable[Mapping[str, Any]]
State = dict[str, Any]

_BELOW_ONE = ("beta1", "beta2")
_NUMBERS = ("lr", "momentum", "dampening", "weight_decay", "eps", "alpha", *_BELOW_ONE)
_FLAGS = ("nesterov", "centered", "momentum", "amsgrad")


class ParameterGroup(MutableMapping[str, Any]):
    """A dict of parameters, under "params", and of their settings.

    A captured step follows a new learning rate, or another number, with no new capture.
    """

    _unguarded_ = ("_settings",)  # A capture guards just the items that it reads.

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings: dict[str, Any] = {}
        self._parameters: list[Tensor] = []
        # A step reads only these two: each number as a 0-d tensor, and what decides its form.
        self._variables: dict[str, Tensor] = {}
        self._flags: dict[str, bool] = {}
        self.update(settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __getitem__(self, name: str) -> Any:
        return tuple(self._settings[name]) if name == "betas" else self._settings[name]

    def __delitem__(self, name: str) -> None:
        del self._settings[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "params":
            value = self._parameters = list(value)
        elif name == "betas":
            first, second = [float(beta) for beta in value]
            self._set_variables({"beta1": first, "beta2": second})
            # The items of a list can become inputs of a program, and those of a tuple cannot.
            value = self._settings.get(name, [first, second])
            value[0], value[1] = first, second
        elif name in _NUMBERS:
            value = float(value)
            self._set_variables({name: value})
        if name in _FLAGS:
            self._flags[name] = bool(value)
        self._settings[name] = value

    def _set_variables(self, numbers: dict[str, float]) -> None:
        for name, number in numbers.items():
            limit = 1 if name in _BELOW_ONE else math.inf
            if not 0 <= number < limit:
                raise ValueError(f"{name} must be at least 0 and below {limit}, not {number}")
        for name, number in numbers.items():
            if name in self._variables:
                self._variables[name][...] = number
            else:
                initializer = ambi.init.Constant(number)
                with _draft.outside():  # a startup program must not reset it behind `_settings`
                    self._variables[name] = ambi.undetermined((), ambi.float64, initializer)

    def copy(self) -> dict[str, Any]:
        """The items, as a plain dict."""
        return dict(self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __ior__(self, other: Mapping[str, Any]) -> Self:
        self.update(other)
        return self

    def __repr__(self) -> str:
        return repr(dict(self))


class Optimizer:
    """Updates `params`: tensors, or dicts that hold some under "params" with their own settings.

    A subclass overrides `step`, and keeps what it likes in `state[parameter]`, which starts as an
    empty dict. State that has been removed starts afresh.
    """

    # Those built in name their state here, and define `_update` instead of `step`.
    _state_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, params: Parameters, defaults: Mapping[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(f"{type(self).__name__} takes a list of tensors, not one tensor")
        self.defaults = dict(defaults)
        self.param_groups: list[ParameterGroup] = []
        self.state: defaultdict[Tensor, State] = defaultdict(dict)
        given: list[Any] = list(params)
        if not given:
            raise ValueError(f"{type(self).__name__} was given no parameters")
        for group in given if isinstance(given[0], Mapping) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Adds the tensors under "params", with the other items in place of `defaults`."""
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("parameters need a fixed order, for state_dict; give a list, not a set")
        parameters = [given] if isinstance(given, Tensor) else list(given)
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(f"cannot optimize a {type(parameter).__name__}, only tensors")
            if not parameter.is_leaf:
                raise ValueError("cannot optimize a tensor that is computed from others")
        everything = self._numbered() + parameters
        if len(set(everything)) != len(everything):
            raise ValueError("a parameter appears more than once among the optimizer's groups")
        group = ParameterGroup({"params": parameters, **self.defaults} | dict(param_group))
        group["params"] = parameters
        self._check(group)
        self.param_groups.append(group)
        for name, variable in group._variables.items():
            _draft.label(variable, self, f"{len(self.param_groups) - 1}.{name}")
        for parameter in parameters:
            for name, variable in self._state_of(parameter).items():
                _draft.label(variable, parameter, name)

    def _state_of(self, parameter: Tensor) -> State:
        """A parameter's state, with whatever it lacks made anew."""
        state = self.state[parameter]
        if self._state_names and "step" not in state:
            state["step"] = ambi.undetermined((), ambi.int64)
        for name in self._state_names:
            if name not in state:
                # A recipe takes no memory, so state that the settings leave unused costs nothing.
                # In a half type, a mean of squares would underflow.
                wide = ambi.float32 if parameter.dtype in (ambi.float16, ambi.bfloat16) else None
                state[name] = _native.undetermined_like(parameter, wide)
        return state

    def _groups(self) -> list[ParameterGroup]:
        for group in self.param_groups:
            if type(group) is not ParameterGroup:
                raise TypeError(
                    f"a {type(group).__name__} was put in param_groups; use add_param_group, or "
                    "update a group that is there"
                )
        return self.param_groups

    def _check(self, group: ParameterGroup) -> None:
        """Raises if the group's settings contradict each other."""

    def _update(self, parameter: Tensor, state: State, group: ParameterGroup) -> None:
        """Updates one parameter and its state, unless it has no gradient."""
        raise NotImplementedError(f"{type(self).__name__} does not define a step")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. Calls `closure` first, and returns that."""
        loss = None
        if closure is not None:
            with ambi.autograd.record():
                loss = closure()
        for group in self._groups():
            for parameter in group._parameters:
                self._update(parameter, self._state_of(parameter), group)
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Sets each parameter's gradient to None, or those that exist to zeros."""
        clear_gradients(self._numbered(), set_to_none)

    def _numbered(self) -> list[Tensor]:
        return [parameter for group in self._groups() for parameter in group._parameters]

    def state_dict(self) -> dict[str, Any]:
        """The settings, and the state in use, with parameters given by number. It shares memory."""
        numbers = {parameter: number for number, parameter in enumerate(self._numbered())}
        state = {number: _in_use(self.state.get(p, {})) for p, number in numbers.items()}
        return {
            "state": {number: used for number, used in state.items() if used},
            "param_groups": [
                {**group, "params": [numbers[parameter] for parameter in group._parameters]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copies a `state_dict` in. Steps that were captured before go on from the new state."""
        groups = state_dict["param_groups"]
        sizes = [len(group["params"]) for group in groups]
        own_sizes = [len(group._parameters) for group in self._groups()]
        if sizes != own_sizes:
            raise ValueError(f"the checkpoint has groups of {sizes} parameters, not {own_sizes}")
        saved = {int(number): state for number, state in state_dict["state"].items()}
        numbers = [number for group in groups for number in group["params"]]
        pairs = list(zip(numbers, self._numbered(), strict=True))
        copies = [
            planned
            for number, parameter in pairs
            for planned in self._plan_copies(number, parameter, saved.get(number, {}))
        ]
        for group, settings in zip(self.param_groups, groups, strict=True):
            group.update({name: value for name, value in settings.items() if name != "params"})
        for target, value in copies:
            copy_into(target, value)
        for number, parameter in pairs:
            state = self.state[parameter]
            for name in state.keys() - self._built_in_state():
                del state[name]
            for name, value in saved.get(number, {}).items():
                if name not in self._built_in_state():
                    state[name] = copy.deepcopy(_placed_as(parameter, value))

    def _built_in_state(self) -> tuple[str, ...]:
        return ("step", *self._state_names) if self._state_names else ()

    def _plan_copies(
        self, number: int, parameter: Tensor, saved: Mapping[str, Any]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        state = self._state_of(parameter)
        own = {name: state[name] for name in self._built_in_state()}
        unknown = sorted(map(repr, saved.keys() - own.keys()))
        if unknown and type(self).step is Optimizer.step:  # another step may keep more
            raise ValueError(f"{type(self).__name__} has no state named {', '.join(unknown)}")
        for name, target in own.items():
            if saved.get(name) is not None:
                value = ambi.asarray(saved[name])
                if not fits(target, value):
                    raise ValueError(
                        f"'{name}' of parameter {number} has shape {value.shape} in the checkpoint "
                        f"and {target.shape} here"
                    )
                yield target, value
            elif name == "step" and saved:
                yield target, ambi.asarray(1)  # PyTorch's SGD has stepped, but keeps no count.
            elif target.is_determined:
                yield target, ambi.asarray(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"param_groups": [dict(group) for group in self.param_groups]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, param_groups=list(map(ParameterGroup, state["param_groups"])))

    def __repr__(self) -> str:
        lines = [
            ", ".join(f"{name}={value!r}" for name, value in group.items() if name != "params")
            for group in self.param_groups
        ]
        return f"{type(self).__name__}({'; '.join(lines)})"


def _placed_as(parameter: Tensor, value: Any) -> Any:
    """A file holds whole values, so a subclass's state has to follow a global parameter again."""
    if not isinstance(value, Tensor) or value.is_global or not parameter.is_global:
        return value
    place = _native.laid_out_as if value.shape == parameter.shape else _native.placed_with
    return place(value, parameter)


def _in_use(state: State) -> State:
    return {
        name: snapshot(value) if isinstance(value, Tensor) else value
        for name, value in state.items()
        if not isinstance(value, Tensor) or value.is_determined
    }
