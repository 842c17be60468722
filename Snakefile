# Tells the workflow that it is not part of another.
STANDS_ALONE = True


include: "workflow/Snakefile"


# Snakemake takes its default target from this file alone.
rule default:
    input:
        rules.all.input,
