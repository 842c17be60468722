"""Time, memory and size of the last step on a large genome: python -m benchmarks.findings FOLDER [SNPS]

The scan's statistics are drawn directly, as only their number matters here: 20 populations and covariates,
5,000 contigs, 30,000 genes, and one SNP in 200 with an effect. The report is then opened in Chromium.
"""

import resource
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from playwright.sync_api import sync_playwright
from scipy.special import chdtrc, ndtr

from baypass_core.config.run import Config
from baypass_core.findings.findings import Findings
from baypass_core.inputs.study import read_study
from baypass_core.pvalues.calibration import calibrate
from baypass_core.pvalues.discoveries import QValues
from baypass_core.report.candidates import loci_table
from baypass_core.report.cautions import all_checks
from baypass_core.report.page import write_report
from baypass_core.stores import store

POPULATIONS, COVARIATES, CONTIGS, GENES, SPACING, BLOCK = 20, 20, 5_000, 30_000, 100, 2**16
NAMES = [f"pop{number}" for number in range(POPULATIONS)]
HEADINGS = [f"bio{number}" for number in range(COVARIATES)]


def statistics(snps: int, share: float, rng: np.random.Generator) -> dict[str, NDArray]:
    whitened = rng.standard_normal((snps, POPULATIONS), dtype=np.float32)
    selected = np.flatnonzero(rng.random(snps) < share)
    whitened[selected, rng.integers(COVARIATES, size=len(selected))] += 6
    score, error = whitened[:, :COVARIATES], np.full((snps, COVARIATES), 0.2, dtype=np.float32)
    return {
        "standardised": whitened,
        "xtx": np.square(whitened).sum(axis=1),
        "xtx_mcse": error[:, 0],
        "bf_db": 2.17 * score**2 - 10,
        "bf_mcse": error,
        "beta": score / 40,
        "beta_sd": error / 8,
        "cline": score,
        "frequency": np.full((snps, POPULATIONS), 0.5, np.float32),
        "linkage_weight": np.ones(snps, np.float32),
        "minor_copies": np.full(snps, 50, np.float32),
        "sample_maf": rng.random(snps, dtype=np.float32) / 2,
        "effective_depth": 10 + 30 * rng.random(snps, dtype=np.float32),
    }


def significance(block: dict[str, NDArray]) -> dict[str, NDArray]:
    """The p-values of these statistics are known. Bonferroni's rule stands in for Simes's."""
    xtx_p, bf_p = (
        chdtrc(POPULATIONS, block["xtx"].astype(float)),
        2 * ndtr(-40 * np.abs(block["beta"], dtype=float)),
    )
    overall_p = np.minimum(np.minimum(xtx_p, bf_p.min(axis=1)) * (COVARIATES + 1), 1)
    return {"xtx_p": xtx_p, "overall_p": overall_p} | dict.fromkeys(
        ("bf_p", "cline_p", "association_p"), bf_p
    )


def config_for(folder: Path) -> Config:
    table = folder / "populations.tsv"
    files = {"genotypes": folder / "counts.txt", "populations": table, "annotation": folder / "genes.bed"}
    return Config.model_validate(files | {"covariates": HEADINGS})


def prepare(folder: Path, snps: int) -> None:
    rng, per_contig = np.random.default_rng(1), -(-snps // CONTIGS)
    (folder / "counts.txt").write_text("5 5 " * POPULATIONS)
    columns = {name: 50 * rng.random(POPULATIONS) for name in (*HEADINGS, "latitude", "longitude")}
    pl.DataFrame({"population": NAMES} | columns).write_csv(folder / "populations.tsv", separator="\t")
    contigs = [f"NW_{20_000_000 + i:09}.1" for i in range(CONTIGS)]
    starts = rng.integers(0, per_contig * SPACING, GENES)
    lines = (f"{contigs[i % CONTIGS]}\t{start}\t{start + 3000}\tgene{i}\n" for i, start in enumerate(starts))
    (folder / "genes.bed").write_text("".join(lines))

    null = statistics(BLOCK, 0, rng)
    summary = calibrate(null, null | {"null_weight": np.ones(BLOCK)}).summary()
    filters = {"min_maf": 0, "min_count": 1, "error_rate": 0, "max_missing": 1}
    attrs = {"calibration": summary, "records": snps, "dropped": {}, "filters": filters, "snps": snps}
    blocks = [statistics(min(BLOCK, snps - start), 0.005, rng) for start in range(0, snps, BLOCK)]
    p_values = list(map(significance, blocks))
    q_values = {name: q_steps([p[name] for p in p_values], snps) for name in p_values[0]}
    counts = np.stack([first := rng.binomial(60, 0.5, (BLOCK, POPULATIONS)), 60 - first], axis=2)
    with store.create(folder / "scan.zarr", attrs) as writer:
        writer.write({"sample_id": NAMES, "covariate_id": HEADINGS, "pi_prior": [1, 1]})
        writer.write(
            {
                "null_drift": [0, 1, 0],
                "linkage_axes": np.eye(POPULATIONS)[:, 1:],
                "omega_sd": np.zeros((POPULATIONS, POPULATIONS)),
            }
        )
        writer.write({"contig_id": contigs, "omega": np.eye(POPULATIONS) / 10 + 0.02})
        for start, block, own in zip(range(0, snps, BLOCK), blocks, p_values, strict=True):
            index = start + np.arange(len(block["xtx"]))
            for name, p in own.items():
                block |= {name: p, f"{name[:-1]}q": q_values[name](p)}
            block |= {
                "row": index + 1,
                "variant_contig": index // per_contig,
                "variant_position": index % per_contig * SPACING + rng.integers(1, SPACING, len(index)),
                "variant_id": [f"rs{number}" for number in rng.integers(10**9, size=len(index)).tolist()],
                "call_AD": counts[: len(index)],
            }
            writer.append(block)
            block.clear()


def q_steps(blocks: list[NDArray], snps: int) -> Callable[[NDArray], NDArray]:
    """From p to q, for all columns of an array as one: they are alike. Only small q are needed."""
    small = np.concatenate([p[p < 0.01] for p in blocks])
    steps = QValues.fit(small, snps * blocks[0][0].size)
    return lambda p: np.piecewise(p, [p < 0.01], [steps.of, 1])


def measure(folder: Path) -> None:
    scan, config, began = store.Store(folder / "scan.zarr"), config_for(folder), time.process_time()
    findings = Findings(scan, scan, scan, read_study(config), config)
    loci, found = loci_table(findings), time.process_time()
    print(f"{findings.is_candidate.sum():,} candidates in {len(loci):,} loci: {found - began:.0f} CPU s")
    write_report(folder, findings, loci, all_checks(findings))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    size = (folder / "report.html").stat().st_size / 1e6
    print(f"Figures and report: {time.process_time() - found:.0f} CPU s, {size:.1f} MB; peak {peak:.1f} GB")


def open_in_chromium(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(offline=True)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.perf_counter()
        page.goto(report.resolve().as_uri(), timeout=0)
        page.wait_for_selector("body[aria-busy=false]", timeout=0)
        used = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
        print(f"Opened and drawn in {time.perf_counter() - began:.1f} s. CPU seconds of the page:", end=" ")
        print(f"{used['ThreadTime']:.1f} on its main thread, {used['ProcessTime']:.1f} on all")


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        if not (target / "scan.zarr").exists():
            pool.submit(prepare, target, int(sys.argv[2]) if sys.argv[2:] else 10**7).result()
        pool.submit(measure, target).result()
    open_in_chromium(target / "report.html")
