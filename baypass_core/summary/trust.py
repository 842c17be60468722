"""Whether a run can be trusted: the checks that open the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from baypass_core.inputs.blocks import tally_in_words
from baypass_core.model.parameters import MAX_RHAT, MIN_ESS
from baypass_core.names import listing
from baypass_core.store import Store
from baypass_core.summary.outcomes import Outcome
from baypass_core.summary.structure import Confounding

# Of the SD of XtX between SNPs.
MAX_XTX_ERROR = 0.25
# Between these Bayes factors, in decibans, an error can change a verdict.
TELLING_BF, MAX_BF_ERROR = (5, 30), 1.5
MAX_MEDIAN_SHIFT, MAX_SPREAD = 1.0, 1.5
MAX_SHARE_BELOW_PERCENT, MAX_IMBALANCE = 0.05, 0.1
FEW_SNPS, FEW_POPULATIONS = 1_000, 6
MIN_INFORMATION, MAX_CORRELATION = 0.25, 0.8


class Check(NamedTuple):
    topic: str
    finding: str
    # What to make of it or do about it; empty if all is well.
    caution: str = ""


def convergence(fitted: Store) -> Check:
    if "rhat" not in fitted or not len(fitted["rhat"]):
        return Check("Convergence", "Ω and the prior of π were given, not estimated.")
    rhat, ess = fitted["rhat"][:].max(), fitted["ess"][:].min()
    finding = (
        f"For Ω and π's prior, R-hat is at most {rhat:.3f} and effective sample size at least {ess:,.0f}."
    )
    is_sound = rhat <= MAX_RHAT and ess >= MIN_ESS
    return Check("Convergence", finding, "" if is_sound else "The chains do not agree well: raise effort.")


def monte_carlo_error(scan: Store, outcomes: Sequence[Outcome]) -> Check:
    error, spread = np.median(scan["xtx_mcse"][:]), scan["xtx"][:].std()
    finding = f"XtX has a median standard error of {error:.2g}, against an SD of {spread:.2g} between SNPs."
    is_large = error > MAX_XTX_ERROR * spread
    tests = [outcome.statistic for outcome in outcomes if outcome.statistic.kind == "bf"]
    errors = [test.read(scan, "bf_mcse")[np.digitize(test.values(scan), TELLING_BF) == 1] for test in tests]
    if sum(map(len, errors)):
        bound = np.quantile(np.concatenate(errors), 0.95)
        low, high = TELLING_BF
        finding += f" For 95% of the Bayes factors from {low} to {high} dB it is at most {bound:.2g} dB."
        is_large |= bound > MAX_BF_ERROR
    caution = "Another seed could rank SNPs otherwise: raise effort."
    return Check("Monte Carlo error", finding, caution if is_large else "")


def calibration(scan: Store, outcomes: Sequence[Outcome]) -> Check:
    record = scan.attrs["calibration"]
    shares = [outcome.share_below_percent for outcome in outcomes]
    low, high = f"{min(shares):.1%}", f"{max(shares):.1%}"
    share = low if low == high else f"Depending on the test, {low} to {high}"
    rescalings = np.abs(record["rescalings"])
    shifts, spreads = np.median(rescalings[..., 0], axis=1), rescalings[..., 1].max(axis=1)
    widest = spreads.max()
    widened = f", widened up to {widest:.1f}-fold to fit the genome's bulk" if widest >= 1.05 else ""
    finding = (
        f"p-values come from {record['null_snps']:,} null SNPs in {record['classes']} classes of frequency "
        f"and depth{widened}. {share} of SNPs have p < 0.01; chance gives 1%."
    )

    # Four standard errors of a share of a half, and of one of a hundredth.
    noise, tail_noise = 4 * np.sqrt(np.array([0.25, 0.01]) / scan.snps)
    imbalance = np.abs([outcome.share_below_half - 0.5 for outcome in outcomes])
    is_unlike = (shifts > MAX_MEDIAN_SHIFT) | (imbalance > MAX_IMBALANCE + noise)
    is_widened = spreads > MAX_SPREAD
    faults = {
        "most SNPs are unlike the model's. Check the pool sizes and Ω, and if the rarest alleles may be "
        "sequencing errors, set filters.min_maf.": is_unlike,
        "the null had to be widened so much that true signals may be lost in it. If a large share of these "
        "SNPs is under selection, give omega from neutral ones and set rescale_null: false.": is_widened,
        "so many SNPs stand out that they may have shaped Ω and the null. Look for large blocks of linkage, "
        "and keep them out of fit_snps.": np.array(shares) > MAX_SHARE_BELOW_PERCENT + tail_noise,
    }
    keys = np.array([outcome.key for outcome in outcomes])
    cautions = [f"For {listing(keys[failed])}, {advice}" for advice, failed in faults.items() if failed.any()]
    return Check("Calibration", finding, " ".join(cautions))


def filtering(counts: Store, left_out: dict[str, list[str]]) -> Check:
    dropped = tally_in_words(counts.attrs["dropped"])
    sentences = [f"{counts.snps:,} of {counts.attrs['records']:,} records were kept."]
    sentences += [f"Dropped: {dropped}."] if dropped else []
    sentences += [f"Left out, as {why}: {listing(names)}." for why, names in left_out.items()]
    caution = "With so few SNPs, Ω is rough and the SNPs of interest can shape it."
    return Check("Filtering", " ".join(sentences), caution if counts.snps < FEW_SNPS else "")


def design(confounding: Confounding, names: Sequence[str], populations: int) -> Check:
    """Whether the covariates and contrasts can be told from structure and from each other."""
    cautions = []
    if populations < FEW_POPULATIONS:
        cautions.append(
            f"With {populations} populations, any unusual SNP is likely to fit a covariate by chance."
        )
    if weak := [
        name for name, kept in zip(names, confounding.information, strict=True) if kept < MIN_INFORMATION
    ]:
        cautions.append(f"Structure masks much of {listing(weak)}, so only large effects can show.")
    if alike := np.argwhere(np.triu(np.abs(confounding.with_others) > MAX_CORRELATION, 1)).tolist():
        pairs = listing((f"{names[i]} and {names[j]}" for i, j in alike), most=4)
        cautions.append(f"Hits cannot tell these apart: {pairs}.")
    likeness = np.nan_to_num(np.abs(confounding.with_axes))
    row, axis = divmod(int(likeness.argmax()), likeness.shape[1])
    finding = (
        f"Closest to structure is {names[row]}, with a correlation of {likeness.max():.2f} with PC{axis + 1}."
    )
    return Check("Confounding", finding, " ".join(cautions))


def effect_limits(scan: Store, outcomes: Sequence[Outcome], limits: tuple[float, float]) -> Iterator[Check]:
    """A check only if it fails: effects that press against the limits of their prior are understated."""
    pressed = total = 0
    for outcome in outcomes:
        if outcome.statistic.kind == "bf" and outcome.candidates:
            snps = np.sort(outcome.best[: outcome.candidates])
            beta = scan["beta"][snps, outcome.statistic.column]
            pressed += int((np.abs(beta - np.mean(limits)) > 0.45 * np.ptp(limits)).sum())
            total += len(snps)
    if pressed > 0.1 * total:
        finding = f"For {pressed:,} of the {total:,} best associations, β is near a limit of its prior."
        yield Check("Effect sizes", finding, "Those effects may be larger than they seem: widen beta_range.")
