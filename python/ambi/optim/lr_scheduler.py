"""Learning-rate schedules. Call `step()` after the optimizer's, outside any static function.

For a warm-up, put a `LinearLR` before another schedule in a `SequentialLR`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ambi._exports import publish
from ambi._native import ConversionError
from ambi.optim._optimizer import Optimizer
from ambi.static import _draft

__all__ = [
    "ConstantLR", "CosineAnnealingLR", "ExponentialLR", "LRScheduler", "LambdaLR", "LinearLR",
    "MultiStepLR", "SequentialLR", "StepLR",
]  # fmt: skip


def _require_positive(name: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{name} must be positive, not {value}")


class LRScheduler:
    """Sets each group's "lr" to what `get_lr` gives, now and at each `step`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.base_lrs = [g.setdefault("initial_lr", g["lr"]) for g in optimizer.param_groups]
        self.last_epoch = -1
        with _draft.outside():  # or each run would set the first rate again
            self.step()

    def get_lr(self) -> list[float]:
        """The rate of each group at step `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def get_last_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def step(self) -> None:
        self.last_epoch += 1
        self._set_lr(self.get_lr())

    def _set_lr(self, rates: list[float]) -> None:
        if _draft.current():
            raise ConversionError(
                "under a guard, a schedule would take one step for all runs; call its step() "
                "between the runs"
            )
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate

    def _restart(self) -> None:
        self._set_lr(self.base_lrs)
        self.last_epoch = -1
        self.step()

    def state_dict(self) -> dict[str, Any]:
        """The schedule's position and settings. The current rates are in the optimizer's."""
        unsaved = ("optimizer", "lr_lambdas", "_schedulers")
        return {name: value for name, value in vars(self).items() if name not in unsaved}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)


class _Scaling(LRScheduler):
    """Multiplies the current rate by the change in `_factor`, so that schedules can be combined."""

    def _factor(self, epoch: int) -> float:
        raise NotImplementedError

    def _scale(self, floor: float) -> list[float]:
        now = self._factor(self.last_epoch)
        before = self._factor(self.last_epoch - 1) if self.last_epoch > 0 else 1.0
        if before == 0:
            return [floor + (base - floor) * now for base in self.base_lrs]
        return [floor + (rate - floor) * (now / before) for rate in self.get_last_lr()]

    def get_lr(self) -> list[float]:
        return self._scale(0.0)


class StepLR(_Scaling):
    """Multiplies the rate by `gamma` every `step_size` steps."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        _require_positive("step_size", step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class ExponentialLR(StepLR):
    """Multiplies the rate by `gamma` at each step."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class MultiStepLR(_Scaling):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = sorted(milestones), gamma
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** sum(milestone <= epoch for milestone in self.milestones)


class ConstantLR(_Scaling):
    """Scales the rate by `factor` for the first `total_iters` steps."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5) -> None:
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0


class LinearLR(_Scaling):
    """Scales the rate by a factor that moves from `start_factor` to `end_factor`."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        _require_positive("total_iters", total_iters)
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        progress = min(epoch / self.total_iters, 1.0)
        return self.start_factor * (1 - progress) + self.end_factor * progress


class CosineAnnealingLR(_Scaling):
    """Lowers the rate to `eta_min` along half a cosine of `T_max` steps."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        _require_positive("T_max", T_max)
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> list[float]:
        return self._scale(self.eta_min)


class LambdaLR(LRScheduler):
    """Sets the rate to its first value times `lr_lambda(step)`: one function, or one per group."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
    ) -> None:
        count = len(optimizer.param_groups)
        self.lr_lambdas = [lr_lambda] * count if callable(lr_lambda) else list(lr_lambda)
        if len(self.lr_lambdas) != count:
            raise ValueError(f"LambdaLR: {len(self.lr_lambdas)} functions for {count} groups")
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base * function(self.last_epoch) for base, function in pairs]


class SequentialLR(LRScheduler):
    """Runs `schedulers` one after another, starting the next at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if len(schedulers) != len(milestones) + 1:
            raise ValueError(
                f"SequentialLR: {len(schedulers)} schedulers need {len(schedulers) - 1} "
                f"milestones, not {len(milestones)}"
            )
        if any(scheduler.optimizer is not optimizer for scheduler in schedulers):
            raise ValueError("SequentialLR: every scheduler must belong to the same optimizer")
        self._schedulers, self.milestones = list(schedulers), list(milestones)
        super().__init__(optimizer)

    def step(self) -> None:
        self.last_epoch += 1
        current = self._schedulers[sum(start <= self.last_epoch for start in self.milestones)]
        if self.last_epoch in (0, *self.milestones):
            current._restart()
        else:
            current.step()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for scheduler, saved in zip(self._schedulers, state["schedulers"], strict=True):
            scheduler.load_state_dict(saved)
        super().load_state_dict({name: state[name] for name in state if name != "schedulers"})


publish(globals())
