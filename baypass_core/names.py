"""Names from users' files: compared, and listed in messages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name")


def composed(names: Iterable[str]) -> list[str]:
    """An é is one character on most systems and two on some, and looks the same."""
    return [unicodedata.normalize("NFC", name) for name in names]


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short if they are many."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def repeated(names: Iterable[Name]) -> list[Name]:
    return [name for name, times in Counter(names).items() if times > 1]
