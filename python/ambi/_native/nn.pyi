# Written by tools/stubs.py.
# mypy: disable-error-code="misc, override"
from typing import Any

from ambi._native import Tensor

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

def adaptive_avg_pool1d(input: Any, output_size: Any) -> Tensor: ...
def adaptive_avg_pool2d(input: Any, output_size: Any) -> Tensor: ...
def adaptive_max_pool1d(input: Any, output_size: Any, return_indices: Any = False) -> Any: ...
def adaptive_max_pool2d(input: Any, output_size: Any, return_indices: Any = False) -> Any: ...
def avg_pool1d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: Any = False,
    count_include_pad: Any = True,
) -> Tensor: ...
def avg_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: Any = False,
    count_include_pad: Any = True,
    divisor_override: Any = None,
) -> Tensor: ...
def batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: Any = False,
    momentum: Any = 0.1,
    eps: Any = 1e-05,
) -> Tensor: ...
def binary_cross_entropy(
    input: Any, target: Any, weight: Any = None, *, reduction: Any = "mean"
) -> Tensor: ...
def binary_cross_entropy_with_logits(
    input: Any, target: Any, weight: Any = None, *, reduction: Any = "mean", pos_weight: Any = None
) -> Tensor: ...
def conv1d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Tensor: ...
def conv2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Tensor: ...
def conv_transpose2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Tensor: ...
def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: Any = -100,
    reduction: Any = "mean",
    label_smoothing: Any = 0.0,
) -> Tensor: ...
def dropout(input: Any, p: Any = 0.5, training: Any = True) -> Tensor: ...
def elu(input: Any, alpha: Any = 1.0) -> Tensor: ...
def embedding(input: Any, weight: Any, padding_idx: Any = None) -> Tensor: ...
def gelu(input: Any, approximate: Any = "none") -> Tensor: ...
def glu(input: Any, axis: Any = -1) -> Tensor: ...
def group_norm(
    input: Any, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-05
) -> Tensor: ...
def hardsigmoid(input: Any) -> Tensor: ...
def hardswish(input: Any) -> Tensor: ...
def hardtanh(input: Any, min_val: Any = -1.0, max_val: Any = 1.0) -> Tensor: ...
def interpolate(
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
) -> Tensor: ...
def kl_div(
    input: Any, target: Any, *, reduction: Any = "mean", log_target: Any = False
) -> Tensor: ...
def l1_loss(input: Any, target: Any, *, reduction: Any = "mean") -> Tensor: ...
def layer_norm(
    input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-05
) -> Tensor: ...
def leaky_relu(input: Any, negative_slope: Any = 0.01) -> Tensor: ...
def linear(input: Any, weight: Any, bias: Any = None) -> Tensor: ...
def log_softmax(input: Any, axis: Any = -1) -> Tensor: ...
def logsigmoid(input: Any) -> Tensor: ...
def max_pool1d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    return_indices: Any = False,
) -> Any: ...
def max_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    return_indices: Any = False,
) -> Any: ...
def mish(input: Any) -> Tensor: ...
def mse_loss(input: Any, target: Any, *, reduction: Any = "mean") -> Tensor: ...
def nll_loss(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: Any = -100,
    reduction: Any = "mean",
) -> Tensor: ...
def normalize(input: Any, p: Any = 2.0, axis: Any = 1, eps: Any = 1e-12) -> Tensor: ...
def one_hot(indices: Any, num_classes: Any, *, dtype: Any = None) -> Tensor: ...
def pad(input: Any, pad: Any, mode: Any = "constant", value: Any = None) -> Tensor: ...
def relu(input: Any) -> Tensor: ...
def relu6(input: Any) -> Tensor: ...
def rms_norm(input: Any, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Tensor: ...
def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: Any = 0.0,
    is_causal: Any = False,
    scale: Any = None,
) -> Tensor: ...
def sigmoid(input: Any) -> Tensor: ...
def silu(input: Any) -> Tensor: ...
def smooth_l1_loss(
    input: Any, target: Any, *, reduction: Any = "mean", beta: Any = 1.0
) -> Tensor: ...
def softmax(input: Any, axis: Any = -1) -> Tensor: ...
def softplus(input: Any, beta: Any = 1.0) -> Tensor: ...
def tanh(x: Any, /, out: Any = None) -> Tensor: ...
