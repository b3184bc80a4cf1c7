#!/bin/bash
# Prepares for sackd, which runs as Slurm's user and so cannot read a mounted Secret.
set -eu
source "${0%/*}/supervisor.sh"
install -d -o slurm -g slurm /run/slurm
install -D -m 600 -o slurm -g slurm /etc/slurm-key/slurm.key /etc/slurm/slurm.key
trust_at_once sackd
exec "$@"
