#!/bin/bash
# Names the worker, and runs the rest of the command line with join.sh beside it.
set -eu
source "${0%/*}/supervisor.sh"

# NODE_NAME_FORMAT is for printf, or empty where the node is named after its machine.
# shellcheck disable=SC2059
if [[ $NODE_NAME_FORMAT ]]; then printf -v NODE_NAME "$NODE_NAME_FORMAT" "$POD_INDEX"; else NODE_NAME=${MACHINE%%.*}; fi
export NODE_NAME SLURMD_OPTIONS="-N $NODE_NAME ${SLURMD_OPTIONS:-}"
# pam_slurm_adopt would look for the jobs of a node that is named after the pod.
export PAM_SLURM_ADOPT_OPTIONS="${PAM_SLURM_ADOPT_OPTIONS:-action_adopt_failure=deny action_generic_failure=deny} nodename=$NODE_NAME"
mkdir -p /run/slurm-components /var/log/slurm
echo "$NODE_NAME" >/run/slurm-components/node-name
# slurmstepd logs only here. The price is that slurmd's own lines appear twice.
ln -sf /proc/$$/fd/1 /var/log/slurm/slurmd.log
trust_at_once slurmd
if grep -qsx CgroupPlugin=disabled /etc/slurm-profile/cgroup.conf; then SLURMD_OPTIONS+=" -d ${0%/*}/slurmstepd.sh"; fi
IS_TRUSTED_AT_ONCE=yes "${0%/*}/join.sh" &
exec "$@"
