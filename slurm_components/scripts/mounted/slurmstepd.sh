#!/bin/sh
# An unprivileged worker starts each step through this. It makes up for two things that cgroups would do.
if ! command -v python3 >/dev/null; then
    echo "slurm-components: this image has no python3, so nothing limits a job's memory" >/proc/1/fd/1
    exec slurmstepd "$@"
fi
setsid --fork flock --nonblock /run/slurm-components/memory-guard python3 -I "${0%/*}/memory_guard.py" \
    </dev/null >/proc/1/fd/1 2>&1
exec python3 -I -S "${0%/*}/keep_orphans.py" "$(command -v slurmstepd)" "$@"
