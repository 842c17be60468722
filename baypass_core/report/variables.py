"""What a SNP's allele frequencies are drawn against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list

from baypass_core.findings import structure
from baypass_core.findings.findings import Findings
from baypass_core.model.parameters import covariate_sd
from baypass_core.report.tracks import Track

MAX_NAMED_POPULATIONS = 24


class Variable(NamedTuple):
    """The horizontal axis of a plot of frequencies: a value for each population, NaN if it takes no part."""

    name: str
    values: NDArray[np.float64]
    # If the values are the categories 0, 1, ...: their names, or none where there are too many to show.
    levels: list[str] | None = None
    # The populations of each replicate, if it was tested within those.
    replicates: Sequence[list[int]] = ()

    @property
    def x(self) -> NDArray[np.float64]:
        """The values, with the members of a category set apart so that they do not hide each other."""
        x = self.values.copy()
        for level in range(len(self.levels or ())):
            members = np.flatnonzero(self.values == level)
            # Steps of the golden ratio spread points evenly, without suggesting a trend.
            x[members] += 0.4 * ((0.5 + 0.618 * np.arange(len(members))) % 1 - 0.5)
        return x

    @property
    def sd(self) -> float:
        """The SD of the values, which is the unit of an effect β."""
        return covariate_sd(self.values).item()


def patterns_as_variables(findings: Findings) -> list[Variable]:
    """The learned patterns, numbered from 1."""
    return [Variable(f"Pattern {number}", values) for number, values in enumerate(findings.patterns, 1)]


def variable_of(findings: Findings, track: Track) -> Variable:
    """What the frequencies are drawn against for a track's test."""
    study, test, name = findings.study, track.first, track.subject
    if test.kind == "xtx":
        leaves = leaves_list(structure.tree(findings.scan["omega"][:]))
        names = [study.populations[leaf] for leaf in leaves if len(leaves) <= MAX_NAMED_POPULATIONS]
        return Variable("Populations, as in the tree", np.argsort(leaves).astype(float), names)
    if test.kind == "pattern":
        return patterns_as_variables(findings)[0]
    if test.kind.startswith("contrast"):
        groups = study.contrasts[test.column]
        title, values = f"{name} ({test.kind.replace('_', ' ')})", np.where(groups == 0, np.nan, groups > 0)
        return Variable(title, values, study.levels[name], study.replicate_members)
    values = study.covariates[test.column]
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > 2:
        return Variable(name, values, None, study.replicate_members)
    words = study.levels.get(name, [f"{value:g}" for value in distinct])
    return Variable(name, (values - distinct[0]) / np.ptp(distinct), words, study.replicate_members)
