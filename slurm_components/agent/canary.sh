#!/bin/bash
# The canary job. Slurm runs the prologs and epilogs around it, and it adds a step and the health check.
# shellcheck disable=SC2154 # the agent puts the variables above this
fail() {
    echo "error: canary job $SLURM_JOB_ID: $1"
    scontrol update jobid="$SLURM_JOB_ID" comment="$1"
    exit 1
}

own=/var/spool/slurmd/canary-$SLURM_JOB_ID
trap 'rm -f "$own"' EXIT
[[ ! $marker ]] || grep -qsxF "$marker" "$own" || fail "the worker has not yet read the new hooks"
srun --ntasks=1 true || fail "srun exited with status $?"
if [[ $health_check ]]; then
    printf %s "$health_check" >"$own" && chmod 700 "$own"
    said=$("$own" --report) || fail "${said:-the health check cannot run}"
fi
