"""Activations, normalisation, attention and losses."""

import math
from functools import partial

import numpy as np
from table import Input, Row

import ambi.nn.functional as F


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def softplus(x):
    return np.logaddexp(0, x)


def gelu(x):
    return x * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2


def gelu_tanh(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


ACTIVATIONS = {
    "gelu": (F.gelu, gelu),
    "gelu_tanh": (partial(F.gelu, approximate="tanh"), gelu_tanh),
    "softplus": (partial(F.softplus, beta=2.5), lambda x: softplus(2.5 * x) / 2.5),
    "leaky_relu": (partial(F.leaky_relu, negative_slope=0.2), lambda x: np.maximum(x, 0.2 * x)),
    "elu": (partial(F.elu, alpha=1.5), lambda x: np.where(x > 0, x, 1.5 * np.expm1(x))),
    "relu6": (F.relu6, lambda x: np.clip(x, 0, 6)),
    "hardtanh": (partial(F.hardtanh, min_val=-2, max_val=3), lambda x: np.clip(x, -2, 3)),
    "hardsigmoid": (F.hardsigmoid, lambda x: np.clip(x / 6 + 0.5, 0, 1)),
    "hardswish": (F.hardswish, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    "mish": (F.mish, lambda x: x * np.tanh(softplus(x))),
    "logsigmoid": (F.logsigmoid, lambda x: -softplus(-x)),
    "softmax": (F.softmax, lambda x: softmax(x.reshape(x.shape or 1)).reshape(x.shape)),
    "log_softmax": (F.log_softmax, lambda x: log_softmax(x.reshape(x.shape or 1)).reshape(x.shape)),
}

ROWS = [
    Row(name, function, reference, [Input((3, 37), -8, 8)], empty=[0], scalar=True)
    for name, (function, reference) in ACTIVATIONS.items()
]
ROWS += [
    Row("softmax_first", partial(F.softmax, axis=0), partial(softmax, axis=0),
        [Input((5, 2, 3))], empty=[0]),
    Row("log_softmax_middle", partial(F.log_softmax, axis=1), partial(log_softmax, axis=1),
        [Input((2, 5, 3))], empty=[0]),
    Row("softmax_of_product", lambda x, y: F.softmax(x * y), lambda x, y: softmax(x * y),
        [Input((4, 21)), Input((21,))], dtypes=("float32", "float64")),
    Row("prelu", F.prelu, lambda x, w: np.where(x > 0, x, w[:, None] * x),
        [Input((2, 3, 5)), Input((3,))], empty=[0]),
    Row("prelu_shared", F.prelu, lambda x, w: np.where(x > 0, x, w * x),
        [Input((7,)), Input(())], empty=[0]),
    Row("glu", partial(F.glu, axis=1), lambda x: x[:, :2] / (1 + np.exp(-x[:, 2:])),
        [Input((3, 4, 2))], empty=[0]),
]  # fmt: skip


def standardize(x, axes):
    count = math.prod(x.shape[axis] for axis in axes)
    centered = x - x.sum(axes, keepdims=True) / count
    return centered / np.sqrt((centered**2).sum(axes, keepdims=True) / count + 1e-5)


def group_norm(x, weight, bias):
    groups = standardize(x.reshape(len(x), 2, 15), (2,))
    return groups.reshape(x.shape) * weight[:, None] + bias[:, None]


def batch_norm_eval(x, mean, variance, weight, bias):
    return ((x.T - mean[:, None]) * (weight / np.sqrt(variance + 1e-5))[:, None] + bias[:, None]).T


def cosine_similarity(x, y):
    return (x * y).sum(1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y)


def normalize(p):
    def reference(x):
        return x / np.linalg.norm(x, p, axis=1, keepdims=True)

    return Row(
        f"normalize_{p}", partial(F.normalize, p=p), reference, [Input((3, 5, 2))], empty=[0]
    )


ROWS += [
    Row("layer_norm", lambda x, w, b: F.layer_norm(x, (37,), w, b),
        lambda x, w, b: standardize(x, (2,)) * w + b,
        [Input((2, 3, 37)), Input((37,)), Input((37,))], empty=[0]),
    Row("layer_norm_plain", lambda x: F.layer_norm(x, 5), lambda x: standardize(x, (0,)),
        [Input((5,))]),
    Row("layer_norm_bias", lambda x, b: F.layer_norm(x, (3, 4), bias=b),
        lambda x, b: standardize(x, (1, 2)) + b, [Input((2, 3, 4)), Input((3, 4))], empty=[0]),
    Row("layer_norm_of_sum", lambda x, y, w: F.layer_norm(x + y, 21, w),
        lambda x, y, w: standardize(x + y, (1,)) * w,
        [Input((4, 21)), Input((21,)), Input((21,))], dtypes=("float32", "float64")),
    Row("rms_norm", lambda x, w: F.rms_norm(x, 19, w, eps=1e-3),
        lambda x, w: x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-3) * w,
        [Input((4, 19)), Input((19,))], empty=[0]),
    Row("group_norm", lambda x, w, b: F.group_norm(x, 2, w, b), group_norm,
        [Input((3, 6, 5)), Input((6,)), Input((6,))], empty=[0]),
    Row("batch_norm", lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True),
        lambda x, w, b: standardize(x, (0, 2, 3)) * w[:, None, None] + b[:, None, None],
        [Input((4, 3, 2, 5)), Input((3,)), Input((3,))], empty=[0]),
    Row("batch_norm_flat", lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: standardize(x, (0,)), [Input((6, 3))], empty=[0]),
    Row("batch_norm_eval", F.batch_norm, batch_norm_eval,
        [Input((4, 3, 5)), Input((3,)), Input((3,), 0.5, 2), Input((3,)), Input((3,))], empty=[0]),
    *map(normalize, [1, 2, 3, math.inf]),
    Row("cosine_similarity", F.cosine_similarity, cosine_similarity, [Input((3, 5)), Input((5,))],
        empty=[0]),
]  # fmt: skip


def attention(query, key, value, mask=None, is_causal=False, scale=None):
    scores = query @ key.swapaxes(-1, -2) * (scale or query.shape[-1] ** -0.5)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    return np.nan_to_num(softmax(scores)) @ value


def attend(name, shapes, mask=(), empty=(), **options):
    inputs = [*(Input(shape, -1.5, 1.5) for shape in shapes), *mask]
    function = partial(F.scaled_dot_product_attention, **options)
    return Row(name, function, partial(attention, **options), inputs, empty=empty)


SEEN = np.arange(5)[:, None] * np.arange(7) % 3 != 0  # the first query sees nothing

ROWS += [
    attend("attention", [(2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 6)], empty=[0, 1, 2]),
    attend("attention_no_heads", [(1, 4), (7, 4), (7, 3)], empty=[1, 2], scale=0.3),
    attend("attention_causal", [(2, 70, 8), (2, 67, 8), (2, 67, 5)], is_causal=True),
    attend("attention_shared_keys", [(2, 3, 5, 4), (2, 1, 7, 4), (7, 6)], [SEEN]),
    attend("attention_bias", [(2, 5, 4), (2, 7, 4), (2, 7, 6)], [Input((2, 1, 7))], is_causal=True),
]


def reduce(losses, reduction="mean"):
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](losses)


def soft_loss(logs, target, weight=1.0, label_smoothing=0.0):
    """Both have the classes last."""
    target = target * (1 - label_smoothing) + label_smoothing / logs.shape[-1]
    return -(logs * target * weight).sum(-1)


def nll_loss(logs, labels, weight=1.0, ignore_index=-100, reduction="mean", label_smoothing=0.0):
    logs = np.moveaxis(logs, min(1, logs.ndim - 1), -1)
    counted = labels != ignore_index
    hits = (labels[..., None] == np.arange(logs.shape[-1])) * counted[..., None]
    losses = soft_loss(logs, hits, weight, label_smoothing) * counted
    return (
        losses.sum() / (hits * weight).sum() if reduction == "mean" else reduce(losses, reduction)
    )


def cross_entropy(x, target, weight=1.0, **options):
    logs = log_softmax(x, min(1, x.ndim - 1))
    if target.dtype.kind != "f":
        return nll_loss(logs, target, weight, **options)
    return soft_loss(np.moveaxis(logs, 1, -1), np.moveaxis(target, 1, -1), weight, **options).mean()


def huber_loss(x, target, delta):
    gap = np.abs(x - target)
    return np.where(gap < delta, gap**2 / 2, delta * (gap - delta / 2)).mean()


def smooth_l1_loss(x, target, beta):
    gap = np.abs(x - target)
    return np.where(gap < beta, gap**2 / 2 / beta, gap - beta / 2).mean()


def binary_loss(p, target, weight, positive_weight=1):
    return -(weight * (positive_weight * target * np.log(p) + (1 - target) * np.log1p(-p))).mean()


def loss(name, function, reference, inputs, empty=(), **options):
    return Row(
        name, partial(function, **options), partial(reference, **options), inputs, empty=empty
    )


def labels(*shape, dtype="int64"):
    return Input(shape, 0, 5, dtype)


WEIGHT = Input((5,), 0.5, 2)
PAIR = [Input((3, 5)), Input((3, 5))]
CHANCES = Input((3, 5), 0.05, 0.95)

ROWS += [
    loss("cross_entropy", F.cross_entropy, cross_entropy, [Input((9, 37)), labels(9)]),
    loss("cross_entropy_one", F.cross_entropy, cross_entropy, [Input((5,)), labels()]),
    loss("cross_entropy_smooth", F.cross_entropy, cross_entropy,
         [Input((9, 5)), labels(9, dtype="uint8")], label_smoothing=0.2, ignore_index=2),
    loss("cross_entropy_pixels", F.cross_entropy, cross_entropy,
         [Input((2, 5, 3, 4)), labels(2, 3, 4)], [0, 1], reduction="none", ignore_index=0),
    loss("cross_entropy_weighted", F.cross_entropy, cross_entropy,
         [Input((4, 5, 3)), labels(4, 3), WEIGHT], label_smoothing=0.1, ignore_index=1),
    loss("cross_entropy_soft", F.cross_entropy, cross_entropy,
         [Input((4, 5, 3)), Input((4, 5, 3), 0, 1), WEIGHT], label_smoothing=0.1),
    loss("nll_loss", F.nll_loss, nll_loss, [Input((9, 5), -4, 0), labels(9), WEIGHT], [0, 1],
         reduction="sum", ignore_index=3),
    Row("mse_loss", F.mse_loss, lambda x, y: ((x - y) ** 2).mean(), PAIR, scalar=True),
    Row("l1_loss", partial(F.l1_loss, reduction="sum"), lambda x, y: np.abs(x - y).sum(), PAIR,
        empty=[0, 1]),
    loss("smooth_l1_loss", F.smooth_l1_loss, smooth_l1_loss, PAIR, beta=1.5),
    loss("huber_loss", F.huber_loss, huber_loss, PAIR, delta=1.5),
    Row("binary_cross_entropy", F.binary_cross_entropy, binary_loss, [CHANCES, CHANCES, WEIGHT]),
    Row("binary_cross_entropy_with_logits",
        lambda x, t, w, p: F.binary_cross_entropy_with_logits(x, t, w, pos_weight=p),
        lambda x, t, w, p: binary_loss(1 / (1 + np.exp(-x)), t, w, p),
        [Input((3, 5)), CHANCES, WEIGHT, WEIGHT]),
    Row("kl_div", partial(F.kl_div, reduction="batchmean"),
        lambda x, t: (t * (np.log(t) - x)).sum() / 3, [Input((3, 5), -4, -1), CHANCES]),
    Row("kl_div_of_logs", partial(F.kl_div, reduction="none", log_target=True),
        lambda x, t: np.exp(t) * (t - x), PAIR, empty=[0, 1], scalar=True),
]  # fmt: skip
