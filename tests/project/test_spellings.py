"""A name of PyTorch's or NumPy's that Ambi lacks raises an error that says what to write."""

import operator
import re

import pytest

import ambi
from ambi import _spellings, nn, optim


@pytest.mark.parametrize(
    "owner, name, cure",
    [
        (ambi.ones(2), "unsqueeze", "ambi.expand_dims"),
        (nn.Parameter(ambi.ones(2)), "numel", "t.size"),
        (ambi.ones(2), "exp", "`ambi.exp`"),
        (ambi.ones(2), "softmax", "`ambi.nn.functional.softmax`"),
        (ambi.ones(2), "normal_", "t[...] = value"),
        (ambi, "cat", "ambi.concatenate"),
        (ambi, "sigmoid", "`ambi.nn.functional.sigmoid`"),
        (ambi, "float", "ambi.float32"),
        (ambi, "polyfit", "use NumPy's"),
        (ambi.linalg, "inv", "use NumPy's"),
        (ambi.random, "zipf", "draw with NumPy"),
        (nn, "init", "weight_init="),
    ],
)
def test_the_error_names_the_cure(owner, name, cure):
    with pytest.raises(AttributeError, match=f"no attribute '{name}'; .*{re.escape(cure)}"):
        getattr(owner, name)
    assert name not in dir(owner)


@pytest.mark.parametrize("owner", [ambi.ones(2), ambi, nn, ambi.linalg, ambi.random])
@pytest.mark.parametrize("name", ["nonsense", "_private_"])
def test_another_name_gets_no_advice(owner, name):
    with pytest.raises(AttributeError, match=f"no attribute '{name}'$"):
        getattr(owner, name)


def test_the_advice_is_for_what_is_absent_and_names_what_is_there():
    roots = {"ambi": ambi, "t": ambi.Tensor}
    for owner, table in _spellings._TABLES.items():
        for name, cure in table.items():
            assert owner != "Tensor" or not hasattr(ambi.Tensor, name), name
            for root, path in re.findall(r"`(ambi|t)\.([\w.]+)", cure):
                operator.attrgetter(path)(roots[root])


@pytest.mark.parametrize(
    "habit, cure",
    [
        (lambda: ambi.zeros(2, 3), "zeros((2, 3))"),
        (lambda: ambi.save({}, "model.safetensors"), "the path comes first"),
        (lambda: ambi.zeros(2, 3, 4), "one tuple"),
        (lambda: ambi.ones(2, 3, dtype="int8"), "one tuple"),
        (lambda: ambi.empty(2, 3, 4, 5), "one tuple"),
        (lambda: ambi.ones(4).view(-1, 2), "t.reshape"),
        (lambda: ambi.ones(4).repeat(2, 1, 1), "ambi.tile"),
        (lambda: optim.lr_scheduler.StepLR(None, 1, last_epoch=3), "load_state_dict"),
        (lambda: ambi.array([1.0], requires_grad=True), "t.requires_grad = True"),
        (lambda: ambi.ones(2).std(unbiased=True), "ddof=1"),
        (lambda: ambi.ones(2).sum(keepdim=True), "'keepdims'"),
        (lambda: ambi.ones((2, 3, 4)).transpose(1, 2), "swapaxes"),
        (lambda: ambi.ones((2, 3, 4)).flatten(1), "nn.Flatten"),
        (lambda: nn.functional.relu(ambi.ones(2), inplace=True), "leave it out"),
        (lambda: nn.Flatten(start_dim=1), "'start_axis'"),
        (lambda: nn.Linear(1, 1, device="cpu"), "leave it out"),
        (lambda: nn.Linear(1, 1).to("cuda:0"), "'cpu'"),
        (lambda: optim.AdamW([ambi.ones(1)], fused=True), "leave it out"),
        (lambda: ambi.data.DataLoader([1], 1, num_workers=2), "in this process"),
    ],
)
def test_an_argument_of_pytorchs_is_answered(habit, cure):
    with pytest.raises((TypeError, ValueError), match=re.escape(cure)):
        habit()


def test_setting_the_data_of_a_parameter_is_refused():
    with pytest.raises(AttributeError, match="detach"):
        nn.Parameter(ambi.ones(2)).data = ambi.zeros(2)


def test_a_subclass_keeps_the_errors_of_its_own_properties():
    class Labelled(ambi.Tensor):
        label = property(lambda self: None.text)

    with pytest.raises(AttributeError, match="'text'"):
        Labelled([1.0]).label  # noqa: B018


def test_a_static_function_gets_the_same_error():
    with pytest.raises(AttributeError, match=r"t\.copy"):
        ambi.to_static(lambda x: x.clone())(ambi.ones(2))
