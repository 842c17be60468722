"""Write the bundled example again: python -m benchmarks.example"""

from pathlib import Path

import numpy as np
import polars as pl

from baypass_core.model.parameters import standardise
from baypass_core.model.simulate import draw_counts, draw_frequencies, draw_pi

FOLDER = Path(__file__).resolve().parents[1] / "example"
CONTIGS, SNPS_PER_CONTIG, CHROMOSOMES = 5, 1000, 60
REGIONS = ("north", "east", "south", "west")
SITES = 4
# The first SNP of each planted locus, and what it responds to.
LOCI = {420: "temperature", 1610: "habitat", 2300: "temperature", 4750: "local"}
EFFECTS = np.array([0.5, 0.7, 0.9, 1.0, 1.0, 0.9, 0.7, 0.5]) * 0.24

rng = np.random.default_rng(2015)
names = [f"{region}_{site}" for region in REGIONS for site in range(1, SITES + 1)]
region = np.repeat(np.arange(len(REGIONS)), SITES)
omega = np.diag(rng.uniform(0.015, 0.04, len(names)))
omega += 0.04 * np.equal.outer(region, region) + 0.02 * np.equal.outer(region // 2, region // 2)
temperature = np.round(np.array([8, 11, 14, 11])[region] + rng.normal(0, 3, len(names)), 1)
lake = np.arange(len(names)) % 2 == 0
causes = {
    "temperature": temperature,
    "habitat": lake,
    "local": np.isin(names, ["east_2", "south_3", "west_1"]),
}

snps = CONTIGS * SNPS_PER_CONTIG
pi, shift = draw_pi(snps, (1.2, 1.2), rng), np.zeros((snps, len(names)))
for first, cause in LOCI.items():
    locus = slice(first, first + len(EFFECTS))
    pi[locus] = rng.uniform(0.35, 0.55, len(EFFECTS))
    shift[locus] = np.outer(EFFECTS, standardise(causes[cause]))
counts = draw_counts(draw_frequencies(pi, omega, rng, shift), CHROMOSOMES, rng)

alleles = rng.permuted(np.tile(list("ACGT"), (snps, 1)), axis=1)
positions = pl.DataFrame(
    {
        "contig": np.repeat([f"chr{number + 1}" for number in range(CONTIGS)], SNPS_PER_CONTIG),
        "position": rng.integers(200, 8000, (CONTIGS, SNPS_PER_CONTIG)).cumsum(axis=1).ravel(),
        "ref": alleles[:, 0],
        "alt": alleles[:, 1],
    }
)
planted = pl.DataFrame(
    [(first + offset + 1, cause) for first, cause in LOCI.items() for offset in range(len(EFFECTS))],
    schema=["row", "cause"],
    orient="row",
)
tables = {
    "populations": pl.DataFrame(
        {"population": names, "temperature": temperature, "habitat": np.where(lake, "lake", "stream")}
    ),
    "positions": positions,
    "planted": planted.hstack(positions[planted["row"] - 1, :2]),
}
np.savetxt(FOLDER / "counts.txt", counts.reshape(snps, -1), fmt="%d")
for name, table in tables.items():
    table.write_csv(FOLDER / f"{name}.tsv", separator="\t")
