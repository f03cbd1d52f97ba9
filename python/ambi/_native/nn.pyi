# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "batch_norm",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv1d",
    "conv2d",
    "conv_transpose2d",
    "cosine_similarity",
    "cross_entropy",
    "dropout",
    "elu",
    "embedding",
    "gelu",
    "glu",
    "group_norm",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "huber_loss",
    "interpolate",
    "kl_div",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "logsigmoid",
    "max_pool1d",
    "max_pool2d",
    "mish",
    "mse_loss",
    "nll_loss",
    "normalize",
    "one_hot",
    "pad",
    "prelu",
    "relu",
    "relu6",
    "rms_norm",
    "scaled_dot_product_attention",
    "sigmoid",
    "silu",
    "smooth_l1_loss",
    "softmax",
    "softplus",
    "tanh",
]

def adaptive_avg_pool1d(input: Any, output_size: Any) -> Tensor:
    """The means of windows that are sized to give `output_size`."""
def adaptive_avg_pool2d(input: Any, output_size: Any) -> Tensor:
    """The means of windows that are sized to give `output_size`, in which None keeps a size."""
@overload
def adaptive_max_pool1d(input: Any, output_size: Any, return_indices: Literal[False] = False) -> Tensor:
    """The maxima of windows that are sized to give `output_size`."""
@overload
def adaptive_max_pool1d(input: Any, output_size: Any, return_indices: Any = False) -> tuple[Tensor, Tensor]:
    """The maxima of windows that are sized to give `output_size`."""
@overload
def adaptive_max_pool2d(input: Any, output_size: Any, return_indices: Literal[False] = False) -> Tensor:
    """The maxima of windows that are sized to give `output_size`, in which None keeps a size."""
@overload
def adaptive_max_pool2d(input: Any, output_size: Any, return_indices: Any = False) -> tuple[Tensor, Tensor]:
    """The maxima of windows that are sized to give `output_size`, in which None keeps a size."""
def avg_pool1d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: Any = False, count_include_pad: Any = True) -> Tensor:
    """The mean of each window. The stride defaults to the kernel's size."""
def avg_pool2d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: Any = False, count_include_pad: Any = True, divisor_override: Any = None) -> Tensor:
    """The mean of each window. The stride defaults to the kernel's size."""
def batch_norm(input: Any, running_mean: Any, running_var: Any, weight: Any = None, bias: Any = None, training: Any = False, momentum: Any = 0.1, eps: Any = 1e-05) -> Tensor:
    """Normalises each channel of [batch, channels, ...]. Training uses the batch's statistics, and updates the running ones in place."""
def binary_cross_entropy(input: Any, target: Any, weight: Any = None, *, reduction: Any = 'mean') -> Tensor:
    """The loss of probabilities against targets in [0, 1]."""
def binary_cross_entropy_with_logits(input: Any, target: Any, weight: Any = None, *, reduction: Any = 'mean', pos_weight: Any = None) -> Tensor:
    """The loss of logits against targets in [0, 1]."""
def conv1d(input: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Any = 1) -> Tensor:
    """Convolves (batch, in, length) with a weight of (out, in / groups, length)."""
def conv2d(input: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Any = 1) -> Tensor:
    """Convolves (batch, in, height, width) with a weight of (out, in / groups, height, width)."""
def conv_transpose2d(input: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, groups: Any = 1, dilation: Any = 1) -> Tensor:
    """The gradient of conv2d for its input. The weight is (in, out / groups, height, width)."""
def cosine_similarity(x1: Any, x2: Any, axis: _Sizes | None = 1, eps: Any = 1e-08) -> Tensor:
    """The cosine of the angle between the vectors along an axis, whose norms are at least eps."""
def cross_entropy(input: Any, target: Any, weight: Any = None, *, ignore_index: Any = -100, reduction: Any = 'mean', label_smoothing: Any = 0.0) -> Tensor:
    """The loss of logits [batch, classes, ...] against integer labels or probabilities."""
def dropout(input: Any, p: Any = 0.5, training: Any = True) -> Tensor:
    """In training, zeroes each element with probability `p` and divides the others by 1 - p."""
def elu(input: Any, alpha: Any = 1.0) -> Tensor:
    """x where it is positive, and alpha (exp(x) - 1) elsewhere."""
def embedding(input: Any, weight: Any, padding_idx: Any = None) -> Tensor:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient."""
def gelu(input: Any, approximate: Any = 'none') -> Tensor:
    """x times the normal distribution function of x, or its approximation by 'tanh'."""
def glu(input: Any, axis: _Sizes | None = -1) -> Tensor:
    """The first half of an axis times the sigmoid of the second."""
def group_norm(input: Any, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-05) -> Tensor:
    """Normalises each group of channels in each sample of [batch, channels, ...]."""
def hardsigmoid(input: Any) -> Tensor:
    """relu6(x + 3) / 6."""
def hardswish(input: Any) -> Tensor:
    """x * hardsigmoid(x)."""
def hardtanh(input: Any, min_val: Any = -1.0, max_val: Any = 1.0) -> Tensor:
    """x clipped to [min_val, max_val]."""
def huber_loss(input: Any, target: Any, reduction: Any = 'mean', delta: Any = 1.0) -> Tensor:
    """Half the squared error, made linear above delta."""
def interpolate(input: Any, size: Any = None, scale_factor: Any = None, mode: Any = 'nearest', align_corners: Any = None) -> Tensor:
    """Resizes the axes that follow the batch and the channels.

    `mode` is 'nearest', 'linear', 'bilinear' or 'trilinear'."""
def kl_div(input: Any, target: Any, *, reduction: Any = 'mean', log_target: Any = False) -> Tensor:
    """The Kullback-Leibler divergence of the target from log-probabilities. 'batchmean' is the reduction that matches its definition."""
def l1_loss(input: Any, target: Any, *, reduction: Any = 'mean') -> Tensor:
    """The absolute error."""
def layer_norm(input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-05) -> Tensor:
    """Gives the last axes zero mean and unit variance, then scales and shifts them."""
def leaky_relu(input: Any, negative_slope: Any = 0.01) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere."""
def linear(input: Any, weight: Any, bias: Any = None) -> Tensor:
    """input @ weight.T + bias."""
def log_softmax(input: Any, axis: _Sizes | None = -1) -> Tensor:
    """The logarithm of softmax, computed without overflow."""
def logsigmoid(input: Any) -> Tensor:
    """log(sigmoid(x)), computed without underflow."""
@overload
def max_pool1d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: Any = False, return_indices: Literal[False] = False) -> Tensor:
    """The maximum of each window. The stride defaults to the kernel's size."""
@overload
def max_pool1d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: Any = False, return_indices: Any = False) -> tuple[Tensor, Tensor]:
    """The maximum of each window. The stride defaults to the kernel's size."""
@overload
def max_pool2d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: Any = False, return_indices: Literal[False] = False) -> Tensor:
    """The maximum of each window. The stride defaults to the kernel's size."""
@overload
def max_pool2d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: Any = False, return_indices: Any = False) -> tuple[Tensor, Tensor]:
    """The maximum of each window. The stride defaults to the kernel's size."""
def mish(input: Any) -> Tensor:
    """x * tanh(softplus(x))."""
def mse_loss(input: Any, target: Any, *, reduction: Any = 'mean') -> Tensor:
    """The squared error."""
def nll_loss(input: Any, target: Any, weight: Any = None, *, ignore_index: Any = -100, reduction: Any = 'mean') -> Tensor:
    """The loss of log-probabilities [batch, classes, ...] against integer labels."""
def normalize(input: Any, p: Any = 2.0, axis: _Sizes | None = 1, eps: Any = 1e-12) -> Tensor:
    """Divides by the p-norm along an axis."""
def one_hot(indices: Any, num_classes: Any, *, dtype: _DTypeLike = None) -> Tensor:
    """Adds a last axis that holds 1 at each index and 0 elsewhere, by default as int64."""
def pad(input: Any, pad: Any, mode: Any = 'constant', value: Any = None) -> Tensor:
    """Pads by pairs of widths, the last axis's first. A negative width crops.

    `mode` is 'constant', 'reflect', 'replicate' or 'circular'."""
def prelu(input: Any, weight: Any) -> Tensor:
    """x where it is positive, and weight * x elsewhere, with one weight or one a channel."""
def relu(input: Any) -> Tensor:
    """max(input, 0)."""
def relu6(input: Any) -> Tensor:
    """x clipped to [0, 6]."""
def rms_norm(input: Any, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Tensor:
    """Divides the last axes by their root mean square, then scales them."""
def scaled_dot_product_attention(query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: Any = 0.0, is_causal: Any = False, scale: Any = None) -> Tensor:
    """softmax(scale * query @ key.mT + attn_mask) @ value. A bool mask is true where a query sees a key, and a query that sees none gives zeros."""
def sigmoid(input: Any) -> Tensor:
    """1 / (1 + exp(-input))."""
def silu(input: Any) -> Tensor:
    """input * sigmoid(input)."""
def smooth_l1_loss(input: Any, target: Any, *, reduction: Any = 'mean', beta: Any = 1.0) -> Tensor:
    """The absolute error, made quadratic below beta."""
def softmax(input: Any, axis: _Sizes | None = -1) -> Tensor:
    """Exponentials that sum to one along an axis."""
def softplus(input: Any, beta: Any = 1.0) -> Tensor:
    """log(1 + exp(beta x)) / beta."""
def tanh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The hyperbolic tangent."""
