"""Failures that the user can act on. Commands print them without a traceback and exit non-zero."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

# What a byte that is not UTF-8 is read as.
UNREADABLE = "\ufffd"


class UserError(Exception):
    """The message says what is wrong and what to do about it."""


class InputError(UserError, ValueError):
    """Bad input or settings, with the file and line where they are known."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        if UNREADABLE in cause:
            cause += f" ({UNREADABLE} is a letter that is not UTF-8; save its file as UTF-8)"
        place = f"{path}, line {line}" if line else path
        super().__init__(f"{place}: {cause}" if path else cause)


class ConvergenceError(UserError, RuntimeError):
    """Chains reached their cap on sweeps before they agreed."""


@contextmanager
def explained(outdir: str) -> Iterator[None]:
    """End the process with one line if the user can mend what went wrong."""
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            sys.exit(f"Error: no room to write in {outdir} ({error.strerror}). Free some, and run again.")
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            sys.exit(f"Error: {error.filename}: {error.strerror}")
        raise
