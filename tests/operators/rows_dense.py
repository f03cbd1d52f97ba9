"""Linear layers, convolution and pooling."""

from functools import partial

import numpy as np
from table import Input, Row

import ambi.nn.functional as F


def pair(option):
    return option if isinstance(option, tuple) else (option, option)


def windows(x, size, stride, dilation):
    """[..., height, width, kernel height, kernel width]"""
    span = [(k - 1) * d + 1 for k, d in zip(size, dilation, strict=True)]
    every = np.lib.stride_tricks.sliding_window_view(x, span, axis=(-2, -1))
    return every[..., :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def pad(x, widths, value=0.0):
    return np.pad(x, [(0, 0)] * (x.ndim - 2) + list(widths), constant_values=value)


def conv2d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    size, dilation = weight.shape[2:], pair(dilation)
    if padding == "same":
        totals = [(k - 1) * d for k, d in zip(size, dilation, strict=True)]
        widths = [(total // 2, total - total // 2) for total in totals]
    else:
        widths = [(p, p) for p in pair(0 if padding == "valid" else padding)]
    patches = np.split(windows(pad(x, widths), size, pair(stride), dilation), groups, axis=-5)
    parts = zip(patches, np.split(weight, groups), strict=True)
    y = np.concatenate([np.einsum("...chwij,ocij->...ohw", *part) for part in parts], axis=-3)
    return y if bias is None else y + bias[:, None, None]


def conv_transpose2d(
    x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1
):
    """A full convolution of the input, spread out by the stride, with the mirrored weight."""
    stride, (top, left) = pair(stride), pair(padding)
    height, width = ((n - 1) * s + 1 for n, s in zip(x.shape[-2:], stride, strict=True))
    spread = np.zeros((*x.shape[:-2], height, width))
    spread[..., :: stride[0], :: stride[1]] = x
    reach = [(k - 1) * d for k, d in zip(weight.shape[2:], pair(dilation), strict=True)]
    widths = [(r, r + extra) for r, extra in zip(reach, pair(output_padding), strict=True)]
    mirrored = np.concatenate([w.swapaxes(0, 1) for w in np.split(weight, groups)])[..., ::-1, ::-1]
    y = conv2d(pad(spread, widths), mirrored, bias, dilation=dilation, groups=groups)
    return y[..., top : y.shape[-2] - top, left : y.shape[-1] - left]


def pool_windows(x, fill, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    """Padding holds `fill`, and what overhangs it holds NaN."""
    stride, padding = pair(stride or kernel_size), pair(padding)
    padded = pad(x, [(p, p) for p in padding], fill)
    if ceil_mode:
        padded = pad(padded, [(0, s - 1) for s in stride], np.nan)
    rows, columns = (
        -(-(n + p) // s) for n, p, s in zip(x.shape[-2:], padding, stride, strict=True)
    )
    return windows(padded, pair(kernel_size), stride, pair(dilation))[..., :rows, :columns, :, :]


def max_pool2d(x, **options):
    return np.nanmax(pool_windows(x, -np.inf, **options), axis=(-2, -1))


def avg_pool2d(x, count_include_pad=True, divisor_override=None, **options):
    values = pool_windows(x, 0.0 if count_include_pad else np.nan, **options)
    return np.nansum(values, (-2, -1)) / (divisor_override or np.sum(~np.isnan(values), (-2, -1)))


def adaptive(reduce, x, output_size):
    for axis, count in zip((-2, -1), pair(output_size), strict=True):
        length = x.shape[axis]
        count = count or length
        spans = [range(i * length // count, -(-(i + 1) * length // count)) for i in range(count)]
        x = np.concatenate([reduce(x.take(s, axis), axis, keepdims=True) for s in spans], axis)
    return x


def along_a_line(reference):
    """The 1-D form of a 2-D reference."""

    def wrapped(*arrays, **options):
        for name in options.keys() & {"kernel_size", "stride", "dilation", "output_size"}:
            options[name] = (1, options[name])
        if isinstance(options.get("padding"), int):
            options["padding"] = (0, options["padding"])
        images = [a[..., None, :] if a.ndim > 1 else a for a in arrays]
        return reference(*images, **options)[..., 0, :]

    return wrapped


REFERENCES = {
    "conv2d": conv2d,
    "conv_transpose2d": conv_transpose2d,
    "max_pool2d": max_pool2d,
    "avg_pool2d": avg_pool2d,
    "adaptive_max_pool2d": partial(adaptive, np.max),
    "adaptive_avg_pool2d": partial(adaptive, np.mean),
}
REFERENCES |= {name.replace("2d", "1d"): along_a_line(f) for name, f in REFERENCES.items()}


def layer(label, *shapes, batched=True, **options):
    name = label.split("-")[0]
    function, reference = partial(getattr(F, name), **options), partial(REFERENCES[name], **options)
    return Row(label, function, reference, [Input(s) for s in shapes], empty=[0] * batched)


def linear(x, weight, bias=0):
    return x @ weight.T + bias


ROWS = [
    Row("linear", F.linear, linear, [Input((3, 4)), Input((5, 4)), Input((5,))], empty=[0]),
    Row("linear-stack", F.linear, linear, [Input((2, 3, 4)), Input((2, 4))], empty=[0]),
    Row("linear-vector", F.linear, linear, [Input((4,)), Input((3, 4)), Input((3,))]),
    layer("conv1d", (2, 2, 7), (3, 2, 3), (3,), stride=2, padding=1),
    layer("conv1d-same", (2, 6), (2, 1, 4), padding="same", groups=2, batched=False),
    layer("conv2d", (2, 2, 4, 4), (3, 2, 3, 3), (3,), padding=1),
    layer("conv2d-valid", (5, 3, 4), (2, 5, 2, 2), (2,), padding="valid", batched=False),
    layer("conv2d-same", (1, 2, 4, 5), (2, 2, 2, 3), padding="same", dilation=(1, 2)),
    layer("conv2d-groups", (1, 4, 5, 4), (6, 2, 2, 2), stride=(2, 1), padding=(0, 2), groups=2),
    layer("conv2d-depthwise", (2, 3, 4, 4), (3, 1, 3, 2), (3,), stride=2, padding=1, groups=3),
    layer("conv_transpose2d", (2, 2, 2, 3), (2, 5, 3, 2), (5,), stride=2, output_padding=1),
    layer(
        "conv_transpose2d-groups", (1, 4, 3, 3), (4, 2, 2, 2), stride=(1, 3), padding=1, groups=2
    ),
    layer("conv_transpose2d-dilated", (1, 2, 2, 2), (2, 2, 2, 2), dilation=3, output_padding=2),
    layer("max_pool1d", (2, 2, 7), kernel_size=3, stride=2, padding=1),
    layer("max_pool2d", (2, 2, 4, 5), kernel_size=2),
    layer("max_pool2d-overlap", (1, 2, 5, 4), kernel_size=3, stride=2, padding=1, ceil_mode=True),
    layer("max_pool2d-dilated", (2, 5, 5), kernel_size=2, stride=1, dilation=2, batched=False),
    layer("avg_pool1d", (2, 2, 7), kernel_size=3, stride=2, padding=1, count_include_pad=False),
    layer("avg_pool2d", (2, 2, 4, 5), kernel_size=(2, 3)),
    layer("avg_pool2d-overlap", (1, 2, 5, 4), kernel_size=3, stride=2, padding=1, ceil_mode=True),
    layer("avg_pool2d-divisor", (1, 2, 3, 3), kernel_size=2, ceil_mode=True, divisor_override=3),
    layer("adaptive_max_pool1d", (2, 2, 7), output_size=3),
    layer("adaptive_max_pool2d", (1, 2, 5, 3), output_size=(2, 4)),
    layer("adaptive_avg_pool1d", (2, 7), output_size=3, batched=False),
    layer("adaptive_avg_pool2d", (2, 2, 5, 3), output_size=(3, None)),
    layer("adaptive_avg_pool2d-global", (2, 3, 3, 3), output_size=1),
]
