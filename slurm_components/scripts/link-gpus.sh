#!/bin/sh
# Gives an unprivileged pod's GPUs the names that gres.conf lists. A device keeps its machine's number inside the pod,
# so a worker may get /dev/nvidia5 and no /dev/nvidia0. slurmd waits 20 seconds for the files, so this may run beside it.
devices=$1 link=$2 count=$3

# A draining worker also reads its successor's gres.conf, and would die of a missing file.
for n in $(seq "$count" $((count + 16))); do ln -sf /dev/null "$link$n"; done
[ "$count" = 0 ] && exit 0
for _ in $(seq 10); do
    n=0
    for device in $devices; do
        [ -c "$device" ] && ln -sf "$device" "$link$n" && n=$((n + 1))
    done
    [ $n -ge "$count" ] && exit 0
    sleep 1
done
echo "found $n of $count GPUs at $devices; is the pod's container runtime set up for them?" >&2
exit 1
