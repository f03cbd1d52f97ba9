"""Names from users and files stay text wherever they are shown, and never reach generated C."""

import re
import subprocess
import types

import pytest
from python_backends import Taking

import ambi
from ambi import TensorSpec, static

# It would end a string, a comment or a line, be a format, and clear a terminal in two ways.
NAME = 'Zé"\\*/%n&\n\x1b[2J\x9b2J'
SHOWN = 'Zé"\\*/%n&\\x0a\\x1b[2J\\xc2\\x9b2J'
PRINTABLE = 'Zé"\\*/%n&};#'

pytestmark = pytest.mark.usefixtures("no_compiler")


def is_text(shown):
    return all(line.isprintable() for line in shown.split("\n"))


def fill(program, name):
    with static.program_guard(program):
        x, w = static.data(name, [name]), static.get_variable(name, [])
        return (x * w + x)[x.argmax() + 1]


def program_named(name):
    """The name is that of its input, its size, its variable and its source file."""
    program = static.Program()
    y = types.FunctionType(fill.__code__.replace(co_filename=name), globals())(program, name)
    program.load_variables({name: 2.0})
    return program, y


def test_in_a_printed_program():
    program, _ = program_named(NAME)
    text = str(program)
    assert f"[{SHOWN}] = argument {SHOWN}\n" in text and f"= variable {SHOWN}\n" in text
    assert f"# {SHOWN.split('/')[1]}:" in text
    assert is_text(text) and repr(program).isprintable()


def test_a_long_text_is_cut_short_in_a_printed_program():
    long = "a" * 100_000

    def check(x):
        assert x > 0, long

    text = str(ambi.to_static(check).program(TensorSpec(())))
    assert 'aaa"...' in text and len(text) < 2000


def test_in_a_drawing():
    graph = program_named(NAME)[0].to_dot()
    quoted = SHOWN.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    assert f'label="{quoted}\\nfloat32[{quoted}]"' in graph and is_text(graph)
    assert "Z" not in re.sub(r'"(\\.|[^"\\])*"', "", graph)


def test_in_a_profile():
    profile = program_named(NAME)[0].profile(ambi.asarray([2.0, 1.0]))
    assert "\\x1b[2J" in repr(profile) and is_text(repr(profile))


def test_in_errors(tmp_path):
    program, y = program_named(NAME)
    path = tmp_path / NAME.replace("/", "")
    path.write_bytes(b"rubbish")
    mistakes = [
        lambda: program(),
        lambda: program(ambi.ones((1, 1))),
        lambda: static.Executor("cpu").run(program, {NAME: [1.0, 2.0]}, y),
        lambda: static.Executor("cpu").run(program, {}, y),
        lambda: program.save(tmp_path / "m.ambi", y),
        lambda: program.optimize_for(NAME),
        lambda: program.optimize_for("native", **{NAME: 1}),
        lambda: program.optimize_for("native", fold_batch_norm=NAME),
        lambda: ambi.to_static(ambi.sin).program(TensorSpec([NAME * 4])),
        lambda: ambi.backends.register(NAME, Taking()),
        lambda: ambi.load(path),
        lambda: ambi.einsum(NAME),
        lambda: ambi.nn.Linear(1, 1).load_state_dict({NAME: ambi.ones(1)}),
    ]
    for mistake in mistakes:
        with pytest.raises((ValueError, TypeError, LookupError, RuntimeError)) as caught:
            mistake()
        assert is_text(str(caught.value)), ascii(str(caught.value))


def test_in_what_a_loaded_program_prints_and_raises(tmp_path, capfd):
    def noisy(x):
        print("a\tb\x1b[2J")
        assert x > 0, "c\rd"

    ambi.to_static(noisy).program(TensorSpec(())).save(tmp_path / "m.ambi")
    with pytest.raises(RuntimeError, match=r"c\\x0dd"):
        static.load(tmp_path / "m.ambi")(ambi.zeros(()))
    assert capfd.readouterr().out == "a\tb\\x1b[2J\n"


@pytest.mark.slow
def test_in_the_command(command, tmp_path):
    program, y = program_named(PRINTABLE)
    program.save(tmp_path / "m.ambi", y)
    ambi.save(tmp_path / "w.npz", {NAME: ambi.ones(2)})
    for words, shown in [(["m.ambi", "--text"], f"argument {PRINTABLE}\n"), (["w.npz"], SHOWN)]:
        text = subprocess.check_output([command, "inspect", *words], cwd=tmp_path, text=True)
        assert shown in text and is_text(text)


@pytest.mark.slow
def test_generated_c_is_the_same_whatever_the_names(tmp_path, monkeypatch):
    def source_for(name, compiler):
        compiler.write_text(
            '#!/bin/sh\nfor w; do case $w in *.c) cp "$w" "$0.c"; esac; done; false'
        )
        compiler.chmod(0o755)
        monkeypatch.setenv("AMBI_CC", str(compiler))
        program, y = program_named(name)
        assert static.Executor("cpu").run(program, {name: [2.0, 1.0]}, y) == [3]
        return compiler.with_suffix(".c").read_bytes()

    plain = source_for("x", tmp_path / "first")
    assert b"loop0" in plain and source_for(NAME, tmp_path / "second") == plain
