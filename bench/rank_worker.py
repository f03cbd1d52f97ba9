"""One rank of a job of ranks.py. For each line that it is sent, it gives its task's next answer."""

import json
import os
import socket
import statistics
import sys
import timeit
from pathlib import Path

import models
import workloads
from worker import CHECKED_STEPS, peak_megabytes

ADDRESS = Path(sys.argv[1])
RANK = int(os.environ.get("PMI_RANK") or os.environ.get("PMIX_RANK") or 0)
# A virtual core that has been idle may run at half speed for a second.
WARMING_STEPS, TIMED_STEPS = 5, 5


def timed(step):
    """First some losses, and then times."""
    yield [step() for _ in range(CHECKED_STEPS)]
    while True:
        timeit.timeit(step, number=WARMING_STEPS)
        yield statistics.median(timeit.repeat(step, number=1, repeat=TIMED_STEPS))


def everywhere():
    import ambi

    return ambi.placement("cpu", list(range(ambi.distributed.world_size())))


def ambi_step(weights, batch):
    """A single rank has local tensors, as a script for one process would."""
    import engine_ambi

    import ambi

    workload = workloads.make("gpt")
    model, inputs = engine_ambi.load("gpt", workload)
    if ambi.distributed.world_size() > 1:
        model.place(everywhere(), weights)
        inputs = [x.place(everywhere(), batch) for x in inputs]
    step = ambi.to_static(engine_ambi.training_step(model))
    return lambda: step(*inputs).item()


def train():
    from ambi.sbp import broadcast, split

    yield from timed(ambi_step(broadcast, split(0)))


def train_apart():
    import engine_ambi

    import ambi

    model, inputs = engine_ambi.load("gpt", workloads.make("gpt"))
    step, halves = (
        ambi.to_static(engine_ambi.training_step(model)),
        [ambi.split(x, 2) for x in inputs],
    )
    yield from timed(lambda: step(*(pair[RANK] for pair in halves)).item())


def train_torch(mode):
    import engine_torch
    import torch

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    meeting = ADDRESS.with_name("meeting").as_uri()
    torch.distributed.init_process_group("gloo", meeting, rank=RANK, world_size=2)
    if mode == "compiled":
        engine_torch.expose_vector_math()
    torch.set_num_threads(1)
    model, inputs = engine_torch.load("gpt", workloads.make("gpt"))
    model = torch.nn.parallel.DistributedDataParallel(
        model, bucket_cap_mb=4, gradient_as_bucket_view=True
    )
    step = engine_torch.training_step(model, [x.chunk(2)[RANK] for x in inputs], mode == "compiled")
    yield from timed(lambda: step().item())


def traffic():
    """What is handed to collectives: all of what is summed, and one's piece of what is gathered."""
    from ambi.distributed import bytes_sent
    from ambi.sbp import broadcast, split

    gpt, workload = workloads.GPT, workloads.make("gpt")
    size = sum(weight.nbytes for weight in workload.weights.values())
    # The backward pass reads neither the biases nor the tables.
    again = sum(
        weight.nbytes
        for name, weight in workload.weights.items()
        if name.endswith(".weight") and name != "tokens.weight"
    )
    activation, loss = 4 * workload.inputs[0].size * gpt["width"], 8  # a sum, and a count
    perceptrons = {"*.up.*": split(0), "*.down.weight": split(1)}
    schemes = {
        "data parallel": (broadcast, split(0), size + loss),
        "perceptrons split": (perceptrons, broadcast, 2 * gpt["blocks"] * activation),
        "fully sharded": (split(0), split(0), (size + again) // 2 + size + loss),
    }
    counts = {}
    for name, (weights, batch, textbook) in schemes.items():
        step = ambi_step(weights, batch)
        before = bytes_sent()
        step()
        counts[name] = bytes_sent() - before, textbook
    yield counts


def determine():
    """The peak is that of the whole process."""
    import ambi
    from ambi import nn
    from ambi.sbp import split

    blocks = models.transformer_blocks(ambi, nn, nn.functional, 20, 2048, 16, causal=True)
    size = sum(p.determine().nbytes for p in blocks.place(everywhere(), split(0)).parameters())
    yield size, peak_megabytes() * 2**20


def main():
    tasks = {task.__name__: task for task in (train, train_apart, train_torch, traffic, determine)}
    answers = tasks[sys.argv[2]](*sys.argv[3:])
    with socket.socket(socket.AF_UNIX) as driver:
        driver.connect(str(ADDRESS))
        while driver.recv(1):
            driver.sendall(f"{json.dumps(next(answers))}\n".encode())


if __name__ == "__main__":
    main()
