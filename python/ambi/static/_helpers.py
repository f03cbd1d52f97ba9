"""All that converted code calls. `StaticFunction.code` shows this module as `_ambi`."""

# ruff: noqa: F401

from ambi.static._builtins import called, decides, extend, extreme, fold, generating
from ambi.static._choices import augmenting
from ambi.static._constructs import (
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
from ambi.static._conversion import convert
from ambi.static._folds import repeated
from ambi.static._handlers import catching, cleaning, managed
from ambi.static._iteration import computed, iterate_with, loop_over, loop_while, named
from ambi.static._lists import extended
from ambi.static._operators import (
    attribute,
    chain,
    compare,
    field,
    indexed,
    matchable,
    modulo,
    text,
)
from ambi.static._tuples import unpacked
