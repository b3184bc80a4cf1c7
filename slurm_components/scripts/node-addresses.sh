#!/bin/bash
# A StatefulSet's pod has a DNS record only under the pod's name, but job scripts look up `scontrol show hostnames`.
export PATH=/usr/local/bin:/usr/bin:/bin
[[ $SLURM_JOB_NODELIST == *[,[]* ]] || exit 0
current=$(scontrol --oneliner show nodes "$SLURM_JOB_NODELIST" |
    sed -nE 's/^NodeName=(\S+) .*NodeAddr=([0-9.]+|\S*:\S*) NodeHostName=(\S+).*/\2 \1 \3 # Slurm/p')
exec 9</etc/hosts && flock 9
if [[ $current ]] && grep -qvxFf /etc/hosts <<<"$current"; then
    others=$(sed -E 's/^\S+//' <<<"$current" | grep -vFf - /etc/hosts) &&
        printf '%s\n' "$others" "$current" >/etc/hosts
fi
exit 0
