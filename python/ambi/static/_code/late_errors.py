"""Operations that raise only when the program runs, and the handlers that would miss that."""

from types import CodeType, FrameType

from ambi import _native
from ambi.static._code import bytecode, source

# The primitives that check values as they run, and what they raise.
_LATE_ERRORS = {
    "gather": ("IndexError",),
    "scatter": ("IndexError",),
    "cross_entropy": ("IndexError",),
    **dict.fromkeys(("sample", "sample_slope", "categorical", "multinomial"), ("ValueError",)),
    "check_probabilities": ("ValueError",),
    "check_number": ("ZeroDivisionError", "ValueError", "OverflowError"),
    "refuse_if": ("IndexError", "TypeError", "ValueError", "ZeroDivisionError"),
    "require": ("IndexError", "ValueError"),
}
_LATE_KINDS = {error for errors in _LATE_ERRORS.values() for error in errors}


class LateErrors:
    def __init__(self) -> None:
        self.has_try = False  # whether any of the user's code could catch one
        self._codes: list[CodeType] = []
        self._called_in_try: set[tuple[source.Place, str]] = set()  # with the error

    def note_code(self, code: CodeType) -> None:
        self._codes.append(code)
        self.has_try |= any(bytecode.lines_that_catch(code, error) for error in _LATE_KINDS)

    def check(self, program: _native.Program) -> None:
        """Refuse an `except` for an error that would come only when the program runs."""
        for op, (file, line) in program.all_ops() if self.has_try else ():
            for error in _LATE_ERRORS.get(op, ()):
                if self._may_catch(error, file, line):
                    raise source.refusal(
                        f"the {error} of this line would come only when the program runs, where no "
                        "`except` of the function can catch it; put the `try` around the call",
                        (file, line),
                    )

    def _may_catch(self, error: str, file: str, line: int) -> bool:
        codes = (code for code in self._codes if code.co_filename == file)
        in_try = any(line in bytecode.lines_that_catch(code, error) for code in codes)
        return in_try or ((file, line), error) in self._called_in_try

    def note_call(self, called: FrameType, caller: FrameType | None) -> None:
        """Take in that a function is called, perhaps under a `try` of those from `caller` on."""
        file, lines = called.f_code.co_filename, bytecode.mentions(called.f_code).lines
        frame = called.f_back
        while frame and frame is not caller:
            if not source.is_library(frame.f_code.co_filename):
                for error in _LATE_KINDS:
                    if frame.f_lineno in bytecode.lines_that_catch(frame.f_code, error):
                        self._called_in_try.update(((file, line), error) for line in lines)
            frame = frame.f_back
