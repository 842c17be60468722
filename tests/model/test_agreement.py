"""The fast sampler against the paper's. Run with -s to see the figures."""

import numpy as np
import pytest
from scipy import stats

from baypass_core.first_pass.fit import fit
from baypass_core.inference.aux import fit_joint_inclusion, inclusion
from baypass_core.inference.scan import scan
from baypass_core.model.textbook.analysis import analyse
from tests.model.studies import CONTRASTS, COVARIATES, KINDS, OMEGA, PI_PRIOR, slow, study

GIVEN = {"omega": OMEGA, "pi_prior": PI_PRIOR}
EXTRAS = ("correlations", "pool_counts", "deviance")
# With it P stays away from 0, where the paper's chain for δ would stall on so few SNPs.
PRIOR = (2.0, 8.0)


def assert_within_errors(fast, paper, name, error):
    """The differences, over their combined standard errors, look standard normal."""
    z = ((fast[name] - paper[name]) / np.hypot(fast[error], paper[error])).values.ravel()
    rms = np.sqrt(np.mean(z**2))
    print(f"{name}: mean z {z.mean():.2f}, RMS z {rms:.2f}, RMS gap {rms_of(fast[name] - paper[name]):.3f}")
    assert abs(z.mean()) < 4 / np.sqrt(len(fast[name])), name
    assert rms < 1.1 + 4 / np.sqrt(2 * z.size), name


def rms_of(values):
    return np.sqrt(np.mean(np.square(np.asarray(values))))


def assert_unbiased(name, difference, scale, draws):
    """No bias over the independent SNPs, and no more scatter than `draws` independent draws would leave."""
    known = np.broadcast_to(scale, difference.shape) > 0
    relative = np.where(known, difference, 0) / np.where(known, scale, 1)
    per_snp = relative.reshape(len(relative), -1).mean(axis=1)
    assert np.abs(difference[~known]).max(initial=0) < 1e-3, name
    assert abs(per_snp.mean()) <= 4 * stats.sem(per_snp), (name, per_snp.mean(), stats.sem(per_snp))
    assert rms_of(relative) < 1 / np.sqrt(draws), (name, rms_of(relative))
    return rms_of(relative)


@pytest.mark.parametrize(
    ("kind", "snps", "effort"),
    [("mixed", 30, 0.2), *(slow(kind, 100, 1) for kind in KINDS if kind != "mixed")],
)
def test_core_single_covariates_and_std(kind, snps, effort):
    data, _ = study(kind, snps, share=0.2)
    options = {"covariates": COVARIATES, "contrasts": CONTRASTS, "std": True, "extras": EXTRAS} | GIVEN | data
    fast, (_, paper) = scan(**options, effort=4), analyse(**options, effort=effort)
    assert set(fast) == {*paper, "cline", "contrast_cline"}
    print(f"\n{kind}")
    for name, error in (("xtx", "xtx_mcse"), ("std_xtx", "std_xtx_mcse"), ("bf_db", "bf_mcse")):
        assert_within_errors(fast, paper, name, error)

    # The paper's 1,000 draws are worth at least 150 independent ones at full effort.
    draws, scatter = 150 * effort, {}
    for name in (name for name in paper if f"{name}_sd" in paper):
        sd = np.maximum(fast[f"{name}_sd"], paper[f"{name}_sd"]).values
        for moment in (name, f"{name}_sd"):
            # Relative to a floor, since the moments of a nearly fixed frequency rest on rare excursions.
            scale = np.where(sd > 1e-3, sd + 0.2 * sd.mean(), 0.2 * sd.mean())
            scatter[moment] = assert_unbiased(moment, (fast[moment] - paper[moment]).values, scale, draws)
    # The contrast's posterior SD is below 1, and the deviance's below that of a chi-square.
    for name, scale in {"contrast": 1, "deviance": 3.5, "std_deviance": 3.5, "deviance_at_mean": 3.5}.items():
        scatter[name] = assert_unbiased(name, (fast[name] - paper[name]).values, scale, draws)
    print(f"largest RMS gap in posterior SDs: {max(scatter.values()):.3f}, {max(scatter, key=scatter.get)}")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("counts", {"rho": 3}),
        *(slow(kind, {}) for kind in ("pools", "likelihoods")),
        slow("mixed", {"diagonal": True}),
    ],
)
def test_omega_and_the_prior_of_pi(kind, options):
    data, _ = study(kind, 80)
    fast, (paper, _) = fit(**data, **options), analyse(**data, **options, effort=0.25)
    error = np.sqrt(1 / fast["ess"].values.min() + 1 / paper["ess"].values.min())
    # Under the uniform prior of a diagonal Ω the posterior reaches 0, so the precision has no moments.
    for name in ("omega", "pi_prior", *(() if options.get("diagonal") else ("precision",))):
        sd = paper[f"{name}_sd"].values
        z = (fast[name] - paper[name]).values[sd > 0] / (sd[sd > 0] * error)
        print(f"\n{kind} {options} {name}: largest z {np.abs(z).max():.2f}", end="")
        assert np.abs(z).max() < 4
        assert fast[f"{name}_sd"].values == pytest.approx(sd, rel=4 * error)


@pytest.mark.parametrize(
    ("kind", "model", "snps", "effort"),
    [
        ("counts", "joint", 30, 0.2),
        *(slow(kind, "aux", 100, 0.5) for kind in ("counts", "pools", "likelihoods")),
        *(slow("mixed", model, 100, 0.5) for model in ("ising", "joint")),
    ],
)
def test_inclusion_probabilities(kind, model, snps, effort):
    covariates = COVARIATES if model == "joint" else COVARIATES[:1]
    data, _ = study(kind, snps, share=0.3, covariates=covariates)
    options = {"covariates": covariates} | GIVEN | data
    smoothing = {"ising": 0.7, "contigs": np.arange(snps) // 25} if model == "ising" else {}
    _, paper = analyse(
        **options, **smoothing, aux=True, joint=model == "joint", inclusion_prior=PRIOR, effort=effort
    )
    print(f"\n{kind} {model}")
    if model == "joint":
        fast = scan(**options, joint_inclusion=fit_joint_inclusion(**options, prior=PRIOR), effort=4)
        assert_within_errors(fast, paper, "joint_bf_db", "joint_bf_mcse")
        gap = (fast["joint_beta"] - paper["joint_beta"]).values
        assert_unbiased("joint_beta", gap, fast["joint_beta_sd"].values, 50 * effort)
    else:
        fast = scan(**options, effort=4)
    for k, bf_db in enumerate(fast["joint_bf_db" if model == "joint" else "bf_db"].values.T):
        found = inclusion(bf_db, prior=PRIOR, **smoothing)
        gap = found.pip - paper["pip"].values[:, k]
        print(
            f"PIP: RMS difference {rms_of(gap):.3f}; P {found.mean:.4f}, {paper['inclusion'].values[k]:.4f}"
        )
        # As above, for 150 independent draws of δ, whose SD is at most ½, and of P.
        error = 1 / np.sqrt(150 * effort)
        assert rms_of(gap) < error / 2
        assert paper["inclusion"].values[k] == pytest.approx(found.mean, abs=3 * error * found.sd)
        assert paper["inclusion_sd"].values[k] == pytest.approx(found.sd, rel=3 * error)


@pytest.mark.slow
def test_a_covariate_with_a_gap_is_tested_on_the_other_populations():
    covariates = np.where([[0, 1, 0, 0, 0, 0], [0] * 6], np.nan, COVARIATES)
    data, _ = study("counts", 60, share=0.2)
    options = {"covariates": covariates, "std": True, "extras": ["correlations"]} | GIVEN | data
    fast, (_, paper) = scan(**options, effort=4), analyse(**options, effort=0.5)
    assert_within_errors(fast, paper, "bf_db", "bf_mcse")
    assert_within_errors(fast, paper, "std_xtx", "std_xtx_mcse")
    assert np.array_equal(np.isnan(fast["std_frequency"]), np.isnan(paper["std_frequency"]))
    for name in ("beta", "pearson", "spearman"):
        assert_unbiased(name, (fast[name] - paper[name]).values, paper[f"{name}_sd"].values + 0.01, 75)
