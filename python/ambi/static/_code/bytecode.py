"""What a code object shows without its source: the names that it mentions, and its handlers."""

import builtins
import dis
import functools
import itertools
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

IDENTITY_TEST = "is"  # among the words of a line that uses `is` on two variables

_HAS_STARRED = 4  # the flag of a function with `*args`

# What reaches attributes by names that the code does not spell out.
_LOOKUPS = {"getattr", "hasattr"}
_REFLECTION = {"vars", "__dict__", "__getattribute__", "__reduce_ex__", "attrgetter", "getmembers"}


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    """A code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested_codes(constant)


class Mentions(NamedTuple):
    """The names in a code object."""

    attributes: set[str]  # that it may read
    methods: set[str]  # attributes that it only calls
    variables: set[str]  # globals that it reads
    stores: set[str]  # attributes and globals that it sets or deletes
    lines: dict[int, set[str]]  # all names, with the opcodes that tell a write or a loop
    reflects: bool  # whether it may read any attribute of anything
    looks_up: bool  # whether it calls getattr or hasattr, which reflects unless it is converted


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    found = Mentions(set(), {code.co_name}, set(), set(), {}, False, False)
    instructions = list(dis.get_instructions(code))
    reflects = looks_up = False
    for index, instruction in enumerate(instructions):
        operation, name = instruction.opname, instruction.argval
        line = instruction.positions and instruction.positions.lineno
        words = found.lines.setdefault(line or code.co_firstlineno, set())
        words.add(operation)
        if operation == "IS_OP" and instructions[index - 1].opname != "LOAD_CONST":
            words.add(IDENTITY_TEST)
        if "_FAST" in operation and isinstance(name, tuple):  # two variables at once
            words.update(name)
        if not isinstance(name, str):
            continue
        words.add(name)
        if operation == "LOAD_METHOD" or instruction.argrepr in _as_method(name):
            found.methods.add(name)
        elif operation in ("LOAD_ATTR", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            found.attributes.add(name)
        elif operation in ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME"):
            found.variables.add(name)
            is_called = operation == "LOAD_GLOBAL" and (instruction.arg or 0) & 1
            looks_up |= name in _LOOKUPS
            reflects |= name in _LOOKUPS and not is_called
        elif operation in ("STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL"):
            found.stores.add(name)
        elif operation == "LOAD_CONST" and name.isidentifier():
            found.attributes.add(name)
        elif operation == "LOAD_CONST":
            found.attributes.update(*(f.split(".") for f in re.findall(r"{\w*\.([\w.]+)", name)))
        reflects |= name in _REFLECTION
    reflects |= any("MATCH_CLASS" in words for words in found.lines.values())
    if code.co_name in ("__setattr__", "__delattr__"):
        return found
    return found._replace(reflects=reflects, looks_up=looks_up)


def _as_method(name: str) -> tuple[str, str]:
    """How Python 3.12 and 3.13 show the operand of a load for a call."""
    return f"NULL|self + {name}", f"{name} + NULL|self"


def reading(attribute: str) -> Mentions:
    """Those of code that spells out one attribute."""
    return Mentions({attribute}, set(), set(), set(), {}, False, False)


def branches_at(code: CodeType, line: int) -> bool:
    """Whether a line has a condition or a loop."""
    words = mentions(code).lines.get(line, ())
    return any(word.startswith(("POP_JUMP", "JUMP_IF", "GET_ITER")) for word in words)


def _may_name(error: str, words: set[str]) -> bool:
    """Whether a clause names a built-in error or a base of it, or a variable and no class."""
    classes = {word for word in words if word[:1].isupper() and not word.isupper()}
    return not classes or any(kind.__name__ in classes for kind in getattr(builtins, error).__mro__)


@functools.lru_cache(maxsize=4096)
def lines_that_catch(code: CodeType, error: str | None) -> frozenset[int]:
    """The lines under an `except` or a `contextlib.suppress` that may catch an error.

    The error is the name of a built-in one, or None for any.
    """
    bytecode: Any = dis.Bytecode(code)
    if not bytecode.exception_entries:
        return frozenset()
    at = {instruction.offset: instruction for instruction in bytecode}
    handler_of = {
        offset: entry.target
        for entry in bytecode.exception_entries
        for offset in range(entry.start, entry.end, 2)
    }
    line_of = {offset: i.positions.lineno for offset, i in at.items()}

    @functools.cache
    def catches(handler: int | None) -> bool:
        if handler is None:
            return False
        outer = handler_of.get(handler)
        if at[handler].opname == "PUSH_EXC_INFO":
            clauses = [
                mentions(code).lines[line_of[offset]]
                for offset, instruction in at.items()
                if instruction.opname == "CHECK_EXC_MATCH" and handler_of.get(offset) == outer
            ]
            first = at[handler + 2].opname
            words = mentions(code).lines.get(line_of[handler + 2], set())
            if first == "WITH_EXCEPT_START" and "suppress" in words:
                clauses.append(words)
            if first == "POP_TOP" or any(not error or _may_name(error, c) for c in clauses):
                return True
        return catches(outer)

    return frozenset(line_of[offset] for offset in at if catches(handler_of.get(offset)))


@functools.lru_cache(maxsize=256)
def waits_in_try(code: CodeType, offset: int) -> bool:
    """Whether closing a generator at an offset reaches a `try` or a `with` of its own."""
    bytecode: Any = dis.Bytecode(code)
    names = {instruction.offset: instruction.opname for instruction in bytecode}
    for entry in bytecode.exception_entries:
        if entry.start <= offset < entry.end:
            # Python adds handlers of its own, as for `yield from`, which pass the error on.
            return names[entry.target] == "PUSH_EXC_INFO" or waits_in_try(code, entry.target)
    return False


def may_branch_in_cleanup(code: CodeType, offset: int) -> bool:
    """Whether a generator that waits at an offset in a `try` has a condition after that."""
    steps = [i.opname for i in dis.get_instructions(code) if i.offset > offset]
    pairs = itertools.pairwise(step for step in steps if step != "TO_BOOL")
    return waits_in_try(code, offset) and any(
        step.startswith(("POP_JUMP", "JUMP_IF"))
        and before not in ("CHECK_EXC_MATCH", "WITH_EXCEPT_START")
        for before, step in pairs
    )


def reads_arguments(code: CodeType) -> bool:
    """Whether a method reads a positional parameter other than its first."""
    count = code.co_argcount
    names = set(code.co_varnames[1:count])
    if code.co_flags & _HAS_STARRED:
        names.add(code.co_varnames[count + code.co_kwonlyargcount])
    loads = (i for i in dis.get_instructions(code) if re.search("LOAD_(FAST|DEREF|CLOS)", i.opname))
    return any(names.intersection(i.argrepr.split(", ")) for i in loads)


def may_be_true(code: CodeType) -> bool:
    """Whether a function may return anything but None and False."""
    instructions = list(dis.get_instructions(code))
    for before, instruction in itertools.pairwise(instructions):
        if instruction.opname == "RETURN_VALUE":
            if before.opname != "LOAD_CONST" or before.argval or instruction.is_jump_target:
                return True
        elif instruction.opname == "RETURN_CONST" and instruction.argval:
            return True
    return False
