"""Ambi, eagerly or with the whole step as one static function."""

import functools

import models
from workloads import LEARNING_RATE, TRAINING

import ambi
import ambi.nn.functional as F
from ambi import nn, optim

VERSION = ambi.__version__
BACKEND_ROWS = "encoder", "resnet18"


def prepare(row, workload, threads, compiled):
    backend = compiled if isinstance(compiled, str) else None
    if backend and (row not in BACKEND_ROWS or backend not in ambi.backends.available()):
        return None
    ambi.set_num_threads(threads)
    function = model = models.define(row, ambi, nn)
    if workload.weights:
        model.load_state_dict(workload.weights)
        model.train(row in TRAINING).requires_grad_(row in TRAINING)
    if row in TRAINING:
        optimizer = optim.Adam(model.parameters(), lr=LEARNING_RATE)

        def function(x, y):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            return loss

    inputs = [ambi.array(array) for array in workload.inputs]
    return functools.partial(
        ambi.to_static(function, backend=backend) if compiled else function, *inputs
    )
