# Run each step as a SLURM job. The workflow works out memory and time; what a site requires goes in the
# config's `slurm` section.
executor: baypass
jobs: 200
retries: 2
# NFS may hide a new file for 60 s.
latency-wait: 90
seconds-between-status-checks: 5
