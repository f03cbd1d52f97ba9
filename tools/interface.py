"""Renews the listing of the public interface, and the reference in docs/reference.

It needs the built package and command. It refuses a listing that would break users of the old one;
--force accepts that, which is for names that were never released.
"""

import ast
import inspect
import itertools
import re
import subprocess
import sys
from pathlib import Path

import interface_c
import interface_python

ROOT = Path(__file__).parent.parent
LISTING = ROOT / "tests/data/interface.txt"
REFERENCE = ROOT / "docs/reference"
COMMAND = ROOT / "build/bin/ambi"
NOTICE = "Written by tools/interface.py, which `make format` runs."
# The page of each module and of those inside it. The rest are on the first.
PAGES = {
    "arrays": ("Arrays", ()),
    "training": ("Training", ("autograd", "data", "init", "nn", "optim")),
    "programs": ("Programs and jobs", ("backends", "distributed", "onnx", "sbp", "static")),
    "objects": ("Objects", ("objects",)),
}
UFUNC_OPTIONS = ", /, out=None, *, where=True, casting='same_kind', dtype=None)"


def command_help():
    """The help of each of the command's commands."""
    if not COMMAND.exists():
        sys.exit(f"{COMMAND} is missing; `make build` builds it, as the target ambi_command")

    def help_of(*words):
        return subprocess.check_output([COMMAND, *words, "--help"], text=True)

    listed = help_of().split("commands:\n")[1].split("\n\n")[0]
    return {line.split()[0]: help_of(line.split()[0]) for line in listed.splitlines()}


def environment_variables():
    sources = [p for name in ("cli", "plugins", "python", "src") for p in (ROOT / name).rglob("*")]
    text = "".join(path.read_text() for path in sources if path.suffix in (".c", ".py"))
    return sorted(set(re.findall(r'(?:getenv\(|environ\[|environ\.get\()"(AMBI_\w+)"', text)))


class Interface:
    """All that is public, as it is built."""

    def __init__(self):
        self.python = list(interface_python.entries())
        self.c = interface_c.declarations()
        self.commands = command_help()
        self.variables = environment_variables()

    def listing(self):
        """The form of each name."""
        found = {each.name: f"{each.kind} {each.form}".strip() for each in self.python}
        found |= {each.name: each.form for each in self.c}
        versions = {each.header: each.name for each in self.c if each.name.endswith("_VERSION")}
        for each in self.c:
            if each.header in versions and each.form.startswith("struct of"):
                found[each.name] += f", grows with {versions[each.header]}"
        found |= {f"<ambi/{header.name}>": "header" for header in interface_c.HEADERS}
        found |= {f"${name}": "environment" for name in self.variables}
        for name, text in self.commands.items():
            options = re.findall(r"^  (?:(-\w), )?(--[\w-]+)( [A-Z=]+\b)?", text, re.MULTILINE)
            for *spellings, value in options:
                for option in filter(None, spellings):
                    found[f"ambi {name} {option}"] = "option with a value" if value else "option"
        return found

    def files(self):
        """The text of each generated file, by its path."""
        lines = [f"{name}: {form}" for name, form in sorted(self.listing().items())]
        pages = {name: [f"# {title}"] for name, (title, _) in PAGES.items()}
        for module, entries in grouped(self.python, "module"):
            word = module.name.removeprefix("ambi.").split(".")[0]
            name = next((name for name, (_, words) in PAGES.items() if word in words), "arrays")
            pages[name] += module_section(module, entries)
        pages["c"] = ["# C", *header_sections(self.c)]
        pages["command"] = ["# The `ambi` command"]
        pages["command"] += [f"```text\n{text}```" for text in self.commands.values()]
        return {LISTING: "\n".join([f"# {NOTICE}", *lines]) + "\n"} | {
            REFERENCE / f"{name}.md": "\n\n".join([f"<!-- {NOTICE} -->", *parts]) + "\n"
            for name, parts in pages.items()
        }


# Compatibility


def committed_listing():
    lines = LISTING.read_text().splitlines()[1:] if LISTING.exists() else []
    return dict(line.split(": ", 1) for line in lines if ": " in line)


def parameters(signature):
    """The positional and the keyword ones, each with its default's text or None, and any stars."""
    found = ast.parse(f"def f{signature}: pass").body[0].args
    positional = found.posonlyargs + found.args
    defaults = [None] * (len(positional) - len(found.defaults)) + found.defaults + found.kw_defaults
    pairs = [
        (parameter.arg, default and ast.unparse(default))
        for parameter, default in zip(positional + found.kwonlyargs, defaults, strict=True)
    ]
    named = dict(pairs[len(found.posonlyargs) :])
    return pairs[: len(positional)], named, bool(found.vararg), bool(found.kwarg)


def takes_every_call(old, new):
    """Whether each call that fits the signature `old` fits `new`, with the same meaning."""
    placed, named, rest, keywords = parameters(old)
    new_placed, new_named, new_rest, new_keywords = parameters(new)
    if len(new_placed) < len(placed) or keywords > new_keywords:
        return False
    if rest and (not new_rest or len(new_placed) > len(placed)):
        return False
    pairs = list(zip(placed, new_placed, strict=False))
    known = {*named, *(name for _, (name, _) in pairs)}
    return (
        all(a == b or a not in named for (a, _), (b, _) in pairs)
        and all(default in (None, now) for (_, default), (_, now) in pairs)
        and all(name in new_named and named[name] in (None, new_named[name]) for name in named)
        and all(default or name in known for name, default in [*new_placed, *new_named.items()])
    )


def grown(old, new):
    """The version macros that have risen, and the structs that may grow with them."""

    def has_risen(name):
        was, now = (re.split(r"(\d+)", each.get(name, ""), maxsplit=1) for each in (old, new))
        return len(was) == 3 and was[::2] == now[::2] and int(was[1]) < int(now[1])

    versions = {name for name in old if re.fullmatch(r"AMBI_\w+_VERSION", name) and has_risen(name)}
    structs = {name for name, form in old.items() if form.partition("grows with ")[2] in versions}
    return versions | {name for name in structs if has_risen(name) or old[name] == new.get(name)}


def breaks(old, new):
    """What would stop working if the listing `old` became `new`."""
    allowed = grown(old, new)
    for name, form in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif form != new[name] and name not in allowed:
            (kind, _, was), (new_kind, _, now) = form.partition(" "), new[name].partition(" ")
            is_callable = kind == new_kind and kind in ("class", "function", "method", "special")
            if not (is_callable and (not was or (now and takes_every_call(was, now)))):
                yield f"{name} was {form}, and is {new[name]}"
    for name in new.keys() - old.keys():
        owner = name.split(".")[0]
        form = old.get(owner, "")
        if form.startswith("struct") and not form.endswith("reserved") and owner not in allowed:
            yield f"{name} is new, in a struct that cannot grow"


# The reference


def grouped(entries, kind):
    """Each entry of this kind, with the others that follow it."""
    starts = [i for i, each in enumerate(entries) if each.kind == kind]
    for start, end in itertools.pairwise([*starts, len(entries)]):
        yield entries[start], entries[start + 1 : end]


def prose(doc, indent=""):
    """A docstring as Markdown, with a line for each paragraph or item."""
    text = re.sub(r"(?<!\n)\n(?![\n-]) *", " ", inspect.cleandoc(doc or ""))
    text = re.sub(r"`[^`]*`|([*<])", lambda found: "\\" * bool(found[1]) + found[0], text)
    return re.sub(r"\n(?=.)", "\n" + indent, text)


def last(entry):
    return entry.name.rpartition(".")[2]


def item(entry, aliases=()):
    form = entry.form.replace(UFUNC_OPTIONS, ", ...)") if entry.form[:1] == "(" else ""
    also = f" Also {words(aliases)}." if aliases else ""
    return f"- `{last(entry)}{form}` {prose(entry.doc, '  ')}{also}".rstrip()


def words(entries):
    return ", ".join(f"`{last(each)}`" for each in entries)


def summaries(entries, labels):
    """A line for each kind of entry that has no text of its own."""
    for kind, label in labels.items():
        if bare := [each for each in entries if each.kind == kind and not each.doc]:
            yield f"{label}: {words(bare)}."


def class_section(cls, members):
    bases = [each._replace(name=each.value.__name__) for each in members if each.kind == "base"]
    shown = [each._replace(doc=None) if each.kind == "special" else each for each in members]
    parts = [
        f"### {last(cls)}",
        " ".join([f"`{last(cls)}{cls.form}`"] * bool(cls.form) + [prose(cls.doc)]),
        " ".join(
            [f"Derives from {words(bases)}."] * bool(bases)
            + list(summaries(shown, {"attribute": "Attributes", "special": "Special methods"}))
        ),
        "\n".join(item(each) for each in shown if each.doc or each.kind == "method"),
    ]
    return filter(None, parts)


def module_section(module, entries):
    own = [each for each in entries if each.name.rpartition(".")[0] == module.name]
    functions = {}
    for each in sorted(own, key=lambda each: last(each) != getattr(each.value, "__name__", "")):
        if each.kind in ("function", "constant") and each.doc:
            functions.setdefault(each.value or each.name, []).append(each)
    items = sorted(item(first, aliases) for first, *aliases in functions.values())
    parts = [f"## {module.name}"] * bool(module.value) + [prose(module.doc), "\n".join(items)]
    parts += summaries(own, {"constant": "Constants", "borrowed": "NumPy's own"})
    for cls, following in grouped(entries, "class"):
        inside = (f"{cls.name}.", f"{cls.name}(")
        parts += class_section(cls, [each for each in following if each.name.startswith(inside)])
    return filter(None, parts)


def header_sections(declarations):
    yield "The headers describe each name. [The C API](../c-api.md) is the guide."
    for header in interface_c.HEADERS:
        own = [each for each in declarations if each.header == header.name and each.kind != "field"]
        yield f"## [{header.name}](../../include/ambi/{header.name})"
        yield prose(interface_c.purpose(header))
        if own:
            yield " ".join(f"`{each.name}`" for each in own)


def main():
    interface = Interface()
    broken = sorted(breaks(committed_listing(), interface.listing()))
    if broken and "--force" not in sys.argv:
        sys.exit("\n  ".join(["These changes would break users, so nothing is written:", *broken]))
    REFERENCE.mkdir(exist_ok=True)
    for path, text in interface.files().items():
        path.write_text(text)


if __name__ == "__main__":
    main()
