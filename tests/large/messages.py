"""Two ranks pass each other messages of more than 2**power elements, and draw pieces beyond it."""

import sys

import ambi
from ambi.sbp import broadcast, partial_sum, split

N = 2 ** int(sys.argv[1]) + 1000
RANK = ambi.distributed.rank()
BOTH, FIRST, SECOND = (ambi.placement("cpu", ranks) for ranks in ([0, 1], [0], [1]))
MARKS = [0, N // 4, N // 2 - 500, N // 2, N - 1001, N - 1000, N - 1]


def marked(value):
    x = ambi.zeros(N, "int8")
    x[MARKS] = value
    return x


def check(piece, value):
    assert piece[MARKS].tolist() == [value] * len(MARKS)
    assert piece.sum() == value * len(MARKS)


def send():
    moved = marked(3).to_global(FIRST, split(0)).to_global(SECOND, split(0))
    if RANK == 1:
        check(moved.to_local(), 3)


def share():
    check(marked(RANK + 1).to_global(BOTH, broadcast).to_local(), 1)


def add():
    check(marked(RANK + 1).to_global(BOTH, partial_sum).to_global(sbp=broadcast).to_local(), 3)


def gather():
    whole = marked(RANK + 1)[None].to_global(BOTH, split(0)).to_global(sbp=broadcast).to_local()
    check(whole[0], 1)
    check(whole[1], 2)


def draw():
    def recipe():
        ambi.random.seed(0)
        return ambi.undetermined(N, "bfloat16", ambi.init.Uniform(0, 1))

    tail = recipe().place(BOTH, split(0)).to_local()[-2000:].copy()
    assert RANK == 0 or (tail == recipe()[-2000:]).all()


for case in (send, share, add, gather, draw):
    case()
