"""All that converted code calls. `StaticFunction.code` shows this module as `_ambi`."""

# ruff: noqa: F401

from ambi.static._blocks.handlers import catching, cleaning, managed
from ambi.static._converted.builtins import called, decides, extend, extreme, fold, generating
from ambi.static._converted.constructs import (
    both,
    branch,
    check,
    choose,
    either,
    negate,
    read,
    test,
    unless,
    with_defaults,
)
from ambi.static._converted.folds import repeated
from ambi.static._converted.iteration import computed, iterate_with, loop_over, loop_while, named
from ambi.static._converted.operators import (
    attribute,
    chain,
    compare,
    field,
    indexed,
    matchable,
    modulo,
    text,
)
from ambi.static._converted.tuples import unpacked
from ambi.static._rewriting.conversion import convert
from ambi.static._values.choices import augmenting
from ambi.static._values.lists import extended
