"""Replay published BayPass runs with n_baypass, and compare the files as R reads them.

    python -m benchmarks.replay DATA [RUN ...] [--seeds-of G_BAYPASS]

DATA has a folder per data set, with BayPass's outputs in its `baypass/`. RUN is, say, sunflower/core.
--seeds-of instead compares two seeds of BayPass with each other, on the first rows and with Ω given.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np

RUNS = {
    "sunflower/core": "-gfile counts.txt",
    "sunflower/is": "-gfile counts.txt -efile covariates.txt -scalecov -omegafile baypass/core_mat_omega.out",
    "hgdp/core_s1": "-gfile counts.txt",
    "hgdp/is": "-gfile counts.txt -efile covariates.txt -scalecov",
    "hgdp/contrast": "-gfile counts.txt -contrastfile contrast.txt -efile contrast.txt",
    "cichlid/is": "-gfile counts.txt -efile covariates.txt",
    "cichlid/aux": "-gfile counts.txt -efile covariates.txt -omegafile baypass/is_mat_omega.out -auxmodel",
    "cichlid/ising": "-gfile counts.txt -efile covariates.txt -omegafile baypass/is_mat_omega.out -auxmodel"
    " -isingbeta 1.0",
    "littorina/is": "-gfile reads.txt -poolsizefile poolsizes.txt -d0yij 20 -efile covariates.txt -scalecov"
    " -contrastfile covariates.txt",
}
# Versions 2.1 and 2.2 wrote these with other columns than 2.41 does.
OLDER_LAYOUTS = {"summary_pi_xtx.out": ["cichlid"], "summary_betai_reg.out": ["cichlid", "littorina"]}
OLDER_LAYOUTS["summary_betai.out"] = ["cichlid"]
KEYS = ("MRK", "POP", "COVARIABLE", "CONTRAST", "I", "J")
# The published hgdp run had one more row, with a negative count.
HGDP_ROWS = 2334
SEED_ROWS = 100

READ_TABLE = """
arguments <- commandArgs(TRUE)
table <- read.table(arguments[1], header = as.logical(arguments[2]))
if (!is.null(table$MRK)) table <- table[table$MRK <= as.numeric(arguments[3]), ]
cat(dim(table), names(table), sapply(table, is.numeric))
"""

Table = dict[str, np.ndarray]


def has_header(path: Path) -> bool:
    return "summary" in path.name or "DIC" in path.name


def as_r_reads(path: Path, rows: float) -> str:
    command = ["Rscript", "-e", READ_TABLE, str(path), str(has_header(path)).upper(), str(rows)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read(path: Path, rows: float) -> Table:
    if not has_header(path):
        return {"entries": np.loadtxt(path).ravel()}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        header = file.readline().replace("M_Delta", "PIP").split()
        values = dict(zip(header, np.genfromtxt(file, ndmin=2).T, strict=True))
    kept = values["MRK"] <= rows if "MRK" in values else slice(None)
    return {name: column[kept] for name, column in values.items() if name != "PARAM"}


def agreement(ours: Table, theirs: Table) -> str:
    """Correlations, column by column; for a table of a row or two, the values themselves."""
    parts = []
    for name in (name for name in ours if name in theirs):
        a, b = ours[name], theirs[name]
        if name in KEYS:
            parts += [] if np.array_equal(a, b) else [f"{name} IN ANOTHER ORDER"]
        elif len(a) < 3:
            parts.append(f"{name} {' '.join(f'{x:.6g} ({y:.6g})' for x, y in zip(a, b, strict=True))}")
        else:
            finite = np.isfinite(b)
            parts.append(f"{name} {np.corrcoef(a[finite], b[finite])[0, 1]:.3f}")
    return ", ".join(parts)


def aux_difference(ours: Table, theirs: Table) -> str:
    """BayPass's Bayes factor less ours, where its 1,000 draws can tell."""
    resolved = (theirs["PIP"] >= 0.02) & (theirs["PIP"] <= 0.98)
    gap = (theirs["BF(dB)"] - ours["BF(dB)"])[resolved]
    low, median, high = np.percentile(gap, [5, 50, 95])
    decisive = [int((table["BF(dB)"] > 20).sum()) for table in (ours, theirs)]
    return (
        f"above 20 dB: {decisive[0]} ({decisive[1]}); on {resolved.sum()} SNPs with its PIP in 0.02 to 0.98, "
        f"BayPass is higher by a median of {median:.1f} dB (5% to 95%: {low:.1f} to {high:.1f})"
    )


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def replay(data: Path, run: str, scratch: Path) -> bool:
    """Print the comparison, and return whether R sees the same tables."""
    study, prefix = run.split("/")
    rows = HGDP_ROWS if study == "hgdp" else np.inf
    command = [Path(sys.executable).with_name("n_baypass"), *RUNS[run].split(), "-nthreads", "2"]
    wall, cpu = time.monotonic(), cpu_seconds()
    subprocess.run(
        [*command, "-outprefix", scratch / run], cwd=data / study, check=True, stdout=subprocess.PIPE
    )
    print(f"\n{run}: {time.monotonic() - wall:.0f} s, {cpu_seconds() - cpu:.0f} CPU s")
    alike = True
    for original in sorted((data / study / "baypass").glob(f"{prefix}_*")):
        ours = scratch / study / original.name.removesuffix(".gz")
        file = ours.name.removeprefix(f"{prefix}_")
        seen = [as_r_reads(path, rows) for path in (ours, original)]
        older = study in OLDER_LAYOUTS.get(file, ())
        same = seen[0].split()[0] == seen[1].split()[0] if older else seen[0] == seen[1]
        alike &= same
        verdict = "DIFFERS in R" if not same else "same rows, older layout" if older else "same in R"
        tables = read(ours, rows), read(original, rows)
        print(f"  {file} ({verdict}): {agreement(*tables)}")
        if "PIP" in tables[0]:
            print(f"    {aux_difference(*tables)}")
    if run == "hgdp/core_s1":
        seeds = sorted((data / study / "baypass").glob("core_s?_summary_pi_xtx.out.gz"))
        for pair in combinations(seeds, 2):
            print(f"  two seeds of BayPass: {agreement(*(read(path, rows) for path in pair))}", flush=True)
    return alike


def two_seeds(data: Path, run: str, scratch: Path, program: Path) -> None:
    study, prefix = run.split("/")
    _, counts, *flags = RUNS[run].split()
    (scratch / "rows").write_text("".join((data / study / counts).read_text().splitlines(True)[:SEED_ROWS]))
    if "-omegafile" not in flags:
        flags += ["-omegafile", f"baypass/{prefix}_mat_omega.out"]
    for seed in "12":
        command = [
            program,
            "-gfile",
            scratch / "rows",
            *flags,
            "-seed",
            seed,
            "-outprefix",
            scratch / f"{study}{seed}",
        ]
        subprocess.run(command, cwd=data / study, check=True, stdout=subprocess.PIPE)
    print(f"\n{run}")
    for path in sorted(scratch.glob(f"{study}1_summary_*")):
        other = path.with_name(path.name.replace("1_", "2_", 1))
        print(
            f"  {path.name.split('_', 1)[1]}: {agreement(read(path, np.inf), read(other, np.inf))}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    parser.add_argument("--seeds-of", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.seeds_of:
            for run in given.runs:
                two_seeds(given.data, run, Path(folder), given.seeds_of.resolve())
            return
        print("BayPass's values are in brackets.")
        alike = [replay(given.data, run, Path(folder)) for run in given.runs]
    sys.exit(not all(alike))


if __name__ == "__main__":
    main()
