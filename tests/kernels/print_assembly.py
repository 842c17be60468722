"""Print the machine code of one sweep. A script, because numba reads the CPU's name once, when imported."""

import numba
import numpy as np

from baypass_core.first_pass.chain import Chain, Priors
from baypass_core.inference.observations import observe
from baypass_core.kernels.cpu import sweep_once

chain = Chain(observe(np.ones((8, 2, 2))), Priors(None, None, 1, False), 1, 0)
arguments = (
    chain.model,
    chain.state,
    chain.scratch,
    chain.terms,
    chain.shifts,
    chain.is_small,
    0,
    np.float32(1),
    np.float32(0),
)
fresh = numba.njit(sweep_once.py_func, error_model="numpy")
signature = tuple(map(numba.typeof, arguments))
fresh.compile(signature)
print(fresh.inspect_asm(signature))
