"""Names from users' files: compared, and listed in messages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name")


def composed(names: Iterable[str]) -> list[str]:
    """An é is one character on most systems and two on some, and looks the same."""
    return [unicodedata.normalize("NFC", name) for name in names]


def folded(name: str) -> str:
    """A name without letter case and padding."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_names(names: Iterable[str], known: Iterable[str], merge: bool = False) -> dict[str, str]:
    """The known name for each of `names` that has one: itself, or the only one that is the same when folded.

    Several spellings stand for one known name only with `merge`.
    """
    given, exact = dict.fromkeys(names), set(known)
    spellings = {folded(name): name for name in exact}
    unclear = {*repeated(map(folded, exact)), *(() if merge else repeated(map(folded, given)))}
    return {
        name: name if name in exact else spellings[key]
        for name, key in zip(given, map(folded, given), strict=True)
        if name in exact or (key in spellings and key not in unclear)
    }


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short if they are many."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def repeated(names: Iterable[Name]) -> list[Name]:
    """The names that appear more than once."""
    return [name for name, times in Counter(names).items() if times > 1]
