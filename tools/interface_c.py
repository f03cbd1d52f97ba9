"""Reads the declarations of the public headers. The C compiler supplies values and layouts."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

INCLUDE = Path(__file__).parent.parent / "include"
HEADERS = sorted((INCLUDE / "ambi").glob("*.h"))

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
# A comment is replaced by one of these before the text is parsed.
_SENTENCE, _PHRASE = "@", "$"
_FRAME = re.compile(
    r"^#ifdef __cplusplus\n.*?^#endif|^#ifndef (\w+)\n#define \1$|^#endif|^#include \S+"
    r"|^AMBI_(?:BEGIN|END)_API| ?__attribute__\(\(.*?\)\)\) ?",
    re.DOTALL | re.MULTILINE,
)
_STATEMENT = re.compile(
    r"(#define(?:\\\n|[^\n@$])*|static inline.*?\n\}|\w(?:[^;{]|\{.*?\})*;) *([@$]?)", re.DOTALL
)


class Declaration(NamedTuple):
    name: str
    kind: str  # function, variable, macro, constant, type or field
    form: str  # all that callers depend on; `${...}` is an integer for the compiler to compute
    has_comment: bool
    header: str = ""


def purpose(header):
    """The first sentence of its opening comment."""
    text = " ".join(_COMMENT.search(header.read_text())[0][2:-2].replace("\n *", " ").split())
    return re.match(r".*?\.(?= |$)", text)[0]


def _without_parameter_names(text):
    return re.sub(r"(?<=[\w*]) ?\b\w+(?=[,)])", "", text)


def _split_name(text):
    """The name that `text` declares, and its type."""
    found = re.search(r"\(\*(\w+)\)|(\w+)(?=[(\[]|$)", text)
    start, end = found.span(found.lastindex)
    return text[start:end], _without_parameter_names(text[:start] + text[end:]).strip()


def _fields(struct, body):
    for line in re.sub(r"[@$]", "", body).split(";")[:-1]:
        first, *others = [line.strip()] if "(" in line else line.strip().split(", ")
        base = re.match(r"(.*?) [*(]*\w+(?:[)\[]|$)", first)[1]
        for text in (first, *(f"{base} {other}" for other in others)):
            name, form = _split_name(text)
            if name != "reserved":
                yield f"{struct}.{name}", "field", f"{form} at ${{offsetof({struct}, {name})}}"


def _parse(statement):
    """The name, kind and form of all that one statement declares."""
    text = " ".join(statement.replace("\\\n", " ").split()).removesuffix(";")
    if found := re.fullmatch(r"#define (\w+)(.*)", text):
        yield found[1], "macro", f"#define {found[2].strip()}"
    elif found := re.fullmatch(r"(?:typedef )?enum \{(.*)\} ?(\w*)", text):
        if found[2]:
            yield found[2], "type", "enum"
        for name in re.findall(r"(?:^|,)[ @$]*(\w+)", found[1]):
            yield name, "constant", f"{found[2] or 'int'} ${{{name}}}"
    elif found := re.fullmatch(r"(?:typedef )?struct ?(\w*) \{(.*)\} ?(\w*)", text):
        name, room = found[3] or found[1], ", some reserved" * (" reserved[" in found[2])
        yield name, "type", f"struct of ${{sizeof({name})}} bytes{room}"
        yield from _fields(name, found[2])
    elif found := re.fullmatch(r"typedef struct (\w+) \1", text):
        yield found[1], "type", "opaque"
    else:
        name, form = _split_name(re.sub(r"^(typedef|extern|static inline) | \{.*", "", text))
        kind = {"typedef": "type", "extern": "variable"}.get(text.split()[0], "function")
        yield name, kind, form


def _read(header):
    """A comment covers its line, or the paragraph that it opens, or as a sentence the next one."""
    text = _COMMENT.sub(lambda c: _SENTENCE if "." in c[0] else _PHRASE, header.read_text())
    text = _FRAME.sub("", text[1:])
    text = re.sub(r"\{\n.*?\n\}", lambda body: re.sub(r"\n+", "\n", body[0]), text, flags=re.DOTALL)
    paragraphs = re.split(r"\n{2,}", text.strip())
    for before, paragraph in zip(["", *paragraphs], paragraphs, strict=False):
        if rest := _STATEMENT.sub("", paragraph).strip("@$\n "):
            raise SyntaxError(f"{header.name}: cannot read {rest!r}")
        covered = before == _SENTENCE or paragraph.startswith((_SENTENCE, _PHRASE))
        for statement, trailing in _STATEMENT.findall(paragraph):
            for name, kind, form in _parse(statement):
                beside = trailing or re.search(rf"\b{name}\b[^,\n]*, *[@$]", statement)
                yield Declaration(name, kind, form, covered or bool(beside), header.name)


def run_c(source):
    """What a program prints that includes all the headers, and calls nothing of the library."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        source = f"#include <ambi/ambi.h>\n#include <stdio.h>\nint main(void) {{\n{source}\n}}\n"
        words = ["cc", "-std=c11", f"-I{INCLUDE}", "-x", "c", "-", "-o", program]
        subprocess.run(words, input=source, text=True, check=True)
        return subprocess.check_output(program, text=True)


def declarations():
    """In the order of the headers. The definition of a struct replaces its announcement."""
    found = {each.name: each for header in HEADERS for each in _read(header)}.values()
    hole = re.compile(r"\$\{(.*?)\}")
    wanted = [expression for each in found for expression in hole.findall(each.form)]
    printed = run_c("\n".join(f'printf("%ld ", (long)({text}));' for text in wanted))
    values = dict(zip(wanted, printed.split(), strict=True))
    return [each._replace(form=hole.sub(lambda text: values[text[1]], each.form)) for each in found]
