#!/bin/bash
# Has slurmctld reread its files whenever the kubelet has replaced them, unless that would cost a job.
held_back=$TMPDIR/held-back TRY_AGAIN=75

version() { readlink /etc/slurm/..data; }

objection() { "${0%/*}/can-save.sh" | grep . || ! command -v python3 >/dev/null || python3 -B -m agent.gate; }

# It is kept in a file, so that a restart of this container forgets no change.
[[ -s $TMPDIR/loaded ]] || version >"$TMPDIR/loaded"
while sleep 0.2; do
    [[ $(version) != "$(<"$TMPDIR/loaded")" ]] || continue
    # A pod that stands by reads its files as it takes over.
    if current=$(version) && [[ -e /var/spool/turns/standing-by ]]; then
        echo "$current" >"$TMPDIR/loaded" && rm -f "$held_back"
        continue
    fi
    # `up` and the agent compare times in whole seconds.
    while (($(date +%s) == $(stat -c %Y /etc/slurm/..data))); do sleep 0.05; done
    current=$(version)
    said=$(objection)
    status=$?
    if [[ $(version) != "$current" ]]; then
        continue
    elif ((status == TRY_AGAIN)); then
        sleep 2
    elif [[ $said ]] || ((status)); then
        echo "$current ${said:-the container reconfigure could not try them on a copy of the queue}" | tee "$held_back"
        for _ in {1..20}; do [[ $(version) != "$current" ]] || sleep 0.5; done
    elif rm -f "$held_back" && scontrol reconfigure; then
        echo "$current" >"$TMPDIR/loaded" && echo "slurmctld has read $current"
    else
        sleep 4
    fi
done &
# Bash runs a trap only between commands. One that waits for a stopped slurmctld would hold up the next pod for a minute.
trap 'exit 0' TERM
wait $!
