"""The same seed and thread count give the same bits, from run to run and in another process."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run_python

import ambi
import ambi.nn.functional as F
from ambi import nn, optim

RUNS, STEPS = (10, 10) if os.environ.get("AMBI_FULL_SIZE") else (2, 2)


class Model(nn.Module):
    """Large enough that threads share each kernel and its gradients."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 32)
        self.convolutions = nn.Sequential(
            nn.Conv2d(32, 32, 3, padding=1),
            nn.BatchNorm2d(32),
            nn.Conv2d(32, 32, 3, 1, 1, groups=32),
        )
        self.norm, self.head = nn.LayerNorm(32), nn.Linear(32, 50)

    def forward(self, tokens):
        x = self.convolutions(self.embedding(tokens).transpose(0, 3, 1, 2))
        x = self.norm(x.reshape(len(tokens), 32, -1).mT)
        x = F.dropout(x + F.scaled_dot_product_attention(x, x, x), 0.1)
        early, late = x[:, ::2], x[:, 1::2]
        if x.mean() < 9:
            early, late, x = early + late, late * early, x + x[:, tokens[0, 0, 0]][:, None]
        x += (early * late).mean(axis=1, keepdims=True)
        return F.cross_entropy(self.head(x).mT, tokens.reshape(len(tokens), -1)) + x.var()


def digests(runs):
    """For eager and static training on 2 and 3 threads, the set of the outcomes of some runs."""
    model, found = Model(), {}
    optimizer = optim.AdamW(model.parameters())

    def step():
        optimizer.zero_grad()
        loss = model(ambi.random.integers(0, 50, (16, 16, 16)))
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        return loss, norm

    start = {name: x.copy() for name, x in model.state_dict().items()}, optimizer.state_dict()
    for mode, function in ("eager", step), ("static", ambi.to_static(step)):
        for threads in (2, 3) * runs:
            ambi.set_num_threads(threads)
            ambi.random.seed(1)
            model.load_state_dict(start[0])
            optimizer.load_state_dict(start[1])
            values = [x for _ in range(STEPS) for x in function()]
            values += [*model.state_dict().values(), *(p.grad for p in model.parameters())]
            assert all(ambi.isfinite(x).all() for x in values)
            digest = hashlib.sha256(b"".join(x.numpy().tobytes() for x in values))
            found.setdefault((mode, threads), set()).add(digest.hexdigest())
    return found


@pytest.mark.slow
@pytest.mark.usefixtures("quick_compiler")
def test_training_repeats_to_the_bit():
    threads = ambi.get_num_threads()
    try:
        found = digests(RUNS)
    finally:
        ambi.set_num_threads(threads)
    assert [len(outcomes) for outcomes in found.values()] == [1] * 4
    code = f"""
        import sys
        sys.path += {[str(ROOT / "tests"), str(Path(__file__).parent)]}
        import ambi, test_repeatability
        ambi.random.seed(0)
        print(test_repeatability.digests(1))
    """
    for run in range(RUNS // 2):
        assert run_python(code, PYTHONHASHSEED=str(run)).stdout.strip() == str(found)


@pytest.mark.kernels
@pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
def test_the_address_of_an_array_changes_no_bit(wrap):
    @wrap
    def summarize(x):
        sums = x.sum(), x.sum(0), (x * x).sum(1), ambi.cumsum(x, 1), ambi.vecdot(x, x)
        return *sums, x @ x.T, x @ x[0], x[0] @ x.T, F.softmax(x), F.layer_norm(x, (x.shape[1],))

    values, found = np.random.default_rng(0).normal(size=(9, 1003)), set()
    memory = np.empty(values.size + 16, np.float32)
    for start in range(16):
        x = memory[start : start + values.size].reshape(values.shape)
        x[:] = values
        found.add(b"".join(y.numpy().tobytes() for y in summarize(ambi.asarray(x))))
    assert len(found) == 1
