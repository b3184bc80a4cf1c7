#!/bin/bash
# Runs a command beside sackd, from which Slurm's commands get their credentials.
# Arguments: a slurm.conf, or else nothing and slurmctld's address; then the command.
conf=$1 options=(--conf-server "$2")
shift 2
mkdir -p /etc/slurm /run/slurm
install -m 600 /mnt/key/slurm.key /etc/slurm/slurm.key
if [[ $conf ]]; then
    printf %s "$conf" >/etc/slurm/slurm.conf
    options=(-f /etc/slurm/slurm.conf)
fi
(sackd -D "${options[@]}" || kill $$) &
until [[ -S /run/slurm/sack.socket ]]; do
    kill -0 $!
    sleep 0.1
done
exec "$@"
