#!/bin/sh
# Prints why reconfigure.sh keeps the present files from slurmctld, or nothing.
sed -n "s/^$(readlink /etc/slurm/..data) //p" /var/spool/reconfigure/held-back 2>/dev/null || true
