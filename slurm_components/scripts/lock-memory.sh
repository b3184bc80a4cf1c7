#!/bin/sh
# RDMA and NCCL pin far more memory than a container runtime allows. The container's first process comes first in the
# list, so a process that is missed has inherited the new limit. Without privilege, the runtime's hard limit is the most.
most=$(awk '/locked memory/ { print $5 }' /proc/self/limits)
for process in /proc/[0-9]*; do
    [ "$(stat -Lc %d:%i "$process/root")" = "$(stat -c %d:%i /)" ] || continue
    prlimit --pid "${process#/proc/}" --memlock=unlimited || prlimit --pid "${process#/proc/}" --memlock="$most"
done 2>/dev/null
exit 0
