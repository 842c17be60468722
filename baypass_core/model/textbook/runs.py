"""Run the chains of each model, and summarise their draws as result arrays."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr

from baypass_core.errors import ConvergenceError
from baypass_core.model.arrays import Arrays
from baypass_core.model.datasets import labelled
from baypass_core.model.parameters import MAX_RHAT
from baypass_core.model.textbook import statistics
from baypass_core.model.textbook.chains import Chains, Schedule
from baypass_core.model.textbook.posterior import DECIBANS, Posterior, bridge, log_mean, mcse, relative
from baypass_core.model.textbook.state import Data, Model, State
from baypass_core.model.textbook.statistics import Draw


@dataclass
class Runs:
    """The settings that all runs of a study share. Each method runs one model and returns its arrays."""

    schedule: Schedule
    extras: Collection[str]
    rng: np.random.Generator
    progress: Callable[[str], object]

    def chains(self, title: str, data: Data, model: Model) -> Chains:
        self.progress(f"Sampling {title}")
        return Chains(data, model, self.schedule, self.rng)

    def core(self, data: Data, model: Model, signs: NDArray | None, cap: int) -> tuple[xr.Dataset, Arrays]:
        """The fit and the SNPs' statistics. Until the chains agree, they start over at twice the length."""

        def record(state: State) -> Draw:
            draw = statistics.parameters(state) | _monitored(state, model) | self._describe(state, data)
            return draw if signs is None else draw | statistics.contrasts(state, signs)

        chains = self.chains("the core model", data, model)
        names = list(_monitored(chains.state, model))
        while True:
            posterior = _collect(chains, record, ["xtx", *names])
            rhat = np.array([array_stats.rhat(posterior.trace(name)) for name in names])
            if (rhat <= MAX_RHAT).all():
                break
            chains.schedule = longer = chains.schedule._replace(thin=2 * chains.schedule.thin)
            disagreement = (
                f"R-hat of {names[rhat.argmax()]} is {rhat.max():.2f} after {chains.sweeps:,} sweeps"
            )
            if chains.sweeps + longer.draws * longer.thin > cap:
                raise ConvergenceError(f"{disagreement}. Raise max_sweeps, or use the default sampler")
            self.progress(f"{disagreement}; going on")
        ess = np.array([array_stats.ess(posterior.trace(name)) for name in names])
        estimates = posterior.summary("omega", "precision", "pi_prior")
        estimates |= {"monitored_id": np.array(names, dtype=str), "rhat": rhat, "ess": ess}
        arrays = self._summarise(posterior, data)
        if signs is not None:
            null_sd = statistics.score_sd(data, posterior.mean("omega"), signs, posterior.mean("segregating"))
            arrays["contrast"] = posterior.mean("score") / null_sd
            arrays |= posterior.summary("c2") if "correlations" in self.extras else {}
        fitted = labelled(estimates, sweeps=chains.sweeps, chains=self.schedule.chains, snps=len(data.n))
        return fitted, arrays

    def one_at_a_time(self, data: Data, model: Model, z: NDArray) -> Arrays:
        """Bayes factors and effects of covariates z (K, J) that have a value in every population."""

        def record_null(state: State) -> Draw:
            draw = {f"ratio {k}": statistics.log_ratio(state, z[k], model.beta_range) for k in range(len(z))}
            return draw | statistics.correlations(state, z) if "correlations" in self.extras else draw

        def record_free(state: State) -> Draw:
            return {"ratio": statistics.log_ratio(state, state.z[0], model.beta_range), "beta": state.beta}

        chains = self.chains("the model without covariates", data, model)
        null = _collect(chains, record_null, [f"ratio {k}" for k in range(len(z))])
        columns = []
        for k in range(len(z)):
            chains = self.chains("the model with one covariate", data, replace(model, covariates=z[[k]]))
            free = _collect(chains, record_free, {"ratio"})
            bf_db, error = (
                DECIBANS * np.stack(bridge(null.trace(f"ratio {k}"), free.trace("ratio")))[..., None]
            )
            columns.append({"bf_db": bf_db, "bf_mcse": error} | free.summary("beta"))
        return join_covariates(columns) | null.summary("pearson", "spearman")

    def std(self, data: Data, model: Model) -> Arrays:
        chains = self.chains("the STD model", data, model)
        posterior = _collect(
            chains, lambda state: self._describe(state, data) | {"beta": state.beta}, {"xtx"}
        )
        arrays = self._summarise(posterior, data) | posterior.summary("beta")
        arrays["ebp"] = -(np.log(2) + log_ndtr(-np.abs(arrays["beta"] / arrays["beta_sd"]))) / np.log(10)
        return {f"std_{name}": values for name, values in arrays.items()}

    def aux(self, data: Data, model: Model) -> Arrays:
        chains = self.chains("the AUX model", data, replace(model, auxiliary=True))
        traced = ("log_in", "log_out", "prior_log_odds", "beta")
        posterior = _collect(chains, lambda state: statistics.inclusion(state, model), traced)
        inside, outside, prior, beta = map(posterior.trace, traced)
        log_odds = log_mean(inside) - log_mean(outside)
        arrays = posterior.summary("inclusion") | {"pip": expit(log_odds), "pip_odds_db": DECIBANS * log_odds}
        if beta.shape[-1] == 1:
            return arrays
        # Pr(δ = 1) = BF × E[(1 − δ) × prior odds], since the prior odds do not depend on the SNP's own δ.
        weights, mean = relative(inside), (relative(inside) * beta).mean(axis=(0, 1))
        return arrays | {
            "joint_bf_db": DECIBANS * (log_mean(inside) - log_mean(outside + prior)),
            "joint_bf_mcse": DECIBANS * mcse(weights - relative(outside + prior)),
            "joint_beta": mean,
            "joint_beta_sd": np.sqrt((weights * (beta - mean) ** 2).mean(axis=(0, 1))),
        }

    def _describe(self, state: State, data: Data) -> Draw:
        draw = statistics.frequencies(state)
        if "pool_counts" in self.extras:
            draw |= statistics.pool_counts(state, data, self.rng)
        return draw | statistics.deviance(state, data) if "deviance" in self.extras else draw

    def _summarise(self, posterior: Posterior, data: Data) -> Arrays:
        arrays = posterior.summary("pi", "xtx", "frequency", "standardised", "pool_count")
        arrays["xtx_mcse"] = mcse(posterior.trace("xtx"))
        if "correlations" not in self.extras:
            del arrays["standardised_sd"]
        if "deviance" in self.extras:
            arrays["deviance"] = posterior.mean("deviance")
            arrays["deviance_at_mean"] = -2 * statistics.log_likelihood(data, arrays["frequency"]).sum(axis=1)
            arrays["log_cpo"] = -np.log(posterior.mean("inverse_likelihood")).sum(axis=1)
        return arrays


def _collect(chains: Chains, record: Callable[[State], Draw], traced: Collection[str]) -> Posterior:
    posterior = Posterior(traced)
    for state in chains.draws():
        posterior.add(record(state))
    return posterior


def _monitored(state: State, model: Model) -> Draw:
    """The sampled parameters whose chains must agree."""
    draw: Draw = {}
    if model.omega is None:
        draw |= {f"Ω[{j + 1}, {j + 1}]": state.omega[:, j, j] for j in range(state.omega.shape[-1])}
    if model.pi_prior is None:
        draw |= dict(zip("ab", state.pi_prior.T, strict=True))
    return draw


def join_covariates(parts: list[Arrays]) -> Arrays:
    """Join the results of separate covariates."""
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
