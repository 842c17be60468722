rule merge:
    """Join the chunks, and add what takes the whole genome: p-values, XtXst and inclusion probabilities."""
    input:
        recipe("merge", after="split"),
        scanned,
        ancient(COUNTS),
        ancient(FIT),
    output:
        directory(SCAN),
    log:
        f"{LOGS}/merge.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("merge"),
    params:
        command=step("merge"),
    shell:
        RUN_STEP


rule tables:
    """Write the scan and Ω as text."""
    input:
        merged,
    output:
        f"{OUTDIR}/scan.tsv.gz",
        f"{OUTDIR}/omega.tsv",
    log:
        f"{LOGS}/tables.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("tables"),
    params:
        command=step("tables"),
    shell:
        RUN_STEP


rule baypass_files:
    """Write the results in BayPass's layouts."""
    input:
        recipe("baypass", after="split"),
        SCAN,
    output:
        directory(f"{OUTDIR}/baypass"),
    log:
        f"{LOGS}/baypass_files.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("tables"),
    params:
        command=step("baypass_files"),
    shell:
        RUN_STEP


rule findings:
    """Write the candidates, windows, figures and report."""
    input:
        recipe("findings", after="split"),
        SCAN,
    output:
        f"{OUTDIR}/report.html",
        f"{OUTDIR}/candidates.tsv",
        f"{OUTDIR}/windows.tsv",
        directory(f"{OUTDIR}/figures"),
        [f"{OUTDIR}/genetic_offset.tsv"] if config.get("future_covariates") else [],
    log:
        f"{LOGS}/findings.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("findings"),
    params:
        command=step("findings"),
    shell:
        RUN_STEP


rule finish:
    """Record what was run, and delete what is left of earlier runs."""
    input:
        recipe("run", after="split"),
        results,
    output:
        f"{OUTDIR}/provenance.json",
    log:
        f"{LOGS}/finish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=step("finish"),
    shell:
        RUN_STEP
