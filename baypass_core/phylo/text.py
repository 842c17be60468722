"""What the readers of alignments and trees share."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from xopen import xopen

from baypass_core.errors import InputError
from baypass_core.inputs.text import listing, reading

MAX_SEQUENCES = 1000
MAX_CHARACTERS = 8_000_000


def read_text(path: Path) -> str:
    with reading(path), xopen(path, "rt", encoding="utf-8-sig", threads=0) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"is over {MAX_CHARACTERS // 10**6} MB, which is too large for one protein", path)
    return text


def canonical(name: str) -> str:
    """Newick does not tell an underscore from a space."""
    return "_".join(name.split())


def check_size(sequences: int, path: Path) -> None:
    if not 3 <= sequences <= MAX_SEQUENCES:
        raise InputError(f"holds {sequences} sequences, and the sampler takes 3 to {MAX_SEQUENCES}", path)


def check_unique(names: Iterable[str], path: Path) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"names appear more than once: {listing(repeated)}", path)
