"""Whose code is whose, what it mentions, and errors that name the user's line."""

import builtins
import contextlib
import dis
import functools
import linecache
import os
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ambi import _native

Place = tuple[str, int]

IDENTITY_TEST = "is"  # among the words of a line that uses `is` on two variables

_STANDARD = os.path.dirname(os.__file__) + os.sep
_HERE = os.path.dirname(__file__) + os.sep
_LIBRARIES = ("<frozen ", os.path.dirname(np.__file__) + os.sep, _HERE.removesuffix("static/"))

# What reaches attributes by names that the code does not spell out.
_LOOKUPS = {"getattr", "hasattr"}
_REFLECTION = {"vars", "__dict__", "__getattribute__", "__reduce_ex__", "attrgetter", "getmembers"}


@functools.lru_cache(maxsize=1024)
def is_library(file: str) -> bool:
    """Whether a file belongs to the standard library, NumPy or Ambi."""
    standard = file.startswith(_STANDARD) and "-packages/" not in file.removeprefix(_STANDARD)
    return standard or file.startswith(_LIBRARIES)


def is_installed(file: str) -> bool:
    """Whether a file belongs to any package that the user has not written."""
    return is_library(file) or "-packages/" in file


def is_unwatched(file: str) -> bool:
    """Whether a file's code runs once in a process by nature: an import, or a warning."""
    return file.startswith(("<frozen importlib", _STANDARD + "warnings", _STANDARD + "_py_warn"))


def is_ambi(file: str) -> bool:
    return file.startswith(_LIBRARIES[-1])


def is_own(file: str) -> bool:
    return file.startswith(_HERE)


class unwatched(contextlib.AbstractContextManager[None]):
    """Turns the watcher's profile hook off, around work that runs none of the user's code."""

    def __enter__(self) -> None:
        self._hook = sys.getprofile()
        if callable(self._hook):  # which cProfile's is not
            sys.setprofile(None)

    def __exit__(self, *exception: object) -> None:
        if callable(self._hook):
            sys.setprofile(self._hook)


class Origin:
    """The last constant of each code object that conversion makes."""

    def __init__(self, code: CodeType, is_block: bool, obstacle: str | None) -> None:
        self.code = code  # equal to that of the function that was converted, or of one around it
        self.is_block = is_block  # whether it is only part of a function
        self.obstacle = obstacle  # why its control flow is still Python's own


def origin_of(code: CodeType) -> Origin | None:
    last = code.co_consts[-1] if code.co_consts else None
    return last if type(last) is Origin else None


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
    opened: set[str]  # globals of which it may read any attribute
    reflects: bool  # whether it may read any attribute of anything


def _has_constant_name(following: list[dis.Instruction]) -> bool:
    """Whether the code after `getattr` loads one object, a literal name, and any default."""
    rest = [i for i in following if i.opname not in ("LOAD_ATTR", "PUSH_NULL")]
    if len(rest) < 3 or rest[1].opname != "LOAD_CONST" or not isinstance(rest[1].argval, str):
        return False
    return any(
        instruction.opname in ("PRECALL", "CALL") and instruction.arg == count
        for count, instruction in enumerate(rest[2:4], start=2)
    )


def _begins_operand(instruction: dis.Instruction) -> bool:
    return instruction.opname.startswith(("LOAD_FAST", "LOAD_DEREF"))


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    found = Mentions(set(), {code.co_name}, set(), set(), {}, set(), False)
    instructions = list(dis.get_instructions(code))
    reflects = False
    for index, instruction in enumerate(instructions):
        operation, name = instruction.opname, instruction.argval
        line = instruction.positions and instruction.positions.lineno
        words = found.lines.setdefault(line or code.co_firstlineno, set())
        words.add(operation)
        if operation == "IS_OP" and instructions[index - 1].opname != "LOAD_CONST":
            words.add(IDENTITY_TEST)
        if not isinstance(name, str):
            continue
        words.add(name)
        if operation == "LOAD_METHOD" or "NULL|self" in instruction.argrepr:
            found.methods.add(name)
        elif operation in ("LOAD_ATTR", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            found.attributes.add(name)
        elif operation in ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME"):
            found.variables.add(name)
            following = instructions[index + 1 : index + 9]
            if name in _LOOKUPS and not _has_constant_name(following):
                if following[0].opname == "LOAD_GLOBAL" and _begins_operand(following[1]):
                    found.opened.add(following[0].argval)
                else:
                    reflects = True
        elif operation in ("STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL"):
            found.stores.add(name)
        elif operation == "LOAD_CONST" and name.isidentifier():
            found.attributes.add(name)
        elif operation == "LOAD_CONST":
            found.attributes.update(*(f.split(".") for f in re.findall(r"{\w*\.([\w.]+)", name)))
        reflects |= name in _REFLECTION
    reflects |= any("MATCH_CLASS" in words for words in found.lines.values())
    return found._replace(reflects=reflects and code.co_name not in ("__setattr__", "__delattr__"))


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


def refusal(message: str, place: Place) -> Exception:
    file, line = place
    with unwatched():
        text = (
            f'{message}\n  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'
        )
    error: Exception = _native.ConversionError(text.rstrip())
    vars(error)["_place"] = place
    return error
