"""RNN, GRU and LSTM. Ambi's own cells take the usual kinds; the others are written out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import ambi
from ambi import Tensor, _native
from ambi.nn import functional as F
from ambi.onnx._import.operators.common import choose, surely
from ambi.onnx._import.table import ROWS, register
from ambi.static._control import repeat

States = list[Tensor]

_ACTIVATIONS = "Elu HardSigmoid LeakyRelu Relu Sigmoid Softplus Softsign Tanh ThresholdedRelu"
_USUAL = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}
_GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 2, 3, 1]}  # ONNX's, in Ambi's order
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


class Cell(NamedTuple):
    """One direction of a layer. Its gates are in Ambi's order."""

    weights: list[Any]  # of the input and of the state, and then their biases or None
    peepholes: Tensor | None
    activations: list[Callable[[Tensor], Tensor]]
    clip: float | None
    coupled: int  # an LSTM forgets as much as it admits
    resets_late: int  # a GRU resets the product with its state, not the state

    def gate(self, which: int, x: Tensor) -> Tensor:
        return self.activations[which](x if self.clip is None else x.clip(-self.clip, self.clip))

    def echo(self, h: Tensor) -> Tensor:
        return F.linear(h, *self.weights[1::2])


def _step_rnn(cell: Cell, drive: Tensor, h: Tensor) -> States:
    return [cell.gate(0, drive + cell.echo(h))]


def _step_gru(cell: Cell, drive: Tensor, h: Tensor) -> States:
    drives, echoes = ambi.split(drive, 3, -1), ambi.split(cell.echo(h), 3, -1)
    reset, keep = (cell.gate(0, drives[i] + echoes[i]) for i in range(2))
    last = (None if w is None else ambi.split(w, 3)[2] for w in cell.weights[1::2])
    echo = reset * echoes[2] if cell.resets_late else F.linear(reset * h, *last)
    return [(1 - keep) * cell.gate(1, drives[2] + echo) + keep * h]


def _step_lstm(cell: Cell, drive: Tensor, h: Tensor, c: Tensor) -> States:
    admit, keep, fresh, show = ambi.split(drive + cell.echo(h), 4, -1)
    peeps = [0, 0, 0] if cell.peepholes is None else ambi.split(cell.peepholes, 3)
    admit = cell.gate(0, admit + peeps[0] * c)
    keep = 1 - admit if cell.coupled else cell.gate(0, keep + peeps[2] * c)
    c = keep * c + admit * cell.gate(1, fresh)
    return [cell.gate(0, show + peeps[1] * c) * cell.activations[2](c), c]


_STEPS: dict[str, Callable[..., States]] = {"RNN": _step_rnn, "GRU": _step_gru, "LSTM": _step_lstm}


def _scan(kind: str, cell: Cell, x: Tensor, states: States, lengths: Any, reverse: bool) -> States:
    """As `_native.cell_scan`: h at each step, and then the last states."""
    time, drives = x.shape[0], F.linear(x, *cell.weights[::2])

    def step(turn: Any, carried: States) -> States:
        (rows, *old), now = carried, time - 1 - turn if reverse else turn
        new = _STEPS[kind](cell, drives[now], *old)
        row = new[0]
        if lengths is not None:
            active = lengths[:, None] > now
            row = ambi.where(active, row, 0)
            new = [ambi.where(active, a, b) for a, b in zip(new, old, strict=True)]
        return [ambi.concat([rows, row[None]]), *new]

    rows, *states = repeat(time, step, [ambi.zeros((0, *states[0].shape), x.dtype), *states])
    rows = rows.reshape(time, *states[0].shape)
    return [rows[::-1] if reverse else rows, *states]


def _activations(names: list[str], **parameters: Any) -> list[Callable[[Tensor], Tensor]]:
    """Each activation that has an alpha or a beta takes the next one."""
    rows = {name.lower(): ROWS[name] for name in _ACTIVATIONS.split()}
    left = {key: list(values or ()) for key, values in parameters.items()}
    return [
        partial(row.function, **{key: left[key].pop(0) for key in row.keywords if left[key]})
        for row in (choose("activation", name, rows) for name in names)
    ]


def _recur(
    kind: str,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    activation_alpha: list[float] | None = None,
    activation_beta: list[float] | None = None,
    activations: list[str] | None = None,
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> tuple[Tensor, ...]:
    ways, usual, order = choose("direction", direction, _DIRECTIONS), _USUAL[kind], _GATES[kind]
    hidden, x = hidden_size or r.shape[-1], x.swapaxes(0, layout)
    _native.require_shape(kind, "R", r, (len(ways), len(order) * hidden, hidden))
    names = [name.lower() for name in activations or usual * len(ways)]
    if len(names) < len(usual) * len(ways):
        raise ValueError(f"{direction} takes {len(usual) * len(ways)} activations, not {names}")
    functions = _activations(names, alpha=activation_alpha, beta=activation_beta)
    is_usual = surely(clip is None, peepholes is None, not input_forget, names == usual * len(ways))
    zeros = ambi.zeros((len(ways), x.shape[1], hidden), x.dtype)
    first = [zeros if s is None else s.swapaxes(0, layout) for s in (h, c)[: 1 + (kind == "LSTM")]]
    results = []
    for i, reverse in enumerate(ways):
        parts = [w[i], r[i], *(() if bias is None else ambi.split(bias[i], 2))]
        weights: list[Any] = [
            ambi.concat([ambi.split(p, len(order))[g] for g in order]) for p in parts
        ]
        weights, states = [*weights, None, None][:4], [state[i] for state in first]
        if is_usual and (kind != "GRU" or linear_before_reset):
            name = "tanh" if kind == "RNN" else kind.lower()
            results.append(_native.cell_scan(name, [*weights, None], x, states, lengths, reverse))
            continue
        own = None if peepholes is None else peepholes[i], functions[i * len(usual) :]
        cell = Cell(weights, *own, clip, input_forget, linear_before_reset)
        results.append(_scan(kind, cell, x, states, lengths, reverse))
    rows, *last = zip(*results, strict=True)
    y = ambi.moveaxis(ambi.stack(rows, 1), 2, 0 if layout else 2)
    return y, *(ambi.stack(state, layout) for state in last)


register({kind: partial(_recur, kind) for kind in _STEPS})
