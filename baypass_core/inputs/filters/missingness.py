"""Samples and populations that have far more missing data than the others."""

from collections.abc import Mapping
from operator import add

import numpy as np

from baypass_core.inputs.blocks import Block, Reason, Source
from baypass_core.inputs.filters.rules import site_depths
from baypass_core.names import listing

# A share stands out if it exceeds the median by this much, and by three times the usual spread.
MIN_EXCESS = 0.2
# Turns a median absolute deviation into the SD of a normal distribution.
MAD_TO_SD = 1.48


class Missingness:
    """For each sample and population by name, its missing cells at the kept sites, and all its cells."""

    def __init__(self) -> None:
        self.counts: dict[str, dict[str, list[int]]] = {"Samples": {}, "Populations": {}}

    def add(self, counts: Mapping[str, Mapping[str, list[int]]]) -> None:
        for kind, own in self.counts.items():
            own |= {name: list(map(add, own.get(name, (0, 0)), more)) for name, more in counts[kind].items()}

    def add_block(self, block: Block, source: Source) -> None:
        """A population of individuals counts each of them, and any other counts once."""
        kept = block.reasons == Reason.KEPT
        sites, chosen = int(kept.sum()), slice(None) if kept.all() else kept
        empty = np.einsum("sp->p", (site_depths(block.counts)[chosen] == 0).view(np.int8), dtype=np.int32)
        populations = {name: [int(n), sites] for name, n in zip(source.populations, empty, strict=True)}
        samples: dict[str, list[int]] = {}
        if block.is_called is not None:
            uncalled = (sites - block.is_called[chosen].sum(axis=0, dtype=np.int32)).tolist()
            for j in np.flatnonzero(~source.is_pool):
                columns = source.members[j].tolist()
                populations[source.populations[j]] = [sum(uncalled[i] for i in columns), sites * len(columns)]
                samples |= {source.labels[i]: [uncalled[i], sites] for i in columns}
        self.add({"Samples": samples, "Populations": populations})

    def in_words(self) -> str:
        """Sentences that name those who stand out; nothing if nobody does."""
        are_alike = self.counts["Samples"] == self.counts["Populations"]  # each individual is a population
        kinds = ["Samples"] if are_alike else self.counts
        return " ".join(filter(None, (_standing_out(kind, self.counts[kind]) for kind in kinds)))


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
