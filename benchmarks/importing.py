"""Time the whole import, from a file to counts.zarr, and show that its memory does not grow with the file.

    python -m benchmarks.importing [--lines 1000000] [--only counts sync] [VCF POPULATIONS [SAMPLES]]

Each measurement runs in a fresh process on one thread, and counts CPU time.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np

from baypass_core.config.inputs import InputSettings
from baypass_core.inputs.formats.plink import MAGIC
from baypass_core.inputs.importing import finalise, import_part, shares_of
from baypass_core.inputs.study import Study, read_study

POPULATIONS = 20
INDIVIDUALS = 10
DISTINCT_LINES = 2_000
VCF_FIELDS = {"GT": "1,Type=String", "AD": "R,Type=Integer", "DP": "1,Type=Integer", "PL": "G,Type=Integer"}
MATRICES = ("lfmm", "geno", "by-snp", "by-sample", "beagle")
NAMES = [f"p{j}" for j in range(POPULATIONS)]
SAMPLES = [f"{name}_{i}" for name in NAMES for i in range(INDIVIDUALS)]


def frequencies() -> Iterator[tuple[np.random.Generator, np.ndarray]]:
    rng = np.random.default_rng(1)
    for _ in range(DISTINCT_LINES):
        yield rng, np.clip(rng.normal(rng.uniform(0.2, 0.8), 0.1, POPULATIONS), 0, 1)


def reads() -> Iterator[list[tuple[int, int]]]:
    for rng, frequency in frequencies():
        depth = rng.poisson(60, POPULATIONS)
        first = rng.binomial(depth, frequency)
        yield list(zip(first.tolist(), (depth - first).tolist(), strict=True))


def calls() -> Iterator[str]:
    """GT:AD:DP:PL at a mean depth of 12, with bases of varying quality."""
    for rng, frequency in frequencies():
        doses = rng.binomial(2, np.repeat(frequency, INDIVIDUALS))
        depths = rng.poisson(12, len(doses))
        alts = rng.binomial(depths, doses / 2)
        qualities = rng.uniform(25, 40, (len(doses), 2))
        phreds = np.column_stack([alts * qualities[:, 0], 3 * depths, (depths - alts) * qualities[:, 1]])
        phreds = phreds.astype(int)
        phreds -= phreds.min(axis=1, keepdims=True)
        cells = zip(doses.tolist(), depths.tolist(), alts.tolist(), phreds.tolist(), strict=True)
        yield "\t".join(
            f"{('0/0', '0/1', '1/1')[dose]}:{depth - alt},{alt}:{depth}:{a},{b},{c}"
            for dose, depth, alt, (a, b, c) in cells
        )


def vcf_header(samples: list[str]) -> str:
    fields = "".join(
        f'##FORMAT=<ID={key},Number={kind},Description="">\n' for key, kind in VCF_FIELDS.items()
    )
    columns = "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples])
    return f"##fileformat=VCFv4.2\n##contig=<ID=chr1>\n{fields}{columns}\n"


def write_plink(lines: int, folder: Path) -> Path:
    doses = np.array([rng.binomial(2, np.repeat(p, INDIVIDUALS)) for rng, p in frequencies()], np.int8)
    packed = (np.array([0b11, 0b10, 0b00])[doses].reshape(len(doses), -1, 4) @ [1, 4, 16, 64]).astype(
        np.uint8
    )
    (folder / "calls.bed").write_bytes(MAGIC + packed[np.arange(lines) % DISTINCT_LINES].tobytes())
    (folder / "calls.bim").write_text("".join(f"1\tsnp{i}\t0\t{i}\tT\tA\n" for i in range(1, lines + 1)))
    (folder / "calls.fam").write_text("".join(f"0 {sample} 0 0 0 -9\n" for sample in SAMPLES))
    return folder / "calls.bed"


def write_matrix(case: str, lines: int, folder: Path) -> Path:
    """A table of doses, frequencies or likelihoods, with `lines` SNPs."""
    doses = np.array([rng.binomial(2, np.repeat(p, INDIVIDUALS)) for rng, p in frequencies()])
    header, start, separator = ["snp", *SAMPLES], "snp{},", ","
    cells = doses.astype(str).tolist()
    if case == "frequencies":
        header = ["snp", *(f"{name}_{label}" for name in NAMES for label in ("freq", "depth"))]
        cells = [[f"{b / (a + b):.4f},{a + b}" for a, b in site] for site in reads()]
    elif case == "beagle":
        header, start = ["marker", "allele1", "allele2", *np.repeat(SAMPLES, 3)], "chr1_{},0,3,"
        triples = ["0.941177,0.058822,0.000001", "0.037010,0.855994,0.106996", "0.000397,0.199918,0.799685"]
        cells = np.take(triples, doses).tolist()
    elif case == "geno":
        header, start, separator = [], "", ""
    elif case == "lfmm":
        header = []
    elif case == "by-sample":
        header = ["sample", *(f"snp{i}" for i in range(lines))]
    with (path := folder / f"matrix.{case}").open("w") as file:
        file.write(",".join(header) + "\n")
        if case in ("lfmm", "by-sample"):
            for sample, row in zip(SAMPLES, doses.T.astype(str), strict=True):
                file.write(f"{sample}," * bool(header) + ",".join(np.resize(row, lines).tolist()) + "\n")
        else:
            rests = list(map(separator.join, cells))
            file.writelines(f"{start.format(i + 1)}{rests[i % DISTINCT_LINES]}\n" for i in range(lines))
    return path


def write_case(case: str, lines: int, folder: Path) -> dict[str, Any]:
    """Write a file in which every site is a SNP, which is the slowest kind, and return its settings."""
    record = "chr1\t{}\t.\tA\tT\t99\tPASS\t.\tGT:AD:DP:PL\t"
    pooled = case in ("counts", "sync", "pool-vcf", "frequencies")
    table = folder / "populations.tsv"
    table.write_text("population\tpool_size\n" + "".join(f"{n}\t{100 if pooled else ''}\n" for n in NAMES))
    settings: dict[str, Any] = {"populations": table, "likelihoods": case == "likelihoods"}
    if case == "frequencies":
        return settings | {"genotypes": write_matrix(case, lines, folder)}
    if case == "counts":
        name, header, start = "counts.txt", "", ""
        rests = [" ".join(f"{a} {b}" for a, b in site) for site in reads()]
    elif case == "sync":
        name, header, start = "pools.sync", "", "chr1\t{}\tA\t"
        rests = ["\t".join(f"{a}:{b}:0:0:0:0" for a, b in site) for site in reads()]
    elif case == "pool-vcf":
        name, header, start = "pools.vcf", vcf_header(NAMES), record
        rests = ["\t".join(f"0/1:{a},{b}:{a + b}:255,0,255" for a, b in site) for site in reads()]
    else:
        name, header, start, rests = "individuals.vcf", vcf_header(SAMPLES), record, list(calls())
        settings["samples"] = folder / "samples.tsv"
        settings["samples"].write_text("".join(f"{s}\t{s.split('_')[0]}\n" for s in SAMPLES))
    if case == "singles":
        table.write_text("population\n" + "".join(f"{sample}\n" for sample in SAMPLES))
        settings["samples"].write_text("".join(f"{sample}\t{sample}\n" for sample in SAMPLES))
    if case == "plink":
        return settings | {"genotypes": write_plink(lines, folder)}
    if case in MATRICES:
        return settings | {"genotypes": write_matrix(case, lines, folder)}
    with (folder / name).open("w") as file:
        file.write(header)
        file.writelines(f"{start.format(i + 1)}{rests[i % DISTINCT_LINES]}\n" for i in range(lines))
    return settings | {"genotypes": folder / name}


def import_all(settings: InputSettings, study: Study, path: Path) -> None:
    """The workflow's import jobs, one after another in this process."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = {share: Path(folder, f"{number}.zarr") for number, share in enumerate(shares_of(study))}
        for share, part in parts.items():
            import_part(settings, study, share, part)
        finalise(settings, study, list(parts.values()), path)


def whole_import(given: dict[str, Any], folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    start = time.process_time()
    settings = InputSettings(**given)
    import_all(settings, read_study(settings), folder / "counts.zarr")
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def bare_pass(path: Path) -> float:
    start = time.process_time()
    for _ in cyvcf2.VCF(str(path)):
        pass
    return time.process_time() - start


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(label: str, settings: dict[str, Any], folder: Path, lines: int | None = None) -> None:
    seconds, megabytes = in_fresh_process(whole_import, settings, folder)
    text = f"{label:12} {seconds:7.2f} s {megabytes:5.0f} MB"
    if lines:
        text += f" {lines:12,} lines {lines / seconds:10,.0f} a second"
    if {".vcf", ".bcf"} & set(settings["genotypes"].suffixes):
        text += f" {seconds / in_fresh_process(bare_pass, settings['genotypes']):6.2f} × a bare cyvcf2 pass"
    print(text, flush=True)


def main() -> None:
    # The share of --lines that keeps each file about equally large.
    shares = {"counts": 1, "sync": 1, "pool-vcf": 0.5, "vcf": 0.1, "likelihoods": 0.1}
    shares |= {"singles": 0.1, "plink": 0.5, "frequencies": 1} | dict.fromkeys(MATRICES, 0.2)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--only", nargs="+", choices=list(shares), default=list(shares))
    parser.add_argument("files", nargs="*", type=Path, help="your own genotypes, populations and samples")
    options = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.files:
            settings = dict(zip(["genotypes", "populations", "samples"], options.files, strict=False))
            report(options.files[0].name, settings, folder)
            return
        for case in options.only:
            for lines in (int(lines * shares[case]) for lines in options.lines):
                report(case, in_fresh_process(write_case, case, lines, folder), folder, lines)


if __name__ == "__main__":
    main()
