"""PyTorch at its best on a CPU: channels last, fused Adam, and frozen weights for inference."""

import ctypes
import functools
import os
import sys
from pathlib import Path

import models
import torch
import torch.nn.functional as F
from workloads import LEARNING_RATE, TRAINING

VERSION = torch.__version__


def expose_vector_math():
    """Without this, conda-forge's torch.compile silently falls back to scalar code.

    That build keeps SLEEF in a library of its own, which generated code is not linked with. A child
    process makes the trial that decides, so it must see the library too.
    """
    for path in Path(sys.prefix, "lib").glob("libsleef.so"):
        ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = f"{path} {os.environ.get('LD_PRELOAD', '')}".strip()


def load(row, workload):
    model = models.define(row, torch, torch.nn)
    if workload.weights:
        model.to(getattr(torch, workload.dtype))
        model.load_state_dict({name: torch.tensor(w) for name, w in workload.weights.items()})
        model.train(row in TRAINING)
    return model, [torch.tensor(array) for array in workload.inputs]


def training_step(model, inputs, compiled):
    def loss_of(x, y):
        return F.cross_entropy(model(x), y)

    loss_function = torch.compile(loss_of) if compiled else loss_of
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE, fused=True)

    def step():
        optimizer.zero_grad()
        loss = loss_function(*inputs)
        loss.backward()
        optimizer.step()
        return loss.detach()

    step.moments = lambda: models.moments(model, optimizer)
    return step


def prepare(row, workload, threads, compiled):
    if compiled:
        expose_vector_math()
    torch.set_num_threads(threads)
    torch.set_grad_enabled(row in TRAINING)
    model, inputs = load(row, workload)
    if inputs[0].ndim == 4:
        model.to(memory_format=torch.channels_last)
        inputs[0] = inputs[0].to(memory_format=torch.channels_last)
    if row not in TRAINING:
        function = torch.compile(model, options={"freezing": True}) if compiled else model
        return functools.partial(function, *inputs)
    return training_step(model, inputs, compiled)
