#!/bin/bash
# Names the worker, and runs the rest of the command line with join.sh beside it.
set -eu
source "${0%/*}/supervisor.sh"

# NODE_NAME_FORMAT is one format for printf, or runs of names, each as FORMAT:FIRST:COUNT.
# shellcheck disable=SC2059
numbered_node() {
    local index=$POD_INDEX run pattern first count
    for run in $NODE_NAME_FORMAT; do
        IFS=: read -r pattern first count <<<"$run"
        ((index >= ${count:=$((index + 1))})) || { printf -- "$pattern" $((first + index)) && return; }
        index=$((index - count))
    done
    echo "This NodeSet has more workers than node_names. Add names, or lower its replicas." >&2
    return 1
}

if [[ $NODE_NAME_FORMAT ]]; then NODE_NAME=$(numbered_node); else NODE_NAME=${MACHINE%%.*}; fi
export NODE_NAME SLURMD_OPTIONS="-N $NODE_NAME ${SLURMD_OPTIONS:-}"
# pam_slurm_adopt would look for the jobs of a node that is named after the pod.
export PAM_SLURM_ADOPT_OPTIONS="${PAM_SLURM_ADOPT_OPTIONS:-action_adopt_failure=deny action_generic_failure=deny} nodename=$NODE_NAME"
mkdir -p /run/slurm-components /var/log/slurm
echo "$NODE_NAME" >/run/slurm-components/node-name
# slurmstepd logs only here. The price is that slurmd's own lines appear twice.
ln -sf /proc/$$/fd/1 /var/log/slurm/slurmd.log
trust_at_once slurmd
stop_together
if grep -qsx CgroupPlugin=disabled /etc/slurm-profile/cgroup.conf; then SLURMD_OPTIONS+=" -d ${0%/*}/slurmstepd.sh"; fi
"${0%/*}/join.sh" &
exec "$@"
