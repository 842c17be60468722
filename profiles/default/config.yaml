# Snakemake applies this to every run from the clone, over any --profile.
__use_yte__: true
__definitions__:
  - import os, sys
  # All cores suit a laptop, but would cap a cluster's jobs at the size of its login node.
  - chosen = any(word.startswith(("--profile", "--executor", "-e", "--jobs", "-j")) for word in sys.argv)

?if not chosen and "SNAKEMAKE_PROFILE" not in os.environ:
  cores: all
scheduler: greedy
rerun-incomplete: true
# The plan decides what is out of date. Parameters count only for the protein sampler's rules.
rerun-triggers: [mtime, params]
logger: baypass
# A rule only hands its job to a process, for which it needs no Snakemake of its own.
force-use-threads: true
# The workflow locks outdir itself, in a way that outlasts no killed run.
nolock: true
# All but source-cache, which Snakemake would keep in the home folder, and fail if that is full.
shared-fs-usage: [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]
