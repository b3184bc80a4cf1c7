#!/bin/sh
# Runs a job with these options of sbatch, and prints its node. Until a worker has registered, Slurm refuses the job.
# It is a batch job, since slurmctld cannot call an srun back that has reached it from its own pod through its Service.
for _ in $(seq 300); do sbatch --test-only "$@" 2>/dev/null && break; sleep 1; done
job=$(sbatch --parsable "$@") || exit
while squeue -hj "$job" | grep -q .; do sleep 1; done
squeue -hj "$job" -t COMPLETED -o %N | grep . || ! scontrol show job "$job"
