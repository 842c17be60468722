"""Genome scans for selection and environmental association with the models of BayPass."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baypass_core.first_pass.fit import fit
    from baypass_core.inference.scan import scan
    from baypass_core.model.simulate import simulate
    from baypass_core.run.api import find_candidates

__all__ = ["find_candidates", "fit", "scan", "simulate"]
__version__ = version("baypass-scan")

_HOMES = {
    "find_candidates": "run.api",
    "fit": "first_pass.fit",
    "scan": "inference.scan",
    "simulate": "model.simulate",
}


def __getattr__(name: str) -> Any:
    # Imported late, so that commands which sample nothing do not load numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
