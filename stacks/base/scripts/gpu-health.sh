#!/bin/bash
# Its last line of output becomes the reason for which the node is drained.
PATH=$PATH:/usr/local/nvidia/bin # where GKE puts the driver
export LD_LIBRARY_PATH=/usr/local/nvidia/lib64
if ! command -v nvidia-smi >/dev/null; then
    scontrol show node "$SLURMD_NODENAME" | grep -qE '^ *Gres=.*gpu(:[^:,]+)?:[1-9]' || exit 0
    [[ -e /dev/kfd ]] && exit 0 # its GPUs are AMD's
    echo "this node has GPUs, but no nvidia-smi" && exit 1
fi
errors=$(nvidia-smi --query-gpu=index,ecc.errors.uncorrected.volatile.total --format=csv,noheader) ||
    { echo "nvidia-smi fails: $errors" && exit 1; }
awk -F', ' '$2 + 0 > 0 { print "GPU " $1 " has " $2 " uncorrected ECC errors"; failed = 1 } END { exit failed }' <<<"$errors"
