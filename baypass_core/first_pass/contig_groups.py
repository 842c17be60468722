"""Groups of contigs with their own Ω: those that the config names, and those whose drift departs.

A sweep or an inversion raises differentiation in one part of a contig, or in one direction among the
populations. Drift, as on a sex chromosome, changes it all along the contig and in all directions. So a contig
is cut into stretches, and departs only if nearly all do, even without the direction in which it varies most.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import ndtri

from baypass_core.config.inputs import Places
from baypass_core.errors import InputError
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.model.arrays import UNPLACED
from baypass_core.model.frequencies import Frequencies, equivalent_counts
from baypass_core.model.parameters import COMMON, FIT_SNPS, spread
from baypass_core.stores.arguments import Settings, observations
from baypass_core.stores.store import Store

# Fewer SNPs in a group leave its Ω too rough for small p-values.
LEAST_SNPS = 100
# With few populations a SNP says little about drift, so more SNPs are looked at.
DETECTION_COUNTS = 2 * 10**6
SNPS_PER_READ = 4096
# One stretch may be ordinary, as a pseudoautosomal region is.
STRETCHES, EXCEPTIONS = 10, 1
# The share by which a stretch's drift must differ. An X with 3/4 of the autosomes' Nₑ differs by a third.
LEAST_DEPARTURE = 0.1
# Of the SD between stretches. A contig that hardly recombines has few genealogies, and most of those show
# less drift than the mean. Overlooking a contig of less drift costs only power.
LEAST_SDS_BELOW = 3
# A SNP counts up to this quantile of the rest, so that scattered selected SNPs cannot carry a stretch.
CAP = 0.95
# A smaller contig could lie within one sweep, and has too few SNPs for its own Ω.
LEAST_COMMON_SNPS, LEAST_SHARE = 100, 0.01


class Members(NamedTuple):
    """A group before its first pass: the sorted indices of its SNPs, and its pools."""

    name: str
    snps: NDArray[np.intp]
    pool_sizes: NDArray[np.int32]
    is_detected: bool = False


def divide(counts: Store, settings: Settings) -> list[Members]:
    """The groups of a study, after one without a name for the rest of the genome, if any is left."""
    pool_sizes = counts["pool_size"][:]
    if settings["contig_groups"] is False or "variant_position" not in counts:
        return [Members("", np.arange(counts.snps), pool_sizes)]
    names, is_free = counts["contig_id"][:].tolist(), np.ones(counts.snps, bool)
    groups: list[Members] = []
    for name, places, sizes in settings["contig_groups"]:
        snps = _inside(counts, names, Places(**places), f"contig_groups.{name}")
        if not is_free[snps].all():
            other = next(group.name for group in groups if np.isin(group.snps, snps).any())
            raise InputError(
                f"contig_groups: {other} and {name} share SNPs; give one of them exclude_regions"
            )
        is_free[snps] = False
        groups.append(Members(name, snps, np.array(sizes, np.int32)))

    is_given = settings["omega"] is not None
    for contig in [] if is_given else _departing(counts, np.flatnonzero(is_free)):
        snps = np.flatnonzero(is_free & (counts["variant_contig"][:] == contig))
        is_free[snps] = False
        # A named group may cover part of the contig under the contig's name, and files may ignore case.
        is_taken = names[contig].casefold() in {group.name.casefold() for group in groups}
        groups.append(Members(names[contig] + f".{len(groups) + 1}" * is_taken, snps, pool_sizes, True))
    if is_free.any() or is_given:
        groups.insert(0, Members("", np.flatnonzero(is_free), pool_sizes))
    for group in groups if len(groups) > 1 else ():
        if len(group.snps) < LEAST_SNPS:
            raise InputError(
                f"contig_groups: {group.name or 'the rest of the genome'} has {len(group.snps)} kept SNPs, "
                f"but needs {LEAST_SNPS} for its own Ω; join it to another group, or filter it out"
            )
    return groups


def _inside(counts: Store, names: list[str], places: Places, label: str) -> NDArray[np.intp]:
    chosen, contigs = PlaceFilter(places), pl.Series(names)
    chosen.check_names(dict.fromkeys(names), label)
    blocks = counts.blocks(["variant_contig", "variant_position"])
    masks = [
        chosen.keeps(contigs.gather(each["variant_contig"]), each["variant_position"]) for each in blocks
    ]
    return np.flatnonzero(np.concatenate(masks))


def _departing(counts: Store, snps: NDArray[np.intp]) -> list[int]:
    """The contigs whose drift departs, judged from an even sample of the SNPs at these indices."""
    snps = snps[spread(len(snps), max(DETECTION_COUNTS // counts["call_AD"].shape[1], FIT_SNPS))]
    snps = snps[counts["variant_position"][snps] != UNPLACED]
    contig, position = counts["variant_contig"][snps], counts["variant_position"][snps]
    if len(np.unique(contig)) < 2:
        return []
    parts = (observations(counts, part)[0] for part in np.array_split(snps, len(snps) // SNPS_PER_READ + 1))
    plain = np.concatenate([equivalent_counts(part["counts"], part["likelihoods"]) for part in parts])
    order = np.lexsort((position, contig))
    return departing_contigs(plain[order], counts["pool_size"][:], contig[order])


class _Deviations:
    """The standardised frequencies of some SNPs, and their moments."""

    def __init__(self, counts: NDArray, pool_sizes: NDArray | None) -> None:
        observed = Frequencies.of(counts, pool_sizes)
        self.x, self.seen, self.noise = observed.standardised().x, observed.depths > 0, observed.noise
        total, centring = self.x.T @ self.x / len(self.x), helmert(counts.shape[1])
        variances, axes = np.linalg.eigh(centring @ total @ centring.T)
        kept = variances > 1e-9 * variances.max()
        # (directions, J): to coordinates of unit variance. `drift` is the part of that which is not sampling.
        self.whitening = (axes[:, kept] / np.sqrt(variances[kept])).T @ centring
        shares, axes = np.linalg.eigh(
            np.eye(kept.sum()) - self.whitening * self.noise.mean(0) @ self.whitening.T
        )
        self.drift = axes * shares.clip(min=1e-3) @ axes.T
        back = np.linalg.pinv(self.whitening)
        self.omega = back @ self.drift @ back.T

    def relative_drift(self, without: NDArray | None = None) -> NDArray[np.float64]:
        """Each SNP's estimate of its drift over the genome's, leaving out a whitened direction if given.

        As in XtX, a direction counts by the share of its variance that is drift.
        """
        whitening = self.whitening
        if without is not None:
            whitening = whitening - np.outer(without, without @ whitening)
        form = whitening.T @ self.drift @ whitening
        expected = (self.seen @ (form * self.omega) * self.seen).sum(axis=1)
        return ((self.x @ form * self.x).sum(axis=1) - self.noise @ np.diag(form)) / expected.clip(min=1e-12)

    def leading_direction(self, snps: NDArray[np.bool_]) -> NDArray[np.float64]:
        whitened = self.x[snps] @ self.whitening.T
        return np.linalg.eigh(whitened.T @ whitened)[1][:, -1]


def departing_contigs(counts: NDArray, pool_sizes: NDArray | None, contigs: NDArray) -> list[int]:
    """The contigs that depart, from counts (SNPs, populations, 2) and contigs (SNPs,) in genome order.

    The one that departs most is judged first, and is then no longer part of the rest.
    """
    is_usable = (Frequencies.of(counts, pool_sizes).described()["sample_maf"] >= COMMON) & (
        counts.any(axis=2).sum(axis=1) > 1
    )
    counts, contigs = counts[is_usable], contigs[is_usable]
    names, sizes = np.unique(contigs, return_counts=True)
    large = names[sizes >= max(LEAST_COMMON_SNPS, LEAST_SHARE * len(contigs))].tolist()
    if not large or len(names) < 2:
        return []
    deviations = _Deviations(counts, pool_sizes)
    if not len(deviations.whitening):
        return []
    drift = deviations.relative_drift()
    large.sort(key=lambda name: -abs(np.median(drift[contigs == name]) - np.median(drift)))
    found: list[int] = []
    for name in large:
        own, rest = contigs == name, ~np.isin(contigs, [*found, name])
        # Without data from every population, a contig can have no Ω of its own.
        if rest.sum() < LEAST_COMMON_SNPS or not deviations.seen[own].any(axis=0).all():
            continue
        departs = _exceeds(-drift, own, rest, LEAST_SDS_BELOW)
        if _exceeds(_capped(drift, rest), own, rest):
            across = deviations.relative_drift(deviations.leading_direction(own))
            departs = len(deviations.whitening) == 1 or _exceeds(_capped(across, rest), own, rest)
        if departs:
            found.append(name)
    return sorted(found)


def _capped(drift: NDArray, rest: NDArray[np.bool_]) -> NDArray[np.float64]:
    return drift.clip(max=np.quantile(drift[rest], CAP))


def _exceeds(values: NDArray, own: NDArray[np.bool_], rest: NDArray[np.bool_], sds: float = 0) -> bool:
    """Whether nearly all stretches of `own` lie above the typical one of the `rest`, on average by `sds`."""
    stretches, others = (
        np.array([stretch.mean() for stretch in np.array_split(values[snps], count)])
        for snps, count in ((own, STRETCHES), (rest, max(STRETCHES * rest.sum() // own.sum(), STRETCHES)))
    )
    typical = np.median(others)
    ordinary = np.sum(stretches <= typical + LEAST_DEPARTURE * abs(typical))
    sd = np.median(np.abs(others - typical)) / ndtri(0.75)
    return bool(ordinary <= EXCEPTIONS and stretches.mean() > typical + sds * sd)
