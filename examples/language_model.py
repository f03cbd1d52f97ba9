"""Trains a character-level language model, and samples sentences from it.

The training step and the sampler are each one static function. The sampler's loop ends when it
draws a full stop, so only a run can tell how many turns it makes.
"""

import argparse
import itertools
import random

import ambi
import ambi.nn.functional as F
from ambi import nn, optim

ANIMALS = ["the cat", "a small dog", "the old owl", "my goat", "that fox"]
DEEDS = ["sleeps", "sings", "waits", "eats an apple", "reads the news"]
PLACES = ["in the barn", "under a tree", "by the river", "on the roof"]
SENTENCES = [" ".join(parts) + "." for parts in itertools.product(ANIMALS, DEEDS, PLACES)]
ALPHABET = sorted(set("".join(SENTENCES)))
STOP = ALPHABET.index(".")


def encode(text):
    return ambi.asarray([ALPHABET.index(letter) for letter in text])


def decode(tokens):
    return "".join(ALPHABET[token] for token in tokens.tolist())


class Model(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.embedding = nn.Embedding(len(ALPHABET), 16)
        self.recurrence = nn.GRU(16, width)
        self.head = nn.Linear(width, len(ALPHABET))

    def forward(self, tokens, state=None):
        """Scores for the token after each of `tokens`, whose axes are time and batch."""
        hidden, state = self.recurrence(self.embedding(tokens), state)
        return self.head(hidden), state


def train(model, steps, length=48, batch=16):
    text = encode("".join(random.Random(0).choices(SENTENCES, k=1000)))
    optimizer = optim.AdamW(model.parameters(), lr=0.01)

    @ambi.to_static
    def step():
        starts = ambi.random.randint(0, len(text) - length, size=batch)
        tokens = text[ambi.arange(length + 1)[:, None] + starts]
        scores, _ = model(tokens[:-1])
        loss = F.cross_entropy(scores.reshape(-1, len(ALPHABET)), tokens[1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    for number in range(1, steps + 1):
        loss = step()
        if number % 50 == 0:
            print(f"step {number}: loss {loss.item():.3f}")


@ambi.to_static(input_spec=[None, ambi.TensorSpec(("length",), "int64")])
def complete(model, prompt, temperature=0.5, limit=60):
    """The tokens that follow a prompt, up to the end of the sentence."""
    tokens = []
    with ambi.no_grad():
        scores, state = model(prompt[:, None])
        while len(tokens) < limit:
            # The largest score under Gumbel noise is a draw from their softmax.
            noise = -ambi.log(-ambi.log(ambi.random.uniform(size=len(ALPHABET))))
            token = (scores[-1, 0] / temperature + noise).argmax()
            tokens.append(token)
            if token == STOP:
                break
            scores, state = model(token.reshape(1, 1), state)
    return ambi.stack(tokens)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    ambi.random.seed(0)
    model = Model()
    train(model, parser.parse_args().steps)
    for prompt in ["the ", "the ", "a small ", "my ", "that fox ", "the old owl reads "]:
        print(f"> {prompt}{decode(complete(model, encode('.' + prompt)))}")
    print(f"captures of the sampler: {complete.capture_count}")


if __name__ == "__main__":
    main()
