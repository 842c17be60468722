"""The driver of each locus: the covariate or contrast that best explains its lead SNP, if any does.

The lead's standardised frequencies are normal, with the covariance of drift and sampling plus that of a shift
by selection. Under a covariate z the shift lies along z or, where gene flow spreads it, along Ωz. Under none,
it is that of an unmeasured variable, which may resemble one of them. Each hypothesis has a share of the loci,
which is learned from the other loci.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import logsumexp, softmax

from baypass_core.findings.leave_one_out import left_out_table
from baypass_core.inputs.study import Study
from baypass_core.model.formulas import centred_whitening
from baypass_core.model.frequencies import Frequencies, Standardised
from baypass_core.model.parameters import standardise
from baypass_core.pvalues.statistics import statistics_in
from baypass_core.stores.groups import group_numbers, groups_of
from baypass_core.stores.store import Store
from baypass_core.stores.views import read_frequencies

# The squared lengths of the whitened shift that are averaged over. A passing locus has at least the first.
SHIFTS = 20 * 4.0 ** np.arange(4)
# Selection takes frequencies towards 0 and 1, where they drift less. These shares of drift are averaged over.
DRIFTS = np.array([0.25, 0.5, 1])
# An unmeasured variable has one of these squared correlations with a measured one.
LIKENESS = (0, 0.5)
# Without any one population, a driver's test must keep at least this p-value.
LOO_LEVEL = 0.05
# A driver counts as sure from this probability. Another variable that has the rest is its rival.
SURE = 0.9
SCHEMA = pl.Schema(
    {"snp": pl.Int64, "closest": pl.String, "rival": pl.String, "driver": pl.String}
    | dict.fromkeys(("closest_q", "driver_probability", "effect", "driver_loo_p"), pl.Float64)
    | {"driver_loo_population": pl.String, "replicates_agreeing": pl.Int64}
)


def log_likelihoods(x: NDArray, noise: NDArray, omega: NDArray, variables: NDArray) -> NDArray[np.float64]:
    """(loci, 2, variables + 1): without and with gene flow, under each variable and then under none.

    x: the leads' standardised frequencies (loci, J). noise: their usual sampling variances (J,).
    variables: standardised (variables, J), with NaN where a population's value is unknown.
    """
    centring, whitening = helmert(len(omega)), centred_whitening(omega + np.diag(noise))
    y = x @ whitening.T

    def density(shift: NDArray) -> NDArray[np.float64]:
        """For shifts whose covariance is in proportion to `shift`, which has a trace of 1."""
        shares, axes = np.linalg.eigh(shift)
        variances = (DRIFTS[:, None, None] * (1 + np.outer(SHIFTS, shares.clip(min=0)))).reshape(
            -1, len(axes)
        )
        return logsumexp(
            -(np.square(y @ axes) @ (1 / variances).T + np.log(variances).sum(axis=1)) / 2, axis=1
        )

    found = []
    for response in (whitening, whitening @ omega @ centring.T @ centring):
        unmeasured = _unit(response @ response.T)
        measured, others = [], []
        for z in variables:
            known, unknown = response @ np.nan_to_num(z), response[:, np.isnan(z)]
            own = _unit(np.outer(known, known) + unknown @ unknown.T)
            measured.append(density(own))
            others += [density(like * own + (1 - like) * unmeasured) for like in LIKENESS]
        found.append([*measured, logsumexp(others, axis=0) - np.log(len(others))])
    return np.transpose(found, (2, 0, 1))


def _unit(covariance: NDArray) -> NDArray[np.float64]:
    return covariance / np.trace(covariance)


def posterior(log_likelihoods: NDArray) -> NDArray[np.float64]:
    """(loci, variables + 1): the probabilities, given shares that are estimated from the other loci.

    The shares' Dirichlet prior is worth three loci: two for the variables together, and one for none.
    """
    loci, responses, hypotheses = log_likelihoods.shape
    prior = np.tile(np.append(np.full(hypotheses - 1, 2 / (hypotheses - 1)), 1), responses) / responses
    logs = log_likelihoods.reshape(loci, len(prior))
    chances = softmax(logs + np.log(prior), axis=1)
    for _ in range(100):  # half steps, since two loci could otherwise trade places for ever
        chances = (chances + softmax(logs + np.log(prior + chances.sum(axis=0) - chances), axis=1)) / 2
    return chances.reshape(log_likelihoods.shape).sum(axis=1)


def slopes(observed: Frequencies, omega: NDArray, z: NDArray) -> NDArray[np.float64]:
    """Each SNP's regression of frequency on its own row of z (SNPs, J), by weighted least squares."""
    weights = ~np.isnan(z) * observed.sizes / (1 + observed.sizes * np.diag(omega))
    z = np.nan_to_num(z)
    z -= (np.vecdot(weights, z) / (weights.sum(axis=1) + 1e-300))[:, None]
    return np.vecdot(weights * z, observed.values) / (np.vecdot(weights * z, z) + 1e-300)


def driver_table(
    scan: Store, counts: Store, study: Study, variables: dict[str, NDArray], leads: NDArray[np.intp]
) -> pl.DataFrame:
    """The driver of each lead, given by sorted indices, with the columns of SCHEMA.

    The columns after `effect` are about the `closest` variable, also where it is no driver.
    """
    if not variables or not len(leads):
        return SCHEMA.to_frame()
    omega = scan["omega"][:]
    values = [study.replicates.within(z, omega) if study.replicates else z for z in variables.values()]
    z, observed = standardise(values), read_frequencies(counts, scan, leads)
    x = Standardised.of(np.where(observed.depths > 0, observed.values, scan["frequency"][leads])).x
    logs, groups, numbers = np.empty((len(leads), 2, len(z) + 1)), groups_of(scan), group_numbers(scan)[leads]
    for number in np.unique(numbers):
        own = numbers == number
        logs[own] = log_likelihoods(x[own], observed.noise[own].mean(axis=0), groups[number].omega, z)
    chances = posterior(logs)
    ranked = np.argsort(-chances[:, :-1], axis=1, kind="stable")
    best, second = ranked[:, 0], ranked[:, :2][:, -1]

    closest, tests = np.array(list(variables))[best], statistics_in(scan)
    is_its_test = closest[:, None] == [test.subject(scan) for test in tests]
    left_out = left_out_table(scan, counts, study, leads, is_its_test)
    q = np.where(is_its_test, np.column_stack([test.q(scan)[leads] for test in tests]), 1).min(axis=1)
    table = pl.DataFrame({"snp": leads, "closest": closest, "closest_q": q}).with_columns(
        driver_loo_p=left_out["loo_p", "normal_p"].max_horizontal(),
        driver_loo_population=left_out["loo_population"],
    )
    has_rival = pl.Series((second != best) & (chances[np.arange(len(leads)), second] > 1 - SURE))
    is_unexplained = pl.Series(chances[:, -1] > 0.5)
    if_driven = pl.when(~is_unexplained, pl.col("driver_loo_p") <= LOO_LEVEL)
    effects, agreeing = slopes(observed, omega, z[best]), pl.lit(None, pl.Int64)
    if study.replicates:
        weights = np.array([study.replicates.slope_weights(row) for row in z])[best]
        agreeing = pl.lit(pl.Series((np.vecdot(weights, x[:, None]) * effects[:, None] > 1e-12).sum(axis=1)))
    return table.with_columns(
        replicates_agreeing=agreeing,
        rival=pl.when(has_rival).then(pl.Series(list(variables))[second]),
        driver=if_driven.then("closest"),
        driver_probability=if_driven.then(chances[:, :-1].max(axis=1))
        .when(is_unexplained)
        .then(chances[:, -1]),
        effect=if_driven.then(effects),
    ).select(SCHEMA.names())
