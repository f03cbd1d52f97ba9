"""Learning-rate schedules. Call `step()` after the optimizer's.

For a warm-up, put a `LinearLR` before another schedule in a `SequentialLR`.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsFloat

from ambi._exports import publish
from ambi._native import ConversionError
from ambi._spellings import explains_arguments
from ambi.optim._optimizer import Optimizer
from ambi.static import _draft

__all__ = [
    "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "ExponentialLR",
    "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR", "OneCycleLR", "ReduceLROnPlateau",
    "SequentialLR", "StepLR",
]  # fmt: skip


def _require_positive(name: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{name} must be positive, not {value}")


def _require_among(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """A setting that is given once, or for each group."""
    count = len(optimizer.param_groups)
    values = list(value) if isinstance(value, Iterable) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} items for {count} groups of parameters")
    return values


def _half_cosine(progress: float) -> float:
    """From 1 down to 0."""
    return (1 + math.cos(math.pi * progress)) / 2


class LRScheduler:
    """Sets each group's "lr" to what `get_lr` gives, now and at each `step`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == __name__ and "__init__" in vars(cls):
            cls.__init__ = explains_arguments(cls.__init__)  # type: ignore[method-assign]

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
        """The rate that each group has now."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def step(self) -> None:
        """Moves one step along the schedule, and sets the rates."""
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

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from where `state_dict` was taken."""
        vars(self).update(state_dict)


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


class ExponentialLR(_Scaling):
    """Multiplies the rate by `gamma` at each step."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        self.gamma = gamma
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return self.gamma**epoch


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
        return _half_cosine(epoch / self.T_max)

    def get_lr(self) -> list[float]:
        return self._scale(self.eta_min)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Lowers the rate to `eta_min` along half a cosine of `T_0` steps, and starts again.

    Each cycle is `T_mult` times as long as the last.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0
    ) -> None:
        _require_positive("T_0", operator.index(T_0))
        _require_positive("T_mult", operator.index(T_mult))
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        position, length = self.last_epoch, self.T_0
        if self.T_mult == 1:
            position %= length
        while position >= length:
            position, length = position - length, length * self.T_mult
        factor = _half_cosine(position / length)
        return [self.eta_min + (base - self.eta_min) * factor for base in self.base_lrs]


class OneCycleLR(LRScheduler):
    """Raises the rate from `max_lr / div_factor` to `max_lr`, then lowers it far below its start.

    It takes `total_steps`, or `epochs * steps_per_epoch`, of which the rise has `pct_start`. With
    `cycle_momentum`, the momentum or Adam's first beta moves the other way. With `three_phase`,
    the rate is back at its start after twice the rise.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
    ) -> None:
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("OneCycleLR: give total_steps, or epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        _require_positive("total_steps", total_steps)
        _require_among("anneal_strategy", anneal_strategy, "cos", "linear")
        if not 0 <= pct_start <= 1:
            raise ValueError(f"OneCycleLR: pct_start must be between 0 and 1, not {pct_start}")
        if cycle_momentum and {"betas", "momentum"}.isdisjoint(optimizer.defaults):
            raise ValueError("OneCycleLR: the optimizer has no momentum; give cycle_momentum=False")
        self.total_steps, self.pct_start, self.three_phase = total_steps, pct_start, three_phase
        self.anneal_strategy, self.cycle_momentum = anneal_strategy, cycle_momentum
        self.final_div_factor = final_div_factor
        self.max_lrs = _per_group("max_lr", max_lr, optimizer)
        self.base_momentums = _per_group("base_momentum", base_momentum, optimizer)
        self.max_momentums = _per_group("max_momentum", max_momentum, optimizer)
        for group, peak in zip(optimizer.param_groups, self.max_lrs, strict=True):
            group["initial_lr"] = peak / div_factor
        super().__init__(optimizer)

    def _between(self, first: float, last: float, start: float, end: float) -> float:
        progress = (self.last_epoch - start) / (end - start) if end > start else 1.0
        left = _half_cosine(progress) if self.anneal_strategy == "cos" else max(1 - progress, 0.0)
        return last + (first - last) * left

    def _cycle(self, first: float, peak: float, last: float) -> float:
        """The present value of a setting that goes from `first` through `peak` to `last`."""
        top = self.pct_start * self.total_steps - 1
        if self.last_epoch <= top:
            return self._between(first, peak, 0, top)
        if not self.three_phase:
            return self._between(peak, last, top, self.total_steps - 1)
        if self.last_epoch <= 2 * top:
            return self._between(peak, first, top, 2 * top)
        return self._between(first, last, 2 * top, self.total_steps - 1)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.max_lrs, strict=True)
        return [self._cycle(base, peak, base / self.final_div_factor) for base, peak in pairs]

    def step(self) -> None:
        if self.last_epoch >= self.total_steps:
            raise ValueError(f"OneCycleLR: all its {self.total_steps} steps have been taken")
        super().step()
        for number, group in enumerate(self.optimizer.param_groups if self.cycle_momentum else ()):
            highest = self.max_momentums[number]
            momentum = self._cycle(highest, self.base_momentums[number], highest)
            if "betas" in self.optimizer.defaults:
                group["betas"] = momentum, group["betas"][1]
            else:
                group["momentum"] = momentum


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved for over `patience` steps.

    An improvement beats the best by `threshold`, which is relative or absolute. After a change it
    waits `cooldown` steps. It stays above `min_lr`, and leaves out a change below `eps`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: Literal["min", "max"] = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: Literal["rel", "abs"] = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0.0,
        eps: float = 1e-8,
    ) -> None:
        _require_among("mode", mode, "min", "max")
        _require_among("threshold_mode", threshold_mode, "rel", "abs")
        if not 0 <= factor < 1:
            raise ValueError(f"factor must be at least 0 and below 1, not {factor}")
        self.optimizer, self.min_lrs = optimizer, _per_group("min_lr", min_lr, optimizer)
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.factor, self.patience, self.cooldown, self.eps = factor, patience, cooldown, eps
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0

    def _is_better(self, metric: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return metric < bar if self.mode == "min" else metric > bar

    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Takes in the latest value of the metric, such as a validation loss."""
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if self._is_better(float(metrics)):
            self.best, self.num_bad_epochs = float(metrics), 0
        if self.cooldown_counter > 0:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._set_lr(self.get_lr())
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0

    def get_lr(self) -> list[float]:
        """The rate of each group after one more reduction."""
        pairs = zip(self.get_last_lr(), self.min_lrs, strict=True)
        changes = [(rate, max(rate * self.factor, float(floor))) for rate, floor in pairs]
        return [new if old - new > self.eps else old for old, new in changes]


class LambdaLR(LRScheduler):
    """Sets the rate to its first value times `lr_lambda(step)`: one function, or one per group."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
    ) -> None:
        self.lr_lambdas = _per_group("lr_lambda", lr_lambda, optimizer)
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
        if any(isinstance(scheduler, ReduceLROnPlateau) for scheduler in schedulers):
            raise ValueError("SequentialLR: it has no metric to give to a ReduceLROnPlateau")
        if list(milestones) != sorted(milestones):
            raise ValueError(f"SequentialLR: the milestones {list(milestones)} are not in order")
        self._schedulers, self.milestones = list(schedulers), list(milestones)
        super().__init__(optimizer)

    def step(self) -> None:
        self.last_epoch += 1
        bounds = itertools.pairwise([0, *self.milestones, math.inf])
        for scheduler, (start, end) in zip(self._schedulers, list(bounds), strict=True):
            if start == self.last_epoch < end:
                scheduler._restart()
            elif start < self.last_epoch < end:
                scheduler.step()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        for scheduler, saved in zip(self._schedulers, state_dict["schedulers"], strict=True):
            scheduler.load_state_dict(saved)
        super().load_state_dict(
            {name: state_dict[name] for name in state_dict if name != "schedulers"}
        )


publish(globals())
