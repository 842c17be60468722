"""Failures that the user can act on. Commands print them without a traceback and exit non-zero."""

from os import PathLike


class UserError(Exception):
    """The message says what is wrong and what to do about it."""


class InputError(UserError, ValueError):
    """Bad input or settings, with the file and line where they are known."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        place = f"{path}, line {line}" if line else path
        super().__init__(f"{place}: {cause}" if path else cause)


class ConvergenceError(UserError, RuntimeError):
    """Chains reached their cap on sweeps before they agreed."""
