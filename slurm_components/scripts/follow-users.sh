#!/bin/sh
# Has this container know the stack's users. Argument: the pod's daemon.
script=/etc/slurm-components/users.py
if command -v python3 >/dev/null && [ -e $script ]; then
    python3 -I -S $script "$1" </dev/null
else
    echo "slurm-components: no declared user is known here, for lack of python3 or of $script" >/proc/1/fd/1
fi
