#!/bin/sh
# A privileged worker sees all of its machine's GPUs and takes the lowest-numbered, so it must have been given them all.
count=$1
found=$(find /dev -maxdepth 1 -name 'nvidia[0-9]*' | wc -l)
[ "$found" -le "$count" ] && exit 0
echo "this machine has $found GPUs, and the worker only $count. Ask for all, or use 'profile: unprivileged'." >&2
exit 1
