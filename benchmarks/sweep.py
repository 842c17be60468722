"""Nanoseconds per SNP and sweep, beside the floor that the sweep's arithmetic sets on this CPU.

The floor is the sweep's vector operations, counted in the compiled code, at the rate of a loop that does
nothing but independent multiply-adds and adds. It counts a division or a root as one operation.
"""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from baypass_core.inference.chains import start
from baypass_core.inference.observations import observe
from baypass_core.kernels.frequency import log_likelihood_change, update_frequency
from baypass_core.kernels.lanes import LANES, rows
from baypass_core.kernels.state import zeros
from tests.inference.reference import RUNS, Reference

ARITHMETIC = re.compile(r"= (?:f\w+|add|sub|and|or|xor|shl|lshr|select|sitofp|tail call)\b[^\n]*<\d+ x")
PRODUCTS = 3  # of Λ with a vector, in one sweep


@numba.njit
def per_cell(values: Any, random: Any) -> None:
    """What each population costs beside the products: its own update, and its share of the moves of π."""
    v = rows(values, (0,))
    v[0] = update_frequency(v[0], v[1], v[2], v[3], v[4], v[5], 0.25, rows(random, (0,)))
    v[6] = log_likelihood_change(v[7], v[8], v[9], v[10])


@numba.njit
def peak(values: Any, repeats: int) -> None:
    """Five operations a turn."""
    v = rows(values, (0,))
    a, b, c = v[0], v[1], v[2]
    for _ in range(repeats):
        a, b, c = a * 0.5 + 0.25, b * 0.5 + 0.25, c + 0.25
    v[0], v[1], v[2] = a, b, c


def best_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(7):
        before = time.process_time()
        function(*arguments)
        times.append(time.process_time() - before)
    return min(times)


def main(folder: Path) -> None:
    values = zeros((1, 11, LANES))
    per_cell(values, zeros((1, 4, LANES), np.uint32))
    own_code = per_cell.inspect_llvm(per_cell.signatures[0]).split("\ndefine ")[1]
    operations = len(ARITHMETIC.findall(own_code))
    seconds_per_operation = best_seconds(peak, zeros((1, 3, LANES)), 10**7) / (5e7 * LANES)
    print("data       populations  operations      ns  floor")
    for name in RUNS:
        data = Reference(folder / name)
        sampler = start(
            observe(data.counts[:512], data.pool_sizes), data.fixed["omega"], data.fixed["pi_prior"], 1
        )
        populations = len(sampler.model.totals)
        seconds = best_seconds(sampler.run, (1,), 16, 240, ()) / (512 * 256)
        # The three steps of π cost about one more cell.
        count = (populations + 1) * operations + 2 * PRODUCTS * populations**2
        floor = count * seconds_per_operation
        print(f"{name:10} {populations:11} {count:11,} {seconds * 1e9:7.0f} {floor * 1e9:6.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
