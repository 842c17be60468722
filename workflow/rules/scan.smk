checkpoint split:
    """Divide the SNPs, and the null SNPs that calibrate them, into chunks."""
    input:
        listed("prepared", by="plan"),
    output:
        touch(f"{WORK}/requests/{{request}}.split"),
    log:
        f"{LOGS}/split/{{request}}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=step("split"),
    shell:
        RUN_STEP


rule scan_chunk:
    """Scan one chunk. Its name holds a fingerprint of all that it depends on, so it is never out of date."""
    input:
        ancient(COUNTS),
        ancient(FIT),
    output:
        directory(f"{WORK}/chunks/{{chunk}}.zarr"),
    log:
        f"{LOGS}/chunks/{{chunk}}.log",
    conda:
        ENVIRONMENT
    threads: chunk_threads
    resources:
        **resources_for("chunk"),
    params:
        command=step("scan_chunk", started=STARTED),
    shell:
        RUN_STEP


rule scan_on_dask:
    """Scan the unfinished chunks on Dask workers. They are not outputs, so a failure keeps them."""
    input:
        ancient(COUNTS),
        ancient(FIT),
    output:
        touch(f"{WORK}/chunks/{{batch}}.dask"),
    log:
        f"{LOGS}/dask/{{batch}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: lambda wildcards: workflow.cores if workflow.local_exec else 1
    params:
        command=step("scan_on_dask", started=STARTED),
    shell:
        RUN_STEP
