"""pcadapt and LFMM2 on a genome. `Rscript`, or the program that RSCRIPT names, must have pcadapt and LEA."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.linked.scoring import count_loci, group_into_loci, match, read_table

PEERS = ("pcadapt", "LFMM2")
SCRIPT = Path(__file__).with_name("peers.R")
FACTORS = (1, 2, 3, 5, 8)
MIN_MAF = 0.05  # pcadapt's default, and the usual advice for LFMM2


def read_covariates(genome: Path) -> pd.DataFrame:
    return read_table(genome / "populations.tsv").drop(columns=["population", "pool_size"], errors="ignore")


def p_values(peer: str, genome: Path, cache: Path) -> dict[int, NDArray[np.float64]]:
    """For each K, (tests, SNPs), with NaN for rare SNPs. LFMM2 has a test for each covariate."""
    stored = cache / f"{genome.name}.{peer}.npy"
    if not stored.exists():
        covariates = read_covariates(genome)
        counts = np.loadtxt(genome / "counts.txt.gz").reshape(-1, len(covariates), 2)
        overall = counts[..., 0].sum(axis=1) / counts.sum(axis=(1, 2))
        common, depth = abs(overall - 0.5) <= 0.5 - MIN_MAF, counts.sum(axis=2)
        frequencies = np.where(depth > 0, counts[..., 0] / np.maximum(depth, 1), overall[:, None])
        factors = [str(k) for k in FACTORS if k <= len(covariates) - 3]  # LFMM2 needs a residual
        with TemporaryDirectory() as work:
            np.savetxt(Path(work, "Y"), frequencies[common].T, "%.4f")
            np.savetxt(Path(work, "X"), covariates)
            command = [os.environ.get("RSCRIPT", "Rscript"), str(SCRIPT), peer, "Y", "X", *factors]
            printed = subprocess.check_output(command, cwd=work, text=True)
        tested = np.loadtxt(printed.replace("NaN", "nan").replace("NA", "nan").splitlines())
        tested = tested.reshape(len(factors), -1, common.sum())
        p = np.full((*tested.shape[:2], len(counts)), np.nan)
        p[..., common] = tested
        stored.parent.mkdir(parents=True, exist_ok=True)
        np.save(stored, p)
    return dict(zip(FACTORS, np.load(stored), strict=False))


def score_peer(peer: str, genome: Path, cache: Path, causes_only: bool = False) -> pd.DataFrame:
    """True and extra loci, with a row for each K. Where the demes are too few for a K, the largest stands in.

    A SNP's p is the smallest among its tests, times their number. `causes_only` spares LFMM2 the decoys.
    """
    snps, truth = read_table(genome / "positions.tsv"), read_table(genome / "truth.tsv")
    used = ~read_covariates(genome).columns.str.startswith("decoy") if causes_only else slice(None)
    rows = {}
    for k, each in p_values(peer, genome, cache).items():
        tests = each[used] if peer == "LFMM2" else each
        rows[k] = count_loci(match(group_into_loci(snps, tests.min(axis=0) * len(tests)), truth))
    return pd.DataFrame(rows).T.reindex(FACTORS, method="ffill")
