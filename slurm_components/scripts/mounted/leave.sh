#!/bin/bash
# The preStop hook: holds the pod until its jobs have ended, or with --now ends them, and then puts its node away.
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

is_cluster_destroyed() { python3 -I "${0%/*}/is_gone.py" "$SLURMCTLD_HOST"; }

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

# As on a machine that was cut off, and has come back.
has_successor() { [[ -s /run/slurm-components/address && $record != *"NodeAddr=$(</run/slurm-components/address) "* ]]; }

has_no_jobs() {
    local jobs
    jobs=$(squeue --all --noheader --states=all --nodelist="$NODE_NAME" --format=%T) &&
        ! grep -qE 'RUNNING|SUSPENDED|STOPPED|CONFIGURING|COMPLETING|SIGNALING|RESIZING|STAGE_OUT' <<<"$jobs"
}

put_away() {
    if is_drained_by_others; then
        # The node stays for the next pod. Slurm overwrites its reason if that pod has less memory or other GPUs.
        update_node comment="$OURS $reason"
    elif [[ ! -e /run/slurm-components/node-name ]]; then
        scontrol delete nodename="$NODE_NAME" # its successor may have no join.sh to open the node
    else
        # Slurm hides such a node, but keeps and accepts the jobs that need it. The agent deletes it if no worker follows.
        update_node state=future && update_node state=drain reason="$OURS stopped"
    fi
}

last_needed=$SECONDS last_step=$SECONDS
while :; do
    if ! read_node; then
        if [[ $1 == --now ]] || may_leave_unheard; then exit 0; fi
    elif [[ ! $state ]] || has_successor; then
        break
    elif [[ $state != *DRAIN* || ($reason == "$OURS"* && $reason != "$LEAVING") ]]; then
        update_node state=drain reason="$LEAVING" && continue
    elif has_no_jobs; then
        put_away
        break
    elif [[ $1 == --now && $state != *DOWN* ]]; then
        update_node state=down reason="$reason" # Slurm then requeues the jobs that allow it
    else
        last_needed=$SECONDS
        # If slurmctld has missed a job's end, it gives the job up when slurmd registers.
        if pgrep -f '^slurmstepd: \[[0-9]' >/dev/null; then
            last_step=$SECONDS
        elif ((SECONDS - last_step > 60)); then
            signal_slurmd HUP
            last_step=$SECONDS
        fi
    fi
    sleep $((SECONDS < 60 ? 1 : 5))
done
# At once, so that no reconfigure has it register again.
signal_slurmd TERM
exit 0
