"""The AUX model's frequencies and XtX, as a mixture of those of the core and STD models."""

import numpy as np

from baypass_core.model.arrays import Arrays

MIXED = ("pi", "xtx", "frequency", "standardised", "pool_count", "deviance", "deviance_at_mean", "log_cpo")


def under_aux(arrays: Arrays) -> Arrays:
    """The frequencies, XtX and deviance of the core and STD models, mixed by the chance of an association.

    With one covariate these are AUX's means and SDs. With more, STD stands for every subset of them.
    """
    chance = (1 - np.prod(1 - arrays["pip"], axis=1)).astype(np.float32)
    mixed = dict(arrays)
    for name in arrays.keys() & MIXED:
        weight = chance if arrays[name].ndim == 1 else chance[:, None]
        gap = arrays[f"std_{name}"] - arrays[name]
        mixed[name] = arrays[name] + weight * gap
        if (sd := f"{name}_sd") in arrays:
            within = (1 - weight) * arrays[sd] ** 2 + weight * arrays[f"std_{sd}"] ** 2
            mixed[sd] = np.sqrt(within + weight * (1 - weight) * gap**2)
    return mixed
