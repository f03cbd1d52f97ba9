"""What function_writer.py builds functions from: templates, each with a weight.

A variable keeps its kind. These are the kinds:

    matrix, vector, scalar   float64 tensors of shapes (rows, 3), (3,) and ()
    ragged, cache            float64 tensors of shapes (length,) and (length, 3), of any length
    index                    an int64 tensor of shape ()
    int, float, flag         Python's numbers
    total                    an accumulator: a Python number, until a tensor is added to it
    best                     None, or a scalar
    test                     a condition: a bool, a tensor, or anything else with a truth value
    vectors, pieces          lists of vectors and of ragged tensors
    ints, pairs              lists of ints and of pairs
    pair, table, point       a tuple, a dict and a dataclass
    helper, closure          functions from a vector and an int to a vector

In a template, <kind> is an expression and <a> is a name that an earlier mark has chosen:

    <a old kind>   a variable            <a new kind>   a new one, known from the next line on
    <a set kind>   one that may change   <a own kind>   a new one that only this template changes
    <a held kind>  one that must not change inside the block that the line opens

A line BLOCK stands for statements, and LOOP n for the body of a loop of about n turns. Thresholds
are odd numbers, so that rounding decides no branch. Every loop ends, and nothing grows faster than
the number of turns.
"""

PRELUDE = """\
import dataclasses
import functools
import math

import numpy as np

import ambi
import ambi.nn.functional as F
from ambi import nn

RATES = [0.5, -0.25, 0.75]
offsets = np.array([0.3, -0.2, 0.1])
weight = nn.Parameter(np.array([[0.5, -0.3, 0.2], [0.1, 0.4, -0.6], [-0.2, 0.3, 0.7]]))
bias = nn.Parameter(ambi.asarray([0.2, -0.4, 0.6], "float64"))


@dataclasses.dataclass
class Point:
    position: ambi.Tensor
    moves: int


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(ambi.asarray([0.9, -0.7, 0.8], "float64"))

    def forward(self, h):
        if h.sum() > 0.137:
            return h * self.gain
        return -h


class RepeatedGate(Gate):
    def forward(self, h, times=1):
        for _ in range(times):
            h = super().forward(h)
        return h


def clipped(function):
    @functools.wraps(function)
    def wrapper(*args):
        result = function(*args)
        return result / 2 if abs(result).max() > 1.137 else result

    return wrapper


@clipped
def settle(h):
    for _ in range(40):
        if (h * h).sum() < 0.637:
            break
        h = ambi.tanh(h) * 0.75
    return h * 2


class State:
    def __init__(self):
        self.steps = 0
        self.scale = 0.5
        self.seen = ambi.zeros(3, "float64")
        self.last = ambi.ones(3, "float64")


gate, state = RepeatedGate(), State()
"""

PARAMETERS = {"x": "matrix", "v": "vector", "n": "index"}

# For where no variable of a kind exists, or an expression may not go deeper.
LEAVES = {
    "matrix": ["x * 0.5"],
    "vector": ["ambi.zeros(3, 'float64')", "ambi.ones(3, 'float64')", "v * 0.5", "x.mean(0)"],
    "scalar": ["v.sum()", "x.mean()", "x[0, 1] * 2", "v.max()", "ambi.zeros((), 'float64')"],
    "ragged": ["v[v > 0.137]", "x[:, 0] * 2", "v * 2"],
    "cache": ["x[:1] * 2", "ambi.zeros((0, 3), 'float64')"],
    "pairs": ["[]"],
    "index": ["n + 1", "v.argmax()"],
    "int": ["0", "1", "2", "3"],
    "float": ["0.5", "-0.75", "1.25", "0.0"],
    "flag": ["False", "True"],
    "total": ["0", "0.0"],
    "best": ["None"],
    "test": ["v.sum() > 0.137", "x.mean() < 0.137", "n > 1", "v[0] < 0.137"],
    "vectors": ["[]", "[v * 2]"],
    "pieces": ["[]", "[v[:2] * 2]"],
    "ints": ["[]", "[1]"],
    "pair": ["(v * 2, 0)"],
    "table": ["{'mean': v * 0.5, 'count': 0}"],
    "point": ["Point(v * 2, 0)"],
}

EXPRESSIONS = {
    "matrix": [
        (3, "<matrix> * 0.5 + <vector>"),
        (2, "ambi.tanh(<matrix> @ weight)"),
        (1, "<matrix> - <matrix>.mean(0)"),
        (1, "ambi.where(<matrix> > 0.137, <matrix>, <float>)"),
        (1, "F.softmax(<matrix>, -1)"),
        (1, "ambi.cumsum(<matrix>, 0) / len(x)"),
        (1, "ambi.zeros_like(<matrix>)"),
        (1, "F.dropout(<matrix>, 0.25)"),
        (0.3, "<matrix>[::-1]"),
    ],
    "vector": [
        (4, "<vector> * 0.5 + <vector> * 0.25"),
        (3, "ambi.tanh(<vector> * <vector>)"),
        (3, "ambi.tanh(<vector> @ weight)"),
        (2, "<vector> + bias"),
        (2, "<vector> * ambi.tanh(<scalar>)"),
        (2, "<vector> - <float>"),
        (2, "<vector> / (1 + abs(<int>))"),
        (1, "<vector> + <index> % 3"),
        (1, "<vector> * 0.5 + <total> * 0.1"),
        (1, "<vector> * RATES[<int> % 3]"),
        (1, "<vector> * state.scale + offsets"),
        (1, "<vector> + state.last * 0.5 - state.seen * 0.1"),
        (1, "<vector> + ambi.random.normal(size=3, dtype='float64')"),
        (1, "<vector>.detach() * 0.5"),
        (1, "<vector>.copy()"),
        (1, "<matrix>.mean(0)"),
        (2, "<matrix>[<int> % len(x)] * 0.5"),
        (1, "<matrix>[<index> % x.shape[0]] + 0.5"),
        (1, "<matrix>[x[:, 0] > 0.137].sum(0)"),
        (1, "gate(<vector>)"),
        (0.5, "gate(<vector>, times=<int> % 3)"),
        (0.5, "settle(<vector>)"),
        (0.3, "ambi.grad(lambda h: (settle(h) * h).sum())(<vector>)"),
        (3, "<a old cache>.sum(0) * 0.25"),
        (3, "F.softmax(<a old cache> @ <vector>, 0) @ <a> if len(<a>) else v * 2"),
        (4, "<a old pairs>[-1][0] + <a>[0][1] if <a> else v * 2"),
        (6, "<a old helper>(<vector>, <int>, x, v, n)"),
        (8, "<a old closure>(<vector>, <int>)"),
        (1, "(lambda h: h * 2 if h.max() < 0.637 else h * 0.5)(<vector>)"),
        (2, "<vector> * 0.5 if <test> else -<vector>"),
        (2, "<a old vectors>[-1] * 0.5 if <a> else v * 2"),
        (2, "<a old vectors>[<int> % len(<a>)] + 1 if len(<a>) > 0 else v + 1"),
        (2, "ambi.stack(<a old vectors>).mean(0) if <a> else v * 0"),
        (1, "sum(<a old vectors>, v * 0) * 0.1"),
        (3, "<a old pair>[0] * 0.5"),
        (3, "<a old table>['mean'] + 0.5"),
        (3, "<a old point>.position * 0.5"),
        (0.3, "<matrix>[0]"),
        (0.3, "<vector>[::-1]"),
    ],
    "scalar": [
        (3, "<vector>.mean()"),
        (2, "ambi.tanh(<vector> @ <vector>)"),
        (2, "<scalar> * 0.5 + <scalar> * 0.25"),
        (1, "<scalar> + <float>"),
        (1, "<scalar> * 0.5 + <total> * 0.1"),
        (2, "<vector>[<int> % 3] * 2"),
        (1, "<vector>[<index> % 3] - 1"),
        (2, "<ragged>.sum() * 0.25"),
        (1, "abs(<scalar> - 0.137)"),
        (1, "max(<scalar> + 0.137, <scalar> * 0.5)"),
        (1, "ambi.sin(<matrix>).mean()"),
        (0.5, "min(item * 2 for item in <vector>)"),
        (2, "sum((piece.sum() for piece in <a old pieces>), v[0] * 0) * 0.1"),
        (1, "ambi.random.uniform(size=(), dtype='float64')"),
        (1, "<scalar> + 1 if <test> else <scalar> - 1"),
    ],
    "ragged": [
        (3, "<a old vector>[<a> > 0.137]"),
        (1, "<a old matrix>[<a> < -0.137]"),
        (2, "<vector>[: <int> % 4] * 2"),
        (1, "<matrix>[<index> % 3 :, 1] + 1"),
        (1, "ambi.arange(<int> % 4) * <scalar>"),
        (1, "ambi.full((<index> % 3,), 0.5, 'float64')"),
        (1, "ambi.tanh(<ragged>)"),
    ],
    "index": [
        (2, "(<index> + <int>) % 7"),
        (1, "<index> // 2"),
        (1, "<index> - 1"),
        (2, "(<vector> > 0.137).sum()"),
        (1, "(<vector> + offsets * 0.137).argmax()"),
        (1, "ambi.random.randint(0, 4, size=())"),
    ],
    "int": [
        (3, "<int> + 1"),
        (2, "(<int> * 3 + <int>) % 7"),
        (1, "<int> // 2 - 1"),
        (2, "int(<index>)"),
        (1, "<index>.item()"),
        (1, "int(ambi.tanh(<scalar>) * 3 + 0.137)"),
        (1, "int(<flag>)"),
        (0.5, "round(math.tanh(<float>) * 2 + 0.137)"),
        (0.5, "divmod(<int>, -3)[1]"),
        (0.5, "<flag> + <flag>"),
        (1, "min(<int>, <int>)"),
        (1, "max(<int> - 2, 0)"),
        (1, "len(x)"),
        (1, "x.shape[0] - 1"),
        (1, "len(<ragged>)"),
        (1, "len(ambi.nonzero(<vector> > 0.137)[0])"),
        (1, "state.steps % 3"),
        (1, "<int> if <test> else <int>"),
        (0.5, "<int> or 2"),
        (0.5, "sum(1 for item in <vector> if item > 0.137)"),
        (3, "len(<a old vectors>)"),
        (2, "len(<a old pieces>)"),
        (2, "sum(<a old ints>) % 5"),
        (2, "<a old ints>[-1] if <a> else 0"),
        (3, "<a old pair>[1]"),
        (3, "<a old table>['count']"),
        (3, "<a old point>.moves"),
    ],
    "float": [
        (2, "<float> * 0.5 + 0.25"),
        (2, "<scalar>.item()"),
        (2, "float(<scalar>)"),
        (1, "<int> / 4"),
        (1, "min(<float>, 1.5)"),
        (1, "math.sqrt(abs(<float>) + 1)"),
        (1, "<float> if <test> else <float>"),
    ],
    "flag": [
        (2, "bool(<test>)"),
        (2, "not <test>"),
        (1, "<int> > <int>"),
        (1, "<flag> and <flag>"),
        (1, "<flag> or <float> > 0.137"),
    ],
    "total": [],
    "best": [],
    "test": [
        (5, "<scalar> > 0.137"),
        (3, "<scalar> < <scalar> + 0.137"),
        (2, "<vector>[1] > -0.137"),
        (1, "(<vector> > 0.637).any()"),
        (1, "-0.437 < <scalar> < 0.637"),
        (3, "<index> % 2 == 0"),
        (2, "<index> > <int>"),
        (3, "<int> % 3 == 1"),
        (2, "<int> < <int>"),
        (1, "0 < <int> <= 2"),
        (0.5, "<int> in (1, 3)"),
        (1, "<float> > 0.137"),
        (1, "<total> > 0.137"),
        (0.5, "<vector>.numpy()[0] > 0.137"),
        (0.5, "x.shape[0] > 3"),
        (4, "<a old flag>"),
        (0.5, "<a old flag> is True"),
        (4, "<a old best> is not None and <a> > 0.137"),
        (1, "<a old int>"),
        (2, "not <a old ints> or <a>[0] > 1"),
        (2, "<test> and <test>"),
        (2, "<test> or <test>"),
        (1, "not <test>"),
        (0.5, "any(item > 0.637 for item in <vector>)"),
        (2, "len(<a old vectors>) > 2"),
    ],
    "vectors": [
        (3, "[]"),
        (2, "[<vector>]"),
        (1, "[<vector>, <vector>]"),
        (1, "[row * <float> for row in <matrix>]"),
        (1, "[row + 1 for row in <matrix> if row.sum() > 0.137]"),
        (1, "[<vector> * step for step in range(<index> % 4)]"),
    ],
    "cache": [(1, "<matrix>[x[:, 1] > 0.137]"), (1, "<matrix>[: <index> % 3] * 2")],
    "pairs": [(2, "[]"), (1, "[<pair>]")],
    "pieces": [(2, "[]"), (1, "[<vector>[1:] * 2]")],
    "ints": [(2, "[]"), (1, "[<int>, <int>]")],
    "pair": [(1, "(<vector>, <int>)")],
    "table": [(1, "{'mean': <vector>, 'count': <int>}")],
    "point": [(1, "Point(<vector>, <int>)")],
}

# The kinds of the variables that a function starts with, and returns.
VARIABLES = [
    *[(6, "vector"), (3, "scalar"), (4, "int"), (3, "vectors"), (2, "flag"), (2, "total")],
    *[(1, kind) for kind in ("matrix", "ragged", "index", "float", "pieces", "ints", "test")],
    *[(1, kind) for kind in ("pair", "table", "point", "cache", "pairs", "best")],
]

ASSIGNMENTS = [
    (3, "<a new vector> = <vector>"),
    (2, "<a new scalar> = <scalar>"),
    (1, "<a new int> = <int>"),
    (0.5, "<a new ragged> = <ragged>"),
    (0.5, "<a new vectors> = <vectors>"),
    (8, "<a set vector> = <a> * 0.5 + <vector> * 0.5"),
    (4, "<a set vector> = <vector>"),
    # Without the slice, CPython 3.11.2 keeps the first value if both names are the same.
    (1, "<a set vector>, <b set vector> = (<b>, <a> * 0.5)[:]"),
    (2, "<a set matrix> = <matrix>"),
    (6, "<a set scalar> = <a> * 0.5 + <scalar>"),
    (2, "<a set index> = <index>"),
    (8, "<a set int> += 1"),
    (4, "<a set int> = <int>"),
    (6, "<a set float> = <float>"),
    (6, "<a set flag> = <flag>"),
    (3, "<a set flag> = not <a>"),
    (6, "<a set test> = <test>"),
    (
        16,
        "<b own scalar> = <scalar>\nif <a set best> is None or <b> > <a> + 0.137:\n <a> = <b> * 1",
    ),
    (2, "<a set best> = None"),
    (6, "<a set total> = <a> + ambi.tanh(<scalar>)"),
    (6, "<a set total> += ambi.tanh(<scalar>)"),
    (6, "<a set ragged> = ambi.concatenate([<a>, <vector>[:1]])"),
    (3, "<a set ragged> = <ragged>"),
    (10, "<a set cache> = ambi.concatenate([<a>, <vector>[None]])"),
    (3, "<a set cache> = <a>[-2:] * 0.5"),
    (4, "<a set pair> = (<a>[0] * 0.5 + <vector>, <a>[1] + 1)"),
    (2, "<b new vector>, <c new int> = <a old pair>"),
    (4, "<a set table>['mean'] = <vector>"),
    (4, "<a set table>['count'] += 1"),
    (2, "<a set table> = <table>"),
    (4, "<a set point>.position = <vector>"),
    (4, "<a set point>.moves += 1"),
    (2, "<a set point> = Point(<vector>, <a>.moves + 1)"),
]

LIST_CHANGES = [
    (14, "<a set vectors>.append(<vector>)"),
    (1, "<a set vectors> += [<vector>]"),
    (1, "<a set vectors>.extend([<vector>, <vector>])"),
    (2, "if <a set vectors>:\n <b set vector> = <a>.pop() * 0.5"),
    (1, "if len(<a set vectors>) > 2:\n <a>.pop(0)"),
    (2, "if <a set vectors>:\n <a>[<int> % len(<a>)] = v * <float>"),
    (10, "<a set pieces>.append(<b old vector>[<b> > 0.137])"),
    (6, "<a set pieces>.append(<vector>[: <int> % 4] * 2)"),
    (6, "<b new ragged> = ambi.concatenate(<a old pieces>) if <a> else v * 2"),
    (0.5, "<a set vectors>.insert(0, <vector>)"),
    (0.5, "<a set vectors>.clear()"),
    (1, "<a set vectors> = <a>[-2:]"),
    (1, "<a set vectors> = [*<a>, <vector>]"),
    (1, "<a set vectors> = <a> + [<vector>]"),
    (0.5, "<a set vectors> = [item * 0.5 for item in <a>]"),
    (2, "if <a set pieces>:\n <b new ragged> = <a>.pop()\n <c set vector> = <c> + <b>.sum()"),
    (12, "<a set pairs>.append((<vector>, <int>))"),
    (2, "if <a set ints>:\n <a>[-1] += 1"),
    (12, "<a set ints>.append(<int>)"),
    (2, "if <a set ints>:\n <b set int> = <a>.pop()"),
]

# A buffer is a tensor that is made to be written to. Other writes go to whatever a name refers to.
WRITES = [
    (2, "<a own vector> = <vector>.copy()\n<a>[<int> % 3] = <scalar>"),
    (10, "<a old buffer>[<int> % len(x)] = <vector>"),
    (4, "<a old buffer>[<index> % len(x), 1:] += <scalar> * 0.1"),
    (3, "<a old buffer>[:, <int> % 3] *= 0.5"),
    (3, "<a old buffer>[<a> > 0.137] = <float>"),
    (3, "<b own vector> = <a old buffer>[<int> % len(x)]\n<b> *= 0.5"),
    (2, "<a old buffer>[1:] = <a>[:-1]"),
    (0.5, "x[<int> % len(x)] = <vector> * 0.5"),
    (0.5, "v[<index> % 3] = ambi.tanh(<scalar>)"),
    (0.3, "<a set vector> *= 0.5"),
    (0.3, "<a set vector> += ambi.tanh(<vector>)"),
    (0.3, "<a set scalar> -= 0.25"),
]

EFFECTS = [
    (1.5, "state.steps += 1"),
    (1, "state.seen += ambi.tanh(<vector>).detach()"),
    (1, "state.last = ambi.tanh(<vector>).detach()"),
    (1, "print('at', <int>, <flag>)"),
    (0.5, "print(<vector>.detach())"),
    (0.5, "print(max(0, <float>), <int> if <test> else <float>)"),
    (1, "print(isinstance(<a old total>, int), <a> * 2 > 0.137)"),
    (1, "print(f'loss {<a old scalar>.item():.3f}, step {<b old int>}')"),
    (0.5, "assert <scalar> < 1.637, 'mine: too large'"),
    (0.3, "if <test> and <scalar> > 0.637:\n raise ValueError(f'mine: {int(n)} is wrong')"),
]

BRANCHES = [
    (10, "if <test>:\n BLOCK"),
    (8, "if <test>:\n BLOCK\nelse:\n BLOCK"),
    (2, "if <test>:\n BLOCK\nelif <test>:\n BLOCK\nelse:\n BLOCK"),
    (2, "if <test>:\n <a new vector> = <vector>\nelse:\n <a> = <vector>\n<b set vector> = <a> * 2"),
    (1.5, "with ambi.no_grad():\n BLOCK"),
    (0.5, "if (size := <scalar>) > 0.137:\n <a set vector> = <a> * ambi.tanh(size)"),
    (0.5, "match <int> % 3:\n case 0:\n  BLOCK\n case 1 if <test>:\n  BLOCK"),
]

LOOPS = [
    (3, "for <a own int> in range(3):\n LOOP 3"),
    (1.5, "for <a own int> in range(35):\n LOOP 35"),
    (4, "for <a own int> in range(<index> % 5):\n LOOP 4"),
    (2, "for <a own int> in range(<int> % 4):\n LOOP 3"),
    (1, "for <a own int> in range(<index> % 7, 0, -2):\n LOOP 3"),
    (1, "for <a own int> in range(1, 6, <index> % 3 + 1):\n LOOP 5"),
    (2, "for <a own int> in range(len(x)):\n LOOP 5"),
    (1, "for <a own int> in reversed(range(x.shape[0])):\n LOOP 5"),
    (3, "for <a own vector> in <matrix>:\n LOOP 5"),
    (1, "for <a own scalar> in <vector>:\n LOOP 3"),
    (1, "for <a own scalar> in <ragged>[:4]:\n LOOP 4"),
    (2, "for <a own int>, <b own vector> in enumerate(<matrix>):\n LOOP 5"),
    (1, "for <a own vector>, <b own scalar> in zip(<matrix>, <vector>):\n LOOP 3"),
    (1, "for <a own vector> in reversed(<matrix>):\n LOOP 5"),
    (1, "for <a own float> in RATES:\n LOOP 3"),
    (3, "for <a own vector> in <b held vectors>:\n LOOP 10"),
    (1, "for <a own int>, <c own vector> in enumerate(reversed(<b held vectors>)):\n LOOP 10"),
    (3, "for <a own ragged> in <b held pieces>:\n LOOP 10"),
    (3, "for <a own vector>, <c own int> in <b held pairs>:\n LOOP 10"),
    (2, "for <a own vector> in <b old cache>[:4]:\n LOOP 4"),
    (3, "for <a own int> in <b held ints>:\n LOOP 10"),
    (3, "<a own int> = 0\nwhile <test> and <a> < 4:\n <a> += 1\n LOOP 4"),
    (2, "<a own int> = 0\nwhile True:\n <a> += 1\n if <a> > 3 or <test>:\n  break\n LOOP 3"),
    (2, "<a own index> = <index> % 7\nwhile <a> > 0:\n <a> = <a> // 2\n LOOP 3"),
    (2, "<a own scalar> = ambi.tanh(<scalar>)\nwhile abs(<a>) > 0.137:\n <a> = <a> / 2\n LOOP 3"),
]
