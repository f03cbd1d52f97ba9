"""What a function's statements bind, where they jump, and which variables are live where.

A variable is live at a point if some path from there reads it before binding it. Only live
variables are merged after a branch or carried round a loop, so every doubt counts as live.
"""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Names = frozenset[str]
Jump = ast.Return | ast.Break | ast.Continue
Loop = ast.For | ast.While
Try = ast.Try | ast.TryStar
Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# Built-in functions that use up a generator expression before they return.
CONSUMERS = {"sum", "any", "all", "min", "max", "list", "tuple", "sorted"}


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and those under them, less the bodies of nested functions and classes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Function | ast.Lambda):
            pending += [node.args, *getattr(node, "decorator_list", ())]
        elif isinstance(node, ast.ClassDef):
            pending += [*node.bases, *node.keywords, *node.decorator_list]
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        else:
            pending += ast.iter_child_nodes(node)


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return name
        case ast.alias(name, other):
            return other or name.partition(".")[0]
        case ast.MatchMapping(rest=rest):
            return rest
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def bound_names(nodes: Iterable[ast.AST]) -> Names:
    """The variables that these nodes may bind or delete."""
    return frozenset(filter(None, map(_bound_by, in_scope(nodes))))


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> Names:
    return frozenset(n for node in in_scope(nodes) if isinstance(node, kind) for n in node.names)


def parameters(arguments: ast.arguments) -> list[str]:
    listed = *arguments.posonlyargs, *arguments.args, arguments.vararg
    return [a.arg for a in (*listed, *arguments.kwonlyargs, arguments.kwarg) if a]


def _free_names(node: Function | ast.Lambda | ast.ClassDef) -> Names:
    """The variables of enclosing functions that a nested scope may use."""
    body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
    names = {n.id for part in body for n in ast.walk(part) if isinstance(n, ast.Name)}
    if isinstance(node, ast.ClassDef):
        return frozenset(names)
    own = (bound_names(body) - declared(body, ast.Nonlocal)).union(parameters(node.args))
    return frozenset(names - own)


def consumed_generator(call: ast.Call) -> ast.GeneratorExp | None:
    match call:
        case ast.Call(ast.Name(name), [ast.GeneratorExp() as generator, *_]) if name in CONSUMERS:
            return generator
    return None


def is_endless(loop: Loop) -> bool:
    test = loop.test if isinstance(loop, ast.While) else None
    return isinstance(test, ast.Constant) and bool(test.value)


def _blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    if isinstance(statement, Function | ast.ClassDef):
        return []
    parts = statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())
    return [getattr(part, name, []) for part in parts for name in ("body", "orelse", "finalbody")]


def jumps(statements: Iterable[ast.stmt]) -> list[Jump]:
    """The jumps that leave these statements."""
    found: list[Jump] = []
    for statement in statements:
        if isinstance(statement, Jump):
            found.append(statement)
        elif isinstance(statement, Loop):
            found += [jump for jump in jumps(statement.body) if isinstance(jump, ast.Return)]
            found += jumps(statement.orelse)
        else:
            for block in _blocks_of(statement):
                found += jumps(block)
    return found


def breaks(loop: Loop) -> list[Jump]:
    return [jump for jump in jumps(loop.body) if isinstance(jump, ast.Break)]


def may_finish(statements: list[ast.stmt]) -> bool:
    """Whether control may reach the end of a block."""
    return all(map(_may_finish, statements))


def _may_finish(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return may_finish(statement.body) or may_finish(statement.orelse)
    if isinstance(statement, Loop):
        ends = not is_endless(statement) and may_finish(statement.orelse)
        return ends or bool(breaks(statement))
    return not isinstance(statement, Jump | ast.Raise)


class _Targets(NamedTuple):
    """What is live where each kind of jump, or an exception, would lead."""

    on_break: Names
    on_continue: Names
    on_return: Names
    on_error: Names


class Liveness:
    def __init__(self, function: Function) -> None:
        self.after: dict[ast.stmt, Names] = {}  # for a jump, where it leads
        self.between_turns: dict[Loop, Names] = {}
        self.captured: set[str] = set()  # by closures, which may read them at any time
        self._effects: dict[ast.AST, tuple[Names, Names]] = {}
        self._deleted: set[str] = set()
        nothing: Names = frozenset()
        at_entry = self._block(function.body, nothing, _Targets(*[nothing] * 4))
        self.maybe_unbound = at_entry.difference(parameters(function.args)) | self._deleted

    def _block(self, statements: list[ast.stmt], live: Names, targets: _Targets) -> Names:
        for statement in reversed(statements):
            if isinstance(statement, ast.Return):
                live = targets.on_return
            elif isinstance(statement, ast.Break):
                live = targets.on_break
            elif isinstance(statement, ast.Continue):
                live = targets.on_continue
            elif isinstance(statement, ast.Raise):
                live = frozenset()
            self.after[statement] = live = live | targets.on_error
            live = self._statement(statement, live, targets)
        return live | targets.on_error

    def _statement(self, node: ast.stmt, live: Names, targets: _Targets) -> Names:
        if isinstance(node, ast.If):
            sides = self._block(node.body, live, targets) | self._block(node.orelse, live, targets)
            return self._before(node.test, sides)
        if isinstance(node, Loop):
            return self._loop(node, live, targets)
        if isinstance(node, Try):
            return self._try(node, live, targets)
        if isinstance(node, ast.With):
            return self._with(node, live, targets)
        if isinstance(node, ast.Match):
            return self._match(node, live, targets)
        return self._before(node, live)

    def _loop(self, node: Loop, after: Names, targets: _Targets) -> Names:
        ended = self._block(node.orelse, after, targets)
        head: Names = frozenset()
        if is_endless(node):
            ended = head
        for _ in range(2):  # What one turn reads, every turn reads.
            body = self._block(node.body, head, targets._replace(on_break=after, on_continue=head))
            if isinstance(node, ast.For):
                head = self.between_turns[node] = self._before(node.target, body) | ended
            else:
                head = self._before(node.test, body | ended)
                self.between_turns[node] = head | body | ended
        return self._before(node.iter, head) if isinstance(node, ast.For) else head

    def _try(self, node: Try, live: Names, targets: _Targets) -> Names:
        if node.finalbody:
            cleanup = self._block(node.finalbody, frozenset(), targets)
            self._block(node.finalbody, live.union(*targets), targets)
            live, targets = live | cleanup, _Targets(*(names | cleanup for names in targets))
        on_error = targets.on_error
        for handler in node.handlers:
            inside = self._block(handler.body, live, targets) - {handler.name}
            on_error |= self._before(handler.type, inside)
        live = self._block(node.orelse, live, targets)
        return self._block(node.body, live, targets._replace(on_error=on_error))

    def _with(self, node: ast.With, live: Names, targets: _Targets) -> Names:
        targets = targets._replace(on_error=targets.on_error | live)  # a manager may stop an error
        live = self._block(node.body, live, targets)
        for item in reversed(node.items):
            live = self._before(item, live)
        return live

    def _match(self, node: ast.Match, after: Names, targets: _Targets) -> Names:
        live = after
        for case in node.cases:
            inside = self._before(case.guard, self._block(case.body, after, targets))
            live |= self._before(case.pattern, inside)
        return self._before(node.subject, live)

    def _before(self, node: ast.AST | None, live: Names) -> Names:
        """What is live before an expression or a simple statement."""
        if node is None:
            return live
        if node not in self._effects:
            reads: set[str] = set()
            writes: set[str] = set()
            self._scan(node, reads, writes)
            self._effects[node] = frozenset(reads), frozenset(writes)
        read, written = self._effects[node]
        return (live - written) | read

    def _scan(self, node: ast.AST, reads: set[str], writes: set[str]) -> None:
        """Add what a node may read before it binds it, and what it surely binds."""
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            reads |= {node.id} - writes
            if isinstance(node.ctx, ast.Del):
                self._deleted.add(node.id)
            return
        if isinstance(node, Comprehension):
            self._scan_comprehension(node, reads, writes, isinstance(node, ast.GeneratorExp))
            return
        if isinstance(node, ast.Call) and (generator := consumed_generator(node)):
            self._scan_comprehension(generator, reads, writes, False)
            node = ast.Call(node.func, node.args[1:], node.keywords)
        if isinstance(node, Function | ast.Lambda | ast.ClassDef):
            free = _free_names(node)
            self.captured |= free
            reads |= free - writes - {getattr(node, "name", None)}
        always, sometimes = _evaluation_order(node)
        for child in always:
            self._scan(child, reads, writes)
        for child in sometimes:
            self._scan(child, reads, set(writes))
        if name := _bound_by(node):
            writes.add(name)

    def _scan_comprehension(
        self, node: Comprehension, reads: set[str], writes: set[str], deferred: bool
    ) -> None:
        self._scan(node.generators[0].iter, reads, writes)
        inside: set[str] = set()
        own: set[str] = set()
        for generator in node.generators:
            parts = [] if generator is node.generators[0] else [generator.iter]
            for part in (*parts, generator.target, *generator.ifs):
                self._scan(part, inside, own)
        for part in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
            self._scan(part, inside, own)
        reads |= inside - writes
        if deferred:
            self.captured |= inside


def _evaluation_order(node: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """The children that are always evaluated, in order, and those that may be after them."""
    match node:
        case ast.Assign(targets, value):
            return [value, *targets], []
        case ast.NamedExpr(target, value):
            return [value, target], []
        case ast.AnnAssign(target, _, value):
            return ([value, target], []) if value else ([], [target])
        case ast.AugAssign(ast.Name(name), _, value):
            return [ast.Name(name, ast.Load()), value], []
        case ast.BoolOp(_, [first, *rest]):
            return [first], [ast.Tuple(rest, ast.Load())]
        case ast.Compare(left, _, [first, *rest]):
            return [left, first], [*rest]
        case ast.IfExp(test, body, orelse):
            return [test], [body, orelse]
        case ast.Assert() | ast.Dict():
            return [], list(ast.iter_child_nodes(node))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            return [*getattr(node, "decorator_list", ()), node.args], []
        case ast.ClassDef():
            return [*node.decorator_list, *node.bases, *node.keywords], []
    return list(ast.iter_child_nodes(node)), []
