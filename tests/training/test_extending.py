"""What users' own layers, schedules and tools build on: base classes, and readable settings."""

import pytest

import ambi
from ambi import nn, optim
from ambi.optim import lr_scheduler

CHANNELS = {"in_channels": 2, "out_channels": 3}


def optimizer():
    return optim.SGD([nn.Parameter(ambi.ones(1))], lr=8.0)


@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (nn.Conv1d, CHANNELS | {"kernel_size": (5,)}),
        (nn.Conv2d, CHANNELS | {"kernel_size": (5, 7)}),
        (nn.ConvTranspose2d, CHANNELS | {"kernel_size": (5, 7)}),
        (nn.Embedding, {"num_embeddings": 5, "embedding_dim": 3}),
        (nn.Flatten, {"start_axis": 2, "end_axis": 3}),
        (nn.GroupNorm, {"num_groups": 2, "num_channels": 6}),
        (nn.MultiheadAttention, {"embed_dim": 6, "num_heads": 2}),
        (nn.PReLU, {"num_parameters": 3}),
        (nn.Transformer, {"d_model": 6, "nhead": 2}),
        (nn.Unflatten, {"axis": 1, "unflattened_size": (2, 3)}),
        (ambi.data.DataLoader, {"dataset": [1, 2, 3], "batch_size": 2}),
        (lr_scheduler.CosineAnnealingLR, {"T_max": 4, "eta_min": 0.5}),
        (lr_scheduler.CosineAnnealingWarmRestarts, {"T_0": 4, "T_mult": 2}),
        (lr_scheduler.LinearLR, {"start_factor": 0.25, "end_factor": 0.5, "total_iters": 3}),
        (lr_scheduler.MultiStepLR, {"milestones": [2, 5], "gamma": 0.5}),
        (lr_scheduler.StepLR, {"step_size": 3, "gamma": 0.5}),
    ],
)
def test_settings_can_be_read_back(cls, settings):
    made = cls(*[optimizer()] * issubclass(cls, lr_scheduler.LRScheduler), **settings)
    assert {name: getattr(made, name) for name in settings} == settings


def test_what_follows_from_settings_can_be_read():
    assert nn.MultiheadAttention(6, 2).head_dim == 3
    assert lr_scheduler.LambdaLR(optimizer(), abs).lr_lambdas == [abs]
    cycle = lr_scheduler.OneCycleLR(optimizer(), 2.0, 10, base_momentum=0.5, max_momentum=0.75)
    assert (cycle.max_lrs, cycle.base_momentums, cycle.max_momentums) == ([2], [0.5], [0.75])
    assert isinstance(ambi.init.Zeros(), ambi.init.Initializer)
    assert isinstance(ambi.sbp.split(0), ambi.sbp.Sbp)


def test_a_transformers_parts_have_pytorchs_names():
    shared = {"self_attn", "linear1", "linear2", "norm1", "norm2", "dropout1", "dropout2"}
    assert shared <= dict(nn.TransformerEncoderLayer(4, 2).named_children()).keys()
    parts = dict(nn.TransformerDecoderLayer(4, 2).named_children())
    assert shared | {"multihead_attn", "norm3", "dropout3"} <= parts.keys()


def test_a_plateau_shows_its_counts():
    plateau = lr_scheduler.ReduceLROnPlateau(optimizer(), patience=1, cooldown=3, min_lr=2.0)
    counts = []
    for _ in range(4):
        plateau.step(1.0)
        counts.append((plateau.num_bad_epochs, plateau.cooldown_counter))
    assert counts == [(0, 0), (1, 0), (0, 3), (0, 2)]
    assert plateau.get_last_lr() == plateau.min_lrs == [2]


def test_a_layer_can_register_members_by_name():
    class Twice(nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.register_parameter("gain", nn.Parameter(ambi.ones(())))
            self.add_module("first", inner)
            self.add_module("second", inner)

        def extra_repr(self):
            return "tied"

    layer = Twice(nn.Linear(1, 1, bias=False))
    assert "tied" in repr(layer)
    assert list(dict(layer.named_modules())) == ["", "first"]
    assert list(dict(layer.named_modules(remove_duplicate=False))) == ["", "first", "second"]
    unmatched = layer.load_state_dict({"gain": ambi.zeros(()), "shift": 1.0}, strict=False)
    assert unmatched.missing_keys == ["first.weight", "second.weight"]
    assert unmatched.unexpected_keys == ["shift"] and layer.gain.item() == 0


def test_a_schedule_needs_only_its_rates():
    class Harmonic(lr_scheduler.LRScheduler):
        def get_lr(self):
            return [rate / (self.last_epoch + 1) for rate in self.base_lrs]

    schedule = Harmonic(optimizer())
    schedule.step()
    assert schedule.optimizer.param_groups[0]["lr"] == 4
    resumed = Harmonic(optimizer())
    resumed.load_state_dict(schedule.state_dict())
    resumed.step()
    assert resumed.get_last_lr() == [8 / 3]


def test_a_rule_is_told_which_gradients_are_wanted():
    told = []

    class Product(ambi.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a)
            return a * b

        @staticmethod
        def backward(ctx, head):
            told.append(tuple(ctx.needs_input_grad))
            return None, head * ctx.saved_tensors[0]

    assert ambi.grad(lambda b: Product.apply(ambi.asarray(3.0), b))(2.0) == 3
    assert told == [(False, True)]
