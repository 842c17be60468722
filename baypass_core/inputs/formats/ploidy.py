"""How many copies of a sex chromosome each sex has: by the chromosome's name, or by its genotypes."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

MALE, FEMALE, UNKNOWN = range(3)
# The numbers are PLINK's.
SEXES = {
    **dict.fromkeys(("m", "male", "1"), MALE),
    **dict.fromkeys(("f", "female", "2"), FEMALE),
    **dict.fromkeys(("u", "unknown", "?", "0", "-9"), UNKNOWN),
}
# Of a male, a female, and an individual of unknown sex.
COPIES = {"x": (1, 2, 2), "y": (1, 0, 1), "z": (2, 1, 2), "w": (0, 1, 1), "m": (1, 1, 1), "mt": (1, 1, 1)}

# Errors and a pseudoautosomal region leave haploids up to this share of the heterozygotes of diploids.
HAPLOID_SHARE = 0.1
# With fewer expected, heterozygotes may be absent by chance. With a larger F, inbreeding may explain it.
LEAST_EXPECTED, MAX_INBREEDING = 20, 0.75


def bare(contig: str) -> str:
    """A contig's name as COPIES has it."""
    return contig.lower().removeprefix("chr")


def of_named_chromosomes(
    contigs: Collection[str], on_x: NDArray[np.int8], sexes: NDArray[np.intp]
) -> tuple[dict[str, tuple[int, ...]], str]:
    """Each sex's copies of PLINK's X, Y and MT, and a sentence on X. `on_x` are doses at some of its SNPs.

    X is a Roman ten if the males' heterozygotes are nearer to a diploid's than to none, or if there is
    a IX and the males do not clearly lack them.
    """
    found: dict[str, tuple[int, ...]] = {name: COPIES[name] for name in ("y", "m", "mt")}
    if not len(on_x) or MALE not in sexes:
        return found, ""
    observed, expected = _heterozygotes(on_x, sexes)[:, MALE]
    is_clear = expected > LEAST_EXPECTED
    is_lacking = is_clear and observed < HAPLOID_SHARE * expected
    if (is_clear and observed > expected / 2) or ("ix" in map(bare, contigs) and not is_lacking):
        return found, "Chromosome X is taken for the tenth, and counts as diploid in males too."
    return found | {"x": COPIES["x"]}, "On chromosome X, males count as haploid."


def of_numbered_chromosomes(
    numbers: NDArray[np.uint8],
    sample: Callable[[NDArray[np.bool_]], NDArray[np.int8]],
    sexes: NDArray[np.intp],
) -> tuple[dict[str, tuple[int, ...]], str]:
    """Each sex's copies of the chromosomes on which some are haploid, and sentences that say so.

    PLINK numbers X, Y, XY and MT after the species' autosomes, so 23 is a human's X and a dog's autosome.
    Of the last four numbers, a sex has one copy where it lacks the heterozygotes that it has on the earlier
    ones or, in a file without those, that another sex has. `sample` gives doses at some of the chosen SNPs.
    """
    first = max(int(numbers.max()) - 3, 1)
    earlier = sample((numbers > 0) & (numbers < first))
    found, sentences = {}, []
    for number in range(first, first + 4):
        observed, expected = _heterozygotes(sample(numbers == number), sexes)
        usual = np.divide(*_heterozygotes(earlier, sexes)) if len(earlier) else max(observed / expected)
        expected *= usual * (usual > 1 - MAX_INBREEDING)
        is_haploid = (observed < HAPLOID_SHARE * expected) & (expected > LEAST_EXPECTED)
        if observed.sum() < HAPLOID_SHARE * expected.sum() and expected.sum() > LEAST_EXPECTED:
            is_haploid[:] = True
        if is_haploid.any():
            found[str(number)] = tuple(2 - is_haploid)
            some = " and ".join(np.array(["males", "females", "individuals of unknown sex"])[is_haploid])
            who = "all individuals" if is_haploid.all() else some
            sentences.append(f"On chromosome {number}, {who} lack heterozygotes, and count as haploid.")
    return found, " ".join(sentences)


def _heterozygotes(doses: NDArray[np.int8], sexes: NDArray[np.intp]) -> NDArray[np.float64]:
    """(2, sexes): their number, and what Hardy-Weinberg proportions would give, which is above 0."""
    is_called = doses >= 0
    frequency = doses.sum(axis=1, where=is_called) / np.maximum(2 * is_called.sum(axis=1), 1)
    by_sample = (doses == 1).sum(axis=0), np.einsum("i,ij", 2 * frequency * (1 - frequency), is_called)
    observed, expected = (np.bincount(sexes, values, minlength=3) for values in by_sample)
    return np.array([observed, expected + 1e-9])
