"""Recurrent layers and their cells."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Literal

import ambi
from ambi import Tensor, _native
from ambi.init import Initializer
from ambi.nn import functional as F
from ambi.nn._module import Module
from ambi.nn._parameter import infer_size, make_parameter

Nonlinearity = Literal["tanh", "relu"]

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")
_GATES = {"tanh": 1, "relu": 1, "gru": 3, "lstm": 4}


def _checked(layer: Module, nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(
            f"{type(layer).__name__}: nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}"
        )
    return nonlinearity


class _Recurrent(Module):
    """The weights of one or more cells, whose names differ in a suffix."""

    _shown_first = ("input_size",)
    _first_suffix: ClassVar[str]
    _kind: str
    proj_size = 0

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        if hidden_size < 1:
            raise ValueError(
                f"{type(self).__name__}: hidden_size must be at least 1, not {hidden_size}"
            )
        self.hidden_size = hidden_size

    @property
    def input_size(self) -> int | None:
        return self._weights(self._first_suffix)[0].shape[1]  # type: ignore[no-any-return]

    def _add_cell(
        self,
        suffix: str,
        features: int | None,
        bias: bool,
        weight_init: Initializer | None,
        bias_init: Initializer | None,
        dtype: Any,
    ) -> None:
        rows = _GATES[self._kind] * self.hidden_size
        shapes = (
            (rows, features),
            (rows, self.proj_size or self.hidden_size),
            (rows,) if bias else None,
            (rows,) if bias else None,
            (self.proj_size, self.hidden_size) if self.proj_size else None,
        )
        bound = 1 / math.sqrt(self.hidden_size)
        for name, shape in zip(_WEIGHTS, shapes, strict=True):
            given = bias_init if name.startswith("bias") else weight_init
            initializer = given or ambi.init.Uniform(-bound, bound)
            parameter = make_parameter(shape, initializer, dtype) if shape else None
            self.register_parameter(name + suffix, parameter)

    def _weights(self, suffix: str) -> list[Any]:
        return [getattr(self, name + suffix) for name in _WEIGHTS]

    def _input(self, x: Any, batched_ndim: int) -> Tensor:
        given = ambi.asarray(x)
        if given.ndim not in (batched_ndim - 1, batched_ndim):
            raise ValueError(
                f"{type(self).__name__} takes {batched_ndim - 1} or {batched_ndim} axes, "
                f"not shape {given.shape}"
            )
        infer_size(self._weights(self._first_suffix)[0], given, -1)
        _native.require_shape(
            type(self).__name__, "the input", given, (*given.shape[:-1], self.input_size)
        )
        return given

    def _states(self, hx: Any, leading: tuple[int, ...]) -> list[Tensor]:
        """h, and for an LSTM c, checked against the sizes of all axes but the last."""
        if hx is None:
            return []
        if self._kind == "lstm" and not (isinstance(hx, (tuple, list)) and len(hx) == 2):
            raise TypeError(f"{type(self).__name__}: the state must be a pair (h, c)")
        states = [ambi.asarray(part) for part in (hx if self._kind == "lstm" else [hx])]
        sizes = (self.proj_size or self.hidden_size, self.hidden_size)
        for role, state, size in zip("hc", states, sizes, strict=False):
            _native.require_shape(type(self).__name__, role, state, (*leading, size))
        return states


class _Cell(_Recurrent):
    _first_suffix = ""

    def __init__(
        self,
        input_size: int | None,
        hidden_size: int,
        bias: bool = True,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(hidden_size)
        self.bias = bias
        self._add_cell("", input_size, bias, weight_init, bias_init, dtype)

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        x = self._input(input, 2)
        states = self._states(hx, x.shape[:-1])
        if x.ndim == 2:
            states = _native.cell_step(self._kind, self._weights(""), x, states)
        else:
            rows = [state[None] for state in states]
            states = [s[0] for s in _native.cell_step(self._kind, self._weights(""), x[None], rows)]
        return tuple(states) if self._kind == "lstm" else states[0]


class RNNCell(_Cell):
    """One step of an `RNN`: `cell(x, h)` gives the next h. `x` may lack the batch axis."""

    def __init__(
        self,
        input_size: int | None,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: Nonlinearity = "tanh",
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        self._kind = _checked(self, nonlinearity)
        super().__init__(
            input_size, hidden_size, bias, weight_init=weight_init, bias_init=bias_init, dtype=dtype
        )
        self.nonlinearity = nonlinearity


class GRUCell(_Cell):
    """One step of a `GRU`: `cell(x, h)` gives the next h. `x` may lack the batch axis."""

    _kind = "gru"


class LSTMCell(_Cell):
    """One step of an `LSTM`: `cell(x, (h, c))` gives the next pair. `x` may lack the batch axis."""

    _kind = "lstm"


class _Layer(_Recurrent):
    _first_suffix = "_l0"

    def __init__(
        self,
        input_size: int | None,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(hidden_size)
        name = type(self).__name__
        if num_layers < 1:
            raise ValueError(f"{name}: num_layers must be at least 1, not {num_layers}")
        if not 0 <= dropout <= 1:
            raise ValueError(f"{name}: dropout must be between 0 and 1, not {dropout}")
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional = dropout, bidirectional
        features = input_size
        for layer in range(num_layers):
            for suffix in self._suffixes(layer):
                self._add_cell(suffix, features, bias, weight_init, bias_init, dtype)
            features = (self.proj_size or hidden_size) * len(self._suffixes(layer))

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    def forward(self, input: Tensor, hx: Any = None, lengths: Any = None) -> tuple[Tensor, Any]:
        """The last layer's h at each step, and the final state of each layer and direction.

        `input` is [time, batch, features], or [batch, time, features] if `batch_first`, or
        [time, features]. A state is [layers * directions, batch, size], and by default zeros.

        `lengths` gives the number of steps in each sequence of a padded batch. The padding is not
        read and its outputs are zeros. Each sequence ends, and in reverse begins, at its own end.
        """
        x = self._input(input, 3)
        batched = x.ndim == 3
        x = x.swapaxes(0, 1) if batched and self.batch_first else x
        states = self._states(hx, (self.num_layers * len(self._suffixes(0)), *x.shape[1:-1]))
        if batched:
            x, states = self._scan(x, states, lengths)
            x = x.swapaxes(0, 1) if self.batch_first else x
        else:
            lengths = None if lengths is None else ambi.asarray(lengths).reshape(-1)
            x, states = self._scan(x[:, None], [state[:, None] for state in states], lengths)
            x, states = x[:, 0], [state[:, 0] for state in states]
        return x, tuple(states) if self._kind == "lstm" else states[0]

    def _scan(self, x: Tensor, states: list[Tensor], lengths: Any) -> tuple[Tensor, list[Tensor]]:
        finals: list[list[Tensor]] = []
        for layer in range(self.num_layers):
            x = F.dropout(x, self.dropout, self.training) if layer else x
            outputs = []
            for reverse, suffix in enumerate(self._suffixes(layer)):
                weights, first = self._weights(suffix), [state[len(finals)] for state in states]
                infer_size(weights[0], x, -1)
                output, *final = _native.cell_scan(self._kind, weights, x, first, lengths, reverse)
                outputs.append(output)
                finals.append(final)
            x = ambi.concatenate(outputs, -1) if self.bidirectional else outputs[0]
        return x, [ambi.stack(parts) for parts in zip(*finals, strict=True)]


class RNN(_Layer):
    """Layers of `h = tanh(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh)`, or of `relu`.

    `rnn(x, h)` gives `(outputs, h)`. An `input_size` of None is inferred at the first call.
    """

    def __init__(
        self,
        input_size: int | None,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: Nonlinearity = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        self._kind = _checked(self, nonlinearity)
        settings = input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional
        super().__init__(*settings, weight_init=weight_init, bias_init=bias_init, dtype=dtype)
        self.nonlinearity = nonlinearity


class GRU(_Layer):
    """Layers of gated recurrent units, with the gates in the order reset, update, new.

    `gru(x, h)` gives `(outputs, h)`. An `input_size` of None is inferred at the first call.
    """

    _kind = "gru"


class LSTM(_Layer):
    """Layers of long short-term memory, with the gates in the order input, forget, cell, output.

    `lstm(x, (h, c))` gives `(outputs, (h, c))`. With a `proj_size`, h is projected to that size. An
    `input_size` of None is inferred at the first call.
    """

    _kind = "lstm"

    def __init__(
        self,
        input_size: int | None,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(
                f"LSTM: proj_size must be at least 0 and below hidden_size, not {proj_size}"
            )
        self.proj_size = proj_size
        settings = input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional
        super().__init__(*settings, weight_init=weight_init, bias_init=bias_init, dtype=dtype)
