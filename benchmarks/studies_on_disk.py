"""The studies that benchmarks/whole_runs.py times. Each writer fills a folder and returns its config."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core import simulate
from baypass_core.model.simulate import draw_counts
from benchmarks.first_pass import isolation_by_distance
from benchmarks.linked.genomes import make_genome

Config = dict[str, Any]
EXAMPLE = Path(__file__).resolve().parents[1] / "example"
SNPS_PER_CONTIG, EFFECT = 50_000, 0.15
POOL, POOL_READS = 50, 60
DIPLOIDS, READS, ERROR_RATE = 15, 2, 0.01  # in each population, and for each of them
VCF_HEADER = """##fileformat=VCFv4.2
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">
"""


def tutorial(folder: Path) -> Config:
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    files = {"genotypes": "calls.vcf.gz", "samples": "samples.tsv", "populations": "sites.xlsx"}
    return files | {"covariates": ["temperature"], "contrasts": ["habitat"], "annotation": "genes.gff3"}


def linked(genome: Path, folder: Path) -> Config:
    """A genome of benchmarks.linked, with all its causes and decoys."""
    names = {"genotypes": "counts.txt.gz", "populations": "populations.tsv", "positions": "positions.tsv"}
    config: Config = {key: Path(shutil.copy(genome / name, folder)).name for key, name in names.items()}
    columns = pl.read_csv(genome / "populations.tsv", separator="\t").select("^(e|decoy)\\d+$").columns
    return config | {"covariates": columns}


def whole_spectrum(folder: Path) -> Config:
    """Forty demes from SLiM, with 60,000 SNPs of which most are rare."""
    return linked(make_genome("grid_whole", 3, folder, snps=60_000), folder)


def diploids(folder: Path, sites: int = 300, snps: int = 10_000) -> Config:
    """One diploid at each site. The first hundred SNPs follow the heat."""
    rng = np.random.default_rng(1)
    places, omega = isolation_by_distance(sites, rng)
    heat = places[:, 0] + 0.3 * rng.standard_normal(sites)
    beta = EFFECT * (np.arange(snps) < 100)[:, None]
    counts = simulate(snps, omega=omega, depths=2, covariates=[heat], beta=beta, seed=rng).counts
    np.savetxt(folder / "counts.txt", counts.reshape(snps, -1), fmt="%d")
    table = {"population": [f"site{number}" for number in range(sites)], "heat": heat}
    pl.DataFrame(table).write_csv(folder / "populations.tsv", separator="\t")
    return {"genotypes": "counts.txt", "populations": "populations.tsv", "covariates": ["heat"]}


def simulated(folder: Path, snps: int, form: str, populations: int = 20, covariates: int = 20) -> Config:
    """Four groups of populations, and an effect at one SNP in 10,000 for each covariate.

    form: counts, or an indexed VCF of pools, of called genotypes or of likelihoods, which bcftools packs.
    """
    rng, group = np.random.default_rng(1), np.arange(populations) % 4
    omega = 0.04 * np.eye(populations) + 0.04 * np.equal.outer(group, group)
    values = {f"covariate{number}": rng.normal(size=populations) for number in range(covariates)}
    table = pl.DataFrame({"population": [f"p{j}" for j in range(populations)], **values})
    table = table.with_columns(pool_size=POOL) if form == "pools" else table
    table.write_csv(folder / "populations.tsv", separator="\t")

    def contigs() -> Iterator[tuple[pl.DataFrame, NDArray]]:
        for start in range(0, snps, SNPS_PER_CONTIG):
            size = min(SNPS_PER_CONTIG, snps - start)
            beta = EFFECT * (rng.random((size, covariates)) < 1e-4)
            drawn = simulate(size, omega=omega, depths=0, covariates=[*values.values()], beta=beta, seed=rng)
            places = {"contig": f"chr{start // SNPS_PER_CONTIG}", "at": rng.integers(1, 500, size).cumsum()}
            yield pl.DataFrame(places), drawn.frequency

    config: Config = {"populations": "populations.tsv", "covariates": list(values)}
    if form == "counts":
        with (folder / "counts.txt").open("wb") as counts, (folder / "positions.tsv").open("wb") as positions:
            for places, frequency in contigs():
                drawn = draw_counts(frequency, 50, rng).reshape(len(places), -1)
                pl.DataFrame(drawn).write_csv(counts, separator=" ", include_header=False)
                places.write_csv(positions, separator="\t", include_header=False)
        return config | {"genotypes": "counts.txt", "positions": "positions.tsv"}
    samples = table.select(sample="population", population="population")
    if form != "pools":
        samples = samples[np.arange(populations).repeat(DIPLOIDS)]
        samples = samples.with_columns(sample=pl.format("i{}", pl.int_range(pl.len())))
        samples.write_csv(folder / "samples.tsv", separator="\t")
        config |= {"samples": "samples.tsv", "likelihoods": form == "likelihoods"}
    _write_vcf(folder / "calls.vcf", snps, samples["sample"].to_list(), contigs(), form, rng)
    return config | {"genotypes": "calls.vcf.gz"}


def _write_vcf(
    path: Path, snps: int, samples: list[str], contigs: Iterator, form: str, rng: np.random.Generator
) -> None:
    declared = "".join(f"##contig=<ID=chr{number}>\n" for number in range(snps // SNPS_PER_CONTIG + 1))
    columns = "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples])
    with path.open("wb") as file:
        file.write(f"{VCF_HEADER}{declared}{columns}\n".encode())
        for places, frequency in contigs:
            key, cells = _cells(frequency, form, rng)
            rows = places.with_columns(site=pl.lit(f".\tA\tC\t.\t.\t.\t{key}"))
            rows = rows.with_columns(samples=cells.reshape((len(rows), -1)).arr.join("\t"))
            rows.write_csv(file, separator="\t", include_header=False, quote_style="never")
    subprocess.run(["bcftools", "view", "-Oz2", "-o", f"{path}.gz", path], check=True)
    subprocess.run(["bcftools", "index", "--tbi", f"{path}.gz"], check=True)
    path.unlink()


def _cells(frequency: NDArray, form: str, rng: np.random.Generator) -> tuple[str, pl.Series]:
    """The FORMAT, and the samples' values, record after record."""
    if form == "pools":
        reads = draw_counts(frequency, rng.poisson(POOL_READS, frequency.shape), rng, [POOL])
        return "AD", _joined(reads.reshape(-1, 2))
    doses = rng.binomial(2, 1 - frequency.repeat(DIPLOIDS, axis=1)).ravel()
    if form == "called":
        return "GT", pl.Series(["0/0", "0/1", "1/1"])[doses]
    chances, depths = np.array([ERROR_RATE, 0.5, 1 - ERROR_RATE]), rng.poisson(READS, len(doses))
    second = rng.binomial(depths, chances[doses])
    phreds = -10 * (np.outer(second, np.log10(chances)) + np.outer(depths - second, np.log10(1 - chances)))
    return "PL", _joined(np.rint(phreds - phreds.min(axis=1, keepdims=True)).astype(int))


def _joined(numbers: NDArray) -> pl.Series:
    return pl.DataFrame(numbers).select(pl.concat_str(pl.all(), separator=",").alias("")).to_series()


STUDIES: dict[str, Callable[[Path], Config]] = {
    "tutorial": tutorial,
    "spectrum": whole_spectrum,
    "diploids": diploids,
    **{form: partial(simulated, snps=50_000, form=form) for form in ("called", "likelihoods", "pools")},
    "1m": partial(simulated, snps=1_000_000, form="counts"),
    "10m": partial(simulated, snps=10_000_000, form="pools"),
    "small": partial(simulated, snps=8_000, form="counts", populations=12, covariates=3),
    "large": partial(simulated, snps=250_000, form="counts", populations=30, covariates=3),
}
