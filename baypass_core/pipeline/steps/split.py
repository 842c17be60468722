"""Dividing the SNPs into chunks, once the import has shown how many there are."""

import time

from baypass_core.errors import InputError
from baypass_core.pipeline import sizing
from baypass_core.pipeline.folder import Chunk, Folder, fingerprint
from baypass_core.pipeline.null_snps import null_snps
from baypass_core.pipeline.progress import duration, say


def split(folder: Folder, threads: int, request: str) -> None:
    plan, run = folder.decision("plan"), folder.recipe("run")["config"]
    work = sizing.Workload(**plan["workload"])
    snps = folder.open("import", folder.recipe("merge")).snps
    nulls = run["null_snps"] or null_snps(snps)

    size = run["chunk_size"] or sizing.chunk_size(snps, work)
    if snps > size * sizing.MAX_CHUNKS:
        raise InputError(
            f"chunk_size {size} would cut {snps:,} SNPs into more than {sizing.MAX_CHUNKS:,} jobs. "
            "Raise it, or leave it out"
        )
    chunks = [] if run["sampler"] == "paper" else _cut(folder, "scan", snps, size)
    chunks += _cut(folder, "null", nulls, sizing.chunk_size(nulls, work))

    paths = [folder.relative(folder.chunk_path(chunk)) for chunk in chunks]
    folder.decide(
        "split",
        request=request,
        time=time.time(),
        null_snps=nulls,
        chunks=paths,
        dask_receipt=[f"work/chunks/{fingerprint(paths)}.dask"],
        results=plan["results"],
        needs=sizing.after_split(snps, [chunk.snps for chunk in chunks], work),
    )
    left = [chunk for chunk in chunks if not folder.chunk_path(chunk).exists()]
    if left:
        seconds = sum(chunk.snps for chunk in left) * work.seconds
        cost = "" if work.gpu else f", roughly {duration(seconds)} of CPU time"
        say(f"{snps:,} SNPs and {nulls:,} null SNPs: {len(left)} of {len(chunks)} chunks to scan{cost}")


def _cut(folder: Folder, stage: str, snps: int, size: int) -> list[Chunk]:
    digest = folder.chunk_fingerprint(folder.recipe(stage))
    return [Chunk(stage, digest, start, min(start + size, snps)) for start in range(0, snps, size)]
