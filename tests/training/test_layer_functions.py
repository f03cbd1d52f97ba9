"""Edge values, state and errors of the layer functions, beyond the operator table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn, optim

both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
attend = F.scaled_dot_product_attention


def leaf(values, dtype="float32"):
    tensor = ambi.array(values, dtype=dtype)
    tensor.requires_grad = True
    return tensor


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


@both_modes
def test_softmax_of_extreme_rows(wrap):
    x = ambi.asarray([[1e4, 1e4, -np.inf], [-1e30, 0, 0], [0, np.nan, 1], [-np.inf] * 3])
    y, logs = wrap(lambda x: (F.softmax(x * 2), F.log_softmax(x)))(x)
    assert_array_equal(y.numpy(), [[0.5, 0.5, 0], [0, 0.5, 0.5], [np.nan] * 3, [np.nan] * 3])
    half = np.log(0.5)
    assert_allclose(logs.numpy()[:2], [[half, half, -np.inf], [-1e30, half, half]], rtol=1e-6)


def test_long_rows_and_long_batches_are_summed_accurately():
    assert_allclose(F.softmax(ambi.zeros(3_000_000)).numpy()[0], 1 / 3e6, rtol=1e-6)
    bias = leaf([0.0, 0.0])
    y = F.layer_norm(ambi.ones((1_000_000, 2)), 2, bias=bias)
    y.backward(ambi.full(y.shape, 0.1))
    assert_allclose(bias.grad.numpy(), 1e5, rtol=1e-5)


def test_layer_norm_does_not_cancel_on_a_large_mean():
    x = noise(4, 256).astype(np.float64) + 1000
    expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    assert_allclose(F.layer_norm(x.astype(np.float32), 256).numpy(), expected, atol=1e-3)


@both_modes
def test_batch_norm_moves_its_running_statistics_in_training_only(wrap):
    x, mean, variance = noise(5, 3, 4), ambi.zeros(3), ambi.ones(3)
    step = wrap(lambda x, training: F.batch_norm(x, mean, variance, None, None, training, 0.25))
    for training in (True, False, True):
        step(leaf(x), training)
    kept = 0.75**2
    assert_allclose(mean.numpy(), (1 - kept) * x.mean((0, 2)), atol=1e-6)
    assert_allclose(variance.numpy(), kept + (1 - kept) * x.var((0, 2), ddof=1), rtol=1e-5)
    assert not mean.requires_grad and not variance.requires_grad


def test_python_numbers_keep_their_precision_beside_float64():
    x, mean = leaf([[0.0], [0.0]], "float64"), ambi.ones(1, dtype="float64")
    F.batch_norm(x, mean, mean.copy(), training=True, momentum=0.1)
    x.grad = ambi.asarray([[-5.0], [5.0]], dtype="float64")
    nn.utils.clip_grad_value_(x, 0.1)
    assert mean.item() == 0.9 and x.grad.tolist() == [[-0.1], [0.1]]


def test_gradients_are_finite_at_the_edges():
    zeros, chances, large = leaf([[0.0, 0.0]]), leaf([0.0, 1.0, 0.0, 1.0]), leaf([500.0, -500.0])
    F.normalize(zeros, eps=0.5).sum().backward()
    assert zeros.grad.tolist() == [[2, 2]]
    losses = F.binary_cross_entropy(chances, [0.0, 1.0, 1.0, 0.0], reduction="none")
    losses.backward()
    assert losses.tolist() == [0, 0, 100, 100] and np.isfinite(chances.grad.numpy()).all()
    (F.elu(large) + F.mish(large) + F.logsigmoid(large)).sum().backward()
    assert large.grad.tolist() == [2, 1]
    assert F.kl_div([-1.0, -2.0], [0.0, 1.0], reduction="sum").item() == 2


def test_relu6_has_no_gradient_on_its_bounds():
    x = leaf([0.0, 3.0, 6.0])
    F.relu6(x).backward()
    assert x.grad.tolist() == [0, 1, 0]


def test_ignored_rows_count_for_nothing_whatever_they_hold():
    x = leaf([[np.nan, np.inf], [0.0, 0.0]])
    loss = F.cross_entropy(x, [-100, 1])
    loss.backward()
    assert_allclose(loss.item(), np.log(2), rtol=1e-6)
    assert x.grad.tolist() == [[0, 0], [0.5, -0.5]]

    x.grad = None
    loss = F.cross_entropy(x, [-100, -100])
    loss.backward()
    assert np.isnan(loss.item()) and not x.grad.numpy().any()


def test_a_half_precision_loss_is_summed_in_float32():
    loss = F.cross_entropy(
        ambi.zeros((70_000, 4), dtype="float16"), ambi.zeros(70_000, dtype="int8")
    )
    assert loss.dtype == ambi.float16 and loss.item() == np.float16(np.log(4))


@both_modes
@pytest.mark.parametrize("function", [F.cross_entropy, F.nll_loss])
@pytest.mark.parametrize("weight", [None, [1.0, 2.0, 3.0]])
def test_a_label_that_is_no_class_is_an_index_error(wrap, function, weight):
    loss = wrap(lambda x, labels: function(x * 2, labels, weight))
    for label in (3, -1, 2**40):
        with pytest.raises(IndexError, match=f"label {label} is out of range for 3 classes"):
            loss(ambi.ones((2, 3)), ambi.asarray([0, label]))


def test_a_query_masked_by_a_large_number_attends_evenly_in_both_passes():
    value = leaf(noise(4, 2))
    y = attend(noise(1, 3), noise(4, 3), value, ambi.full((1, 4), -1e30))
    y.backward()
    assert_allclose(y.numpy()[0], value.numpy().mean(0), atol=1e-6)
    assert_allclose(value.grad.numpy(), 0.25, rtol=1e-6)


def test_attention_drops_weights_and_scales_up_the_rest():
    query, key, value = noise(40, 3), noise(50, 3), ambi.eye(50)
    weights = attend(query, key, value, is_causal=True).numpy()
    dropped = attend(query, key, value, dropout_p=0.25, is_causal=True).numpy()
    assert 0.65 < (dropped != 0).sum() / (weights != 0).sum() < 0.85
    assert_allclose(dropped, np.where(dropped != 0, weights / 0.75, 0), rtol=1e-4)


def test_every_size_may_be_symbolic():
    def loss(x, labels):
        x = F.layer_norm(attend(x, x, x, is_causal=True) + x, x.shape[-1:])
        x = F.batch_norm(F.group_norm(x, 1), None, None, training=True)
        return F.cross_entropy(F.softmax(x, 1), labels, label_smoothing=0.1)

    specs = [ambi.TensorSpec(("n", "t", "w"), "float32"), ambi.TensorSpec(("n", "w"), "int64")]
    static = ambi.to_static(loss, input_spec=specs)
    for batch, length, width in [(2, 3, 4), (3, 5, 7), (4, 70, 9)]:
        eager_x, static_x = (leaf(noise(batch, length, width)) for _ in range(2))
        labels = ambi.ones((batch, width), dtype="int64")
        loss(eager_x, labels).backward()
        static(static_x, labels).backward()
        assert_allclose(static_x.grad.numpy(), eager_x.grad.numpy(), atol=1e-6)
    assert static.capture_count == 1


def test_a_regression_loss_warns_when_it_broadcasts():
    with pytest.warns(Warning, match=r"mse_loss.*\(3, 1\).*\(3,\)"):
        F.mse_loss(ambi.ones((3, 1)), ambi.ones(3))


def test_the_moments_of_a_dead_unit_never_linger_as_subnormals():
    parameter = nn.Parameter(ambi.ones(40))
    optimizer = optim.Adam([parameter], betas=(0.9, 0.9))
    for step in range(1000):
        parameter.grad = ambi.full(40, float(step == 0))
        optimizer.step()
    state = optimizer.state[parameter]
    assert not state["exp_avg"].numpy().any() and not state["exp_avg_sq"].numpy().any()


X = ambi.ones((2, 4))
LABELS = ambi.zeros(2, dtype="int64")

ERRORS = [
    (lambda: F.softmax(X, 2), IndexError, "softmax.*axis 2"),
    (lambda: F.softmax(X * 1j), TypeError, "softmax.*complex64"),
    (lambda: F.elu(X * 1j), TypeError, "elu.*complex64"),
    (lambda: F.gelu(X, "fast"), ValueError, "gelu.*tanh"),
    (lambda: F.hardtanh(X, 1, 0), ValueError, "min_val 1 is above max_val 0"),
    (lambda: F.glu(X[:, :3]), ValueError, "size 3"),
    (lambda: F.layer_norm(X, 2), ValueError, r"layer_norm.*\(2,\).*\(2, 4\)"),
    (lambda: F.layer_norm(X, (1, 2, 4)), ValueError, "normalized_shape"),
    (lambda: F.layer_norm(X, ()), ValueError, "normalized_shape"),
    (lambda: F.rms_norm(X, 4, X), ValueError, r"rms_norm: weight must have shape \(4,\)"),
    (lambda: F.group_norm(X, 3), ValueError, "4 channels do not divide into 3 groups"),
    (lambda: F.group_norm(X, 0), ValueError, "0 groups"),
    (lambda: F.group_norm(X[0], 1), ValueError, "batch, channels"),
    (lambda: F.batch_norm(X, None, None), ValueError, "running_mean"),
    (lambda: F.batch_norm(X, X[:, 0], X[0]), ValueError, r"running_mean must have shape \(4,\)"),
    (lambda: F.batch_norm(X[:1], None, None, training=True), ValueError, "more than one value"),
    (lambda: F.normalize(X, p=0), ValueError, "must be positive"),
    (lambda: F.cross_entropy(X, LABELS[:1]), ValueError, r"must have shape \(2,\), not \(1,\)"),
    (lambda: F.cross_entropy(X, X[:, 0]), ValueError, "integer dtype"),
    (lambda: F.cross_entropy(X, LABELS, X), ValueError, r"weight must have shape \(4,\)"),
    (lambda: F.cross_entropy(X[:, :0], LABELS), ValueError, "at least one class"),
    (lambda: F.cross_entropy(X[0, 0], LABELS[0]), ValueError, "batch, classes"),
    (lambda: F.cross_entropy(X, LABELS, label_smoothing=2), ValueError, "between 0 and 1"),
    (lambda: F.cross_entropy(X, X, ignore_index=0), ValueError, "ignore_index"),
    (lambda: F.cross_entropy(X, LABELS, reduction="max"), ValueError, "mean"),
    (lambda: F.nll_loss(X, X[:, 0]), TypeError, "nll_loss.*float32"),
    (lambda: F.mse_loss(X, X.T), ValueError, r"mse_loss.*\(2, 4\).*\(4, 2\)"),
    (lambda: F.smooth_l1_loss(X, X, beta=-1), ValueError, "beta"),
    (lambda: F.binary_cross_entropy(X, X[0]), ValueError, "target must have shape"),
    (lambda: F.binary_cross_entropy([0.5, 2.0], [1.0, 1.0]), ValueError, "2 is outside"),
    (
        lambda: ambi.to_static(F.binary_cross_entropy)(-ambi.ones(3, "float64"), ambi.ones(3)),
        ValueError,
        "-1 is outside",
    ),
    (lambda: F.binary_cross_entropy_with_logits(X[0], X[0], X), ValueError, "weight must have"),
    (lambda: attend(X, X.T, X), ValueError, r"\(2, 4\), \(4, 2\) and \(2, 4\)"),
    (lambda: attend(X[0], X, X), ValueError, "queries, width"),
    (lambda: attend(X, X, X, X), ValueError, "attn_mask"),
    (lambda: attend(X, X, X, LABELS), TypeError, "bool or floating"),
    (lambda: attend(X, X, X, dropout_p=-1), ValueError, "dropout_p"),
]


@pytest.mark.parametrize("call, kind, message", ERRORS, ids=[case[2] for case in ERRORS])
def test_errors_name_the_fault(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
