"""Patterns of selection, learned from the SNPs themselves, and which SNPs are neutral in their light.

A pattern is a direction among the populations along which a minority of SNPs vary far more than the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from baypass_core.first_pass.mixture import Mixture, Sample
from baypass_core.inference.observations import Observations
from baypass_core.model.frequencies import Standardised, whitening
from baypass_core.model.segments import SEGMENTS

# Only SNPs in the last band of minor allele frequency are used. At rarer alleles neutral drift is itself
# heavy-tailed along the main axes of structure, and would pass for selection.
BANDS = (0.05, 0.1, 0.2)
LEAST_SNPS, MOST_PATTERNS = 10 * SEGMENTS, 8
# The gain in held-out log likelihood counts only beyond this many standard errors, which are measured between
# segments. Chance reaches that once in 300 times.
STANDARD_ERRORS = 3
# Of the variances along the strongest pattern. Neutral drift in structured populations gives up to about 5.
LEAST_RATIO = 6
# The neutral SNPs are by definition the larger part, so a pattern with a larger share is not used.
MOST_SHARE = 0.5


class Patterns(NamedTuple):
    """Directions are in units of the SD of a selected SNP's effect, over √(π(1 − π))."""

    directions: NDArray[np.float64]  # (patterns, J), from all segments
    held_out: NDArray[np.float64]  # (segments, patterns, J), each without that segment and its neighbours
    membership: NDArray[np.float64]  # each SNP's probability that it is not neutral
    share: float  # of the common SNPs that follow them


def completed_frequencies(
    data: Observations, drawn: NDArray[np.floating], random: np.random.Generator
) -> NDArray[np.float64]:
    """Observed frequencies (SNPs, J), as if each population had its usual depth at every SNP.

    The chromosomes that a sample lacks are simulated from `drawn`, a posterior draw of the frequencies.
    Otherwise a population that is often missing or shallow would look like a pattern.
    """
    counts, sizes = data.plain_counts, data.effective_sizes
    usual = [np.quantile(own[own > 0], 0.75) if own.any() else 1 for own in sizes.T]
    lacking = np.ceil(usual - sizes - 0.5).clip(min=0).astype(np.int64)
    seen = sizes * counts[..., 0] / counts.sum(axis=2).clip(min=1)
    return (seen + random.binomial(lacking, drawn.clip(0, 1))) / (sizes + lacking)


def learn_patterns(
    frequencies: NDArray[np.float64], segments: NDArray[np.intp], weights: NDArray
) -> Patterns | None:
    """The patterns that improve the likelihood of held-out segments, or None if none does.

    frequencies: (SNPs, J). segments, weights: each SNP's stretch of the genome and linkage weight.
    """
    standardised = Standardised.of(frequencies)
    bands = np.searchsorted(BANDS, standardised.maf)
    common = bands == len(BANDS)
    if common.sum() < max(LEAST_SNPS, frequencies.shape[1]):
        return None
    axes = whitening(standardised.x, weights * common)
    everything = Sample.of(standardised.x @ axes, weights)
    found = _best_mixture(everything.take(common), segments[common])
    if found is None:
        return None

    def directions(mixture: Mixture) -> NDArray[np.float64]:
        effects = mixture.axes * np.sqrt((mixture.along[1] - mixture.along[0]).clip(min=0))
        rows = effects.T @ np.linalg.pinv(axes)
        return rows * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])[:, None]

    mixture, held_out = found
    membership = _membership(mixture.log_odds(everything), bands, mixture.share)
    each_without = np.array([directions(each) for each in held_out])
    return Patterns(directions(mixture), each_without, membership, mixture.share)


def _best_mixture(sample: Sample, segments: NDArray[np.intp]) -> tuple[Mixture, list[Mixture]] | None:
    """The mixture, and its fits without each segment and its neighbours.

    Patterns are added while that raises the lower confidence bound of the held-out gain over no pattern.
    """
    mixture, best, highest = Mixture.without_patterns(sample), None, -np.inf
    plain = np.bincount(segments, mixture.log_likelihoods(sample), SEGMENTS)
    for _ in range(min(MOST_PATTERNS, sample.dimensions)):
        mixture = mixture.with_another_pattern(sample)
        held_out = [mixture.fitted(sample.take(np.abs(segments - own) > 1)) for own in range(SEGMENTS)]
        totals = [fit.log_likelihoods(sample.take(segments == own)).sum() for own, fit in enumerate(held_out)]
        gains = totals - plain
        bound = gains.mean() - STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(SEGMENTS)
        if bound <= highest:
            break
        highest = bound
        is_usable = mixture.share < MOST_SHARE or best is None
        if bound > 0 and is_usable and max(mixture.along[1] / mixture.along[0]) > LEAST_RATIO:
            best = mixture, held_out
    return best


def _membership(log_odds: NDArray[np.float64], bands: NDArray[np.intp], share: float) -> NDArray[np.float64]:
    """Posterior probabilities, with each band's own share by EM, but none above that of the common SNPs."""
    evidence, sizes = log_odds - logit(share), np.bincount(bands).clip(min=1)
    shares = np.full(len(sizes), share)
    for _ in range(50):
        membership = expit(evidence + logit(shares)[bands])
        shares = (np.bincount(bands, membership) / sizes).clip(1e-9, share)
    return membership


def draw_neutral(membership: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.bool_]:
    """A posterior draw of which SNPs are neutral, by systematic sampling, which adds the least noise."""
    order = np.argsort(membership)
    passed = np.floor(np.cumsum(membership[order]) + random.random())
    return (np.diff(passed, prepend=0) == 0)[np.argsort(order)]
