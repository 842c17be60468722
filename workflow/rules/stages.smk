# One rule for each stage in baypass_core/pipeline/stages.py that is a single job, and then those in pieces.

for stage in (stage for stage in STAGES.values() if not stage.in_pieces):

    rule:
        name:
            stage.name
        input:
            inputs_of(stage),
        output:
            outputs_of(stage),
        log:
            log_of(stage.name),
        localrule: not stage.needs
        conda:
            ENVIRONMENT
        threads: threads_for(stage)
        resources:
            **resources_for(stage),
        params:
            **step(stage.name),
        message:
            "{params.why}"
        shell:
            RUN_STEP

    for name in stage.folders.split():

        # Lets the folder be a target. A rule that runs nothing deletes nothing.
        rule:
            name:
                f"{name}_folder"
            input:
                str(outputs_of(stage)[0]),
            output:
                directory(str(FOLDER.root / name)),
            localrule: True


checkpoint inputs:
    """In a module other rules may make the input files, so the plan waits for them."""
    input:
        user_files,
    output:
        touch(str(FOLDER.records / "inputs.done")),
    localrule: True


rule import_genotypes:
    input:
        piece_inputs,
    output:
        directory(str(FOLDER.part_path("{part}"))),
    log:
        log_of("import/{part}"),
    conda:
        ENVIRONMENT
    resources:
        **resources_for(STAGES["import_genotypes"]),
    params:
        **step("import_genotypes", log="import/{part}"),
    message:
        "{params.why}"
    shell:
        RUN_STEP


rule compile:
    input:
        piece_inputs,
    output:
        temp(touch(COMPILED)),
    log:
        log_of("compile"),
    localrule: True
    conda:
        ENVIRONMENT
    # The first pass claims all cores, but uses one while it compiles, and must not wait for this job.
    threads: lambda wildcards: int(workflow.local_exec and workflow.cores == 1)
    params:
        **step("compile"),
    message:
        "{params.why}"
    shell:
        RUN_STEP


checkpoint split:
    """Divide the SNPs, and the null SNPs that calibrate them, into chunks."""
    input:
        split_inputs,
    output:
        SPLIT,
    log:
        log_of("split"),
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **step("split"),
    message:
        "{params.why}"
    shell:
        RUN_STEP


rule scan_chunk:
    """Scan one chunk of the stage `scan` or `null`."""
    input:
        piece_inputs,
    output:
        directory(str(FOLDER.chunk_path("{chunk}"))),
    log:
        log_of("chunks/{chunk}"),
    conda:
        ENVIRONMENT
    threads: chunk_threads
    resources:
        **resources_for(STAGES["scan"]),
    params:
        **step("scan_chunk", log="chunks/{chunk}"),
    message:
        "{params.why}"
    shell:
        RUN_STEP


rule scan_on_dask:
    """Scan the unfinished chunks on Dask workers. They are not outputs, so a failure keeps them."""
    input:
        SPLIT,
    output:
        touch(DASK_RECEIPT),
    log:
        log_of("scan_on_dask"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: lambda wildcards: workflow.cores if workflow.local_exec else 1
    params:
        **step("scan_on_dask"),
    message:
        "{params.why}"
    shell:
        RUN_STEP
