"""The columns of BayPass's per-SNP files, from the arrays of a scan.

A layout names the arrays that it needs, and turns a block of them into columns under BayPass's headers.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, gammaincc, gammaln

from baypass_core.model.formulas import DECIBANS, two_sided_score

Block = Mapping[str, NDArray]
Columns = Mapping[str, NDArray | float]


class Layout(NamedTuple):
    """One per-SNP file: its name, the arrays that it copies, and the columns derived from arrays."""

    file: str
    copied: dict[str, str]  # header: array
    needs: tuple[str, ...] = ()
    derived: Callable[[Block], Columns] = lambda block: {}  # the columns that follow the copied ones

    @property
    def arrays(self) -> list[str]:
        return [*self.copied.values(), *self.needs]


def chi_square_score(statistic: NDArray, freedom: int) -> NDArray:
    """−log10 of the two-sided p-value of a chi-square, which BayPass has given for XtXst since 2.3."""
    a, x = freedom / 2, np.maximum(statistic, np.finfo(float).tiny) / 2
    tail = np.minimum(gammainc(a, x), gammaincc(a, x))
    far = tail < 1e-300
    log_tail = np.log(np.where(far, 1, tail))
    # Where either tail underflows, its first asymptotic term is good to 0.1%.
    log_tail[far] = a * np.log(x[far]) - x[far] - gammaln(a) - np.log(np.abs(x[far] - a))
    return np.abs(np.log(2) + log_tail) / np.log(10)


def pi_xtx(populations: int) -> Layout:
    return Layout(
        "summary_pi_xtx.out",
        {"M_P": "pi", "SD_P": "pi_sd", "M_XtX": "xtx", "SD_XtX": "xtx_sd", "XtXst": "xtx_st"},
        derived=lambda block: {"log10(1/pval)": chi_square_score(block["xtx_st"], populations)},
    )


FREQUENCIES = Layout(
    "summary_pij.out",
    {"M_P": "frequency", "SD_P": "frequency_sd", "M_Pstd": "standardised", "SD_Pstd": "standardised_sd"},
)

POOL_FREQUENCIES = Layout(
    "summary_yij_pij.out", {"M_Y": "pool_count", "SD_Y": "pool_count_sd"} | FREQUENCIES.copied
)

CONTRASTS = Layout(
    "summary_contrast.out",
    {"M_C2": "c2", "SD_C2": "c2_sd", "C2_std": "c2_st"},
    derived=lambda block: {"log10(1/pval)": two_sided_score(np.sqrt(block["c2_st"]))},
)

ONE_AT_A_TIME = Layout(
    "summary_betai_reg.out",
    {
        "M_Pearson": "pearson",
        "SD_Pearson": "pearson_sd",
        "M_Spearman": "spearman",
        "SD_Spearman": "spearman_sd",
        "BF(dB)": "bf_db",
        "Beta_is": "beta",
        "SD_Beta_is": "beta_sd",
    },
    derived=lambda block: {"eBPis": two_sided_score(block["beta"] / block["beta_sd"])},
)


# β is drawn exactly, so its proposals are all accepted and have no step size.
STD = Layout(
    "summary_betai.out",
    {"M_Beta": "std_beta", "SD_Beta": "std_beta_sd"},
    ("std_ebp",),
    lambda block: {"AccRateB": 1.0, "DeltaB": 0.0, "eBPmc": block["std_ebp"]},
)


def aux(inclusion_prior: tuple[float, float], joint: bool) -> Layout:
    """The layout of the AUX model's file.

    M_Beta and SD_Beta describe δβ, and the Bayes factor is the posterior odds of δ over its prior odds.
    """
    beta, beta_sd = ("joint_beta", "joint_beta_sd") if joint else ("beta", "beta_sd")
    prior_odds_db = DECIBANS * np.log(inclusion_prior[0] / inclusion_prior[1])

    def columns(block: Block) -> Columns:
        pip = block["pip"]
        return {
            "M_Beta": pip * block[beta],
            "SD_Beta": np.sqrt(pip * (block[beta_sd] ** 2 + (1 - pip) * block[beta] ** 2)),
            "PIP": pip,
            "BF(dB)": block["pip_odds_db"] - prior_odds_db,
        }

    return Layout("summary_betai.out", {}, (beta, beta_sd, "pip", "pip_odds_db"), columns)
