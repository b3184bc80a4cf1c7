#!/bin/sh
# Has a second slurmctld enter the cluster in slurmdbd. Arguments: its slurm.conf, the real state, and the cluster.
# It runs beside the real one, with a port, a state and a process id file of its own, and no socket for commands.
conf=$1 state=$2 cluster=$3
[ -e "$state/clustername" ] || exit 0
own=$(mktemp -d /run/register.XXXXXX) && cd "$own" && cp "$state/clustername" . || exit
ln -s /etc/slurm/slurm.jwks /etc/slurm/slurm.key . || exit
trap 'kill -KILL $! 2>/dev/null; rm -rf "$own"' EXIT
printf '%sStateSaveLocation=%s\nSlurmctldPidFile=%s/pid\n' "$conf" "$own" "$own" >slurm.conf
export SLURM_CONF="$own/slurm.conf"
is_entered() {
    found=$(timeout 10 sacctmgr --noheader --parsable2 show cluster "$cluster" format=cluster) || exit
    [ "$found" ]
}
is_entered && exit 0
slurmctld -D -i >log 2>&1 &
for _ in $(seq 50); do sleep 0.2 && is_entered && exit 0; done
tail -n 3 log && exit 1
