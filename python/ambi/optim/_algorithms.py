"""The update rules. Each is one call into C per parameter."""

from __future__ import annotations

from ambi import Tensor, _native
from ambi._spellings import explains_arguments
from ambi.optim._optimizer import Optimizer, ParameterGroup, Parameters, State


def _variables(group: ParameterGroup, *names: str) -> list[Tensor]:
    return [group._variables[name] for name in names]


class SGD(Optimizer):
    """Stochastic gradient descent, with plain or Nesterov momentum."""

    _state_names = ("momentum_buffer",)

    @explains_arguments
    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        defaults = {"lr": lr, "momentum": momentum, "dampening": dampening}
        super().__init__(params, defaults | {"weight_decay": weight_decay, "nesterov": nesterov})

    def _check(self, group: ParameterGroup) -> None:
        if group["nesterov"] and (group["momentum"] == 0 or group["dampening"] != 0):
            raise ValueError("SGD: nesterov needs a positive momentum and no dampening")

    def _update(self, parameter: Tensor, state: State, group: ParameterGroup) -> None:
        buffer = state["momentum_buffer"] if group._flags["momentum"] else None
        lr, momentum, dampening, decay = _variables(
            group, "lr", "momentum", "dampening", "weight_decay"
        )
        nesterov = group._flags["nesterov"]
        _native.sgd_step(parameter, buffer, state["step"], lr, momentum, dampening, decay, nesterov)


class Adam(Optimizer):
    """Steps by a running mean of the gradient over the root of a running mean of its square.

    With `amsgrad`, the divisor is the highest that it has been.
    """

    _state_names = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
    _decoupled = False

    @explains_arguments
    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"amsgrad": amsgrad})

    def _update(self, parameter: Tensor, state: State, group: ParameterGroup) -> None:
        highest = state["max_exp_avg_sq"] if group._flags["amsgrad"] else None
        moments = state["exp_avg"], state["exp_avg_sq"], highest
        lr, beta1, beta2, eps, decay = _variables(
            group, "lr", "beta1", "beta2", "eps", "weight_decay"
        )
        _native.adam_step(
            parameter, *moments, state["step"], lr, beta1, beta2, eps, decay, self._decoupled
        )


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, instead of joining the gradient."""

    _decoupled = True

    @explains_arguments
    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad)


class RMSprop(Optimizer):
    """Divides the gradient by its running root mean square, or its deviation if `centered`."""

    _state_names = ("square_avg", "momentum_buffer", "grad_avg")

    @explains_arguments
    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
    ) -> None:
        defaults = {"lr": lr, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"momentum": momentum, "centered": centered})

    def _update(self, parameter: Tensor, state: State, group: ParameterGroup) -> None:
        buffer = state["momentum_buffer"] if group._flags["momentum"] else None
        mean = state["grad_avg"] if group._flags["centered"] else None
        settings = _variables(group, "lr", "alpha", "eps", "weight_decay", "momentum")
        _native.rmsprop_step(parameter, state["square_avg"], buffer, mean, state["step"], *settings)
