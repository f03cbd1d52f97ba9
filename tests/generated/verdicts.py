"""What a trial finds."""

import re
from typing import NamedTuple

# From best to worst. "rounded" differs by no more than rounding explains.
KINDS = ["skipped", "same", "rounded", "refused", "invalid", "different", "crashed"]


class Verdict(NamedTuple):
    kind: str
    reason: str = ""  # the same for all the trials that meet one fault
    detail: str = ""

    @property
    def is_fault(self):
        return KINDS.index(self.kind) > KINDS.index("refused")


def worst(verdicts):
    return max(verdicts, key=lambda verdict: KINDS.index(verdict.kind), default=Verdict("skipped"))


def summary(error):
    """An error's first words, without the names and numbers of one trial."""
    words = re.sub(r"\(.*\)|\w*\d+|\b[xvnm]\b", "_", str(error).partition("\n")[0])
    return f"{type(error).__name__}: {words:.90}".removeprefix("ConversionError: ")
