checkpoint plan:
    """Check the config and the tables, and write each stage's recipe."""
    input:
        user_files,
    output:
        touch(f"{WORK}/requests/{{request}}.plan"),
    log:
        f"{LOGS}/plan/{{request}}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=step(
            "plan",
            settings=config,
            config_files=workflow.configfiles,
            disturbed=lambda: list(disturbed_stores()),
            local=lambda: workflow.local_exec,
        ),
    shell:
        RUN_STEP


rule import_genotypes:
    """Read and filter one file of genotypes."""
    input:
        ancient(recipe("import")),
    output:
        directory(f"{WORK}/parts/{{part}}.zarr"),
    log:
        f"{LOGS}/import/{{part}}.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("import"),
    params:
        command=step("import_genotypes"),
    shell:
        RUN_STEP


rule counts:
    """Join the files into one store."""
    input:
        recipe("import"),
        listed("parts", by="plan"),
    output:
        directory(COUNTS),
    log:
        f"{LOGS}/counts.log",
    conda:
        ENVIRONMENT
    resources:
        **resources_for("counts"),
    params:
        command=step("counts"),
    shell:
        RUN_STEP


# Its counts must not be `ancient`: while they are being made again, Snakemake would not look at the recipe.
rule fit:
    """The first pass: estimate Ω and the prior of π."""
    input:
        recipe("fit"),
        COUNTS,
    output:
        directory(FIT),
    log:
        f"{LOGS}/fit.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: need("fit", "threads")
    resources:
        **resources_for("fit"),
    params:
        command=step("fit"),
    shell:
        RUN_STEP


rule joint_inclusion:
    """Estimate the joint AUX model's inclusion rates, which the chunks share as they share Ω."""
    input:
        recipe("joint"),
        COUNTS,
        FIT,
    output:
        directory(f"{WORK}/joint.zarr"),
    log:
        f"{LOGS}/joint_inclusion.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: need("joint", "threads")
    resources:
        **resources_for("joint"),
    params:
        command=step("joint_inclusion"),
    shell:
        RUN_STEP
