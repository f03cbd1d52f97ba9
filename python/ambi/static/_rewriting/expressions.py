"""Rewrites expressions so that they call the helpers. The tree that is given is never changed.

An operand that Python may skip, a lambda and a comprehension each become a function, whose
definition is *hoisted*: put before the statement. Defining a function has no effect, so the order
of evaluation stays as it was.
"""

import ast
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ambi.static._rewriting import flow
from ambi.static._rewriting.flow import Names
from ambi.static._rewriting.nodes import (
    assign,
    define,
    helper,
    is_helper,
    load,
    placed,
    rebuilt,
    signature,
    tuple_of,
    without_defaults,
)

_YIELD = (ast.Yield, ast.YieldFrom)

# Functions that make an iterator of their arguments. The first kind can keep them as sequences.
_SEQUENCE_WORDS = {"enumerate", "zip", "reversed", "count"}
_ITERATOR_WORDS = {"iter", "map", "filter", "islice", "chain"}


def _called_name(node: ast.expr) -> str | None:
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", None))


@dataclass
class Generated:
    """The names that conversion has added to one function and those nested in it."""

    taken: set[str]
    blocks: set[str] = field(default_factory=set)  # functions that are part of the one around them
    lambdas: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)  # the first iterables of comprehensions

    def name(self, word: str, among: set[str] | None = None) -> str:
        name, number = word, 1
        while name in self.taken:
            number += 1
            name = f"{word}_{number}"
        self.taken.add(name)
        if among is not None:
            among.add(name)
        return name


@dataclass(frozen=True)
class Scope:
    generated: Generated
    class_name: str | None = None  # for private names
    receiver: str | None = None  # the first parameter, which `super()` uses
    variables: Names = frozenset()  # of this function and those around it
    global_names: Names = frozenset()  # declared so
    maybe_unbound: Names = frozenset()
    has_blocks: bool = True  # else its control flow stays Python's, as in a generator
    only_calls: bool = False  # in library code, which is converted for the sake of its callbacks


class ExpressionRewriter:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.hoisted: list[ast.stmt] = []

    def function(self, node: ast.FunctionDef, *, is_block: bool = False) -> ast.FunctionDef:
        """A nested function with its body rewritten."""
        raise NotImplementedError

    def rewrite(self, node: Any) -> Any:
        method = getattr(self, f"_rewrite_{type(node).__name__}", None)
        if method is None or (self.scope.only_calls and not isinstance(node, ast.Call)):
            return rebuilt(node, self.rewrite)
        return placed(method(node), node)

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters, so that its operands merge as bools."""
        if self.scope.has_blocks and isinstance(node, ast.BoolOp):
            return placed(self._short_circuit(node, True), node)
        if self.scope.has_blocks and isinstance(node, ast.IfExp):
            return placed(self._conditional(node, True), node)
        rewritten: ast.expr = self.rewrite(node)
        return rewritten

    def iterable(self, node: ast.expr, keeps_sequences: bool = True) -> ast.expr:
        """What a `for` runs over, with each iterator in it that has a name noted."""
        if isinstance(node, ast.Name) and node.id in self.scope.generated.sources:
            return node
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return placed(helper("named", self.rewrite(node)), node)
        word = _called_name(node)
        if not isinstance(node, ast.Call) or word not in _SEQUENCE_WORDS | _ITERATOR_WORDS:
            return self._computed(self.rewrite(node), node)
        keeps_sequences &= word in _SEQUENCE_WORDS
        function = helper("iterate_with" if keeps_sequences else "convert", self.rewrite(node.func))
        arguments = [self.iterable(argument, keeps_sequences) for argument in node.args]
        return self._computed(
            ast.Call(function, arguments, [*map(self.rewrite, node.keywords)]), node
        )

    def _computed(self, iterable: ast.expr, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call | ast.IfExp | ast.BoolOp | ast.NamedExpr):
            iterable = helper("computed", ast.List([iterable], ast.Load()))
        return placed(iterable, node)

    # Names

    def mangled(self, name: str) -> str:
        owner = (self.scope.class_name or "").lstrip("_")
        private = owner and name.startswith("__") and not name.endswith("__")
        return f"_{owner}{name}" if private else name

    def names(self, names: Iterable[str]) -> ast.expr:
        """A literal with the names that a helper will find among the free variables."""
        own = sorted(set(names) - self.scope.global_names)
        return tuple_of(ast.Constant(self.mangled(name)) for name in own)

    def declarations(self, bound: Names) -> list[ast.stmt]:
        found: list[ast.stmt] = []
        if self.scope.global_names:
            found.append(ast.Global(sorted(self.scope.global_names)))
        if shared := bound - self.scope.global_names:
            found.append(ast.Nonlocal(sorted(shared)))
        return found

    def block(self, word: str, body: list[ast.stmt], bound: Names, *arguments: str) -> ast.expr:
        """Hoist a function that runs these statements on the variables of this one."""
        name = self.scope.generated.name(word, self.scope.generated.blocks)
        self.hoisted.append(define(name, signature(*arguments), self.declarations(bound) + body))
        return load(name)

    def delayed(self, node: ast.expr, as_test: bool = False) -> ast.expr:
        """A function that evaluates an expression."""
        outer, self.hoisted = self.hoisted, []
        value = helper("test", self.test(node)) if as_test else self.rewrite(node)
        inner, self.hoisted = self.hoisted, outer
        result = placed(ast.Return(value), node)
        return self.block("operand", [*inner, result], flow.bound_names([node]))

    def _rewrite_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load) and node.id in self.scope.maybe_unbound:
            return helper("read", ast.Lambda(signature(), load(node.id)))
        return node

    # Calls and operators

    def _rewrite_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def _rewrite_Call(self, node: ast.Call) -> ast.expr:
        if is_helper(node):
            return node
        word = node.func.id if isinstance(node.func, ast.Name) else None
        if word == "super" and not node.args and word not in self.scope.variables:
            if not (self.scope.class_name and self.scope.receiver):
                return node
            return ast.Call(node.func, [load("__class__"), load(self.scope.receiver)], [])
        generator = flow.consumed_generator(node)
        if generator and self.scope.has_blocks and word not in self.scope.variables:
            return self._consumption(node, generator)
        match node:
            case ast.Call(ast.Attribute(_, "extend"), [ast.GeneratorExp() as generator], []):
                if self.scope.has_blocks and not flow.bound_names([generator]):
                    return self._extension(node.func, generator)
        if word in ("any", "all"):  # which may stop before an iterator's end
            arguments = [self.iterable(argument, False) for argument in node.args]
        else:
            arguments = [self.rewrite(argument) for argument in node.args]
        keywords = [self.rewrite(keyword) for keyword in node.keywords]
        callee = helper("called" if arguments or keywords else "convert", self.rewrite(node.func))
        return ast.Call(callee, arguments, keywords)

    def _rewrite_List(self, node: ast.List) -> ast.expr:
        if not isinstance(node.ctx, ast.Load) or ast.Starred not in map(type, node.elts):
            return rebuilt(node, self.rewrite)
        items: ast.expr = ast.List([], ast.Load())
        for part in node.elts:
            if isinstance(part, ast.Starred):
                more = self.rewrite(part.value)
            else:
                more = tuple_of([self.rewrite(part)])
            items = placed(helper("extended", items, more), node)
        return items

    def _rewrite_Attribute(self, node: ast.Attribute) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return rebuilt(node, self.rewrite)
        return helper("attribute", self.rewrite(node.value), ast.Constant(self.mangled(node.attr)))

    def _rewrite_Subscript(self, node: ast.Subscript) -> ast.expr:
        container = helper("indexed", self.rewrite(node.value))
        return ast.Subscript(container, self.rewrite(node.slice), node.ctx)

    def _rewrite_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.Mult) and ast.List in (type(node.left), type(node.right)):
            return helper("repeated", self.rewrite(node.left), self.rewrite(node.right))
        if not isinstance(node.op, ast.Mod):
            return rebuilt(node, self.rewrite)
        return helper("modulo", self.rewrite(node.left), self.rewrite(node.right))

    def _rewrite_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return helper("text", *map(self.rewrite, node.values))

    def _rewrite_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        conversion = ast.Constant(chr(node.conversion) if node.conversion >= 0 else "")
        specification = self.rewrite(node.format_spec) if node.format_spec else ast.Constant("")
        return helper("field", self.rewrite(node.value), conversion, specification)

    def _rewrite_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return helper("negate", self.test(node.operand))
        return rebuilt(node, self.rewrite)

    def _rewrite_Compare(self, node: ast.Compare) -> ast.expr:
        operators = [ast.Constant(type(operator).__name__) for operator in node.ops]
        first = self.rewrite(node.left), operators[0], self.rewrite(node.comparators[0])
        if len(operators) == 1:
            sides = node.left, *node.comparators
            constants = [side.value for side in sides if isinstance(side, ast.Constant)]
            may_be_tuples = not constants and isinstance(node.ops[0], ast.Eq | ast.NotEq)
            is_special = isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
            if None in constants or may_be_tuples or is_special:
                return helper("compare", *first)
            return ast.Compare(first[0], node.ops, [first[2]])
        if not self.scope.has_blocks:
            return rebuilt(node, self.rewrite)
        rest = zip(operators[1:], map(self.delayed, node.comparators[1:]), strict=True)
        bound = self.names(flow.bound_names(node.comparators[1:]))
        return helper("chain", *first, tuple_of(map(tuple_of, rest)), bound)

    # Operands that may be skipped

    def _rewrite_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if not self.scope.has_blocks:
            return rebuilt(node, self.rewrite)
        return self._short_circuit(node, False)

    def _short_circuit(self, node: ast.BoolOp, as_test: bool) -> ast.expr:
        first, *others = node.values
        rest = others[0] if len(others) == 1 else placed(ast.BoolOp(node.op, others), others[0])
        left = helper("test", self.test(first)) if as_test else self.rewrite(first)
        name = "both" if isinstance(node.op, ast.And) else "either"
        return helper(name, left, self.delayed(rest, as_test), self.names(flow.bound_names(others)))

    def _rewrite_IfExp(self, node: ast.IfExp) -> ast.expr:
        if not self.scope.has_blocks:
            return rebuilt(node, self.rewrite)
        return self._conditional(node, False)

    def _conditional(self, node: ast.IfExp, as_test: bool) -> ast.expr:
        sides = node.body, node.orelse
        functions = [self.delayed(side, as_test) for side in sides]
        return helper(
            "choose", self.test(node.test), *functions, self.names(flow.bound_names(sides))
        )

    # Nested scopes

    def _rewrite_Lambda(self, node: ast.Lambda) -> ast.expr:
        if not self.scope.has_blocks or any(isinstance(n, _YIELD) for n in ast.walk(node)):
            body = self._without_blocks(node.body, frozenset(flow.parameters(node.args)))
            return rebuilt(node, self.rewrite, body=body)
        name = self.scope.generated.name("anonymous", self.scope.generated.lambdas)
        result = placed(ast.Return(node.body), node.body)
        definition = placed(define(name, without_defaults(node.args), [result]), node)
        self.hoisted.append(self.function(definition))
        pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        named = {self.mangled(parameter.arg): value for parameter, value in pairs if value}
        if not named and not node.args.defaults:
            return load(name)
        keywords = ast.Dict([*map(ast.Constant, named)], [*map(self.rewrite, named.values())])
        defaults = tuple_of(map(self.rewrite, node.args.defaults))
        return helper("with_defaults", load(name), defaults, keywords)

    def _rewrite_GeneratorExp(self, node: flow.Comprehension) -> ast.expr:
        """It stays Python's own, as a generator does."""
        first, *others = node.generators
        own = flow.bound_names(generator.target for generator in node.generators)
        rewrite = functools.partial(self._without_blocks, own=own)
        generators = [rebuilt(first, rewrite, iter=self.rewrite(first.iter)), *map(rewrite, others)]
        return rebuilt(node, rewrite, generators=generators)

    def _without_blocks(self, node: Any, own: Names) -> Any:
        """Rewrite part of a nested scope, which has these variables of its own."""
        outer = self.scope
        self.scope = replace(
            outer, has_blocks=False, receiver=None, maybe_unbound=outer.maybe_unbound - own
        )
        rewritten = self.rewrite(node)
        self.scope = outer
        return rewritten

    def _rewrite_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> ast.expr:
        if not self.scope.has_blocks:
            return self._rewrite_GeneratorExp(node)
        return self._collection(node)

    _rewrite_SetComp = _rewrite_DictComp = _rewrite_ListComp

    def _collection(self, node: flow.Comprehension) -> ast.expr:
        items = self.scope.generated.name("items")
        empty: ast.expr
        if isinstance(node, ast.DictComp):
            empty, method, parts = ast.Dict([], []), "__setitem__", [node.key, node.value]
        elif isinstance(node, ast.SetComp):
            empty = ast.Set([ast.Starred(tuple_of([]), ast.Load())])
            method, parts = "add", [node.elt]
        else:
            empty, method, parts = ast.List([], ast.Load()), "append", [node.elt]
        # The item comes first, since the list may become a tensor array while that is evaluated.
        names = [self.scope.generated.name("item") for _ in parts]
        add = ast.Call(ast.Attribute(load(items), method, ast.Load()), [*map(load, names)], [])
        function = self._loops(node, [*map(assign, names, parts), ast.Expr(add)], items)
        if isinstance(node, ast.GeneratorExp):
            function = helper("generating", function)
        return ast.Call(function, [self.iterable(node.generators[0].iter), empty], [])

    def _consumption(self, call: ast.Call, node: ast.GeneratorExp) -> ast.expr:
        """A call such as `sum(... for ...)`, as loops that may become part of the program."""
        assert isinstance(call.func, ast.Name)
        word, others = call.func.id, [self.rewrite(argument) for argument in call.args[1:]]
        keywords = [self.rewrite(keyword) for keyword in call.keywords]
        has_key = word in ("min", "max") and any(k.arg in ("key", None) for k in call.keywords)
        if word not in ("sum", "any", "all") and not has_key:
            items = placed(self._collection(node), node)
            return ast.Call(helper("called", call.func), [items, *others], keywords)
        function, source = self._stepping(node, word), self.iterable(node.generators[0].iter)
        folding = helper("extreme" if has_key else "fold", call.func, function, source, *others)
        return rebuilt(folding, keywords=keywords)

    def _extension(self, method: ast.expr, node: ast.GeneratorExp) -> ast.expr:
        """`a.extend(... for ...)`: as loops if `a` turns out to be a list, and else as written."""
        first, *others = node.generators
        source = self.scope.generated.name("source")
        given = rebuilt(node, generators=[rebuilt(first, iter=placed(load(source), node)), *others])
        generator = ast.Lambda(signature(source), self.rewrite(given))
        function = self._stepping(node, "extend")
        return helper(
            "extend", self.rewrite(method), function, self.iterable(first.iter), generator
        )

    def _stepping(self, node: ast.GeneratorExp, word: str) -> ast.expr:
        """A function of the first iterable, a total, and a step that takes in each item."""
        total, step = self.scope.generated.name("total"), self.scope.generated.name("step")
        body = [assign(total, ast.Call(load(step), [load(total), node.elt], []))]
        if word in ("any", "all"):
            decided = helper("decides", ast.Constant(word), load(total))
            body.append(ast.If(decided, [ast.Return(load(total))], []))
        return helper("generating", self._loops(node, body, total, step))

    def _loops(self, node: flow.Comprehension, body: list[ast.stmt], *state: str) -> ast.expr:
        """Hoist a function with a comprehension's loops around a body.

        It takes the first iterable and the state, of which it returns the first part.
        """
        generated = self.scope.generated
        source = generated.name("source", generated.sources)
        body = [placed(statement, getattr(node, "elt", node)) for statement in body]
        for generator in reversed(node.generators):
            for condition in reversed(generator.ifs):
                body = [placed(ast.If(condition, body, []), condition)]
            iterable = load(source) if generator is node.generators[0] else generator.iter
            body = [placed(ast.For(generator.target, iterable, body, []), generator.iter)]
        body = [*self.declarations(flow.bound_names([node])), *body, ast.Return(load(state[0]))]
        name = generated.name("comprehension", generated.blocks)
        definition = placed(define(name, signature(source, *state), body), node)
        self.hoisted.append(self.function(definition, is_block=True))
        return load(name)
