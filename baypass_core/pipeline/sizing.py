"""How large to make chunks, and what to ask a scheduler for.

The constants come from benchmarks/scale.py. Requests leave room for a slower node, and the workflow doubles
them on each retry.
"""

import math
from typing import NamedTuple, TypedDict

# Long beside the ten seconds that SLURM adds to a job, and short enough to lose.
CHUNK_SECONDS = 180
# Past this many chunks they get more threads instead.
USUAL_CHUNKS = 400
MAX_CHUNKS = 10_000
MAX_THREADS = 8
FIT_THREADS = 4
# What a SNP costs in the first pass, with its several long chains, beside its one chain in the scan.
FIT_CHAINS_WORTH = 100
# A GPU takes seconds for what takes a core an hour, so its jobs are sized by the data that they move.
GPU_CHUNK_CELLS = 200_000_000

BASE_MB = 1000
THREAD_MB = 150
BASE_MINUTES = 10
SLOW_NODE = 4


class Need(TypedDict):
    threads: int
    mem_mb: int
    runtime: int
    jobs: int


def _need(seconds: float, megabytes: float, threads: int = 1, jobs: int = 1) -> Need:
    minutes = BASE_MINUTES + SLOW_NODE * seconds / threads / 60
    return Need(threads=threads, mem_mb=BASE_MB + math.ceil(megabytes), runtime=math.ceil(minutes), jobs=jobs)


class Workload(NamedTuple):
    """What decides the cost of one SNP."""

    populations: int
    covariates: int = 0
    contrasts: int = 0
    pools: bool = False
    copies: int = 0  # of genotype likelihoods, in each population
    further_models: int = 0
    effort: float = 1.0
    gpu: bool = False

    @property
    def chain_seconds(self) -> float:
        """CPU time of one SNP's chain. Products with Ω grow with the square of the populations."""
        per_population = 4e-6 * (1 + self.populations / 200) * (2 if self.pools or self.copies else 1)
        return per_population * self.populations * self.effort

    @property
    def seconds(self) -> float:
        """CPU time to scan one SNP."""
        return self.chain_seconds * (1 + 1.25 * self.covariates * (1 + self.further_models))

    @property
    def values(self) -> int:
        """Roughly how many numbers the result holds for one SNP."""
        return (1 + self.further_models) * (
            4 * self.populations + 12 * (self.covariates + self.contrasts) + 12
        )


def chunk_size(snps: int, work: Workload) -> int:
    """Equal chunks of a few minutes. The machine plays no part, so a run can be resumed on another."""
    wanted = snps * work.populations / GPU_CHUNK_CELLS if work.gpu else snps * work.seconds / CHUNK_SECONDS
    return math.ceil(snps / min(math.ceil(wanted), USUAL_CHUNKS))


def import_need(file_bytes: int) -> Need:
    return _need(file_bytes / 2e6, 1000)


def before_split(file_bytes: list[int], work: Workload, fit_snps: int, paper: bool) -> dict[str, Need]:
    """The needs of the steps that come before the number of SNPs is known."""
    counts_mb = fit_snps * work.populations * (200 + 8 * work.copies) / 1e6
    chains = fit_snps * work.chain_seconds * FIT_CHAINS_WORTH
    return {
        "import": import_need(max(file_bytes)),
        "counts": import_need(sum(file_bytes) // 4),
        "fit": _need(4 * 3600 * work.effort, 4000) if paper else _need(chains, counts_mb, FIT_THREADS),
        "joint": _need(4 * fit_snps * work.seconds, counts_mb, FIT_THREADS),
    }


def after_split(snps: int, chunks: list[int], work: Workload) -> dict[str, Need]:
    """The needs of the other steps, given the SNPs in each chunk."""
    seconds = max(chunks) * work.seconds
    threads = 1 if work.gpu else min(math.ceil(seconds / (2 * CHUNK_SECONDS)), MAX_THREADS)
    tests = 1 + work.covariates + work.contrasts
    streaming = snps * work.values * 1e-7
    return {
        "chunk": _need(
            seconds / 100 if work.gpu else seconds, 700 + THREAD_MB * threads, threads, len(chunks)
        ),
        "merge": _need(streaming + snps * tests * 3e-6, 500 + snps * 2e-4),
        "tables": _need(3 * streaming, 500),
        "findings": _need(tests * (5 + snps * 3e-6), 500 + snps * 3e-4),
    }
