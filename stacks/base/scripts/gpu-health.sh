#!/bin/bash
# Its last line of output becomes the reason for which the node is drained.
command -v nvidia-smi >/dev/null || exit 0
errors=$(nvidia-smi --query-gpu=index,ecc.errors.uncorrected.volatile.total --format=csv,noheader) ||
    { echo "nvidia-smi fails: $errors" && exit 1; }
awk -F', ' '$2 + 0 > 0 { print "GPU " $1 " has " $2 " uncorrected ECC errors"; failed = 1 } END { exit failed }' <<<"$errors"
