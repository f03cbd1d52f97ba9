"""Module: members, state dicts, hooks, modes, copies, and the containers."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
from ambi import nn, optim


class Net(nn.Module):
    def __init__(self, inputs=3):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 4), nn.BatchNorm1d(4), nn.ReLU())
        self.scale = nn.Parameter(ambi.ones(4))
        self.register_buffer("shift", ambi.zeros(4))
        self.register_buffer("scratch", ambi.zeros(1), persistent=False)

    def forward(self, x):
        return self.body(x) * self.scale + self.shift


class Poisoned(nn.Linear):
    """A layer whose initializer would show, if it ran."""

    def __init__(self, inputs):
        super().__init__(inputs, 2, weight_init=ambi.init.Constant(np.nan))


@pytest.fixture
def x():
    return ambi.random.normal(size=(5, 3))


def test_state_dict_has_the_names_and_order_of_pytorch():
    assert list(Net().state_dict()) == [
        "scale", "shift", "body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias",
        "body.1.running_mean", "body.1.running_var", "body.1.num_batches_tracked",
    ]  # fmt: skip


def test_walking_and_printing_determine_nothing():
    net = Net(None)
    assert "Linear(in_features=None, out_features=4)" in repr(net)
    assert len(list(net.buffers())) == 5
    optim.Adam(net.parameters()).state_dict()
    assert len(net.state_dict()) == 9
    assert not any(p.is_determined for p in net.body.parameters())


@pytest.mark.parametrize("called", [False, True])
def test_state_dict_shares_memory_but_not_gradients(x, called):
    net = Net()
    if called:
        net(x)
    weight = net.state_dict()["body.0.weight"]
    weight[...] = 7
    assert not weight.requires_grad and (net.body[0].weight.numpy() == 7).all()


@pytest.mark.parametrize("inputs", [3, None])
def test_a_loaded_model_gives_the_same_results(x, inputs):
    source, target = Net(), Net(inputs)
    source(x)
    weight = target.body[0].weight
    assert target.load_state_dict(source.state_dict()) == ([], [])
    assert target.body[0].weight is weight and weight.is_leaf and weight.requires_grad
    assert_array_equal(target.eval()(x).numpy(), source.eval()(x).numpy())


def test_loading_copies_and_casts_arrays():
    layer, array = Poisoned(None), np.ones((2, 3))
    layer.load_state_dict({"weight": array, "bias": [0, 1]})
    array[:] = 5
    assert layer.weight.dtype == ambi.float32 and layer.weight.tolist() == [[1, 1, 1]] * 2


def test_loading_reports_every_fault_and_changes_nothing():
    net = Net()
    state = {name: np.full(t.shape, 9.0) for name, t in net.state_dict().items()}
    state["extra"] = state.pop("shift")
    state["body.0.weight"] = np.zeros((4, 2))
    faults = r"(?s)'body.0.weight' has shape \(4, 2\).*missing keys: 'shift'.*unexpected.*'extra'"
    with pytest.raises(RuntimeError, match=faults):
        net.load_state_dict(state)
    assert net.scale.tolist() == [1] * 4

    del state["body.0.weight"], state["body.1.num_batches_tracked"]
    assert net.load_state_dict(state, strict=False) == (["shift", "body.0.weight"], ["extra"])
    assert net.scale.tolist() == [9] * 4


def test_tied_parameters_are_listed_once_but_saved_under_each_name():
    layer = nn.Linear(2, 2, bias=False)
    net = nn.Sequential(layer, layer, nn.Linear(2, 2, bias=False))
    net[2].weight = layer.weight
    assert [name for name, _ in net.named_parameters()] == ["0.weight"]
    assert list(net.state_dict()) == ["0.weight", "1.weight", "2.weight"]
    assert len(net) == 3 and len(list(net.children())) == 2


def test_assignment_keeps_the_lists_of_members_right():
    net = Net()
    with pytest.raises(TypeError, match=r"nn\.Parameter"):
        net.scale = ambi.ones(4)
    with pytest.raises(TypeError, match=r"nn\.Module"):
        net.body = 3
    net.scale, net.body, net.shift, net.scratch = None, nn.Identity(), np.ones(2), ambi.ones(3)
    assert isinstance(net.shift, ambi.Tensor) and list(net.state_dict()) == ["shift"]
    net.shift = nn.Parameter(net.shift)
    assert [name for name, _ in net.named_buffers()] == ["scratch"]
    del net.shift
    assert not net.state_dict() and not hasattr(net, "shift")


def test_misuse_is_explained():
    class Forgetful(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    with pytest.raises(AttributeError, match=r"super\(\).__init__"):
        Forgetful()
    with pytest.raises(NotImplementedError, match="forward"):
        nn.Module()(1)
    with pytest.raises(KeyError, match="contain"):
        nn.Module().register_buffer("a.b", ambi.ones(1))
    with pytest.raises(KeyError, match="method"):
        nn.ModuleDict({"train": nn.ReLU()})
    with pytest.raises(AttributeError, match=r"body\.9"):
        Net().get_submodule("body.9")


def test_a_parameter_shares_memory_and_is_a_leaf():
    data = ambi.zeros(2)
    parameter = nn.Parameter(data)
    data[0] = 1
    assert parameter.tolist() == [1, 0] and parameter.requires_grad and not data.requires_grad
    assert nn.Parameter(parameter * 2).is_leaf and type(parameter * 2) is ambi.Tensor
    assert not nn.Parameter(data, requires_grad=False).requires_grad


@pytest.mark.parametrize("hybridized", [False, True])
def test_hooks_change_arguments_and_results_until_removed(hybridized):
    layer, x, seen = nn.ReLU().hybridize(hybridized), ambi.asarray([-1.0, 2.0]), []
    before = layer.register_forward_pre_hook(lambda module, args: -args[0])
    layer.register_forward_hook(lambda module, args, result: seen.append(result.tolist()))
    with layer.register_forward_hook(lambda module, args, result: result * 10):
        assert layer(x).tolist() == [10, 0]
    before.remove()
    assert layer(x).tolist() == [0, 2] and seen == [[1, 0], [0, 2]]


def test_modes_reach_every_submodule(x):
    net, visited = Net(), []
    assert not any(module.training for module in net.eval().modules())
    assert all(module.training for module in net.train().modules())
    net.apply(lambda module: visited.append(type(module).__name__))
    assert visited == ["Linear", "BatchNorm1d", "ReLU", "Sequential", "Net"]

    net.get_submodule("body.0").requires_grad_(False)
    net(x).backward()
    assert net.body[0].weight.grad is None and net.scale.grad is not None
    net.zero_grad()
    assert net.scale.grad is None


def test_to_converts_floats_in_place_even_before_they_exist(x):
    net = Net(None)
    weight, optimizer = net.body[0].weight, optim.Adam(net.parameters())
    net.to("float64")
    assert net.body[0].weight is weight and not weight.is_determined
    assert net.body[1].num_batches_tracked.dtype == ambi.int64
    net(x.astype("float64")).backward()
    optimizer.step()
    assert weight.dtype == weight.grad.dtype == net.shift.dtype == ambi.float64
    with pytest.raises(TypeError, match="floating"):
        net.to("int32")


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_equal_and_independent(x, clone, hybridized):
    net = Net().eval().hybridize(hybridized)
    net.tied = net.scale
    expected = net(x).numpy()
    other = clone(net)
    with ambi.no_grad():
        net.scale[...] = 0
    assert_array_equal(other(x).numpy(), expected)
    assert type(other.scale) is nn.Parameter and other.scale.requires_grad
    assert other.tied is other.scale is next(other.parameters())


@pytest.mark.parametrize("inputs", [3, None])
def test_a_model_and_its_optimizer_can_be_copied_while_undetermined(x, inputs):
    def train(net, optimizer):
        net(x).backward()
        optimizer.step()
        return net(x).numpy()

    net = Net(inputs)
    pair = net, optim.Adam(net.parameters())
    result = train(*copy.deepcopy(pair))
    assert not net.body[0].weight.is_determined and net.body[0].in_features == inputs
    assert_array_equal(train(*pair), result)


def test_a_hybridized_module_follows_modes_and_changes(x):
    eager = Net()
    static = copy.deepcopy(eager).hybridize()
    for net in (eager, static):
        net(x).backward()
    assert_allclose(static.scale.grad.numpy(), eager.scale.grad.numpy(), atol=1e-5)
    for change in (nn.Module.eval, lambda net: net.body.append(nn.Tanh())):
        for net in (eager, static):
            change(net)
        assert_allclose(static(x).numpy(), eager(x).numpy(), atol=1e-5)
    assert "tanh" in str(static.program(x)) and "tanh" in str(eager.program(x))


def test_repr_shows_the_tree():
    net = nn.Sequential(nn.Linear(3, 4, bias=False), nn.Sequential({"drop": nn.Dropout(0.25)}))
    assert repr(net) == (
        "Sequential(\n"
        "  (0): Linear(in_features=3, out_features=4, bias=False)\n"
        "  (1): Sequential(\n"
        "    (drop): Dropout(p=0.25)\n"
        "  )\n"
        ")"
    )


def test_lists_keep_names_and_positions_in_step():
    a, b, c, d = (nn.Linear(1, 1, bias=False) for _ in range(4))
    layers = nn.ModuleList([a, b])
    layers.insert(1, c)
    layers += [d]
    assert list(layers) == [a, c, b, d] and layers[-1] is d and list(layers[1::2]) == [c, d]
    assert layers.pop(0) is a
    layers[0] = a
    assert dict(layers.named_children()) == {"0": a, "1": b, "2": d}
    with pytest.raises(IndexError):
        layers[3]
    with pytest.raises(TypeError):
        layers.insert(0, "layer")
    assert len(layers) == 3


def test_a_slice_of_a_sequential_keeps_its_names():
    tail = nn.Sequential(nn.Tanh(), nn.ReLU(), nn.Linear(1, 1, bias=False))[1:]
    assert list(tail.state_dict()) == ["2.weight"] and tail(ambi.ones(1)).shape == (1,)
    assert len(tail.append(nn.ReLU())) == 3


def test_parameter_dict():
    scales = nn.ParameterDict({"b": ambi.ones(2), "a": nn.Parameter(ambi.ones(1))})
    scales["c"] = ambi.zeros(3)
    del scales["a"]
    assert list(scales) == list(scales.state_dict()) == ["b", "c"] and scales.b is scales["b"]
    assert all(scale.requires_grad for scale in scales.values()) and "c: (3,)" in repr(scales)


def test_module_dict_and_parameter_list():
    heads = nn.ModuleDict({"b": nn.Linear(1, 1, bias=False), "a": nn.ReLU()})
    heads["c"] = nn.ParameterList([ambi.ones(2), nn.Parameter(ambi.ones(3))])
    del heads["a"]
    assert list(heads) == ["b", "c"] and "b" in heads and heads.b is heads["b"]
    assert list(heads.state_dict()) == ["b.weight", "c.0", "c.1"] and heads["c"][0].requires_grad
    assert heads in {heads} and nn.ModuleDict() != nn.ModuleDict()


@pytest.mark.parametrize("hybridized", [False, True])
def test_the_variables_of_a_program_belong_to_the_module_that_holds_it(x, hybridized, tmp_path):
    def loaded():
        return ambi.static.load(tmp_path / "body.ambi")

    body = nn.Sequential(nn.Linear(x.shape[1], 2), nn.BatchNorm1d(2), nn.Dropout(0.1))
    body.program(x).save(tmp_path / "body.ambi")
    model = nn.Sequential(loaded(), nn.Linear(2, 1)).hybridize(hybridized)
    names = {f"0.{name}" for name in body.state_dict()} | {"1.weight", "1.bias"}
    assert model.state_dict().keys() == names and len(list(model.parameters())) == 6
    model(x).backward()
    ambi.optim.SGD(model.parameters(), lr=1).step()
    trained = model.state_dict()
    assert not ambi.array_equal(trained["0.1.bias"], body[1].bias)

    holder = nn.Module()
    holder.body = program = loaded()
    holder.load_state_dict({f"body{name[1:]}": trained[name] for name in names if name[0] == "0"})
    assert holder.body.source is program and "Program(x)" in repr(holder)
    assert ambi.array_equal(program.variables()["1.bias"], trained["0.1.bias"])
    with pytest.raises(TypeError, match="dtypes are fixed"):
        model.to("float64")
    assert model[1].weight.dtype == "float32"
    del holder.body
    assert holder.state_dict() == {}


class Headed(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body, self.head = body, nn.Linear(2, 1)

    def forward(self, x):
        return self.head(self.body(x))


def test_a_program_is_one_module_however_it_is_reached(x, tmp_path):
    program = nn.Linear(x.shape[1], 2).program(x)
    model = Headed(program)
    assert model.body is dict(model.named_children())["body"] is model.get_submodule("body")
    assert nn.Sequential(model.body)[0] is model.body
    chain, table = nn.Sequential(program), nn.ModuleDict({"body": program})
    assert getattr(chain, "0") is chain[0] and table.body is table["body"]
    for body in model.body, chain[0], table.body:
        assert isinstance(body, nn.Module) and body.source is program
        assert dict(body.named_parameters()).keys() == body.variables().keys() == {"weight", "bias"}
        assert "save" in dir(body) and not hasattr(body, "_draft")
        body.save(tmp_path / "body.ambi")
        assert_array_equal(ambi.static.load(tmp_path / "body.ambi")(x), body(x))
    model.body.register_forward_hook(lambda module, args, result: result * 0)
    assert (model(x) == model.head.bias).all()


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_loaded_program_can_be_frozen_thawed_and_replaced(x, hybridized, tmp_path):
    nn.Linear(x.shape[1], 2).program(x).save(tmp_path / "body.ambi")
    model = Headed(ambi.static.load(tmp_path / "body.ambi")).hybridize(hybridized)
    for trains in True, False, True:
        model.body.requires_grad_(trains).zero_grad()
        model(x).sum().backward()
        assert [p.grad is not None for p in model.parameters()] == [trains, trains, True, True]
    model.body = nn.Linear(x.shape[1], 2, False, weight_init=ambi.init.Zeros()).program(x)
    assert (model(x) == model.head.bias).all()


def test_to_takes_the_one_device():
    layer = nn.Linear(1, 1)
    assert layer.to("cpu").weight.dtype == "float32"
    assert layer.to("cpu", ambi.float64).weight.dtype == "float64"
    assert layer.to(dtype="float16").weight.dtype == "float16"
