#!/bin/sh
# Runs join.sh, and holds the container back meanwhile. The operator deletes a ready pod whose node Slurm does not know,
# as Slurm does not while join.sh registers the node anew.
rm -rf /run/slurm-components && mkdir /run/slurm-components || exit
export NODE_NAME="${NODE_NAME:-$(hostname)}"
echo "$NODE_NAME" >/run/slurm-components/node-name
/etc/slurm-components/join.sh </dev/null >/proc/1/fd/1 2>&1 &
timeout 30 sh -c 'until [ -e /run/slurm-components/joined ]; do sleep 0.2; done'
exit 0
