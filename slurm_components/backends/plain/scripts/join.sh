#!/bin/bash
# slurmd registers its node as drained. This opens the node to jobs, and then marks the pod as started.
source "${0%/*}/node.sh"

await_node() {
    until [[ -e /run/slurm/conf/slurm.conf ]]; do sleep 0.1; done
    until read_node && [[ $state ]]; do sleep 0.3; done
}

# Slurm reads features, memory and GPUs only from a node that it does not know. Inside a reservation it keeps the node.
register_anew() {
    local deadline=$((SECONDS + 30))
    [[ $state == *DRAIN* ]] || update_node state=drain reason="$OURS replacing"
    until scontrol delete nodename="$NODE_NAME"; do
        ((SECONDS < deadline)) || { say "Slurm keeps the earlier settings of $NODE_NAME" && return; }
        sleep 1
    done
    signal_slurmd HUP
    await_node
}

await_node
others_reason=
if [[ $reason != "${OURS}starting" ]]; then
    is_drained_by_others && others_reason=$reason
    [[ $state == *DRAIN* && $comment == "$OURS "* ]] && others_reason=${comment#"$OURS "}
    register_anew
fi
if [[ $others_reason ]]; then
    say "$NODE_NAME stays drained: $others_reason"
    until update_node state=drain reason="$others_reason" || [[ $state == *INVALID_REG* ]]; do sleep 1; done
fi
while [[ $state == *INVALID_REG* ]]; do
    say "Slurm refuses $NODE_NAME: $reason"
    sleep 10
    await_node
done
if [[ ! $others_reason ]] && ! is_drained_by_others; then
    until update_node state=undrain; do sleep 1; done
fi
touch /run/slurm-components/joined
