"""One module for each stage in `pipeline.stages`, named after it. Its `run` takes a `Task`."""

import gc
from functools import cache
from importlib import import_module
from typing import Any


@cache
def step_module(name: str) -> Any:
    """Import a step. Imports are most of a short job, and collecting garbage would add a third to them."""
    gc.disable()
    try:
        return import_module(f"{__name__}.{name}")
    finally:
        gc.freeze()
        gc.enable()
