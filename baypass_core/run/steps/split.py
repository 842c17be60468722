"""Dividing the SNPs into chunks, by how many the import kept and how long a few of them take to scan."""

import math
import re
import time

from baypass_core.errors import InputError
from baypass_core.model.parameters import spread
from baypass_core.run import sizing
from baypass_core.run.outdir import Chunk, write_json
from baypass_core.run.progress import duration, say
from baypass_core.run.sizing import GROUP_SNPS
from baypass_core.run.stages import STAGES, step_module
from baypass_core.run.steps.null import null_totals
from baypass_core.run.steps.scan_chunk import chunk_fingerprint
from baypass_core.run.task import Task
from baypass_core.stores.arguments import batches

# Timing takes a few seconds, so a stage that is guessed to take less CPU time than this goes untimed.
UNTIMED_SECONDS = 10
# A timed batch is meant to take this long. With fewer SNPs, most vector lanes would be idle.
TIMED_SECONDS, LEAST_TIMED_SNPS = 0.5, 128


def run(task: Task, timed: bool = True) -> None:
    """Write work/split.json. Unless `timed`, the time that a SNP takes is only guessed."""
    folder, chunks, left, seconds_each = task.folder, [], [], {}
    for stage in filter(task.recipe["after"].__contains__, ("scan", "null")):
        scan = Task(folder, stage)
        total, digest = _total(scan), chunk_fingerprint(scan)
        found = [Chunk.named(path.stem) for path in folder.work.glob(f"chunks/{stage}-{digest}-*.zarr")]
        gaps, finished = _gaps(found, total)
        chunks += finished
        if gaps:
            seconds_each[stage] = _seconds_each(scan, total, timed)
            size = _size(scan, total, seconds_each[stage])
            starts = [(start, gap.stop) for gap in gaps for start in gap[::size]]
            left += [Chunk(stage, digest, start, min(start + size, stop)) for start, stop in starts]

    seconds = [chunk.snps * seconds_each[chunk.stage] for chunk in left]
    names = [chunk.name for chunk in sorted(chunks + left)]
    timing = {"seconds_each": seconds_each, "seconds": sum(seconds), "longest": max(seconds, default=0)}
    write_json(folder.split_path, {"fingerprint": task.fingerprint, "chunks": names} | timing)
    if left:
        real, null = task.open("counts").snps, sum(one.snps for one in chunks + left if one.stage == "null")
        cost = f". The whole run takes roughly {duration(sum(seconds) + _other_seconds(task))} of CPU time"
        cost = "" if task.plan["workload"]["gpu"] else cost
        say(f"{real:,} SNPs and {null:,} null SNPs: {len(left)} of {len(names)} chunks to scan{cost}")


def _other_seconds(task: Task) -> float:
    """The CPU time that the run has taken so far, and what the stages after the scan are expected to take."""
    work = sizing.Workload.so_far(task.folder, task.plan)
    later = (STAGES[name].needs for name in task.plan["stale"] if "scan" in STAGES[name].ancestors)
    spent = re.findall(r"\d+\.\d", task.folder.seconds_path.read_text())
    return sum(map(float, spent)) + sum(needs(work).seconds for needs in later if needs)


def _total(task: Task) -> int:
    counts = task.open("counts")
    return counts.snps if task.name == "scan" else sum(null_totals(counts, task.open("fit"), task.settings))


def _gaps(found: list[Chunk], total: int) -> tuple[list[range], list[Chunk]]:
    """The SNPs that are left to scan, and the finished chunks to keep, whatever their sizes."""
    gaps, kept, reached = [], [], 0
    for chunk in sorted(found, key=lambda chunk: (chunk.start, -chunk.stop)):
        if chunk.start >= reached:
            gaps.append(range(reached, chunk.start))
            kept.append(chunk)
            reached = chunk.stop
    return [gap for gap in (*gaps, range(reached, total)) if gap], kept


def _size(task: Task, total: int, seconds_each: float) -> int:
    given = task.plan["config"]["chunk_size"] if task.name == "scan" else None
    if given and total > given * sizing.MAX_CHUNKS:
        raise InputError(
            f"chunk_size {given} would cut {total:,} SNPs into more than {sizing.MAX_CHUNKS:,} jobs. "
            "Raise it, or leave it out"
        )
    return given or sizing.chunk_size(total, seconds_each)


def _seconds_each(task: Task, total: int, timed: bool) -> float:
    """The CPU time of one SNP: a guess for a small study, and otherwise from SNPs spread over the genome."""
    work = sizing.Workload(**task.plan["workload"])
    if work.gpu:
        return work.populations / sizing.GPU_COUNTS_PER_SECOND
    guess = work.chain_seconds * (1 + work.tests * (0.1 + work.further_models))
    if not timed or total * guess < UNTIMED_SECONDS:
        return guess

    def clocked(snps: int) -> float:
        start = time.process_time()
        step_module(task.name).results(task, spread(total, snps) if task.name == "scan" else slice(0, snps))
        return time.process_time() - start

    most = next(batches(task.open("counts"), task.settings, 0, total)).stop
    snps = min(max(round(TIMED_SECONDS / guess), LEAST_TIMED_SNPS), most)
    clocked(1)  # loads the kernels
    if task.name == "null":  # They are drawn in whole groups, however few are asked for.
        snps = min(GROUP_SNPS * math.ceil(snps / GROUP_SNPS), total)
        return clocked(snps) / snps
    # What the further SNPs add, which leaves out reading all over the store. The bound is against noise.
    fewer, seconds = clocked(snps // 4 + 1), clocked(snps)
    return max((seconds - fewer) / 0.75, seconds / 2) / snps
