"""Trains one small transformer data parallel, tensor parallel and fully sharded.

    mpiexec -n 2 python parallel_transformer.py

The model and the step know nothing of ranks. Only the layouts differ, and each scheme gives the
losses of a single process. The task is to repeat a sequence of tokens, one place late.
"""

import argparse

import ambi
import ambi.nn.functional as F
from ambi import distributed, nn, optim
from ambi.sbp import broadcast, split

VOCABULARY, WIDTH, HEADS, BLOCKS, BATCH, TIME = 96, 96, 12, 2, 24, 16

# A weight's axes are [outputs, inputs]. The heads, the hidden units and the vocabulary are split.
TENSOR_PARALLEL = {
    "tokens.weight": split(0),
    **dict.fromkeys(["*.query.*", "*.key.*", "*.value.*", "*.up.*", "head.*"], split(0)),
    **dict.fromkeys(["*.out.weight", "*.down.weight"], split(1)),
}
# The layouts of the weights and of a batch.
SCHEMES = {
    "single": None,
    "data": (broadcast, split(0)),
    "tensor": (TENSOR_PARALLEL, broadcast),
    "sharded": (split(0), split(0)),
}


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.dropout = nn.Dropout(0.1)

    def forward(self, x):
        normal = self.norm1(x)
        q, k, v = (
            layer(normal).reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.swapaxes(1, 2).reshape(x.shape))
        return x + self.dropout(self.down(F.gelu(self.up(self.norm2(x)))))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(TIME, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens):
        return self.head(self.norm(self.blocks(self.tokens(tokens) + self.positions.weight)))


def train(layouts, steps):
    """Gives the losses, the bytes that a step sends, and the bytes of weights that a rank holds."""
    ambi.random.seed(0)
    model = Transformer()
    tokens = ambi.random.randint(0, VOCABULARY, (steps * BATCH, TIME + 1))
    pieces = {}
    if layouts:
        ranks = ambi.placement("cpu", list(range(distributed.world_size())))
        model.place(ranks, layouts[0])
        pieces = {"placement": ranks, "sbp": layouts[1]}
    loader = ambi.data.DataLoader((tokens[:, 1:], tokens[:, :-1]), BATCH, **pieces)
    optimizer = optim.AdamW(model.parameters(), lr=5e-3)

    @ambi.to_static
    def step(inputs, targets):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs).reshape(-1, VOCABULARY), targets.reshape(-1))
        loss.backward()
        optimizer.step()
        return loss

    losses = []
    for batch in loader:
        before = distributed.bytes_sent()
        losses.append(step(*batch).item())
    held = sum((p.to_local() if p.is_global else p).nbytes for p in model.parameters())
    return losses, distributed.bytes_sent() - before, held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("schemes", nargs="*", help=f"any of {', '.join(SCHEMES)} (default: all)")
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()
    say = print if distributed.rank() == 0 else lambda line: None
    say(f"{'':<8}{'first loss':>12}{'last loss':>12}{'sent a step':>14}{'held by a rank':>16}")
    for scheme in options.schemes or SCHEMES:
        losses, sent, held = train(SCHEMES[scheme], options.steps)
        say(f"{scheme:<8}{losses[0]:>12.5f}{losses[-1]:>12.5f}{sent:>14,}{held:>16,}")


if __name__ == "__main__":
    main()
