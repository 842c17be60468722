"""True and extra loci on linked genomes, at a 5% false discovery rate and default settings, in Markdown.

python -m benchmarks.linked make CACHE [NAME...] [--seeds 1 2]   simulate the genomes, with SLiM
python -m benchmarks.linked scan RUNS GENOME...                  scan each folder into RUNS/NAME, and score it
python -m benchmarks.linked score RUNS GENOME...                 score the scans that are there
python -m benchmarks.linked peers CACHE GENOME...                pcadapt and LFMM2, at their best K

A genome is a folder with counts.txt.gz, positions.tsv, populations.tsv and truth.tsv.
"""

import argparse
import json
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.linked.peers import FACTORS, PEERS, read_covariates, score_peer
from benchmarks.linked.scoring import read_table, score_run

SCORES = {
    "sites": "Sites",
    "true": "True",
    "extra": "Extra",
    "false": "Of them false",
    "by_cause": "Found by own cause",
    "right_driver": "Right driver",
    "confident": "Driver at ≥ 0.9",
    "confident_right": "Of them right",
    "typed": "Site typed",
    "held": "In the credible set",
    "credible_snps": "Median SNPs in the set",
    "locus_snps": "Median SNPs in the locus",
}


def scan(genome: Path, run: Path, command: str, without_causes: bool, settings: dict[str, object]) -> None:
    """Run the product as a user does, in the folder `run`."""
    hidden = set(read_table(genome / "truth.tsv").cause) if without_causes else set()
    config = {
        "genotypes": str(genome / "counts.txt.gz"),
        "populations": str(genome / "populations.tsv"),
        "positions": str(genome / "positions.tsv"),
        "covariates": [name for name in read_covariates(genome) if name not in hidden],
    }
    run.mkdir(parents=True, exist_ok=True)
    (run / "config.yaml").write_text(json.dumps(config | settings, indent=2))
    with (run / "log").open("w") as log:
        words = [*shlex.split(command), "run", "config.yaml", "--cores", "1"]
        subprocess.run(words, cwd=run, stdout=log, stderr=log, check=True)


def groups(genomes: list[Path]) -> dict[str, list[Path]]:
    """Each genome alone, then those of each history, and then all. Neutral genomes are totalled apart."""
    histories: dict[str, list[Path]] = {}
    for genome in genomes:
        if (genome / "design.json").exists():
            design = json.loads((genome / "design.json").read_text())
            histories.setdefault(design["history"] + ", neutral" * (not design["effects"]), []).append(genome)
    totals = {f"**{name}**": members for name, members in (*sorted(histories.items()), ("all", genomes))}
    return {genome.name: [genome] for genome in genomes} | totals


def scan_table(genomes: list[Path], runs: Path) -> Iterator[list[str]]:
    scores = {genome: score_run(genome, runs / genome.name / "results") for genome in genomes}
    names = [name for name in SCORES if all(name in each for each in scores.values())]
    yield ["Genome", *(SCORES[name] for name in names), "Genomes with a false locus"]
    for title, members in groups(genomes).items():
        totals = (reduce(add, (scores[genome][name] for genome in members)) for name in names)
        cells = ("" if total == [] else f"{np.median(total):g}" for total in totals)
        yield [title, *cells, f"{sum(scores[genome]['false'] != 0 for genome in members)} of {len(members)}"]


def peer_table(genomes: list[Path], cache: Path, causes_only: bool) -> Iterator[list[str]]:
    """True / extra loci. The best K has the most true less extra in each genome, which no user can know."""
    yield ["Method", "Genome", *(f"K = {k}" for k in FACTORS), "Best K for each"]
    for peer in PEERS:
        scores: dict[Path, pd.DataFrame] = {}
        for genome in genomes:
            scores[genome] = table = score_peer(peer, genome, cache, causes_only)
            table.loc["best"] = table.loc[(table.true - table.extra).idxmax()]
        for title, members in groups(genomes).items():
            total = reduce(add, (scores[genome] for genome in members))
            yield [peer, title, *(f"{row.true} / {row.extra}" for row in total.itertuples())]


def print_table(rows: Iterable[list[str]]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|" + ("\n|" + "---|" * len(row)) * (number == 0), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tasks = parser.add_subparsers(dest="task", required=True)
    task = {name: tasks.add_parser(name) for name in ("make", "scan", "score", "peers")}
    for name, each in task.items():
        each.add_argument("folder", type=Path)
        each.add_argument("genomes", nargs="*" if name == "make" else "+")
    task["make"].add_argument("--seeds", type=int, nargs="+", default=[1])
    task["scan"].add_argument("--command", default="baypass-scan", help="such as another checkout's program")
    task["scan"].add_argument("--without-causes", action="store_true", help="give only the decoys")
    task["scan"].add_argument("--config", type=json.loads, default={}, help="further keys, as JSON")
    task["peers"].add_argument("--causes-only", action="store_true", help="give LFMM2 no decoys")
    options = parser.parse_args()

    if options.task == "make":
        from benchmarks.linked.genomes import DESIGNS, make_genome  # only this task needs the simulators

        for seed in options.seeds:
            for name in options.genomes or DESIGNS:
                print(make_genome(name, seed, options.folder), flush=True)
        return
    genomes = [Path(genome).resolve() for genome in options.genomes]
    if options.task == "peers":
        print_table(peer_table(genomes, options.folder, options.causes_only))
        return
    if options.task == "scan":
        for genome in genomes:
            scan(
                genome, options.folder / genome.name, options.command, options.without_causes, options.config
            )
    print_table(scan_table(genomes, options.folder))


if __name__ == "__main__":
    main()
