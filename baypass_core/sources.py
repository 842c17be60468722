"""Checksums of the source code that a module runs, for deciding when its stored results are out of date."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def source_checksums(modules: Iterable[Path]) -> dict[str, str]:
    """By path within the package: these files, all of the package's that they import, and their templates."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _used_by(path)
    return {str(path.relative_to(PACKAGE)): checksum(path) for path in sorted(found)}


def checksum(source: Path) -> str:
    """The first 16 digits of a file's SHA-256."""
    return hashlib.sha256(source.read_bytes()).hexdigest()[:16]


@cache
def _used_by(source: Path) -> list[Path]:
    if source.suffix != ".py":
        return []
    names = list(_imported(ast.parse(source.read_bytes()).body))
    modules = [PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py") for name in names]
    templates = source.parent.glob("templates/*") if "jinja2" in names else ()
    return [*(path for path in modules if path.is_relative_to(PACKAGE) and path.exists()), *templates]


def _imported(statements: list[ast.stmt]) -> Iterator[str]:
    """Every name that could be a module, also if it is imported within a function."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _imported(getattr(node, block, []))
