"""Rewrites a function's statements so that each construct calls a helper.

The body of an `if` or a loop becomes a *block*: a nested function that shares the variables of the
one around it. A jump cannot leave a block, so it sets a flag, and what it would have skipped runs
unless a flag is set. With its blocks, a helper is told the variables that they bind, and which of
those are live after each kind of jump, by its flag, and after none, under the key None.
"""

import ast
from dataclasses import replace
from typing import Any

from ambi.static._blocks.variables import RESULT
from ambi.static._rewriting import flow
from ambi.static._rewriting.expressions import ExpressionRewriter, Generated, Scope
from ambi.static._rewriting.flow import Jump, Names
from ambi.static._rewriting.nodes import assign, helper, load, placed, rebuilt, signature, tuple_of

Block = list[ast.stmt]
Exits = dict[str | None, Names]

_INSPECTING = {"locals", "vars", "dir", "eval", "exec"}


def obstacle(function: flow.Function | ast.Lambda) -> str | None:
    """Why a function's control flow must stay Python's own, if so."""
    if isinstance(function, ast.AsyncFunctionDef):
        return "it is a coroutine"
    for node in flow.in_scope(
        function.body if isinstance(function.body, list) else [function.body]
    ):
        match node:
            case ast.Yield() | ast.YieldFrom():
                return "it is a generator; build a list instead"
            case ast.Call(ast.Name(name), arguments) if name in _INSPECTING:
                if len(arguments) == (name in ("eval", "exec")):
                    return f"it uses {name}()"
            case ast.Try(finalbody=block) | ast.TryStar(finalbody=block) if flow.jumps(block):
                return "it jumps out of a `finally` block"
    return None


def rewrite_function(
    node: Any, class_name: str | None, free: Names, only_calls: bool
) -> tuple[ast.FunctionDef, Generated]:
    taken = {*free}
    for inner in ast.walk(node):
        taken.update(getattr(inner, field, "") for field in ("id", "arg", "name", "asname", "rest"))
    scope = Scope(Generated(taken), class_name, variables=free, only_calls=only_calls)
    return _Rewriter(scope).function(node), scope.generated


class _Rewriter(ExpressionRewriter):
    """Of one function's body. `function` makes another for each function that it meets."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.flags: dict[type[Jump], str] = {}  # of the jumps that can be made from here
        self.result = ""
        self.always_live: Names = frozenset()
        self.shared: set[str] = set()  # the variables that blocks bind
        self.handlers = 0  # the number of statements around this one that may stop an exception

    def function(self, node: ast.FunctionDef, *, is_block: bool = False) -> ast.FunctionDef:
        outer, parameters = self.scope, flow.parameters(node.args)
        global_names = flow.declared(node.body, ast.Global)
        nonlocal_names = flow.declared(node.body, ast.Nonlocal)
        own = (flow.bound_names(node.body) - global_names - nonlocal_names).union(parameters)
        positional = [*node.args.posonlyargs, *node.args.args]
        scope = replace(
            outer,
            receiver=outer.receiver if is_block else parameters[0] if positional else None,
            variables=(outer.variables | own) - global_names,
            global_names=global_names,
            maybe_unbound=outer.maybe_unbound - own - global_names,
            has_blocks=not (outer.only_calls or obstacle(node)),
        )
        inner = _Rewriter(scope)
        body = (
            inner._body(node, own, nonlocal_names) if scope.has_blocks else inner.plain(node.body)
        )
        # A docstring stays first, and an annotation makes a variable local without binding it.
        start = node.body[:1] if ast.get_docstring(node, clean=False) is not None else []
        unbound = sorted(own.intersection(inner.shared).difference(parameters))
        hints = [ast.AnnAssign(ast.Name(n, ast.Store()), load("object"), None, 1) for n in unbound]
        added = [placed(new, node) for new in (*inner.declarations(nonlocal_names), *hints)]
        return rebuilt(node, body=[*start, *added, *body[len(start) :]])

    def _body(self, node: ast.FunctionDef, own: Names, nonlocal_names: Names) -> Block:
        nested = (
            s for s in flow.in_scope(node.body) if isinstance(s, ast.If | ast.Match | flow.Loop)
        )
        returns = [jump for jump in flow.jumps(nested) if isinstance(jump, ast.Return)]
        if returns and flow.may_finish(node.body):
            node = rebuilt(node, body=[*node.body, placed(ast.Return(None), node.body[-1])])
        self.liveness = flow.Liveness(node)
        self.always_live = nonlocal_names | self.liveness.captured
        captured = self.liveness.captured.difference(flow.parameters(node.args))
        doubtful = own & (self.liveness.maybe_unbound | captured)
        unbound = self.scope.maybe_unbound | doubtful | nonlocal_names
        self.scope = replace(self.scope, maybe_unbound=unbound)
        if not returns:
            return self.statements(node.body)
        flag = self.flags[ast.Return] = self.scope.generated.name("returned")
        self.result = self.scope.generated.name(RESULT)
        start = assign(flag, ast.Constant(False)), assign(self.result, ast.Constant(None))
        body = self.statements(node.body)
        docstring = ast.get_docstring(node, clean=False) is not None
        body[docstring:docstring] = [placed(statement, node) for statement in start]
        return [*body, placed(ast.Return(load(self.result)), flow.jumps(node.body)[-1])]

    def declarations(self, bound: Names) -> Block:
        self.shared |= bound
        return super().declarations(bound)

    # Sequences of statements

    def plain(self, statements: Block) -> Block:
        """Statements whose control flow stays as it is."""
        return [new for statement in statements for new in self._rewritten(statement)]

    def statements(self, statements: Block) -> Block:
        if not self.scope.has_blocks:
            return self.plain(statements)
        done: Block = []
        for index, statement in enumerate(statements):
            rest, leaving = statements[index + 1 :], self._flagged([statement])
            if leaving and rest and (joined := self._joined(statement, rest)):
                return done + self._rewritten(joined)
            done += self._rewritten(statement)
            if leaving:
                if rest and flow.may_finish([statement]):
                    done += self._unless(self._exits(leaving), rest, rest[-1])
                break
        return done

    def _joined(self, statement: ast.stmt, rest: Block) -> ast.stmt | None:
        """An `if` of which one side never finishes, with what follows it moved into the other."""
        if not isinstance(statement, ast.If):
            return None
        if flow.may_finish(statement.body) == flow.may_finish(statement.orelse):
            return None
        side = "body" if flow.may_finish(statement.body) else "orelse"
        joined = rebuilt(statement, **{side: getattr(statement, side) + rest})
        self.liveness.after[joined] = self._live_after(rest[-1])
        return joined

    def _rewritten(self, statement: ast.stmt) -> Block:
        outer, self.hoisted = self.hoisted, []
        kind = type(statement).__name__
        method = getattr(self, f"_lower_{kind}", None) if self.scope.has_blocks else None
        new = (method or getattr(self, f"_keep_{kind}", self._keep))(statement)
        hoisted, self.hoisted = self.hoisted, outer
        return [placed(node, statement) for node in (*hoisted, *new)]

    def _keep(self, node: Any, **fields: Any) -> Block:
        """A statement, or a clause of one, of the same kind."""
        for name in {"body", "orelse", "finalbody"}.intersection(node._fields) - fields.keys():
            fields[name] = self.statements(getattr(node, name))
        for name in {"handlers", "cases"}.intersection(node._fields) - fields.keys():
            fields[name] = [self._keep(clause)[0] for clause in getattr(node, name)]
        if isinstance(node, ast.match_case):
            fields["pattern"] = node.pattern
        return [rebuilt(node, self.rewrite, **fields)]

    # Jumps

    def _flagged(self, statements: Block) -> list[Jump]:
        return [jump for jump in flow.jumps(statements) if type(jump) in self.flags]

    def _live_after(self, statement: ast.stmt) -> Names:
        return self.liveness.after[statement] if flow.may_finish([statement]) else frozenset()

    def _exits(self, jumps: list[Jump]) -> Exits:
        exits: Exits = {}
        for jump in jumps:
            flag, result = self.flags[type(jump)], {self.result} if type(jump) is ast.Return else ()
            exits[flag] = self.liveness.after[jump].union(result, exits.get(flag, ()))
        return exits

    def _bound(self, nodes: list[Any], exits: Exits) -> Names:
        result = [self.result] if self.flags.get(ast.Return, "") in exits else []
        return flow.bound_names(nodes).union(filter(None, exits), result)

    def _plan(self, bound: Names, exits: Exits) -> list[ast.expr]:
        keys: list[ast.expr | None] = [ast.Constant(flag) for flag in exits]
        live = [self.names(bound & (names | self.always_live)) for names in exits.values()]
        return [self.names(bound), ast.Dict(keys, live)]

    def _unless(self, earlier: Exits, statements: Block, last: ast.stmt) -> Block:
        """Statements that run unless one of the earlier jumps has been made."""
        exits = self._exits(self._flagged(statements)) | {None: self._live_after(last)}
        exits |= {flag: names.union(exits.get(flag, ())) for flag, names in earlier.items()}
        bound = self._bound(statements, exits)
        outer, self.hoisted = self.hoisted, []
        block = self.block("rest", self.statements(statements), bound)
        hoisted, self.hoisted = self.hoisted, outer
        flags = self.names(filter(None, earlier))
        call = ast.Expr(helper("unless", flags, block, *self._plan(bound, exits)))
        return [placed(node, statements[0]) for node in (*hoisted, call)]

    def _lower_Break(self, node: Jump) -> Block:
        return [assign(self.flags[type(node)], ast.Constant(True))]

    _lower_Continue = _lower_Break

    def _lower_Return(self, node: ast.Return) -> Block:
        if ast.Return not in self.flags:
            return self._keep(node)
        value = self.rewrite(node.value) if node.value else ast.Constant(None)
        return [assign(self.result, value), *self._lower_Break(node)]

    # Branches and loops

    def _lower_If(self, node: ast.If) -> Block:
        exits = self._exits(self._flagged([node])) | {None: self.liveness.after[node]}
        bound = self._bound([*node.body, *node.orelse], exits)
        on_true = self.block("then", self.statements(node.body), bound)
        on_false: ast.expr = ast.Constant(None)
        if node.orelse:
            on_false = self.block("otherwise", self.statements(node.orelse), bound)
        call = helper("branch", self.test(node.test), on_true, on_false, *self._plan(bound, exits))
        return [ast.Expr(call)]

    def _lower_For(self, node: flow.Loop) -> Block:
        outer, name = self.flags, self.scope.generated.name
        inside = flow.jumps(node.body)
        kinds: dict[type[Jump], str] = {ast.Break: "broken", ast.Continue: "continued"}
        own = {kind: name(word) for kind, word in kinds.items() if kind in map(type, inside)}
        self.flags = own | {kind: flag for kind, flag in outer.items() if kind is ast.Return}
        stops = self._exits([jump for jump in inside if not isinstance(jump, ast.Continue)])
        call = self._loop(node, stops | {None: self.liveness.between_turns[node]})
        self.flags = outer
        done = [assign(own[ast.Break], ast.Constant(False))] if ast.Break in own else []
        done.append(ast.Expr(call))
        if node.orelse and stops:
            done += self._unless(stops, node.orelse, node.orelse[-1])
        else:
            done += self.statements(node.orelse)
        return done

    _lower_While = _lower_For

    def _loop(self, node: flow.Loop, exits: Exits) -> ast.expr:
        header = node.target if isinstance(node, ast.For) else node.test
        bound = self._bound([header, *node.body], exits)
        body = self.statements(node.body)
        if ast.Continue in self.flags:
            body.insert(0, assign(self.flags[ast.Continue], ast.Constant(False)))
        if isinstance(node, ast.While):
            blocks = self.delayed(node.test, True), self.block("turn", body, bound)
            return helper("loop_while", *blocks, *self._plan(bound, exits))
        item = self.scope.generated.name("item")
        binding = self._rewritten(placed(ast.Assign([node.target], load(item)), node.target))
        block = self.block("turn", binding + body, bound, item)
        return helper("loop_over", self.iterable(node.iter), block, *self._plan(bound, exits))

    def _lower_Match(self, node: ast.Match) -> Block:
        """As a chain of `if` statements, so that guards and literals may meet lazy values."""
        subject = self.scope.generated.name("subject")
        chain: Block = []
        for case in reversed(node.cases):
            test = self._pattern(case.pattern, subject)
            if case.guard:
                test = placed(ast.BoolOp(ast.And(), [test, case.guard]), case.pattern)
            if isinstance(case.pattern, ast.MatchAs) and not (case.pattern.pattern or case.guard):
                name = case.pattern.name
                binding = [placed(assign(name, load(subject)), case.pattern)] if name else []
                chain = binding + case.body
                continue
            chain = [placed(ast.If(test, case.body, chain), case.pattern)]
            self.liveness.after[chain[0]] = self.liveness.after[node]
        return [assign(subject, self.rewrite(node.subject)), *self.statements(chain)]

    def _pattern(self, pattern: ast.pattern, subject: str) -> ast.expr:
        """An expression that matches a pattern and binds its names."""
        names = flow.bound_names([pattern])
        test: ast.expr
        if isinstance(pattern, ast.MatchValue):
            test = ast.Compare(load(subject), [ast.Eq()], [pattern.value])
        elif isinstance(pattern, ast.MatchSingleton):
            test = ast.Compare(load(subject), [ast.Is()], [ast.Constant(pattern.value)])
        elif isinstance(pattern, ast.MatchOr) and not names:
            test = ast.BoolOp(ast.Or(), [self._pattern(p, subject) for p in pattern.patterns])
        else:
            test = self._python_pattern(pattern, subject, sorted(names))
        return placed(test, pattern)

    def _python_pattern(self, pattern: ast.pattern, subject: str, names: list[str]) -> ast.expr:
        """The match is made in a function, which gives the values of the names, or None."""
        tells_kinds = any(
            isinstance(part, ast.MatchSingleton) and part.value is not None
            for part in ast.walk(pattern)
        ) or any(isinstance(part, ast.MatchClass) for part in ast.walk(pattern))
        checked = helper("matchable", load(subject), ast.Constant(tells_kinds))
        case = ast.match_case(pattern, None, [ast.Return(tuple_of(map(load, names)))])
        function = self.block("pattern", [placed(ast.Match(checked, [case]), pattern)], frozenset())
        found = self.scope.generated.name("found")
        self.hoisted.append(assign(found, ast.Constant(None)))
        call = ast.NamedExpr(ast.Name(found, ast.Store()), ast.Call(function, [], []))
        matches = ast.Compare(call, [ast.IsNot()], [ast.Constant(None)])
        bindings = [
            ast.NamedExpr(
                ast.Name(name, ast.Store()),
                ast.Subscript(load(found), ast.Constant(index), ast.Load()),
            )
            for index, name in enumerate(names)
        ]
        return ast.BoolOp(ast.And(), [matches, tuple_of(bindings)]) if names else matches

    # Exceptions

    def _lower_Assert(self, node: ast.Assert) -> Block:
        if not __debug__:
            return [ast.Pass()]
        message = [self.delayed(node.msg)] if node.msg else []
        return [ast.Expr(helper("check", self.test(node.test), *message))]

    def _lower_Try(self, node: flow.Try) -> Block:
        self.handlers += 1
        body, leaving = self.statements(node.body), self._flagged(node.body)
        if node.handlers:
            kinds = [h.type or load("BaseException") for h in node.handlers]
            clauses = ast.Lambda(signature(), tuple_of(kinds))
            body = [ast.With([ast.withitem(helper("catching", clauses))], body)]
        if node.orelse and leaving:
            orelse = self._unless(self._exits(leaving), node.orelse, node.orelse[-1])
        else:
            orelse = self.statements(node.orelse)
        finalbody = self.statements(node.finalbody)
        if finalbody:
            cleanup = self.scope.generated.name("cleanup")
            self.hoisted.append(assign(cleanup, helper("cleaning")))
            finalbody = [placed(ast.With([ast.withitem(load(cleanup))], finalbody), finalbody[0])]
        (new,) = self._keep(node, body=body, orelse=orelse, finalbody=finalbody)
        self.handlers -= 1
        return self._cancelling_jumps(new, node) if finalbody else [new]

    _lower_TryStar = _lower_Try

    def _lower_With(self, node: ast.With) -> Block:
        self.handlers += 1
        body = self.statements(node.body)
        for item in reversed(node.items):
            manager = placed(helper("managed", self.rewrite(item.context_expr)), item.context_expr)
            single = ast.With([rebuilt(item, self.rewrite, context_expr=manager)], body)
            self.handlers -= item is node.items[0]
            body = self._cancelling_jumps(placed(single, node), node)
        return body

    def _cancelling_jumps(self, new: ast.stmt, node: ast.stmt) -> Block:
        """An exception on the way out of a statement cancels the jump that was leaving it."""
        flags = sorted(filter(None, self._exits(self._flagged([node]))))
        if not flags or not self.handlers:
            return [new]
        resets = [assign(flag, ast.Constant(False)) for flag in flags]
        handler = ast.ExceptHandler(None, None, [*resets, ast.Raise()])
        return [placed(ast.Try([new], [handler], [], []), node)]

    # Variables and definitions

    def _keep_Global(self, node: ast.stmt) -> Block:
        return [ast.Pass()]  # `function` declares them all at the start

    _keep_Nonlocal = _keep_Global

    def _keep_Expr(self, node: ast.Expr) -> Block:
        return [node] if isinstance(node.value, ast.Constant) else self._keep(node)

    def _keep_AnnAssign(self, node: ast.AnnAssign) -> Block:
        self.shared |= flow.bound_names([node.target])
        if not node.value:
            return [ast.Pass()]
        return [ast.Assign([self.rewrite(node.target)], self.rewrite(node.value))]

    def _keep_Assign(self, node: ast.Assign) -> Block:
        target, *others = node.targets
        parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
        if others or not parts or ast.Starred in map(type, parts) or type(node.value) is ast.Tuple:
            return self._keep(node)
        value = helper("unpacked", self.rewrite(node.value), ast.Constant(len(parts)))
        return self._keep(node, value=placed(value, node))

    def _keep_AugAssign(self, node: ast.AugAssign) -> Block:
        value = self.rewrite(node.value)
        if not isinstance(value, ast.Constant):
            value = helper("augmenting", value)
        return [*self._surely_bound([node.target]), *self._keep(node, value=value)]

    def _keep_Delete(self, node: ast.Delete) -> Block:
        return [*self._surely_bound(node.targets), *self._keep(node)]

    def _surely_bound(self, targets: list[Any]) -> Block:
        names = (target for target in targets if isinstance(target, ast.Name))
        doubtful = (name for name in names if name.id in self.scope.maybe_unbound)
        return [assign(name.id, self.rewrite(placed(load(name.id), name))) for name in doubtful]

    def _keep_FunctionDef(self, node: ast.FunctionDef) -> Block:
        arguments = rebuilt(
            node.args,
            defaults=[self.rewrite(value) for value in node.args.defaults],
            kw_defaults=[value and self.rewrite(value) for value in node.args.kw_defaults],
        )
        decorators = [self.rewrite(decorator) for decorator in node.decorator_list]
        return [rebuilt(self.function(node), args=arguments, decorator_list=decorators)]

    _keep_AsyncFunctionDef = _keep_FunctionDef

    def _keep_ClassDef(self, node: ast.ClassDef) -> Block:
        """Only its methods are rewritten."""
        inner = _Rewriter(replace(self.scope, class_name=node.name))
        body = [inner.function(s) if isinstance(s, ast.FunctionDef) else s for s in node.body]
        return [rebuilt(node, body=body)]

    def _keep_TypeAlias(self, node: ast.stmt) -> Block:
        return [node]
