"""Files and folders that are whole or absent."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and delete whatever is left there afterwards."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # A name of its own, because a job that outlived a killed run may be writing the same result.
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}")
    try:
        yield draft
    finally:
        # After a failed write zarr's threads go on with the others, and a clash with them must not hide why
        # it failed. The next whole run deletes any draft that is left.
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


@contextmanager
def published(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a path to write a file or folder to, which replaces `path` only if all goes well."""
    target = Path(path)
    with drafted(target) as draft:
        yield draft
        if target.is_dir():
            remove(target)
        draft.replace(target)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
