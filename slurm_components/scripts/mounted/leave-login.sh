#!/bin/bash
# The preStop hook of a login pod: takes no new session, and holds the pod for its users for at most $1 seconds.
# $2 is slurmctld's host.
limit=$1 told=

is_in_use() { pgrep --exact 'sshd|sshd-session|srun|salloc' >/dev/null; }

is_cluster_destroyed() { python3 -I "${0%/*}/is_gone.py" "$1"; }

tell() {
    local terminal
    for terminal in /dev/pts/[0-9]*; do
        printf '\r\n%s\r\n' "This login pod is being replaced, and stops by $(date -ud "+$1 seconds" '+%F %R') UTC." \
            "Sessions, srun and salloc end with it; batch jobs go on. Log in again to reach a new pod." |
            timeout 1 tee "$terminal" &>/dev/null
    done
}

# Each session has a process of its own, which outlives the listener.
pkill --full '^sshd: .*\[listener\]' && sleep 0.5
while is_in_use && (((left = limit - SECONDS) > 0)); do
    # At once, every hour, and ten minutes before the end.
    due=$((left > 600 ? 1 + left / 3600 : 0))
    if [[ $due != "$told" ]]; then
        tell "$left"
        told=$due
    fi
    if is_cluster_destroyed "$2" && sleep 10 && is_cluster_destroyed "$2"; then break; fi
    sleep 2
done
# They give their allocations back, which takes the sackd that is about to stop.
pkill -HUP --exact 'srun|salloc' && sleep 3
exit 0
