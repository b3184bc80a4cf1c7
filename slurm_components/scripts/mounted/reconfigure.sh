#!/bin/bash
# Has slurmctld reread its files whenever the kubelet has replaced them, unless that would cost a job.
trap exit TERM
held_back=$TMPDIR/held-back

version() { readlink /etc/slurm/..data; }

objection() { "${0%/*}/can-save.sh" | grep . || python3 -B -m agent.gate; }

# It is kept in a file, so that a restart of this container forgets no change.
[[ -s $TMPDIR/loaded ]] || version >"$TMPDIR/loaded"
while sleep 0.5; do
    [[ $(version) != "$(<"$TMPDIR/loaded")" ]] || continue
    sleep 1 # several ConfigMaps may be changing, and `up` compares times in whole seconds
    current=$(version)
    said=$(objection)
    if [[ $(version) != "$current" ]]; then
        continue
    elif [[ $said ]]; then
        echo "$current $said" | tee "$held_back"
        for _ in {1..20}; do [[ $(version) != "$current" ]] || sleep 0.5; done
    elif rm -f "$held_back" && scontrol reconfigure; then
        echo "$current" >"$TMPDIR/loaded" && echo "slurmctld has read $current"
    else
        sleep 4
    fi
done
