# Run each step as a SLURM job. The workflow works out memory and time; the account and partition go in the
# config's `slurm` section.
executor: slurm
jobs: 200
retries: 2
latency-wait: 60
slurm-jobname-prefix: baypass

# With sacct, a cancelled job, or any job on a cluster without accounting, is waited for for ever.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
# Lets a preempted job go back in the queue, whatever the site's default.
slurm-requeue: true
# sbatch --wrap would expand a $ in a file's name.
slurm-pass-command-as-script: true
