"""Samples and populations that have far more missing data than the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from baypass_core.inputs import filters
from baypass_core.inputs.blocks import Block, Reason, Source
from baypass_core.names import listing

# A share stands out if it exceeds the median by this much, and by three times the usual spread.
MIN_EXCESS = 0.2
# Turns a median absolute deviation into the SD of a normal distribution.
MAD_TO_SD = 1.48


@dataclass
class Missingness:
    """For each sample and population by name, its missing cells at the kept sites, and all its cells."""

    samples: dict[str, list[int]] = field(default_factory=dict)
    populations: dict[str, list[int]] = field(default_factory=dict)

    def add_block(self, block: Block, source: Source) -> None:
        """A population of individuals counts each of them, and any other counts once."""
        kept = block.reasons == Reason.KEPT
        sites, chosen = int(kept.sum()), slice(None) if kept.all() else kept
        empty = sites - np.count_nonzero(filters.depths(block.counts[chosen]), axis=0)
        populations = {name: [int(n), sites] for name, n in zip(source.populations, empty, strict=True)}
        samples: dict[str, list[int]] = {}
        if block.is_called is not None:
            uncalled = (sites - block.is_called[chosen].sum(axis=0, dtype=np.int32)).tolist()
            for j in np.flatnonzero(~source.is_pool):
                columns = source.members[j].tolist()
                populations[source.populations[j]] = [sum(uncalled[i] for i in columns), sites * len(columns)]
                samples |= {source.labels[i]: [uncalled[i], sites] for i in columns}
        self.add(Missingness(samples, populations))

    def add(self, other: "Missingness") -> None:
        for mine, theirs in ((self.samples, other.samples), (self.populations, other.populations)):
            for name, (missing, cells) in theirs.items():
                before = mine.get(name, (0, 0))
                mine[name] = [before[0] + missing, before[1] + cells]

    def in_words(self) -> str:
        """Sentences that name those who stand out; nothing if nobody does."""
        kinds = {"Samples": self.samples, "Populations": self.populations}
        if self.samples == self.populations:  # each individual is its own population
            del kinds["Populations"]
        return " ".join(filter(None, (_standing_out(*kind) for kind in kinds.items())))


def _standing_out(kind: str, counts: Mapping[str, list[int]]) -> str:
    shares = {name: missing / cells for name, (missing, cells) in counts.items() if cells}
    if not shares:
        return ""
    values = np.array(list(shares.values()))
    usual = np.quantile(values, 0.5, method="lower")
    spread = MAD_TO_SD * np.quantile(np.abs(values - usual), 0.5, method="lower")
    worst = sorted(shares.items(), key=lambda item: -item[1])
    # Among few sites, chance alone spreads the shares.
    spread = max(spread, 0.5 / np.sqrt(np.median([cells for _, cells in counts.values() if cells])))
    named = [f"{name} ({share:.0%})" for name, share in worst if share > usual + max(MIN_EXCESS, 3 * spread)]
    if not named:
        return ""
    return f"{kind} with far more missing data than the usual {usual:.0%}: {listing(named, most=50)}."
