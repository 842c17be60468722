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
# The workflow takes this as its sign to leave the terminal to the steps.
quiet: host
