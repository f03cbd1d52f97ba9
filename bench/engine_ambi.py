"""Ambi, eagerly or with the whole step as one static function."""

import functools

import models
from workloads import LEARNING_RATE, TRAINING

import ambi
import ambi.nn.functional as F
from ambi import nn, optim

VERSION = ambi.__version__
BACKEND_ROWS = "encoder", "resnet18"


def load(row, workload):
    model = models.define(row, ambi, nn)
    if workload.weights:
        model.to(workload.dtype).load_state_dict(workload.weights)
        model.train(row in TRAINING).requires_grad_(row in TRAINING)
    return model, [ambi.array(array) for array in workload.inputs]


def training_step(model):
    optimizer = optim.Adam(model.parameters(), lr=LEARNING_RATE)

    def step(x, y):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    step.moments = lambda: models.moments(model, optimizer)
    return step


def prepare(row, workload, threads, compiled):
    backend = compiled if isinstance(compiled, str) else None
    if backend and (row not in BACKEND_ROWS or backend not in ambi.backends.available()):
        return None
    ambi.set_num_threads(threads)
    model, inputs = load(row, workload)
    function = training_step(model) if row in TRAINING else model
    call = functools.partial(
        ambi.to_static(function, backend=backend) if compiled else function, *inputs
    )
    if row in TRAINING:
        call.moments = function.moments
    return call
