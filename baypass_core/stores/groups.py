"""The parts of the genome that have their own Ω, as fit.zarr and scan.zarr record them."""

import re
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import ArraySource
from baypass_core.stores.store import Store


class Group(NamedTuple):
    """A group of contigs or regions. The SNPs outside all of them form a group whose name is empty."""

    name: str
    omega: NDArray[np.float64]
    pi_prior: NDArray[np.float64]
    pool_sizes: NDArray[np.int32]
    # It is a contig whose drift was found to depart from the rest's, and not one that the config names.
    is_detected: bool = False

    @property
    def file_name(self) -> str:
        """The name of the file for its Ω. Signs that a file's name cannot hold are percent-encoded."""
        encoded = re.sub(r"[^\w.+-]", lambda sign: quote(sign[0], safe=""), self.name)
        return f"omega.{encoded[:200]}.tsv"

    @property
    def drift(self) -> float:
        """The populations' mean variance around their own mean, which is close to Fst."""
        return float(np.diag(self.omega).mean() - self.omega.mean())


# In the order of Group's fields.
GROUP_ARRAYS = ("group_id", "group_omega", "group_pi_prior", "group_pool_size", "group_detected")


def groups_of(scan: Store) -> list[Group]:
    """All groups. The first has the store's `omega`, and in most studies it is the only one."""
    if "group_id" not in scan:
        omega = scan["omega"][:]
        pool_sizes = scan["pool_size"][:] if "pool_size" in scan else np.zeros(len(omega), np.int32)
        return [Group("", omega, scan["pi_prior"][:], pool_sizes)]
    rows = zip(*scan.read(GROUP_ARRAYS).values(), strict=True)
    return [
        Group(str(name), omega, prior, sizes, bool(detected)) for name, omega, prior, sizes, detected in rows
    ]


def group_numbers(scan: ArraySource) -> NDArray[np.int16]:
    """Each SNP's index into `groups_of`."""
    return scan["variant_group"][:] if "variant_group" in scan else np.zeros(len(scan["xtx"]), np.int16)
