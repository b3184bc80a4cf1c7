#!/bin/bash
# Runs the unproved hooks of one kind for a canary job, and those in force for every other job.
# Each list has two words for a hook: its name and its script, or else its path and nothing.
# shellcheck disable=SC2154 # the agent puts the variables above this
tool() { PATH=/usr/local/bin:/usr/bin:/bin command "$@"; } # the hooks get the PATH that Slurm gives them

run_script() {
    local own status
    own=$(tool mktemp -d -p /var/spool/slurmd 2>/dev/null || tool mktemp -d -p /tmp) || return
    printf %s "$2" >"$own/$1" && tool chmod 700 "$own/$1" && "$own/$1"
    status=$?
    tool rm -rf "$own"
    return $status
}

# As Slurm does with a pattern: in reverse order, and failing if nothing matches.
run_path() {
    local programs program
    mapfile -t programs < <(compgen -G "$1" | tool sort -r)
    for program in "${programs[@]:-$1}"; do "$program" || return; done
}

if [[ ${SLURM_JOB_PARTITION:-} == "$canary"* ]]; then set -- "${unproved[@]}"; else set -- "${in_force[@]}"; fi
while (($#)); do
    if [[ $2 ]]; then run_script "$1" "$2"; else run_path "$1"; fi
    status=$?
    if ((status)); then
        [[ ${SLURM_JOB_PARTITION:-} != "$canary"* ]] ||
            tool timeout 5 scontrol update jobid="$SLURM_JOB_ID" comment="$key $1 exited with status $status" >&2
        exit $status
    fi
    shift 2
done
