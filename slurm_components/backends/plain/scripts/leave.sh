#!/bin/bash
# The preStop hook: holds the pod until its jobs have ended, and then takes its node out of Slurm.
source "${0%/*}/node.sh"

LEAVING="$OURS the pod is stopping"
PATIENCE=120

pkill -f "${0%/*}/join.sh"
# A worker that has not fetched its configuration has not registered either.
if [[ ! -L /run/slurm/conf ]]; then
    # A start script that is process 1 ignores the kubelet's only SIGTERM, so repeat it until a daemon listens.
    if [[ /proc/1/root -ef / ]]; then
        while kill -TERM 1; do sleep 0.2; done </dev/null &>/dev/null &
    fi
    exit 0
fi
NODE_NAME=$(cat /run/slurm-components/node-name 2>/dev/null || echo "${NODE_NAME:-$HOSTNAME}")

# DNS works, and slurmctld's Service is gone.
is_cluster_destroyed() { getent hosts kubernetes.default >/dev/null && ! getent hosts "$SLURMCTLD_HOST" >/dev/null; }

# Every job has a slurmstepd on each of its nodes. A node without one still waits a while, since a slurmctld
# that comes back would send jobs to a node that left without a word.
may_leave_unheard() {
    if pgrep -x slurmstepd >/dev/null; then
        signal_slurmd 0 && last_needed=$SECONDS
    else
        signal_slurmd 0 || return 0
    fi
    ((SECONDS - last_needed > PATIENCE)) || { is_cluster_destroyed && sleep 10 && is_cluster_destroyed; }
}

has_no_jobs() {
    local jobs
    jobs=$(squeue --all --noheader --states=all --nodelist="$NODE_NAME" --format=%T) &&
        ! grep -qE 'RUNNING|SUSPENDED|STOPPED|CONFIGURING|COMPLETING|SIGNALING|RESIZING|STAGE_OUT' <<<"$jobs"
}

last_needed=$SECONDS
while :; do
    if ! read_node; then
        may_leave_unheard && exit 0
    elif [[ ! $state ]]; then
        break
    elif [[ $state != *DRAIN* || ($reason == "$OURS"* && $reason != "$LEAVING") ]]; then
        update_node state=drain reason="$LEAVING" && continue
    elif has_no_jobs; then
        if is_drained_by_others; then
            # The node stays for the next pod. Slurm overwrites its reason if that pod has less memory or other GPUs.
            update_node comment="$OURS $reason"
        else
            scontrol delete nodename="$NODE_NAME"
        fi
        break
    else
        last_needed=$SECONDS
    fi
    sleep $((SECONDS < 60 ? 1 : 5))
done
# At once, so that no reconfigure has it register again.
signal_slurmd TERM
exit 0
