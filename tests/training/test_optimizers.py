"""Optimizer classes, their groups and checkpoints, schedules, and gradient clipping."""

import copy
import functools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
from ambi import nn, optim
from ambi.optim import lr_scheduler

both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])

# Each optimizer, and where PyTorch 2.10's takes Problem's weight in five steps.
OPTIMIZERS = {
    "sgd": (optim.SGD, [0.0383424273906, -0.764492744821]),
    "momentum": (
        functools.partial(optim.SGD, momentum=0.9, dampening=0.2, weight_decay=0.1),
        [-1.09256829015, 0.786748106172],
    ),
    "nesterov": (
        functools.partial(optim.SGD, momentum=0.8, nesterov=True),
        [-0.809039689712, 0.036054979605],
    ),
    "adam": (
        functools.partial(optim.Adam, betas=(0.8, 0.9), eps=1e-3, weight_decay=0.1),
        [0.503552678974, -1.50481532596],
    ),
    "adamw": (optim.AdamW, [0.49896755099, -1.49552322394]),
    "amsgrad": (
        functools.partial(optim.AdamW, betas=(0.5, 0.5), amsgrad=True),
        [0.502498131102, -1.50308238183],
    ),
    "rmsprop": (optim.RMSprop, [-0.450095611444, -0.473236422858]),
    "centered": (
        functools.partial(
            optim.RMSprop, alpha=0.9, eps=1e-3, weight_decay=0.1, momentum=0.5, centered=True
        ),
        [-0.512692005228, -0.499624500786],
    ),
}
each_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)


class Problem:
    def __init__(self, name, wrap=lambda f: f):
        self.weight = weight = nn.Parameter(np.array([1.0, -2.0]))
        self.unused = nn.Parameter(np.ones(3))
        self.optimizer = optimizer = OPTIMIZERS[name][0]([weight, self.unused], lr=0.1)

        def step():
            optimizer.zero_grad()
            (weight * weight + ambi.sin(weight)).sum().backward()
            optimizer.step()

        self.step = wrap(step)

    def run(self, steps):
        for _ in range(steps):
            self.step()
        return self.weight.numpy().copy()


@both_modes
@each_optimizer
def test_steps_match_pytorch_and_skip_a_parameter_with_no_gradient(name, wrap):
    problem = Problem(name, wrap)
    assert_allclose(problem.run(5), OPTIMIZERS[name][1], rtol=1e-9)
    assert problem.unused.tolist() == [1, 1, 1]


@each_optimizer
def test_a_checkpoint_resumes_exactly(name):
    first, second = Problem(name), Problem(name)
    first.optimizer.param_groups[0]["lr"] = 0.05
    second.weight.detach()[...] = first.run(3)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    assert_array_equal(first.run(2), second.run(2))


@pytest.mark.parametrize("steps", [0, 2])
def test_a_captured_step_goes_on_from_a_loaded_checkpoint(steps):
    problem = Problem("adam", ambi.to_static)
    weight, saved = problem.run(steps), copy.deepcopy(problem.optimizer.state_dict())
    expected = problem.run(3)
    captures = problem.step.capture_count
    problem.optimizer.load_state_dict(saved)
    with ambi.no_grad():
        problem.weight[...] = weight
    assert_array_equal(problem.run(3), expected)
    assert problem.step.capture_count == captures


@both_modes
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", [optim.Adam, optim.RMSprop])
def test_half_parameters_keep_their_state_in_float32(wrap, dtype, kind):
    def train(dtype_of_weight):
        weight = nn.Parameter(ambi.ones(3, dtype_of_weight))
        optimizer = kind([weight], lr=0.01)
        step = wrap(lambda: optimizer.step())
        for _ in range(2):
            weight.grad = ambi.full(3, 2.0**-13, dtype_of_weight)
            step()
        return weight.detach(), optimizer.state[weight]

    (weight, state), (wide_weight, wide_state) = train(dtype), train("float32")
    assert weight.dtype == dtype
    assert_allclose(weight.astype("float32").numpy(), wide_weight.numpy(), atol=2**-8)
    for name, value in wide_state.items():
        assert_array_equal(state[name].numpy(), value.numpy(), strict=True)


def test_state_dict_has_the_layout_of_pytorch():
    problem = Problem("adam")
    problem.run(2)
    state = problem.optimizer.state_dict()
    assert list(state["state"]) == [0] and state["state"][0]["step"].item() == 2
    assert list(state["state"][0]) == ["step", "exp_avg", "exp_avg_sq"]
    settings = {"lr": 0.1, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1, "amsgrad": False}
    assert state["param_groups"] == [{"params": [0, 1], **settings}]


def test_a_checkpoint_that_does_not_fit_changes_nothing():
    problem = Problem("adam")
    problem.run(1)
    state = problem.optimizer.state_dict()
    other = optim.Adam([nn.Parameter(ambi.ones(5)), nn.Parameter(ambi.ones(3))], lr=7)
    with pytest.raises(ValueError, match=r"exp_avg.*\(2,\).*\(5,\)"):
        other.load_state_dict(state)
    assert other.param_groups[0]["lr"] == 7 and not other.state_dict()["state"]
    with pytest.raises(ValueError, match="groups"):
        optim.Adam([problem.weight]).load_state_dict(state)
    with pytest.raises(ValueError, match="exp_avg"):
        Problem("sgd").optimizer.load_state_dict(state)


def test_new_numbers_need_no_capture_but_a_new_form_of_step_gets_one():
    eager, static = Problem("sgd"), Problem("sgd", ambi.to_static)
    assert_allclose(static.run(2), eager.run(2))
    captures = static.step.capture_count
    for change, more in [({"lr": 0.02, "weight_decay": 0.5}, 0), ({"momentum": 0.9}, 1)]:
        for problem in (eager, static):
            problem.optimizer.param_groups[0].update(change)
        assert_allclose(static.run(2), eager.run(2))
        assert static.step.capture_count == captures + more


def test_a_captured_step_of_a_subclass_follows_the_settings_that_it_reads():
    class Descent(optim.Optimizer):
        @ambi.no_grad()
        def step(self):
            for group in self.param_groups:
                for parameter in group["params"]:
                    parameter -= group["lr"]

    weight = nn.Parameter(ambi.zeros(()))
    optimizer = Descent([weight], {"lr": 1})
    step = ambi.to_static(optimizer.step)
    for lr in (1, 10, 100):
        optimizer.param_groups[0]["lr"] = lr
        step()
    assert weight.item() == -111


def test_groups_have_settings_of_their_own():
    a, b, c = (nn.Parameter(ambi.zeros(1)) for _ in range(3))
    optimizer = optim.SGD([{"params": a}, {"params": iter([b]), "lr": 2, "name": "head"}], lr=1)
    optimizer.add_param_group({"params": [c], "lr": 3})

    def closure():
        (a + b + c).backward()
        return "loss"

    with ambi.no_grad():
        assert optimizer.step(closure) == "loss"
    assert [t.item() for t in (a, b, c)] == [-1, -2, -3]
    assert optimizer.param_groups[1]["name"] == "head"


def test_an_optimizer_made_before_sizes_are_known_works():
    layer = nn.Linear(None, 1, bias=False, weight_init=ambi.init.Zeros())
    optimizer = optim.Adam(layer.parameters(), lr=0.5)
    optimizer.step()
    layer(ambi.ones((1, 2))).backward()
    optimizer.step()
    assert_allclose(layer.weight.numpy(), [[-0.5, -0.5]], rtol=1e-6)


@pytest.mark.parametrize(
    "error, message, make",
    [
        (ValueError, "no parameters", lambda w: optim.SGD([])),
        (TypeError, "list", lambda w: optim.SGD(w)),
        (TypeError, "only tensors", lambda w: optim.SGD([1.0])),
        (ValueError, "computed", lambda w: optim.SGD([w * 2])),
        (ValueError, "more than once", lambda w: optim.SGD([{"params": [w]}, {"params": [w]}])),
        (ValueError, "lr", lambda w: optim.SGD([w], lr=-1)),
        (ValueError, "lr", lambda w: optim.SGD([w], lr=math.nan)),
        (ValueError, "nesterov", lambda w: optim.SGD([w], nesterov=True)),
        (ValueError, "beta2", lambda w: optim.Adam([w], betas=(0.9, 1))),
        (ValueError, "T_max", lambda w: lr_scheduler.CosineAnnealingLR(optim.SGD([w]), 0)),
        (ValueError, "total_steps", lambda w: lr_scheduler.OneCycleLR(optim.SGD([w]), 1)),
        (ValueError, "2 items for 1", lambda w: lr_scheduler.OneCycleLR(optim.SGD([w]), [1, 2], 5)),
        (ValueError, "'min' or", lambda w: lr_scheduler.ReduceLROnPlateau(optim.SGD([w]), "low")),
    ],
)
def test_bad_arguments_are_explained(error, message, make):
    with pytest.raises(error, match=message):
        make(nn.Parameter(ambi.ones(2)))


def warm_up_then_cosine(optimizer):
    parts = [
        lr_scheduler.LinearLR(optimizer, 0.5, 1, 2),
        lr_scheduler.CosineAnnealingLR(optimizer, 3),
    ]
    return lr_scheduler.SequentialLR(optimizer, parts, [2])


def one_cycle(optimizer):
    return lr_scheduler.OneCycleLR(optimizer, 8, 6, pct_start=0.5, div_factor=2, final_div_factor=2)


def three_phases(optimizer):
    shape = {"anneal_strategy": "linear", "three_phase": True, "final_div_factor": 4}
    return lr_scheduler.OneCycleLR(optimizer, 8, None, 2, 3, 1 / 3, div_factor=2, **shape)


SCHEDULES = [
    (lambda o: lr_scheduler.StepLR(o, 2, 0.5), [8, 8, 4, 4, 2, 2]),
    (lambda o: lr_scheduler.MultiStepLR(o, [4, 1], 0.5), [8, 4, 4, 4, 2, 2]),
    (lambda o: lr_scheduler.ExponentialLR(o, 0.5), [8, 4, 2, 1, 0.5, 0.25]),
    (lambda o: lr_scheduler.ConstantLR(o, 0.25, 2), [2, 2, 8, 8, 8, 8]),
    (lambda o: lr_scheduler.LinearLR(o, 0, 1, 4), [0, 2, 4, 6, 8, 8]),
    (lambda o: lr_scheduler.CosineAnnealingLR(o, 3, 4), [8, 7, 5, 4, 5, 7]),
    (lambda o: lr_scheduler.LambdaLR(o, lambda step: step % 3), [0, 8, 16, 0, 8, 16]),
    (warm_up_then_cosine, [4, 6, 8, 6, 2, 0]),
    (lambda o: lr_scheduler.CosineAnnealingWarmRestarts(o, 3, 1, 4), [8, 7, 5, 8, 7, 5]),
    (
        lambda o: lr_scheduler.CosineAnnealingWarmRestarts(o, 1, 3),
        [8, 8, 6, 2, 8, 4 + 4 * math.cos(math.pi / 9)],
    ),
    (one_cycle, [4, 6, 8, 6.5, 3.5, 2]),
    (three_phases, [4, 8, 4, 3, 2, 1]),
]


@pytest.mark.parametrize("make, expected", SCHEDULES)
def test_a_schedule_gives_its_rates_though_it_is_resumed_at_every_step(make, expected):
    saved, rates = None, []
    for _ in expected:
        optimizer = optim.SGD([nn.Parameter(ambi.ones(1))], lr=8)
        schedule = make(optimizer)
        if saved:
            optimizer.load_state_dict(saved[0])
            schedule.load_state_dict(saved[1])
        rates += schedule.get_last_lr()
        schedule.step()
        saved = optimizer.state_dict(), schedule.state_dict()
    assert_allclose(rates, expected, atol=1e-12)


@pytest.mark.parametrize("make, expected", SCHEDULES)
def test_a_schedule_steps_inside_a_static_function(make, expected, no_compiler):
    weight = nn.Parameter(np.zeros(()))
    optimizer = optim.SGD([weight], lr=8)
    schedule = make(optimizer)
    optimizer.param_groups[0]["momentum"] = 0.0
    schedule.cycle_momentum = False

    @ambi.to_static
    def step():
        optimizer.zero_grad()
        (-weight).backward()
        optimizer.step()
        schedule.step()

    for count, rate in enumerate(expected, 1):
        assert schedule.get_last_lr() == pytest.approx([rate])
        step()
        assert weight.item() == pytest.approx(sum(expected[:count]))
        assert schedule.last_epoch == count
    assert step.capture_count <= 3


def test_a_schedule_steps_inside_a_static_loop(no_compiler):
    optimizer = optim.SGD([nn.Parameter(ambi.ones(1))], lr=8)
    schedule = lr_scheduler.ExponentialLR(optimizer, 0.5)

    @ambi.to_static
    def lower_to(bound):
        while schedule.get_last_lr()[0] > bound:
            schedule.step()

    for bound, count in (3, 2), (3, 2), (0.3, 5):
        lower_to(ambi.asarray(bound))
        assert schedule.last_epoch == count and schedule.get_last_lr() == [8 / 2**count]


def test_a_static_function_sets_a_rate_that_it_computes(no_compiler):
    weight = nn.Parameter(np.zeros(()))
    optimizer = optim.SGD([weight])

    @ambi.to_static
    def step(count):
        optimizer.param_groups[0]["lr"] = 8 / count.item()
        weight.backward()
        optimizer.step()
        optimizer.zero_grad()

    for count in (1, 2, 4, 8):
        step(ambi.asarray(count))
    assert weight.item() == -15 and step.capture_count <= 2
    with pytest.raises(ValueError, match=r"lr must be at least 0 and below inf, not -8"):
        step(ambi.asarray(-1))
    assert weight.item() == -15 and optimizer.param_groups[0]["lr"] == 1


@both_modes
@pytest.mark.parametrize("kind, key", [(optim.SGD, "momentum"), (optim.Adam, "betas")])
def test_one_cycle_moves_the_momentum_and_ends(wrap, kind, key, no_compiler):
    optimizer = kind([nn.Parameter(ambi.ones(1))])
    step = wrap(one_cycle(optimizer).step)
    for expected in (0.95, 0.9, 0.85, 0.875, 0.925, 0.95):
        assert np.ravel(optimizer.param_groups[0][key])[0] == pytest.approx(expected)
        step()
    with pytest.raises(ValueError, match="all its 6 steps"):
        step()
    assert getattr(step, "capture_count", 0) <= 3


@both_modes
@pytest.mark.parametrize(
    "settings, expected",
    [
        ({"patience": 1, "cooldown": 1, "min_lr": 1.5}, [8, 8, 8, 4, 4, 4, 4, 4, 2, 2, 2, 1.5]),
        (
            {"mode": "max", "patience": 0, "threshold": 1, "threshold_mode": "abs"},
            [8, 4, 2, 1, 0.5, 0.5, 0.25],
        ),
        ({"patience": 0, "threshold": 0.3}, [8, 4, 2, 1, 0.5, 0.25, 0.25]),
    ],
)
def test_a_plateau_lowers_the_rate_as_in_pytorch(wrap, settings, expected, no_compiler):
    optimizer = optim.SGD([nn.Parameter(ambi.ones(1))], lr=8)
    schedule = lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, **settings)
    step = wrap(schedule.step)
    for metric, rate in zip([5, 4, 4, 4, 6, 7, 3, 3, 3, 3, 3, 3], expected, strict=False):
        step(ambi.asarray(metric))
        assert schedule.get_last_lr() == [rate]


def test_schedules_on_one_optimizer_multiply():
    optimizer = optim.SGD([nn.Parameter(ambi.ones(1))], lr=8)
    schedules = lr_scheduler.LinearLR(optimizer, 0.5, 1, 2), lr_scheduler.StepLR(optimizer, 1, 0.5)
    for schedule in schedules * 2:
        schedule.step()
    assert optimizer.param_groups[0]["lr"] == pytest.approx(2)


@both_modes
def test_clipping(wrap):
    weights = nn.ParameterList([ambi.ones(1), ambi.ones(1), ambi.ones(1)])

    @wrap
    def clipped(clip, limit):
        weights.zero_grad()
        (weights[0] * 3 - weights[1] * 4).backward()
        return clip(weights.parameters(), limit)

    assert clipped(nn.utils.clip_grad_norm_, 1.0).item() == pytest.approx(5)
    assert_allclose([w.grad.item() for w in weights[:2]], [0.6, -0.8], rtol=1e-5)
    clipped(nn.utils.clip_grad_value_, 3.5)
    assert [w.grad.item() for w in weights[:2]] == [3, -3.5] and weights[2].grad is None


@both_modes
@each_optimizer
def test_cleared_state_starts_afresh(name, wrap):
    problem, fresh = Problem(name, wrap), Problem(name)
    fresh.weight.detach()[...] = problem.run(2)
    problem.optimizer.state.clear()
    assert_allclose(problem.run(4), fresh.run(4), rtol=1e-9)


@both_modes
@pytest.mark.parametrize("grouped", [False, True])
def test_a_parameter_can_join_after_some_steps(wrap, grouped):
    w, v = nn.Parameter(ambi.ones(())), nn.Parameter(ambi.ones(()))
    optimizer = optim.SGD([w], lr=1)
    step = wrap(lambda: (optimizer.zero_grad(), (w + v).backward(), optimizer.step()))
    step()
    if grouped:
        optimizer.add_param_group({"params": [v]})
    else:
        optimizer.param_groups[0]["params"].append(v)
    step(), step()
    assert (w.item(), v.item()) == (-2, -1)


@both_modes
def test_a_subclass_keeps_state_as_in_pytorch(wrap):
    class Summing(optim.Optimizer):
        @ambi.no_grad()
        def step(self):
            for parameter in self.param_groups[0]["params"]:
                state = self.state[parameter]
                if not state:
                    state["sum"], state["by"] = ambi.zeros_like(parameter), 1
                state["sum"] += state["by"]
                parameter -= state["sum"]

    weight = nn.Parameter(ambi.zeros(()))
    optimizer = Summing([weight], {})
    step = wrap(optimizer.step)
    step(), step()
    saved = copy.deepcopy(optimizer.state_dict())
    optimizer.state.clear()
    step()
    assert weight.item() == -4
    optimizer.load_state_dict(saved)
    step(), step()
    assert weight.item() == -11 and saved["state"][0]["sum"].item() == 2


def test_a_group_serves_as_a_dict():
    optimizer = Problem("sgd").optimizer
    optimizer.param_groups[0] |= {"lr": 3}
    group = optimizer.param_groups[0]
    assert group._variables["lr"].item() == (group | {})["lr"] == ({"lr": 0} | group)["lr"] == 3
    optimizer.param_groups[0] = group.copy()
    with pytest.raises(TypeError, match="add_param_group"):
        optimizer.step()


@both_modes
def test_zero_grad_can_keep_zeros(wrap):
    weights = nn.ParameterList([ambi.ones(1), ambi.ones(1)])
    for owner in (weights, optim.SGD(weights.parameters())):
        weights[0].backward()
        wrap(owner.zero_grad)(set_to_none=False)
        assert weights[0].grad.tolist() == [0] and weights[1].grad is None
        wrap(owner.zero_grad)(set_to_none=True)
        assert weights[0].grad is None
