"""From a code object to its syntax tree, and from a rewritten tree to a code object.

Source is trusted only if it compiles to the code that is running: a file may have been edited
since it was imported, and an import hook may have changed its code.
"""

import __future__

import ast
import dis
import linecache
import warnings
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from ambi.static._code.bytecode import nested_codes
from ambi.static._rewriting.nodes import define, placed, rebuilt, signature, without_defaults

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_LOCALS = ".<locals>."

# These depend on where a function stands in its module: a call through an imported name, say, does
# not load a method.
_INCIDENTAL = {"PUSH_NULL", "EXTENDED_ARG", "RESUME", "COPY_FREE_VARS", "MAKE_CELL"}
_OPERATORS = {"BINARY_OP", "COMPARE_OP", "IS_OP", "CONTAINS_OP"}


class NoSource(Exception):
    """Its text says why, as a clause about the function."""


def class_of(code: CodeType) -> str | None:
    """The name of the innermost class around a function."""
    for scope in reversed(code.co_qualname.split(_LOCALS)):
        if classes := [name for name in scope.split(".")[:-1] if name.isidentifier()]:
            return classes[-1]
    return None


def definition_of(code: CodeType, namespace: dict[str, Any]) -> Definition:
    """The syntax tree of a function's code. `namespace` is its globals."""
    for _ in range(2):
        lines = linecache.getlines(code.co_filename, namespace)
        for text in _texts(code, lines):
            for node in _candidates(code, text):
                if _compiles_to(node, code):
                    return node
        linecache.checkcache(code.co_filename)  # in case the module has been loaded again
    if not lines:
        raise NoSource("Python has no source for it; put it in a file or a notebook")
    raise NoSource("its source is not the code that is running; import it again if it was edited")


def _texts(code: CodeType, lines: list[str]) -> Iterator[str]:
    """Texts to parse, with the lines at their own numbers: a likely part of a file, then all."""
    start = code.co_firstlineno - 1
    if start >= len(lines):
        return
    while code.co_name == "<lambda>" and start and _indentation(lines[start]) != 0:
        start -= 1
    margin = _indentation(lines[start]) or 0
    end = max(start + 1, *(line or 0 for _, line, _, _ in code.co_positions()))
    while end < len(lines) and ((n := _indentation(lines[end])) is None or n > margin):
        end += 1
    opening = "if True:\n" if margin else ""
    yield opening + "\n" * (start - bool(opening)) + "".join(lines[start:end])
    yield "".join(lines)


def _indentation(line: str) -> int | None:
    """None for a line that cannot begin a statement."""
    text = line.lstrip()
    return None if text[:1] in "#)]}" else len(line) - len(text)


def _candidates(code: CodeType, text: str) -> Iterator[Definition]:
    try:
        tree = _quietly(ast.parse, text)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, Definition) and getattr(node, "name", "<lambda>") == code.co_name:
            first = (*getattr(node, "decorator_list", ()), node)[0]
            if first.lineno == code.co_firstlineno:
                yield node


def _quietly(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The compiler's warnings were given when the module was imported."""
    with warnings.catch_warnings(action="ignore"):
        return function(*args, **kwargs)


def _compiles_to(node: Definition, code: CodeType) -> bool:
    try:
        compiled = compile_like(node, code, lambda part: part)
    except SyntaxError:
        return False
    if not any(name.startswith("@py") for c in nested_codes(code) for name in c.co_names):
        return _operations(compiled) == _operations(code)
    # pytest has rewritten the asserts, which leaves the order of the rest in doubt too.
    asserts = [part for part in ast.walk(node) if isinstance(part, ast.Assert)]
    rewritten = {n for part in asserts for n in range(part.lineno, (part.end_lineno or 0) + 1)}
    ours, theirs = (
        {step for step in _operations(c) if step[2] and step[0][0] not in rewritten}
        for c in (compiled, code)
    )
    names = {name for part in nested_codes(code) for name in part.co_names}
    return ours == theirs and all(names.issuperset(c.co_names) for c in nested_codes(compiled))


def _operations(code: CodeType) -> list[tuple[Any, str, str]]:
    """Where each instruction's source ends, its name and its operand; nested functions too."""
    found = []
    end: Any = (0, 0)
    for part in nested_codes(code):
        for instruction in dis.get_instructions(part):
            name = instruction.opname.replace("LOAD_METHOD", "LOAD_ATTR").removesuffix("_CHECK")
            if name in _INCIDENTAL:
                continue
            # Where a call begins depends on the same, as does where its keywords' tuple is.
            operand = _operand(instruction, part)
            is_tuple = instruction.opcode in dis.hasconst and operand.startswith("(")
            if instruction.positions and not is_tuple:
                end = instruction.positions.end_lineno, instruction.positions.end_col_offset
            found.append((end, name, operand))
    return found


def _operand(instruction: dis.Instruction, code: CodeType) -> str:
    if instruction.opcode in dis.hasconst:
        value = code.co_consts[instruction.arg or 0]
        if value is None or isinstance(value, CodeType):
            return ""
        return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
    is_shown = instruction.opname in _OPERATORS or isinstance(instruction.argval, str | tuple)
    return repr(instruction.argval) if is_shown else ""


def compile_like(node: Any, code: CodeType, finish: Callable[[CodeType], CodeType]) -> CodeType:
    """Compile a definition with the free variables, the class and the name of a code object.

    Each code object that results goes through `finish`, the inner ones first.
    """
    body: list[ast.stmt]
    if isinstance(node, ast.Lambda):
        body = [ast.Return(rebuilt(node, args=without_defaults(node.args)))]
    else:
        blank: dict[str, Any] = {"returns": None, "type_params": []}
        bare = {field: value for field, value in blank.items() if field in node._fields}
        body = [rebuilt(node, args=without_defaults(node.args), **bare)]
        if node.name not in code.co_freevars:
            body.insert(0, ast.Global([node.name]))
    scaffold: ast.stmt = define("<scaffold>", signature(*code.co_freevars), body)
    if owner := class_of(code):
        template: Any = ast.parse("class _: pass").body[0]
        scaffold = rebuilt(template, name=owner, body=[placed(scaffold, node)])
    module = ast.Module([placed(scaffold, node)], [])
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled: CodeType = _quietly(compile, module, code.co_filename, "exec", flags, True)
    for _ in range(3 if owner else 2):
        compiled = [part for part in compiled.co_consts if isinstance(part, CodeType)][-1]
    return _renamed(compiled, compiled.co_qualname, code.co_qualname, finish)


def _renamed(
    code: CodeType, old: str, new: str, finish: Callable[[CodeType], CodeType]
) -> CodeType:
    def constant(value: Any) -> Any:
        if isinstance(value, CodeType):
            return _renamed(value, old, new, finish)
        return name if isinstance(value, str) and is_class and value == code.co_qualname else value

    is_class = "__qualname__" in code.co_names
    name = new + code.co_qualname.removeprefix(old)
    return finish(code.replace(co_qualname=name, co_consts=tuple(map(constant, code.co_consts))))
