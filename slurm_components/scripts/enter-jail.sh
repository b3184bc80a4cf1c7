#!/bin/bash
# Runs a hook in Soperator's jail, with the pod's mounts.
mkdir -p /mnt/jail.upper/etc/slurm-hooks && mount --bind /etc/slurm-hooks /mnt/jail.upper/etc/slurm-hooks
/opt/bin/slurm/complement_jail.sh -j /mnt/jail -u /mnt/jail.upper
exec chroot /mnt/jail "$@"
