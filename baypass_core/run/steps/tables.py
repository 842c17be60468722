"""The scan, Ω, pairwise Fst and the patterns as text."""

from baypass_core.report.tables import write_matrix, write_patterns, write_scan_table
from baypass_core.run.progress import Meter
from baypass_core.run.task import Task
from baypass_core.stores.groups import groups_of


def run(task: Task) -> None:
    """Write scan.tsv.gz and the tables of populations."""
    scan = task.open("merge")
    with task.results() as draft, Meter("Writing the tables", scan.snps) as meter:
        write_scan_table(scan, draft / "scan.tsv.gz", meter.counting)
        populations = scan["sample_id"][:].tolist()
        write_matrix(scan["omega"][:], populations, draft / "omega.tsv")
        for group in filter(lambda group: group.name, groups_of(scan)):
            write_matrix(group.omega, populations, draft / group.file_name)
        write_matrix(scan["pairwise_fst"][:], populations, draft / "fst.tsv")
        write_patterns(scan, draft / "patterns.tsv")
