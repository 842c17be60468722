"""One chunk of real or null SNPs as a job of its own."""

from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.outdir.folder import Chunk, read_json
from baypass_core.pipeline.chunks import compute
from baypass_core.pipeline.progress import Meter, say
from baypass_core.pipeline.task import Task


def run(task: Task, chunk: str) -> None:
    piece, split = Chunk.named(chunk), read_json(task.folder.split_path)
    each = split["seconds_each"].get(piece.stage, 0)
    with announcing_compilation(say), Meter("Scanning", split["seconds"], piece.snps * each) as meter:
        compute(task.folder, piece, task.threads, lambda snps: meter.advance(snps * each))
