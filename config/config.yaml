# The bundled example. For your own study, only `genotypes` and `populations` are needed.
# Relative paths start at the folder that you run from. The manual's page on the config has every key.

# A VCF, BCF, VCF Zarr, sync, PLINK .bed or .lfmm file, or BayPass counts; a list for one file per chromosome.
genotypes: example/counts.txt

# One row per population: `population`, `pool_size` (haploid) for Pool-Seq, and any other columns.
populations: example/populations.tsv

# Only for a counts file: the contig and position of each row.
positions: example/positions.tsv

# Only for individuals in a VCF or PLINK file: sample, then population.
# samples: samples.tsv

# Columns of `populations`. A contrast compares two groups.
covariates: [temperature]
contrasts: [habitat]

# models: [std, aux]               # all covariates in one regression; inclusion probabilities
# filters: {min_maf: 0.05}
# annotation: example/genes.gff3   # names the gene nearest to each candidate
# contig_groups: {X: [chrX]}       # gives a sex chromosome its own Ω
# all_figures: true                # PDFs for a paper, and a figure of each leading locus
# baypass_files: summaries         # the results in BayPass's layouts too
# fdr: 0.05
# seed: 1
# outdir: results

# For --profile slurm, if your site asks for them.
# slurm: {account: my_lab, partition: short}
