"""`n_baypass`: takes the command line of `g_baypass` and writes its files."""

import difflib
import shlex
import sys
from collections.abc import Sequence
from typing import get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from rich.console import Console
from rich.progress import Progress

from baypass_core import __version__
from baypass_core.baypass_compat.flags import UNSUPPORTED, Flags, Tuning
from baypass_core.errors import InputError, UserError


def _values_taken(field: FieldInfo) -> int:
    return 0 if field.annotation is bool else 2 if get_origin(field.annotation) is tuple else 1


def _refusal(word: str) -> str:
    """The message for an unknown or unsupported flag."""
    name = word.lstrip("-")
    if name in UNSUPPORTED:
        return f"{word} is not supported: {UNSUPPORTED[name]}"
    close = difflib.get_close_matches(name, Flags.model_fields, n=1)
    return f"unknown flag {word}" + (f"; did you mean -{close[0]}?" if close else "; see -help")


def parse(arguments: Sequence[str]) -> Flags:
    """The checked flags of a command line.

    No library serves: argparse takes any prefix for a one-dash flag, and click splits one into letters.
    """
    fields = {f"-{name}": field for name, field in Flags.model_fields.items()}
    words, given = list(arguments), dict[str, object]()
    while words:
        flag = words.pop(0)
        if flag not in fields:
            raise InputError(_refusal(flag))
        count = _values_taken(fields[flag])
        values, words = words[:count], words[count:]
        if len(values) < count or any(value in fields for value in values):
            raise InputError(f"{flag} needs {'a value' if count == 1 else 'two values'}")
        value = True if count == 0 else values[0] if count == 1 else values
        if given.setdefault(flag[1:], value) != value:
            raise InputError(f"{flag} is given twice, with different values")
    try:
        return Flags.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise InputError(str(fault["ctx"]["error"])) from None
        raise InputError(f"-{fault['loc'][0]} {fault['input']}: {fault['msg']}") from None


def _default_in_words(field: FieldInfo) -> str:
    if field.annotation is bool or field.default in (None, "", -1):
        return ""
    values = field.default if isinstance(field.default, tuple) else [field.default]
    return f" (default {' '.join(map(str, values))})"


def usage() -> str:
    """The text of -help."""
    lines = [f"n_baypass {__version__}: a stand-in for g_baypass\n", "Usage: n_baypass -gfile FILE [flags]\n"]
    for name, field in Flags.model_fields.items():
        if field.description:
            flag = f"-{name}" + " X" * _values_taken(field)
            lines.append(f"  {flag:<22}{field.description}{_default_in_words(field)}")
    return "\n".join([*lines, "", "Accepted, without effect: -" + " -".join(Tuning.model_fields)])


def main(arguments: Sequence[str] | None = None) -> None:
    """Run BayPass's command line `arguments`, which by default are this process's."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if {"-help", "--help", "-h"} & set(arguments):
        print(usage())
        return
    try:
        flags = parse(arguments)
        from baypass_core.baypass_compat.run import run

        console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            run(flags, f"n_baypass {shlex.join(arguments)}", progress)
    except (UserError, OSError) as error:
        sys.exit(f"n_baypass: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
