"""One random stream per lane: xoshiro128+ (Blackman and Vigna 2021), seeded through SplitMix64.

A stream depends only on its key, so neither chunking nor threads can change a result.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.kernels.compiler import inlined
from baypass_core.kernels.lanes import Floats, Rows, as_float, where

# In posterior SDs: on a normal target, `stride` mixes best at about this size.
BEST_STRIDE = 2.3


def _split_mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def streams(*key: ArrayLike) -> NDArray[np.uint32]:
    """The 128-bit states (chains, 4) for a key whose integer parts broadcast to (chains,)."""
    state = np.array([[1, 2]], dtype=np.uint64)
    for part in key:
        state = _split_mix(_split_mix(state) ^ np.asarray(part).astype(np.uint64).reshape(-1, 1))
    return state.view(np.uint32)


@inlined
def uniform(stream: Rows) -> Floats:
    """A draw from (0, 1), never at either end."""
    a, b, c, d = stream[0], stream[1], stream[2], stream[3]
    bits = a + d
    c ^= a
    d ^= b
    stream[0], stream[1], stream[2], stream[3] = a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)
    return as_float((bits >> 9) | 0x3F800000) - (1.0 - 2.0**-24)


@inlined
def stride(stream: Rows) -> Floats:
    """A symmetric step of about unit size. It is never short, as a short step wastes a Metropolis update."""
    u = uniform(stream) - 0.5
    return 2.0 * u + where(u < 0.0, -0.45, 0.45)
