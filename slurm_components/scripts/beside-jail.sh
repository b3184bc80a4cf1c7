#!/bin/bash
# Runs a command in Soperator's image, which has no users and no configuration but the jail's.
until [[ -e /mnt/jail/etc/slurm/slurm.conf && -S /run/munge/munge.socket.2 ]]; do sleep 2; done
for file in passwd group slurm; do
    rm -rf "/etc/${file:?}"
    ln -s "/mnt/jail/etc/$file" "/etc/$file"
done
exec "$@"
