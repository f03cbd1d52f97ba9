"""ONNX Runtime, on the inference rows, with models that PyTorch exports."""

import functools
import io

import engine_torch
import onnx  # noqa: F401  The exporter needs it.
import onnxruntime
import torch

VERSION = onnxruntime.__version__


class Wrapper(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def prepare(row, workload, threads, compiled):
    if row not in ("gemm", "fused", "encoder", "resnet18") or workload.dtype != "float32":
        return None
    model, inputs = engine_torch.load(row, workload)
    feed = {f"input{number}": array for number, array in enumerate(workload.inputs)}
    file = io.BytesIO()
    torch.onnx.export(
        Wrapper(model).eval(), tuple(inputs), file, input_names=list(feed), dynamo=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads

    # Made by the first call, whose time then includes optimizing the graph.
    @functools.cache
    def session():
        return onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])

    return lambda: session().run(None, feed)[0]
