#!/bin/bash
# sackd runs as Slurm's user, who cannot read a mounted Secret.
set -eu
install -d -o slurm -g slurm /run/slurm
install -D -m 600 -o slurm -g slurm /etc/slurm-key/slurm.key /etc/slurm/slurm.key
exec "$@"
