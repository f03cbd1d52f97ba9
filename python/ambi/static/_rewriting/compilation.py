"""Converts one code object: finds its source, rewrites that, and compiles it."""

import ast
import inspect
from types import CodeType
from typing import Any

from ambi.static._code.source import Origin, is_library
from ambi.static._converted import helpers as _helpers
from ambi.static._rewriting import syntax as _syntax
from ambi.static._rewriting.expressions import Generated
from ambi.static._rewriting.nodes import HELPERS, define, placed, without_defaults
from ambi.static._rewriting.statements import obstacle, rewrite_function

_IN_GENERATOR = "it is a generator; build a list instead"


def _rewritten(
    code: CodeType, namespace: dict[str, Any], only_calls: bool
) -> tuple[Any, Generated, str | None]:
    node: Any = _syntax.definition_of(code, namespace)
    reason = obstacle(node)
    if isinstance(node, ast.Lambda):
        result = placed(ast.Return(node.body), node.body)
        node = placed(define("anonymous", without_defaults(node.args), [result]), node)
    context = _syntax.class_of(code), frozenset(code.co_freevars), only_calls
    return *rewrite_function(node, *context), reason


def converted_code(code: CodeType, namespace: dict[str, Any], only_calls: bool) -> CodeType | str:
    """The code to run in place of a function's own, or why there is none."""
    original = code.replace()  # a copy, so that a cache can hold the code itself weakly

    def finish(part: CodeType) -> CodeType:
        """Put the helpers in, and take the generated names out."""
        qualified = _as_written(part.co_qualname, generated)
        constants = (
            _helpers
            if type(c) is str and c == HELPERS
            else qualified
            if _names_class(c, part)
            else c
            for c in part.co_consts
        )
        why = _IN_GENERATOR if part.co_flags & inspect.CO_GENERATOR else reason
        origin = Origin(original, part.co_name in generated.blocks, why)
        name = qualified.rpartition(".")[2]
        return part.replace(co_name=name, co_qualname=qualified, co_consts=(*constants, origin))

    try:
        tree, generated, reason = _rewritten(code, namespace, only_calls)
        return _syntax.compile_like(tree, code, finish)
    except _syntax.NoSource as error:
        return str(error)
    except SyntaxError as error:  # what is added may pass Python's limit on nested blocks
        return f"Python cannot compile it so ({error.msg}); split it into smaller functions"


def _names_class(constant: object, part: CodeType) -> bool:
    """Whether a constant is the qualified name of the class whose body a code object is."""
    is_class = "__qualname__" in part.co_names and not part.co_flags & inspect.CO_NEWLOCALS
    return is_class and type(constant) is str and constant == part.co_qualname


def _as_written(qualified_name: str, generated: Generated) -> str:
    first, *scopes = qualified_name.split(".<locals>.")
    kept = (
        "<lambda>" if s in generated.lambdas else s for s in scopes if s not in generated.blocks
    )
    return ".<locals>.".join([first, *kept])


def converted_text(code: CodeType, namespace: dict[str, Any]) -> str:
    try:
        tree = _rewritten(code, namespace, is_library(code.co_filename))[0]
    except _syntax.NoSource as error:
        return f"# {code.co_qualname} is not converted: {error}\n"
    tree.decorator_list = []
    return ast.unparse(tree).replace(repr(HELPERS), "_ambi") + "\n"
