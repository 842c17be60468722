"""Results as xarray Datasets, labelled from the registry of arrays."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from numpy.typing import NDArray

from baypass_core.model.arrays import ARRAYS


def labelled(arrays: Mapping[str, NDArray[Any]], **attributes: Any) -> xr.Dataset:
    """A Dataset of the arrays, with their registered dimensions, types and descriptions."""
    return xr.Dataset(
        {
            name: (
                ARRAYS[name].dimensions,
                values.astype(ARRAYS[name].dtype, copy=False),
                {"description": ARRAYS[name].meaning},
            )
            for name, values in arrays.items()
        },
        attrs=attributes,
    )
