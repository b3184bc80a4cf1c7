#!/bin/bash
# Has slurmctld reread its files whenever the kubelet has replaced them.
trap exit TERM

version() { readlink /etc/slurm/..data; }

loaded=$(version)
while sleep 0.5; do
    [[ $(version) != "$loaded" ]] || continue
    sleep 1 # several ConfigMaps may be changing, and `up` compares times in whole seconds
    current=$(version)
    if scontrol reconfigure; then loaded=$current && echo "slurmctld has read $loaded"; else sleep 4; fi
done
