#!/bin/sh
# Prints when slurmctld last read its files (0 if it does not answer), when they last changed, the time, and a checksum
# of each of the files that are given. Those are read first: the kubelet may swap them, and new ones must not get the old
# ones' date.
cd /etc/slurm || exit
contents=$(sha256sum -- "$@" 2>/dev/null || true)
SLURM_TIME_FORMAT=%s timeout 8 scontrol show config 2>/dev/null | sed -n 's/^BOOT_TIME *= *//p' | grep . || echo 0
if [ -e ..data ]; then stat -c %Y ..data; else stat -c %Y -- "$@" | sort -n | tail -n 1; fi
date +%s
printf %s "$contents"
