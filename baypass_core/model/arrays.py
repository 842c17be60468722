"""Every array that a result or a store can hold: its name, dimensions, type and meaning.

The names of the input arrays follow VCF Zarr, with one "sample" per population.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


class ArraySource(Protocol):
    """Anything that gives arrays by name: `Arrays`, a Dataset or a store."""

    def __contains__(self, name: str, /) -> bool: ...

    def __getitem__(self, name: str, /) -> Any: ...


class Array(NamedTuple):
    """The description of one array."""

    dimensions: tuple[str, ...]
    dtype: str
    meaning: str


SNP = ("variants",)
POPULATION = ("samples",)
FREQUENCY = ("variants", "samples")
COVARIATE = ("variants", "covariates")
CONTRAST = ("variants", "contrasts")
MATRIX = ("samples", "samples_2")

# What VCF Zarr writes for a SNP without a position, and for one without a name.
UNPLACED, NO_ID = -1, "."

ARRAYS = {
    # The input
    "sample_id": Array(POPULATION, "str", "Name of the population"),
    "pool_size": Array(POPULATION, "int32", "Chromosomes in the pool; 0 if the population is not a pool"),
    "contig_id": Array(("contigs",), "str", "Name of the contig"),
    "covariate_id": Array(("covariates",), "str", "Name of the covariate"),
    "contrast_id": Array(("contrasts",), "str", "Name of the contrast"),
    "row": Array(SNP, "int64", "Record of the input, counted from 1"),
    "variant_contig": Array(SNP, "int32", "Index into contig_id; absent without positions"),
    "variant_position": Array(SNP, "int64", "Position on the contig, or −1; absent without positions"),
    "variant_id": Array(SNP, "str", "Name of the SNP, or '.'; absent if the format has no names"),
    "variant_allele": Array(("variants", "alleles"), "str", "First and second allele; absent if unknown"),
    "allele_code": Array(("variants", "alleles"), "int32", "In a part, one-letter alleles as code points"),
    "call_AD": Array((*FREQUENCY, "alleles"), "int32", "Copies or reads of each allele; 0 0 is missing"),
    "call_likelihood": Array(
        (*FREQUENCY, "copies"),
        "float32",
        "Log likelihood of each count of the first allele; NaN where unused",
    ),
    # The first pass
    "omega": Array(MATRIX, "float64", "Posterior mean of Ω, the scaled covariance of allele frequencies"),
    "omega_sd": Array(MATRIX, "float64", "Posterior SD of Ω"),
    "omega_draws": Array(("draws", *MATRIX), "float64", "Thinned posterior draws of Ω"),
    "precision": Array(MATRIX, "float64", "Posterior mean of the inverse of Ω"),
    "precision_sd": Array(MATRIX, "float64", "Posterior SD of the inverse of Ω"),
    "pi_prior": Array(("shapes",), "float64", "Posterior mean of a and b, the Beta prior of π"),
    "pi_prior_sd": Array(("shapes",), "float64", "Posterior SD of a and b"),
    "monitored_id": Array(("monitored",), "str", "A quantity whose convergence is checked"),
    "rhat": Array(("monitored",), "float64", "Rank-normalised split R-hat over the chains"),
    "ess": Array(("monitored",), "float64", "Bulk effective sample size over the chains"),
    "null_drift": Array(("departures",), "float64", "Skew (0 to 1), scale and spread of the null's drift"),
    "patterns": Array(("pattern_index", "samples"), "float64", "Each learned pattern of selection, if any"),
    "held_out_patterns": Array(
        ("segments", "pattern_index", "samples"), "float64", "The same, learned without each segment"
    ),
    "segment_starts": Array(("later_segments",), "float64", "Where each segment of the genome starts"),
    "selected_probability": Array(
        ("fit_variants",), "float32", "Posterior probability that a SNP of the first pass is not neutral"
    ),
    "replicate_correlation": Array(
        ("variables",),
        "float64",
        "Correlation of the replicates' slopes on each covariate, then each contrast",
    ),
    "within_replicates": Array(
        ("covariates", "samples"), "float64", "Each covariate as it is tested, without the replicates' levels"
    ),
    "linkage_weight": Array(SNP, "float32", "Weight of the SNP: 1 over its redundancy with its neighbours"),
    "linkage_axes": Array(("samples", "directions"), "float64", "The whitening in which linkage is measured"),
    # Groups of contigs, if there are any
    "group_id": Array(("groups",), "str", "Name of the group of contigs; empty for the rest of the genome"),
    "variant_group": Array(SNP, "int16", "Index into group_id; absent if all SNPs share one Ω"),
    "group_detected": Array(("groups",), "int8", "1 for a contig whose drift was found to depart"),
    "group_pool_size": Array(("groups", "samples"), "int32", "As pool_size, for each group of contigs"),
    # The core model
    "pi": Array(SNP, "float32", "Posterior mean of π, the first allele's frequency across populations"),
    "pi_sd": Array(SNP, "float32", "Posterior SD of π"),
    "xtx": Array(SNP, "float32", "Posterior mean of XtX, the differentiation corrected for Ω"),
    "xtx_sd": Array(SNP, "float32", "Posterior SD of XtX"),
    "xtx_mcse": Array(SNP, "float32", "Monte Carlo standard error of xtx"),
    "frequency": Array(FREQUENCY, "float32", "Posterior mean of the first allele's frequency"),
    "frequency_sd": Array(FREQUENCY, "float32", "Posterior SD of the first allele's frequency"),
    "standardised": Array(
        FREQUENCY, "float32", "Posterior mean of the frequencies whitened by Ω's Cholesky factor"
    ),
    "contrast": Array(CONTRAST, "float32", "Signed contrast score, whatever the order of the populations"),
    "contrast_cline": Array(CONTRAST, "float32", "As cline, for the contrast's two groups"),
    "pattern": Array(SNP, "float32", "Score along the learned patterns; NA if none was found"),
    # One covariate at a time
    "bf_db": Array(COVARIATE, "float32", "Bayes factor for an association, in decibans"),
    "bf_mcse": Array(COVARIATE, "float32", "Standard error of bf_db, from Monte Carlo or approximation"),
    "beta": Array(
        COVARIATE, "float32", "Posterior mean of β, the change in frequency per SD of the covariate"
    ),
    "beta_sd": Array(COVARIATE, "float32", "Posterior SD of β"),
    "cline": Array(COVARIATE, "float32", "Signed score for selection along the covariate, with gene flow"),
    # The STD model
    "std_beta": Array(COVARIATE, "float32", "Posterior mean of β with all covariates in one regression"),
    "std_beta_sd": Array(COVARIATE, "float32", "Posterior SD of std_beta's β"),
    "std_ebp": Array(COVARIATE, "float32", "−log10 of the empirical Bayesian p-value of that β"),
    "std_xtx": Array(SNP, "float32", "XtX corrected for all covariates"),
    "std_xtx_mcse": Array(SNP, "float32", "Monte Carlo standard error of std_xtx"),
    # The AUX model
    "joint_bf_db": Array(COVARIATE, "float32", "Bayes factor given that the other covariates may act too"),
    "joint_bf_mcse": Array(COVARIATE, "float32", "Monte Carlo standard error of joint_bf_db"),
    "joint_beta": Array(COVARIATE, "float32", "Posterior mean of β if included, beside the other covariates"),
    "joint_beta_sd": Array(COVARIATE, "float32", "Posterior SD of joint_beta's β"),
    "pip": Array(COVARIATE, "float64", "Posterior probability that the SNP is associated"),
    "pip_odds_db": Array(COVARIATE, "float32", "Posterior odds of an association, in decibans"),
    "inclusion": Array(("covariates",), "float64", "Posterior mean of P, the AUX model's inclusion rate"),
    "inclusion_sd": Array(("covariates",), "float64", "Posterior SD of P"),
    # What else BayPass reports
    "standardised_sd": Array(FREQUENCY, "float32", "Posterior SD of the whitened frequencies"),
    "xtx_st": Array(SNP, "float32", "XtXst: XtX from posterior means, scaled over the genome"),
    "c2": Array(CONTRAST, "float32", "Posterior mean of C2 as published"),
    "c2_sd": Array(CONTRAST, "float32", "Posterior SD of C2"),
    "c2_st": Array(CONTRAST, "float32", "BayPass's C2, from posterior means, scaled over the genome"),
    "pearson": Array(
        COVARIATE, "float32", "Posterior mean correlation of whitened covariate and frequencies"
    ),
    "pearson_sd": Array(COVARIATE, "float32", "Posterior SD of Pearson's coefficient"),
    "spearman": Array(
        COVARIATE, "float32", "Posterior mean rank correlation of covariate, whitened frequencies"
    ),
    "spearman_sd": Array(COVARIATE, "float32", "Posterior SD of Spearman's coefficient"),
    "pool_count": Array(FREQUENCY, "float32", "Posterior mean number of first alleles in the pool or sample"),
    "pool_count_sd": Array(FREQUENCY, "float32", "Posterior SD of that number"),
    "deviance": Array(SNP, "float32", "Posterior mean deviance"),
    "deviance_at_mean": Array(SNP, "float32", "Deviance at the posterior mean frequencies"),
    "log_cpo": Array(SNP, "float32", "Sum of the populations' log conditional predictive ordinates"),
    # Plain differentiation
    "pairwise_fst": Array(MATRIX, "float64", "Hudson's Fst between two populations, over all SNPs"),
    "fst": Array(SNP, "float32", "Fst among all populations, from the observed frequencies"),
    # Calibration
    "minor_copies": Array(SNP, "float32", "Copies of the rarer allele; with under 10, every p-value is 1"),
    "sample_maf": Array(SNP, "float32", "Minor allele frequency over all samples, by effective depth"),
    "effective_depth": Array(SNP, "float32", "Typical number of independent chromosomes in a population"),
    "null_weight": Array(SNP, "float64", "Importance weight of a null SNP"),
    "xtx_p": Array(SNP, "float64", "Upper-tail p-value of XtX"),
    "xtx_q": Array(SNP, "float64", "q-value of XtX"),
    "bf_p": Array(COVARIATE, "float64", "Upper-tail p-value of the Bayes factor"),
    "bf_q": Array(COVARIATE, "float64", "q-value of the Bayes factor"),
    "cline_p": Array(COVARIATE, "float64", "Upper-tail p-value of the cline's magnitude"),
    "cline_q": Array(COVARIATE, "float64", "q-value of the cline"),
    "association_p": Array(COVARIATE, "float64", "p-value of the Bayes factor and the cline as one test"),
    "association_q": Array(COVARIATE, "float64", "q-value of that test"),
    "contrast_p": Array(CONTRAST, "float64", "Upper-tail p-value of the contrast's magnitude"),
    "contrast_q": Array(CONTRAST, "float64", "q-value of the contrast"),
    "contrast_cline_p": Array(CONTRAST, "float64", "Upper-tail p-value of the magnitude of contrast_cline"),
    "contrast_cline_q": Array(CONTRAST, "float64", "q-value of contrast_cline"),
    "pattern_p": Array(SNP, "float64", "Upper-tail p-value of the score along the learned patterns"),
    "pattern_q": Array(SNP, "float64", "q-value of that score"),
    "covariates_p": Array(SNP, "float64", "p-value of all covariates together, if there are several"),
    "covariates_q": Array(SNP, "float64", "q-value of all covariates together"),
    "overall_p": Array(SNP, "float64", "p-value of all tests together"),
    "overall_q": Array(SNP, "float64", "q-value of all tests together, which chooses the candidates"),
}

# The STD model has its own version of what describes the frequencies.
ARRAYS |= {
    f"std_{name}": ARRAYS[name]._replace(meaning=f"As {name}, under the STD model")
    for name in (
        *("pi", "pi_sd", "xtx_sd", "frequency", "frequency_sd", "standardised", "standardised_sd"),
        *("pool_count", "pool_count_sd", "deviance", "deviance_at_mean", "log_cpo"),
    )
}

# Each group of contigs has its own version of these.
PER_GROUP = ("omega", "pi_prior", "null_drift")
ARRAYS |= {
    f"group_{name}": Array(
        ("groups", *ARRAYS[name].dimensions), "float64", f"As {name}, for each group of contigs"
    )
    for name in PER_GROUP
}


def widened(likelihoods: NDArray[Any], width: int) -> NDArray[Any]:
    """Likelihoods (SNPs, populations, copies), padded with NaN to `width` copies."""
    return np.pad(likelihoods, [(0, 0), (0, 0), (0, width - likelihoods.shape[2])], constant_values=np.nan)


def stacked(blocks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Blocks of SNPs as one array. Likelihoods are padded to the widest."""
    widest = max(block.shape[1:] for block in blocks)
    return np.concatenate([one if one.shape[1:] == widest else widened(one, widest[-1]) for one in blocks])
