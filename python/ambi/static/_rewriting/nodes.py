"""Making syntax trees. A node made here has no position until `placed` gives it one."""

import ast
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

# A constant that stands for the module of helpers, and is replaced by it in the compiled code. So
# converted code needs no global or free variable that the original has not.
HELPERS = "<helpers of converted code>"


def helper(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Constant(HELPERS), name, ast.Load()), list(arguments), [])


def is_helper(call: ast.Call) -> bool:
    return getattr(getattr(call.func, "value", None), "value", None) == HELPERS


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def tuple_of(items: Iterable[ast.expr]) -> ast.expr:
    return ast.Tuple(list(items), ast.Load())


def signature(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def define(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    lists = "decorator_list", "type_params"
    rest: dict[str, Any] = {f: [] if f in lists else None for f in ast.FunctionDef._fields[3:]}
    return ast.FunctionDef(name, arguments, body or [ast.Pass()], **rest)


def without_defaults(arguments: ast.arguments) -> ast.arguments:
    """The parameters alone: nothing in them is evaluated."""
    return rebuilt(
        arguments,
        lambda parameter: ast.arg(parameter.arg),
        defaults=[],
        kw_defaults=[None] * len(arguments.kwonlyargs),
    )


def rebuilt(node: Node, rewrite: Callable[[Any], Any] | None = None, **fields: Any) -> Node:
    """A copy of a node with these fields, and with its other children rewritten."""
    for value in fields.values() if hasattr(node, "lineno") else ():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                placed(child, node)
    for name, value in ast.iter_fields(node):
        if name in fields:
            continue
        if rewrite and isinstance(value, list):
            value = [rewrite(item) if isinstance(item, ast.AST) else item for item in value]
        elif rewrite and isinstance(value, ast.AST) and value._fields:
            value = rewrite(value)
        fields[name] = value
    return ast.copy_location(type(node)(**fields), node)


def placed(node: Node, original: Any) -> Node:
    """Give a new node, and the new nodes in it, the position that Python reports for another."""
    line, column = original.lineno, original.col_offset
    named = getattr(original, "func", original)
    if isinstance(named, ast.Attribute) and named.end_lineno not in (line, None):
        line, column = named.end_lineno, max((named.end_col_offset or 0) - len(named.attr), 0)
    end = original.end_col_offset if original.end_lineno == line else column
    pending: list[Any] = [node]
    while pending:
        new = pending.pop()
        if not hasattr(new, "lineno"):
            if new._attributes:
                new.lineno = new.end_lineno = line
                new.col_offset, new.end_col_offset = column, end
            pending += ast.iter_child_nodes(new)
    return node
