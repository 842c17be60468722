"""Arrays with a row per chain: into lanes and back, and products whose digits ignore the other rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.state import zeros


def row_products(rows: NDArray[np.float64], matrix: NDArray[np.floating]) -> NDArray[np.float64]:
    """matrix · row for each row. Unlike one large product, its digits do not depend on the number of rows."""
    return (matrix @ np.ascontiguousarray(rows)[..., None])[..., 0]


def into_blocks(values: NDArray[Any]) -> NDArray[Any]:
    """(chains, …) to (blocks, LANES, …). The last chain fills the spare lanes."""
    filled = np.concatenate([values, values[-1:].repeat(-len(values) % LANES, axis=0)])
    return filled.reshape(len(filled) // LANES, LANES, *values.shape[1:])


def pack(values: NDArray[Any]) -> NDArray[Any]:
    """(chains, rows) to (blocks, rows, LANES), in 32 bits."""
    blocks = into_blocks(values).transpose(0, 2, 1)
    packed = zeros(blocks.shape, np.uint32 if values.dtype == np.uint32 else np.float32)
    packed[:] = blocks
    return packed


def unpack(packed: NDArray[Any], chains: int) -> NDArray[Any]:
    """(blocks, rows, LANES) to (chains, rows)."""
    blocks, height, _ = packed.shape
    return packed.transpose(0, 2, 1).reshape(blocks * LANES, height)[:chains]
