"""BayPass's output files, with the names, headers and row order of version 2.41.

A layout names the arrays that a file needs, and turns a block of them into columns under BayPass's headers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xarray as xr
from numpy.typing import NDArray
from scipy.special import gammainc, gammaincc, gammaln

from baypass_core.model.arrays import ArraySource
from baypass_core.model.formulas import DECIBANS, two_sided_score
from baypass_core.model.parameters import slices

Block = Mapping[str, NDArray]
Columns = Mapping[str, NDArray | float]
BLOCK_SNPS = 2**16
BLOCK_CELLS = 2**21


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
    """The columns of summary_pi_xtx.out, whose p-values depend on the number of populations."""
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


class BayPassFiles:
    """Writes the files of one BayPass run. Each method takes arrays under the registry's names."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._folder, self._prefix = folder, f"{prefix}_" if prefix else ""

    def path(self, file: str) -> Path:
        return self._folder / f"{self._prefix}{file}"

    def omega(self, fitted: xr.Dataset) -> None:
        """Write Ω, its draws if there are any, and the table of its entries."""
        mean, sd = fitted["omega"].values, fitted["omega_sd"].values
        # Rounding a nearly singular Ω to BayPass's six decimals would change a run that is given the file.
        self.matrix("mat_omega.out", mean, decimals=10)
        if "omega_draws" in fitted:
            self.matrix("omegasamples.out", fitted["omega_draws"].values.reshape(-1, len(mean)), decimals=8)
        if np.count_nonzero(mean) == len(mean):
            columns = {"POP": np.arange(len(mean)) + 1, "M_cj": mean.diagonal(), "SD_cj": sd.diagonal()}
            self._table("summary_lda_omega.out", [{**columns, "DELTA_C": 0.0, "ACC_C": 1.0}])
            return
        i, j = np.indices(mean.shape) + 1
        matrices: dict[str, Any] = {"I": i, "J": j}
        matrices |= {"M_lda_ij": fitted["precision"], "SD_lda_ij": fitted["precision_sd"]}
        matrices |= {"M_omega_ij": mean, "SD_omega_ij": sd}
        self._table("summary_lda_omega.out", [{name: np.ravel(matrix) for name, matrix in matrices.items()}])

    def pi_prior(self, fitted: xr.Dataset) -> None:
        """Write the posterior of a and b."""
        mean, sd = fitted["pi_prior"].values, fitted["pi_prior_sd"].values
        columns = {"PARAM": np.array(["a_beta_pi", "b_beta_pi"]), "Mean": mean, "SD": sd}
        self._table("summary_beta_params.out", [columns], indent_rows=False)

    def covariates(self, scaled: NDArray) -> None:
        """Write the scaled covariates (covariates, populations)."""
        self.matrix("covariate.std", scaled, decimals=6)

    def matrix(self, file: str, values: NDArray, decimals: int) -> None:
        pl.DataFrame(values, orient="row").fill_nan(None).write_csv(
            self.path(file), separator=" ", include_header=False, float_precision=decimals, null_value="NA"
        )

    def frequencies(self, arrays: ArraySource, per_population: bool) -> None:
        """Write π and XtX, and if they were computed the populations' frequencies and the DIC."""
        snps, modelled = len(arrays["row"]), np.count_nonzero(~np.isnan(arrays["standardised"][0]))
        layout = pi_xtx(int(modelled))
        blocks = (
            {"MRK": arrays["row"][part], **_columns(layout, arrays, part)}
            for part in slices(snps, BLOCK_SNPS)
        )
        self._table(layout.file, blocks)
        if per_population:
            layout = POOL_FREQUENCIES if "pool_count" in arrays else FREQUENCIES
            self._table(layout.file, _by_population(layout, arrays))
        if "deviance" in arrays:
            mean, at_mean, lpml = (
                np.sum(arrays[name][:], dtype=np.float64, keepdims=True)
                for name in ("deviance", "deviance_at_mean", "log_cpo")
            )
            fit = {"bar(D)": mean, "pD": mean - at_mean, "DIC": 2 * mean - at_mean, "LPML": lpml}
            self._table("DIC.out", [fit], decimals=2)

    def contrasts(self, arrays: ArraySource) -> None:
        self._column_by_column(CONTRASTS, "CONTRAST", arrays)

    def one_at_a_time(self, arrays: ArraySource) -> None:
        """Write each covariate's Bayes factors, effects and correlations."""
        self._column_by_column(ONE_AT_A_TIME, "COVARIABLE", arrays, indent_header=False)

    def std(self, arrays: ArraySource) -> None:
        self._column_by_column(STD, "COVARIABLE", arrays)

    def aux(self, arrays: ArraySource, inclusion_prior: tuple[float, float]) -> None:
        self._column_by_column(aux(inclusion_prior, "joint_beta" in arrays), "COVARIABLE", arrays)
        mean, sd = arrays["inclusion"][:], arrays["inclusion_sd"][:]
        self._table("summary_Pdelta.out", [{"COVARIABLE": np.arange(len(mean)) + 1, "M_P": mean, "SD_P": sd}])

    def _column_by_column(
        self, layout: Layout, key: str, arrays: ArraySource, indent_header: bool = True
    ) -> None:
        """Write all SNPs for the first covariate or contrast, then all for the second, and so on."""
        snps, columns = arrays[layout.arrays[0]].shape
        blocks = (
            {key: k + 1, "MRK": arrays["row"][part], **_columns(layout, arrays, (part, k))}
            for k in range(columns)
            for part in slices(snps, BLOCK_SNPS)
        )
        self._table(layout.file, blocks, indent_header=indent_header)

    def _table(
        self,
        file: str,
        blocks: Iterable[Columns],
        decimals: int = 8,
        indent_header: bool = True,
        indent_rows: bool = True,
    ) -> None:
        """Write blocks of rows under one header.

        Lines start with a space where BayPass's do, as scripts that use `cut` count it as a field.
        """
        with self.path(file).open("wb") as out:
            for number, columns in enumerate(blocks):
                if number == 0:
                    out.write(f"{' ' * indent_header}{' '.join(columns)}\n".encode())
                pl.DataFrame({"indent": None, **columns} if indent_rows else columns).write_csv(
                    out,
                    separator=" ",
                    include_header=False,
                    float_precision=decimals,
                    float_scientific=False,
                    null_value="",
                )


def under_std(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays with the STD model's frequencies, XtX and deviance in place of the core model's."""
    return {**arrays, **{name[4:]: arrays[name] for name in arrays if name.startswith("std_")}}


def _columns(layout: Layout, arrays: ArraySource, selection: Any) -> Columns:
    block = {name: arrays[name][selection].ravel().astype(float) for name in layout.arrays}
    return {**{header: block[name] for header, name in layout.copied.items()}, **layout.derived(block)}


def _by_population(layout: Layout, arrays: ArraySource) -> Iterator[Columns]:
    """Blocks of a table with one row for each SNP and population."""
    snps, populations = arrays["frequency"].shape
    for part in slices(snps, min(BLOCK_SNPS, BLOCK_CELLS // populations)):
        rows = arrays["row"][part]
        keys = {"POP": np.tile(np.arange(populations) + 1, len(rows)), "MRK": np.repeat(rows, populations)}
        yield {**keys, **_columns(layout, arrays, part)}
