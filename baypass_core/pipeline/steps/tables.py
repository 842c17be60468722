"""The scan, Ω and the patterns as text."""

from baypass_core.outputs.tables import write_omega, write_patterns, write_scan_table
from baypass_core.pipeline.progress import Meter
from baypass_core.pipeline.task import Task


def run(task: Task) -> None:
    scan = task.open("merge")
    with task.results() as draft, Meter("Writing the tables", scan.snps) as meter:
        write_scan_table(scan, draft / "scan.tsv.gz", meter.counting)
        write_omega(scan["omega"][:], scan["sample_id"][:].tolist(), draft / "omega.tsv")
        write_patterns(scan, draft / "patterns.tsv")
