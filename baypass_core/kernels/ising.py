"""Forward-backward along contigs for the AUX model's indicators δ. Scalar and in float64.

A configuration weighs Π (odds × BFᵢ)^δᵢ, times `agreement` for each pair of linked neighbours that agree.
Messages are odds of δ = 1, so the callers keep odds × BF within about 10^±150.
"""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.compiler import compiled, inlined


@inlined
def neighbour_factor(odds: float, agreement: float) -> float:
    """The factor on a SNP's odds from a neighbour whose own side gives it `odds`."""
    return (1.0 + agreement * odds) / (agreement + odds)


@compiled
def forward(
    factors: NDArray[np.float64],
    linked: NDArray[np.bool_],
    odds: float,
    agreement: float,
    left: NDArray[np.float64],
) -> float:
    """Fill `left` with each SNP's odds given itself and those before, and return the log of the total weight.

    `linked[i]` says that SNP i + 1 follows SNP i on one contig.
    """
    message, product, total = 1.0, 1.0, 0.0
    for i in range(len(factors)):
        left[i] = odds * factors[i] * message
        product *= left[i] + (agreement if linked[i] else 1.0)
        message = neighbour_factor(left[i], agreement) if linked[i] else 1.0
        if not 1e-100 < product < 1e100:
            product, total = 1.0, total + math.log(product)
    return total + math.log(product)


@compiled
def backward(
    factors: NDArray[np.float64],
    linked: NDArray[np.bool_],
    odds: float,
    agreement: float,
    left: NDArray[np.float64],
    weight: float,
    shares: NDArray[np.float64],
) -> None:
    """Add `weight` times each SNP's probabilities of δ = 0 and δ = 1 to the two rows of `shares`."""
    right = 0.0
    for i in range(len(factors) - 1, -1, -1):
        message = neighbour_factor(right, agreement) if linked[i] else 1.0
        right = odds * factors[i] * message
        out = weight / (1.0 + left[i] * message)
        shares[0, i] += out
        shares[1, i] += out * left[i] * message
