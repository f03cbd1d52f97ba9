"""All that converted code calls. `StaticFunction.code` shows this module as `_ambi`."""

from ambi.static._constructs import (
    with_defaults,
)

__all__ = [
    *("attribute", "both", "branch", "catching", "chain", "check", "choose", "compare", "convert"),
    *("decides", "either", "field", "fold", "indexed", "iterate_with", "loop_over", "loop_while"),
    *("managed", "matchable", "modulo", "named", "negate", "read", "test", "text", "unless"),
    "with_defaults",
]
