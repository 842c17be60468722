# Every rule that runs a step, from `steps()`, and the rules that only wait or choose.

for step in steps():

    rule:
        name:
            step.name
        input:
            step.inputs,
        output:
            step.outputs,
        log:
            log_of(step.log),
        # It takes longest of the last jobs, which run side by side.
        priority: int(step.name == "findings")
        localrule: not step.resources
        conda:
            ENVIRONMENT
        threads: step.threads
        resources:
            **step.resources,
        params:
            **parameters(step.name, step.log),
        message:
            "{params.why}"
        run:
            if not WORKER.takes(*params.job):
                shell("{params.command}")


for name, stage, outputs in targets():

    # A rule that runs nothing deletes nothing.
    rule:
        name:
            name
        input:
            marker_of(stage),
        output:
            outputs,
        localrule: True
        threads: 0


checkpoint inputs:
    """In a module other rules may make the input files, so the plan waits for them."""
    input:
        user_files,
    output:
        touch(str(FOLDER.records / "inputs.done")),
    localrule: True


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
        **parameters("split", "split"),
    message:
        "{params.why}"
    run:
        if not WORKER.takes(*params.job):
            shell("{params.command}")
