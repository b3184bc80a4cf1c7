#!/bin/bash
# Prepares for sackd, which runs as Slurm's user and so cannot read a mounted Secret.
set -eu
source "${0%/*}/supervisor.sh"
copy() { [[ ! -e $1 ]] || install -D -m 600 -o slurm -g slurm "$1" "$2"; }
install -d -o slurm -g slurm /run/slurm
copy /etc/slurm-key/slurm.key /etc/slurm/slurm.key # an operator brings this one itself
copy /etc/slurm-keyring/slurm.jwks "$SLURM_SACK_JWKS"
# A directory's user gets a home at their first login. Upstream's images ask for that, but of a daemon that they lack.
grep -qs pam_mkhomedir /etc/pam.d/sshd || echo 'session optional pam_mkhomedir.so umask=0077' >>/etc/pam.d/sshd || true
trust_at_once sackd
exec "$@"
