"""Upper-tail p-values of a scan's statistics: from the null SNPs' tail, and then by genomic control."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from baypass_core.model.arrays import ArraySource
from baypass_core.model.parameters import spread
from baypass_core.pvalues.discoveries import SMALLEST_P, is_testable, simes
from baypass_core.pvalues.statistics import KINDS, Statistic, statistics_in
from baypass_core.pvalues.tail import NODES, Grid, Tail

# Genomic control matches this upper quantile. Nearer to the median a Bayes factor mostly tells how much a SNP
# can say, and further out selected SNPs would decide.
LEVEL = 0.25
# Young, rare alleles are more local than the model says, so λ is fitted in this many bands of ln frequency.
BANDS = 5
# λ is shrunk towards 1, and a band's towards the genome's, as by so many SNPs: a prior SD of 0.2 for ln λ.
PRIOR_SNPS = 100
# Of a larger genome so many SNPs are taken, evenly. They fix λ to within 1%.
CONTROL_SNPS = 2**17


class Control(NamedTuple):
    """Genomic control (Devlin and Roeder 1999): a p-value's χ² is divided by λ, given the frequency."""

    freedom: int
    # λ at the middle of each band. Between those it is interpolated.
    inflations: NDArray[np.float64]

    @classmethod
    def fit(cls, log_p: NDArray, frequency: NDArray, weights: NDArray, freedom: int) -> "Control":
        """From the testable SNPs' ln p, their places on the grid of frequencies, and their weights."""

        def inflation(own: Any, prior: float) -> float:
            reached = np.quantile(log_p[own], LEVEL, weights=weights[own], method="inverted_cdf")
            ratio = np.interp(-reached, *_chi_squares(freedom)) / chdtri(freedom, LEVEL) + 1e-9
            return prior * (ratio / prior) ** (1 / (1 + PRIOR_SNPS / weights[own].sum()))

        bands = (frequency * BANDS / (NODES - 1)).astype(int).clip(max=BANDS - 1)
        inflations = np.full(BANDS, overall := inflation(slice(None), 1))
        for band in np.unique(bands):
            inflations[band] = inflation(bands == band, overall)
        # The model fits rarer alleles no better than commoner ones.
        return cls(freedom, np.maximum.accumulate(inflations[::-1])[::-1])

    def log_p(self, log_p: NDArray, frequency: NDArray) -> NDArray[np.float64]:
        logs, squares = _chi_squares(self.freedom)
        inflation = np.interp(frequency * BANDS / (NODES - 1) - 0.5, np.arange(BANDS), self.inflations)
        return -np.interp(np.interp(-log_p, logs, squares) / inflation, squares, logs)


@cache
def _chi_squares(freedom: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A table of −ln p and χ², since inverting each SNP's would be slow. Far out, χ² grows as −2 ln p."""
    logs = np.geomspace(1e-9, 700, 2_000)
    squares = chdtri(freedom, np.exp(-logs))
    return np.r_[0, logs, logs[-1] + 1e12], np.r_[0, squares, squares[-1] + 2e12]


@dataclass(frozen=True)
class Calibration:
    """All that it takes to give any block of the scan its p-values."""

    grid: Grid
    null_snps: int
    # A test has no tail if no null SNP was testable.
    tests: dict[Statistic, tuple[Tail, Control] | None]

    def p_values(self, block: ArraySource) -> dict[str, NDArray[np.float64]]:
        """The arrays xtx_p, bf_p and so on, for a block that holds those in NEEDED.

        XtX, the covariates, the contrasts and the patterns each count once in `overall_p`, and a cline is
        first joined to the other test of its covariate or contrast.
        """
        places, testable = _places(self.grid, block), is_testable(block)
        columns = dict[str, list[NDArray]]()
        for test, fitted in self.tests.items():
            log_p = fitted[1].log_p(fitted[0].log_p(test.evidence(block), places), places[0]) if fitted else 0
            columns.setdefault(test.kind, []).append(np.exp(log_p * testable).clip(min=SMALLEST_P))
        p = {kind: np.stack(values, axis=1) for kind, values in columns.items()}
        arrays = {f"{kind}_p": values if KINDS[kind].labels else values[:, 0] for kind, values in p.items()}
        for kind, cline in (("bf", "cline"), ("contrast", "contrast_cline")):
            if cline in p:
                p[kind] = simes(np.stack([p[kind], p.pop(cline)], axis=-1))
        if "bf" in p:
            arrays["association_p"] = p["bf"]
        together = {kind: simes(values) for kind, values in p.items()}
        if len(columns.get("bf", ())) > 1:
            arrays["covariates_p"] = together["bf"]
        return arrays | {"overall_p": simes(np.column_stack(list(together.values())))}

    def summary(self) -> dict[str, Any]:
        """For the record and the report. `inflation` is each test's λ at the commonest alleles."""
        inflations = [fitted[1].inflations[-1] if fitted else 1.0 for fitted in self.tests.values()]
        return {"null_snps": self.null_snps, "inflation": inflations}


def calibrate(
    observed: ArraySource,
    null: ArraySource,
    weights: NDArray | None = None,
    patterns: int = 0,
    replicated: bool = False,
) -> Calibration:
    """Compare the scan with that of the null SNPs, one test at a time.

    weights: each real SNP's in genomic control, which without them is left out. patterns: their number.
    replicated: most of the genome may then truly follow a covariate or contrast. So the null holds as it is
    at the commonest alleles, and genomic control only corrects how rarer ones depart from those.
    """
    null_weights = null["null_weight"][:]
    used, testable = null_weights > 0, is_testable(observed)
    if not (used.any() and testable.any()):
        return Calibration(Grid(np.zeros(2), np.ones(2)), len(used), dict.fromkeys(statistics_in(observed)))
    grid = Grid.over(null["sample_maf"][:][used], null["effective_depth"][:][used])
    snps = np.flatnonzero(testable)[spread(testable.sum(), CONTROL_SNPS)]
    places, null_places = _places(grid, observed)[:, snps], _places(grid, null)[:, used]
    freedoms = {"xtx": observed["standardised"].shape[1] - 1, "pattern": max(patterns, 1)}
    tests: dict[Statistic, tuple[Tail, Control] | None] = {}
    for test in statistics_in(observed):
        tail = Tail.fit(test.evidence(null)[used], null_places, null_weights[used])
        control = Control(freedoms.get(test.kind, 1), np.ones(BANDS))
        if weights is not None:
            log_p = tail.log_p(test.evidence(observed)[snps], places)
            control = Control.fit(log_p, places[0], weights[snps], control.freedom)
        if replicated and test.is_named:
            control = control._replace(inflations=control.inflations / control.inflations[-1])
        tests[test] = tail, control
    return Calibration(grid, len(used), tests)


def _places(grid: Grid, arrays: ArraySource) -> NDArray[np.float64]:
    return grid.places(arrays["sample_maf"][:], arrays["effective_depth"][:])
