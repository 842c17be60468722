"""How large to make chunks, and what to ask a scheduler for.

The constants come from benchmarks/whole_runs.py. Requests leave room for a slower node, and the workflow
doubles them on each retry.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from baypass_core.run.outdir import Folder, read_json

# Long beside the ten seconds that SLURM adds to a job, and short enough to lose.
CHUNK_SECONDS = 180
# Past this many chunks they get more threads instead.
USUAL_CHUNKS = 400
MAX_CHUNKS = 10_000
MAX_THREADS = 8
FIT_THREADS = 4
# What a SNP costs in the first pass, with its several long chains, beside its one chain in the scan.
FIT_CHAINS_WORTH = 300
# A GPU's jobs are bound by the data that they move, and the machine that plans them may have none to time.
GPU_COUNTS_PER_SECOND = 1e6
# Each of the threads that feed a GPU prepares and reads a large batch.
GPU_THREADS, GPU_MB = 4, 12_000

# A small study's null has this many SNPs times populations, within these numbers of SNPs.
NULL_COUNTS, FEWEST_NULL, USUAL_NULL = 1_800_000, 10_000, 40_000
# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 1_000

BASE_MB = 1000
THREAD_MB = 150
BASE_MINUTES = 10
SLOW_NODE = 4


class Need(NamedTuple):
    """What a job is expected to take: CPU seconds, memory beyond the interpreter's, and threads."""

    seconds: float
    megabytes: float
    threads: int = 1

    @property
    def mem_mb(self) -> int:
        return BASE_MB + math.ceil(self.megabytes)

    @property
    def runtime(self) -> int:
        """Minutes to ask for."""
        return math.ceil(BASE_MINUTES + SLOW_NODE * self.seconds / self.threads / 60)


class Workload(NamedTuple):
    """What decides the jobs' costs."""

    populations: int = 0
    covariates: int = 0
    contrasts: int = 0
    copies: int = 0  # of genotype likelihoods, in each population
    further_models: int = 0
    effort: float = 1.0
    paper: bool = False
    gpu: bool = False
    fit_snps: int = 0
    part_bytes: Sequence[int] = (0,)
    # Known once the import is done, and once the SNPs are divided: the CPU time of the longest chunk.
    snps: int = 0
    chunk_seconds: float = 0

    @classmethod
    def so_far(cls, folder: Folder, plan: dict[str, Any]) -> "Workload":
        snps = read_json(folder.root / "counts.zarr/row/zarr.json").get("shape", [0])[0]
        longest = read_json(folder.split_path).get("longest", 0)
        return cls(**plan.get("workload", {}))._replace(snps=snps, chunk_seconds=longest)

    @property
    def chain_seconds(self) -> float:
        """CPU time for one SNP's chain. Products with Ω grow with the square of the populations."""
        return 2.5e-6 * (1 + self.populations / 200) * self.populations * self.effort

    @property
    def tests(self) -> int:
        return 1 + self.covariates + self.contrasts

    @property
    def streaming_seconds(self) -> float:
        """CPU time to read and write all results once."""
        return self.snps * (1 + self.further_models) * (self.populations + 4 * self.tests) * 1e-7


def null_snps(snps: int, populations: int) -> int:
    """How many null SNPs a study gets. More SNPs need smaller p-values, and more populations cost more."""
    least = min(max(NULL_COUNTS / populations, FEWEST_NULL), USUAL_NULL)
    return int(round(max(least, 60 * math.sqrt(snps)), -3))


def chunk_size(snps: int, seconds_each: float) -> int:
    """The SNPs in equal chunks of a few minutes."""
    return math.ceil(snps / min(math.ceil(snps * seconds_each / CHUNK_SECONDS), USUAL_CHUNKS))


def import_genotypes(work: Workload) -> Need:
    """What the import of the largest part needs."""
    return Need(max(work.part_bytes) / 2e6, 1000)


def counts(work: Workload) -> Need:
    """What joining the parts needs."""
    return Need(sum(work.part_bytes) / 8e6, 1000)


def fit(work: Workload) -> Need:
    """What the first pass needs."""
    if work.paper:
        return Need(4 * 3600 * work.effort, 4000)
    megabytes = work.fit_snps * work.populations * (200 + 8 * work.copies) / 1e6
    seconds = work.fit_snps * work.chain_seconds * FIT_CHAINS_WORTH
    # Linkage is measured at every SNP.
    return Need(seconds + work.snps * 1e-5, megabytes + work.snps * 2e-4, FIT_THREADS)


def joint_inclusion(work: Workload) -> Need:
    """What estimating the joint AUX model's inclusion rates needs."""
    return fit(work)._replace(seconds=work.fit_snps * work.chain_seconds * 50 * work.covariates)


def chunk(work: Workload) -> Need:
    """What the longest chunk needs. A long one gets several threads."""
    if work.gpu:
        return Need(work.chunk_seconds, GPU_MB, GPU_THREADS)
    threads = min(int(work.chunk_seconds / (2 * CHUNK_SECONDS)) + 1, MAX_THREADS)
    return Need(work.chunk_seconds, 700 + THREAD_MB * threads, threads)


def merge(work: Workload) -> Need:
    """What joining and calibrating the chunks needs."""
    return Need(work.streaming_seconds + work.snps * work.tests * 1e-6, 500 + work.snps * 2e-4)


def tables(work: Workload) -> Need:
    """What writing the whole scan as text needs."""
    return Need(2 * work.streaming_seconds, 500)


def findings(work: Workload) -> Need:
    """What the loci, the figures and the report need."""
    return Need(3 + work.tests * (0.3 + work.snps * 1e-6), 500 + work.snps * 3e-4)
