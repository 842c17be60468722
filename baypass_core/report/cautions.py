"""Checks of a run, each with a caution if it fails. They open the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from baypass_core.findings.drivers import LOO_LEVEL
from baypass_core.findings.findings import Findings, Outcome
from baypass_core.inputs.blocks import dropping_cautions, tally_in_words
from baypass_core.inputs.study import Study
from baypass_core.model.parameters import MAX_RHAT, MIN_ESS, TOTAL_DRIFT
from baypass_core.names import listing
from baypass_core.pvalues.discoveries import LEAST_COPIES
from baypass_core.report.numbers import typeset
from baypass_core.stores.groups import group_numbers, groups_of
from baypass_core.stores.store import Store

# Of the SD of XtX between SNPs, and of the posterior SD of Ω.
MAX_XTX_ERROR, MAX_OMEGA_ERROR = 0.25, 0.25
# Between these Bayes factors, in decibans, an error can change a verdict.
BORDERLINE_BF, MAX_BF_ERROR = (5, 30), 1.5
# Of a variance, and of the posterior SD of a population's drift over its mean.
MAX_INFLATION, MAX_DRIFT_ERROR = 2.0, 0.5
MAX_SHARE_BELOW_PERCENT = 0.05
FEW_SNPS, FEW_POPULATIONS = 1_000, 6
MIN_INFORMATION, MAX_CORRELATION = 0.25, 0.8
# Of the correlation between the replicates' slopes over the genome.
MAX_PARALLEL = 0.1


class Check(NamedTuple):
    """One row of the report's table of checks."""

    topic: str
    finding: str
    # What to make of it or do about it; empty if all is well.
    caution: str = ""


def convergence(fitted: Store) -> Check:
    """Whether the first pass's chains settled on Ω."""
    if "rhat" not in fitted or not len(fitted["rhat"]):
        return Check("Convergence", "Ω and the prior of π were given, not estimated.")
    if "error" in fitted.attrs:
        error = max(fitted.attrs["error"], fitted.attrs["error_between_chains"])
        finding, is_sound = (
            f"Ω has a Monte Carlo error of {error:.2f} posterior SDs.",
            error <= MAX_OMEGA_ERROR,
        )
    else:  # the paper's sampler
        rhat, ess = fitted["rhat"][:].max(), fitted["ess"][:].min()
        finding = f"R-hat is at most {rhat:.3f} and the effective sample size at least {ess:,.0f}."
        is_sound = rhat <= MAX_RHAT and ess >= MIN_ESS
    return Check("Convergence", finding, "" if is_sound else "The chains do not agree well: raise effort.")


def monte_carlo_error(scan: Store) -> Check:
    """Whether Monte Carlo error is small in XtX and in the borderline Bayes factors."""
    error, spread = np.median(scan["xtx_mcse"][:]), scan["xtx"][:].std()
    finding = f"XtX has a median standard error of {error:.2g}, against an SD of {spread:.2g} between SNPs."
    is_large = error > MAX_XTX_ERROR * spread
    low, high = BORDERLINE_BF
    blocks = scan.blocks(["bf_db", "bf_mcse"]) if "bf_db" in scan else ()
    errors = [block["bf_mcse"][(block["bf_db"] >= low) & (block["bf_db"] < high)] for block in blocks]
    if sum(map(len, errors)):
        bound = np.quantile(np.concatenate(errors), 0.95)
        finding += f" For 95% of the Bayes factors from {low} to {high} dB it is at most {bound:.2g} dB."
        is_large |= bound > MAX_BF_ERROR
    caution = "Another seed could rank SNPs otherwise: raise effort."
    return Check("Monte Carlo error", finding, caution if is_large else "")


def calibration(scan: Store, outcomes: Sequence[Outcome], scale: float, tested: int) -> Check:
    """Whether the bulk of the p-values fits the null. `scale` is what Ω was multiplied by for the null."""
    record = scan.attrs["calibration"]
    shares, inflation = np.array([outcome.share_below_percent for outcome in outcomes]), record["inflation"]
    finding = (
        f"{tested:,} SNPs have the {LEAST_COPIES} copies of each allele that a test needs. Their p-values "
        f"come from {record['null_snps']:,} null SNPs with {scale:.2f} times the drift of Ω. At common "
        f"alleles, genomic control has λ = {_range(inflation, '.2f')}. With linked SNPs counted once, "
        f"{_range(shares, '.1%')} have p < 0.01, a level to which nothing was fitted; chance gives 1%."
    )
    if not tested:
        return Check("Calibration", finding, "No SNP can be tested: the samples are too small.")
    is_deflated = np.minimum(inflation, scale) < 1 / MAX_INFLATION
    is_inflated = np.full(len(shares), scale > MAX_INFLATION)
    is_widened = np.array(inflation) > MAX_INFLATION
    # With four standard errors of a share of a hundredth.
    has_excess = shares > MAX_SHARE_BELOW_PERCENT + 4 * np.sqrt(0.01 / tested)
    faults = {
        "most SNPs differ less than the model expects, so weak signals may be missed. Sequencing errors or "
        "paralogues can do this, and so can a few extreme loci that inflate Ω.": is_deflated,
        "most SNPs differ more than the model expects. Check any pool sizes, and Ω if it was "
        "given.": is_inflated,
        "the null had to be widened so much that true signals may be lost in it. If a large share of these "
        "SNPs is under selection and Ω came from neutral ones, set rescale_null: false.": is_widened,
        "many SNPs stand out. Unless they are a panel of candidates, or selection has moved much of the "
        "genome, look for batch effects.": has_excess,
    }
    titles = np.array([f"“{outcome.title}”" for outcome in outcomes])
    cautions = [f"In {listing(titles[found])}, {advice}" for advice, found in faults.items() if found.any()]
    return Check("Calibration", finding, " ".join(cautions))


def _range(values: ArrayLike, form: str) -> str:
    return " to ".join(dict.fromkeys(format(limit(values), form) for limit in (np.min, np.max)))


def replicates(fitted: Store, study: Study) -> Check:
    """The assumption of a replicated design, and whether the genome as a whole bears it out."""
    names, correlations = [*study.covariate_names, *study.contrast_names], fitted["replicate_correlation"][:]
    finding = (
        f"The {len(study.replicate_names)} replicates are taken to have diverged independently. Over the "
        f"genome, their slopes on {names[correlations.argmax()]} correlate by {correlations.max():.2f}."
    )
    caution = (
        "Much of the genome moves in parallel, which counts as selection. If like populations of different "
        "replicates share descent, migrants or a sequencing batch, that would do the same without selection."
    )
    return Check("Replicates", finding, caution if correlations.max() > MAX_PARALLEL else "")


def single_populations(drivers: pl.DataFrame, fdr: float, unit: str) -> Iterator[Check]:
    """A check only if it fails: one population carries most of the loci that pass a covariate's test.

    unit: what is left out in turn, "population" or "replicate".
    """
    loci = (
        drivers.filter(pl.col("closest_q") <= fdr)
        .with_columns(loci=pl.len().over("closest"))
        .filter(pl.col("driver_loo_p") > LOO_LEVEL)
    )
    carried = loci.group_by("closest", "driver_loo_population", "loci", maintain_order=True).len()
    sentences = [
        f"Of the {total:,} loci that follow {name}, {count:,} do so only through {population}."
        for name, population, total, count in carried.filter(2 * pl.col("len") > pl.col("loci")).rows()
    ]
    if sentences:
        advice = f"Anything else that sets this {unit} apart explains them as well, so they have no driver."
        yield Check(f"One {unit}", " ".join(sentences), advice)


def degenerate_populations(fitted: Store, names: Sequence[str]) -> Iterator[Check]:
    """A check only if it fails: populations whose drift is total, or which the data leave open."""
    drift = np.diag(fitted["omega"][:])
    is_uncertain = np.diag(fitted["omega_sd"][:]) > MAX_DRIFT_ERROR * drift
    if len(failed := np.array(names)[(drift > TOTAL_DRIFT) | (is_uncertain & ~is_uncertain.all())]):
        finding = f"The drift of {listing(failed.tolist())} cannot be estimated."
        advice = "Such a population has hardly any data, or hardly varies. It adds nothing: exclude it."
        yield Check("Populations", finding, advice)


def contig_groups(scan: Store) -> Iterator[Check]:
    """A check only if parts of the genome have their own Ω."""
    groups = groups_of(scan)
    sizes, reference = np.bincount(group_numbers(scan)), groups[0].name or "the rest"
    sentences = [
        f"{group.name} ({size:,} SNPs) has {group.drift / groups[0].drift:.2f} times the drift of "
        f"{reference}, and is judged by its own Ω ({group.file_name}) and null."
        for group, size in zip(groups[1:], sizes[1:], strict=True)
    ]
    caution = ""
    if detected := [group.name for group in groups if group.is_detected]:
        caution = (
            f"The drift of {listing(detected)} departs from the rest's all along, as a sex chromosome's "
            "does. Whatever acts on the whole contig now counts as drift. If it is a sex chromosome, name "
            "it in contig_groups, to give its ploidy or pool sizes. To use one Ω for all, set "
            "contig_groups: false."
        )
    if sentences:
        yield Check("Contig groups", " ".join(sentences), caution)


def filtering(counts: Store, study: Study) -> Check:
    """What the import kept, dropped and assumed."""
    dropped = tally_in_words(counts.attrs["dropped"])
    sentences = [f"{counts.snps:,} of {counts.attrs['records']:,} records were kept."]
    sentences += [f"Dropped: {dropped}."] if dropped else []
    sentences += [f"Left out, as {why}: {listing(names)}." for why, names in study.left_out.items()]
    sentences += filter(None, [*study.assumptions, counts.attrs.get("reader_notes")])
    if fault := counts.attrs.get("first_malformed"):
        sentences.append(f"The first malformed record is {fault}.")
    cautions = [counts.attrs.get("missing_data", "")]
    cautions += dropping_cautions(counts.attrs["dropped"], counts.snps)
    return Check("Filtering", " ".join(sentences), " ".join(filter(None, cautions)))


def candidate_panel(snps: int, most_stand_out: bool, has_omega: bool, rescale_null: bool) -> Iterator[Check]:
    """A check only if it fails: Ω or the null is fitted to what may be a panel of candidates.

    most_stand_out: the first pass found that most SNPs follow a pattern which the others do not.
    """
    topic, remedies = "Small panel" if snps < FEW_SNPS else "Panel of candidates", []
    finding = "Most common SNPs vary far more than the rest in one direction among the populations."
    if snps < FEW_SNPS:
        finding = f"Only {snps:,} SNPs were scanned, and most of them are taken to be neutral."
        finding += "" if has_omega else " Ω is rough when it comes from so few."
    if not has_omega:
        remedies.append("scan a file of neutral SNPs first, give its omega.tsv as omega")
    if rescale_null:
        remedies.append("set rescale_null: false")
    if (snps < FEW_SNPS or most_stand_out) and remedies:
        danger = "If many of them were chosen as candidates, they pass for drift and are missed."
        yield Check(topic, finding, f"{danger} In that case {', and '.join(remedies)}.")


def design(findings: Findings) -> Check:
    """Whether the covariates and contrasts can be told from structure and from each other."""
    confounding, names, config = findings.confounding, list(findings.variables), findings.config
    cautions, populations = [], len(findings.study.populations)
    if populations < FEW_POPULATIONS:
        cautions.append(f"With {populations} populations, any unusual SNP may fit a covariate by chance.")
    is_weak = (confounding.information < MIN_INFORMATION) & np.isin(names, findings.undetected)
    if weak := np.array(names)[is_weak].tolist():
        cautions.append(
            f"No SNP follows {listing(weak)}, but structure masks much of it, so only large effects could "
            "show. Either the populations' history follows it, or so many SNPs respond to it that they pass "
            "for drift."
        )
        if not config.replicates:
            cautions.append("If the design repeats, as with pairs or experimental lines, set replicates.")
        if config.rescale_null and not config.replicates:
            neutral = "" if config.omega else "give omega from SNPs that you take to be neutral, and "
            cautions.append(f"Otherwise, if the second is plausible, {neutral}set rescale_null: false.")
    if alike := np.argwhere(np.triu(np.abs(confounding.with_others) > MAX_CORRELATION, 1)).tolist():
        pairs = listing((f"{names[i]} and {names[j]}" for i, j in alike), most=4)
        cautions.append(f"Hits cannot tell these apart: {pairs}.")
    correlations = np.nan_to_num(np.abs(confounding.with_axes))
    row, axis = divmod(int(correlations.argmax()), correlations.shape[1])
    r = typeset(confounding.with_axes[row, axis], ".2f")
    finding = f"Closest to structure is {names[row]}, with a correlation of {r} with PC{axis + 1}."
    return Check("Confounding", finding, " ".join(cautions))


def all_checks(findings: Findings) -> list[Check]:
    """The rows of the report's table of checks."""
    scan, fitted, outcomes = findings.scan, findings.fitted, findings.outcomes
    study, config = findings.study, findings.config
    scale = float(fitted["null_drift"][1]) if config.rescale_null else 1.0
    most_stand_out = "selected_probability" in fitted and "patterns" not in fitted and not study.replicates
    checks = [
        convergence(fitted),
        monte_carlo_error(scan),
        calibration(scan, outcomes, scale, findings.tested),
        filtering(findings.counts, study),
        *candidate_panel(scan.snps, most_stand_out, bool(config.omega), config.rescale_null),
        *contig_groups(scan),
        *degenerate_populations(fitted, study.populations),
    ]
    if study.replicates:
        checks.append(replicates(fitted, study))
    if findings.variables:
        checks.append(design(findings))
    return [*checks, *single_populations(findings.drivers, config.fdr, study.left_out_unit)]
