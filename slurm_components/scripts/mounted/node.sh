# shellcheck shell=bash disable=SC2034,SC2120
# What join.sh and leave.sh know of this worker's node in Slurm. NODE_NAME is its name.

OURS=slurm-components:

say() { echo "$OURS $*" >&2; }

# Sets record, state, reason and comment. Fails if slurmctld does not answer. `state` is empty if it shows no such node.
read_node() {
    record=$(timeout 10 scontrol --all "$@" show node "$NODE_NAME" 2>&1) || [[ $record == "Node $NODE_NAME not found" ]] || return
    state=$(sed -nE 's/^ *State=(\S+).*/\1/p' <<<"$record")
    reason=$(sed -nE 's/^ *Reason=(.*) \[[^]]*\]$/\1/p' <<<"$record")
    [[ $state =~ DOWN|DRAIN|FAIL|FUTURE|INVALID ]] || reason='' # Slurm 25.11 may keep that of a drain that has ended
    comment=$(sed -nE 's/^ *Comment=(.*\S) *$/\1/p' <<<"$record")
}

# By its command line, since a reconfigure may change the name of its process.
SLURMD='^[^ ]*slurmd .*-Z'
signal_slurmd() { pkill "-$1" --uid root --full "$SLURMD"; }

update_node() { scontrol update nodename="$NODE_NAME" "$@"; }

# By an administrator, a health check or a failed prolog. Slurm itself drains a node that it finds invalid.
is_drained_by_others() {
    [[ $state == *DRAIN* && $state != *INVALID_REG* && $reason != "$OURS"* && $reason != slurm-operator:* ]]
}
