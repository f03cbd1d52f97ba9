"""Seeded random Python functions, as source text, from the templates of function_grammar.py."""

import ast
import dataclasses
import random
import re

import function_grammar as grammar

MARK = re.compile(r"<(\w+)(?: (old|set|held|new|own) (\w+))?>")
MAX_TURNS = 150  # of a statement, over all the loops around it
MAX_NESTING = 4
LISTS = {"vectors", "pieces", "ints", "pairs"}


class Unfit(Exception):
    """A template needs a variable that is not there, or makes too many turns."""


@dataclasses.dataclass
class Scope:
    kinds: dict[str, str]  # by name
    fixed: set[str]  # the names that must keep their values
    results: list[tuple[str, str]]  # the kinds that the function returns, and the usual names
    turns: int = 1
    nesting: int = 0
    in_loop: bool = False

    def inner(self, **changes):
        return dataclasses.replace(self, kinds=dict(self.kinds), fixed=set(self.fixed), **changes)

    def names(self, kind, changing=False):
        kinds = (kind, "buffer") if kind == "matrix" and not changing else (kind,)
        found = [name for name, its in self.kinds.items() if its in kinds]
        return [name for name in found if not (changing and name in self.fixed)]


def indented(lines, levels=1):
    return ["    " * levels + line for line in lines]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.budget = self.random.randint(4, 14)  # of statements

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, table):
        weights, items = zip(*table, strict=True)
        return self.random.choices(items, weights)[0]

    def first_fit(self, table, use):
        while True:
            try:
                return use(self.pick(table))
            except Unfit:
                pass

    def new_name(self, kind):
        self.count += 1
        return f"{kind}{self.count}"

    def expression(self, kind, scope, depth=2, computed=False):
        names, table = scope.names(kind), grammar.EXPRESSIONS[kind]
        if names and not computed and (depth == 0 or self.chance(0.65 if depth == 1 else 0.1)):
            return self.random.choice(names + names[-2:])
        if depth == 0 or not table or self.chance(0.15):
            return self.random.choice(grammar.LEAVES[kind])
        return self.first_fit(table, lambda text: self.fill(text, scope, {}, scope, depth - 1))

    def fill(self, line, scope, chosen, target, depth=2):
        """One line of a template. The names that it makes go into the scope `target`."""
        made = {}

        def replace(mark):
            letter, how, kind = mark.groups()
            if len(letter) > 1:
                return f"({self.expression(letter, scope, depth)})"
            if how in ("new", "own"):
                chosen[letter] = self.new_name(kind)
                made[chosen[letter]] = kind
            elif how:
                if not (names := scope.names(kind, changing=how == "set")):
                    raise Unfit
                chosen[letter] = self.random.choice(names)
            if how in ("own", "held"):
                target.fixed.add(chosen[letter])
            return chosen[letter]

        line = MARK.sub(replace, line)
        target.kinds |= made
        return line

    def expand(self, template, scope):
        lines, chosen, scopes = [], {}, [scope.inner()]
        for line in template.split("\n"):
            level, line = len(line) - len(line.lstrip()), line.lstrip()
            del scopes[level + 1 :]
            here = scopes[level]
            if line == "BLOCK":
                lines += indented(self.block(here), level)
            elif line.startswith("LOOP"):
                lines += indented(self.loop_body(here, int(line.split()[1])), level)
            elif line.endswith(":"):
                scopes.append(here.inner(nesting=here.nesting + 1))
                lines += indented([self.fill(line, here, chosen, scopes[-1])], level)
            else:
                lines += indented([self.fill(line, here, chosen, here)], level)
        scope.kinds, scope.fixed = scopes[0].kinds, scopes[0].fixed
        return lines

    def loop_body(self, scope, turns):
        if scope.turns * turns > MAX_TURNS:
            raise Unfit
        return self.block(scope.inner(turns=scope.turns * turns, in_loop=True))

    def block(self, scope):
        lines = self.statement(scope)
        while self.budget > 0 and self.chance(0.55):
            lines += self.statement(scope)
        return lines

    def statement(self, scope):
        self.budget -= 1
        tables = [(10, grammar.ASSIGNMENTS + grammar.LIST_CHANGES + grammar.WRITES)]
        tables.append((1.2, grammar.EFFECTS))
        if self.budget > 0 and scope.nesting < MAX_NESTING:
            weight = 5 if scope.nesting else 10
            tables += [(weight, grammar.BRANCHES), (weight * (scope.turns <= 50), grammar.LOOPS)]
        if self.chance(0.22 if scope.in_loop else 0.06):
            return self.jump(scope)
        table = self.pick(tables)
        lines = self.first_fit(table, lambda template: self.expand(template, scope))
        if table is grammar.LOOPS and self.chance(0.15):
            lines += ["else:", *indented(self.block(scope.inner(nesting=scope.nesting + 1)))]
        return lines

    def jump(self, scope):
        inner = scope.inner(nesting=scope.nesting + 1)
        test = self.expression("test", scope)
        lines = self.statement(inner) if self.chance(0.3) else []
        word = self.pick([(3 * scope.in_loop, "break"), (3 * scope.in_loop, "continue"), (1, "")])
        return [f"if {test}:", *indented([*lines, word or self.returning(inner, varied=0.3)])]

    def returning(self, scope, varied):
        values = [
            f"({self.expression(kind, scope)})" if self.chance(varied) else name
            for kind, name in scope.results
        ]
        if len(values) > 1 and self.chance(varied / 4):  # a result of another structure
            values = self.random.choice([["None"], values[:1], values[1:]])
        return "return " + ", ".join(values)

    def callee(self, kind, outer):
        """A helper takes all that it uses. A closure also changes the variables around it."""
        name, vector, number = map(self.new_name, (kind, "vector", "int"))
        # Lists are left out, since a caller may be looping over one.
        shared = {n: k for n, k in outer.kinds.items() if k not in LISTS}
        rebound = [n for n in shared if kind == "closure" and self.chance(0.4)]
        rebound = [n for n in rebound if shared[n] != "helper" and n not in outer.fixed]
        scope = Scope(shared | {vector: "vector", number: "int"}, {*shared} - {*rebound}, [])
        scope.results, scope.turns, scope.nesting = [("vector", vector)], 20, 2
        self.budget += 3
        lines = [f"nonlocal {', '.join(rebound)}"] if rebound else []
        lines += [*self.block(scope), f"return {vector} * 0.5 + {self.expression('vector', scope)}"]
        outer.kinds[name] = kind
        extra = ", x, v, n" if kind == "helper" else ""
        return [f"def {name}({vector}, {number}{extra}):", *indented(lines)]

    def module(self):
        scope = Scope(dict(grammar.PARAMETERS), set(), [])
        outside = scope.inner()
        helper = self.callee("helper", outside) if self.chance(0.25) else []
        scope.kinds |= outside.kinds
        body = []
        for _ in range(self.random.randint(2, 5)):
            kind = self.pick(grammar.VARIABLES)
            name = self.new_name(kind)
            body.append(f"{name} = {self.expression(kind, scope, self.random.randint(0, 1), True)}")
            scope.kinds[name] = kind
            scope.results.append((kind, name))
        if self.chance(0.3):
            name = self.new_name("buffer")
            body.append(f"{name} = {self.random.choice(['x.copy()', 'ambi.zeros_like(x)'])}")
            scope.kinds[name] = "buffer"
            scope.results.append(("matrix", name))
        scope.results.append(("vector", "v"))
        if self.chance(0.15):
            body += self.callee("closure", scope)
        self.budget = max(self.budget, 4)
        while self.budget > 0:
            body += self.statement(scope)
        body.append(self.returning(scope, varied=0.1))
        return [*helper, "def f(x, v, n):", *indented(body)]


def source(seed):
    """Text that defines `f(x, v, n)`, and that follows the grammar's PRELUDE."""
    return ast.unparse(ast.parse("\n".join(Writer(seed).module()))) + "\n"
