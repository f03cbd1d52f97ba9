"""Programs in .ambi files. The library reads and writes them; this adds what only Python knows."""

import json
import os
from typing import Any

import ambi
from ambi import _native
from ambi.static import _backends, _draft, _executor, _forms
from ambi.static._outside import watcher
from ambi.static._program import Program


def refuse_in_capture(name: str) -> None:
    if watcher.current():
        raise _native.ConversionError(f"a static function cannot {name} a program; do it outside")


def finished(program: Program, fetch_list: Any) -> tuple[Any, Any]:
    """The native program, and the steps that make what it returns."""
    if program._draft is None:
        if fetch_list is not None:
            raise ValueError("a captured program gives its own results, and takes no fetch_list")
        return program._program, program._steps
    if fetch_list is not None:
        run = _executor.prepared(program, program._draft, fetch_list, program._draft.inputs)
        return run.program, run.steps
    return program._native_program(), None


def described(program: Program, native: Any, steps: Any) -> _forms.Description:
    """Of what `finished` gave."""
    found = _forms.describe(steps, len(_native.result_names(native)))
    if program._result_names:
        return found._replace(names=[program._result_names[index] for index in found.results])
    return found


def save(program: Program, path: str | os.PathLike[str], fetch_list: Any) -> None:
    refuse_in_capture("save")
    with _draft.outside(), ambi.no_grad():
        native, steps = finished(program, fetch_list)
        form, results, names, tokens = described(program, native, steps)
        for items, their_tokens in tokens.items():
            native = _native.with_items_read(native, items, their_tokens)
        variables = program._variable_names()
        _native.save_program(native, os.fsencode(path), variables, results, names, json.dumps(form))


def load(path: str | os.PathLike[str]) -> Program:
    """The program in a .ambi file, with variables of its own. It runs no code of the file."""
    refuse_in_capture("load")
    with _draft.outside():
        native, inputs, variables, form = _native.load_program(os.fsencode(path))
        try:
            steps = _forms.steps_for(form, _native.result_names(native))
        except (ValueError, RecursionError):
            raise ValueError(f"{os.fsdecode(path)}: the form of the results is damaged") from None
        native = _backends.reopened(native, Program._of_subgraph)
    program = Program._captured(native, inputs, steps, None)
    program._labels = variables
    return program
