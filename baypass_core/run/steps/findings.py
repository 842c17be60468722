"""From a finished scan to candidates, regions, genetic offset, figures and the report."""

from pathlib import Path

from baypass_core.config.run import Config
from baypass_core.findings.findings import Findings
from baypass_core.inputs.study import read_study
from baypass_core.inputs.tables.covariates import loadings_table
from baypass_core.report.candidates import candidate_tables, genes_table, loci_table
from baypass_core.report.cautions import all_checks
from baypass_core.report.page import write_report
from baypass_core.report.tsv import write_tsv
from baypass_core.run.progress import Meter, say
from baypass_core.run.task import Task


def run(task: Task) -> None:
    """Write the tables of findings, the figures and the report."""
    with task.results() as draft, Meter("Writing the report"):
        write_findings(draft, gather(task))


def gather(task: Task) -> Findings:
    """The findings of the run that `task` belongs to."""
    # The report quotes the whole config, and any other key of it reaches this stage through the merge.
    config = Config.model_validate(task.plan["config"])
    scan, counts, fitted = map(task.open, ("merge", "counts", "fit"))
    return Findings(scan, counts, fitted, read_study(config), config)


def write_findings(outdir: Path, findings: Findings) -> None:
    """Write the tables and the report into `outdir`, and say in a line what was found."""
    write_tsv(candidate_tables(findings), outdir / "candidates.tsv")
    write_tsv(loci := loci_table(findings), outdir / "loci.tsv")
    write_tsv(findings.regions, outdir / "windows.tsv")
    if findings.config.annotation:
        write_tsv(genes_table(findings), outdir / "genes.tsv")
    if len(loadings := loadings_table(findings.study.covariate_definitions)):
        write_tsv(loadings, outdir / "loadings.tsv")
    if findings.offsets is not None:
        write_tsv(findings.offsets, outdir / "genetic_offset.tsv")
    write_report(outdir, findings, loci, checks := all_checks(findings))

    cautions = ", ".join(check.topic.lower() for check in checks if check.caution)
    found = f"Loci at a false discovery rate of {100 * findings.fdr:g}%: {loci['passes'].sum():,}"
    candidates = f"Candidate SNPs: {findings.is_candidate.sum():,}"
    say(f"{found}. {candidates}. Cautions in the report: {cautions or 'none'}.")
