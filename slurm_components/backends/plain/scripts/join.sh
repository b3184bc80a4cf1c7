#!/bin/bash
# slurmd registers its node as drained. This opens the node to jobs, and then marks the pod as started.
source "${0%/*}/node.sh"

await_node() {
    until [[ -e /run/slurm/conf/slurm.conf ]]; do sleep 0.1; done
    until read_node && [[ $state ]]; do sleep 0.3; done
}

# Slurm deletes no node of an active reservation, so a node that never runs holds its place meanwhile.
STAND_IN=$NODE_NAME-reserved

# Puts node $2 in the place of node $1, in each reservation whose line matches $3. One of single cores would lose them.
swap_in_reservations() {
    local lines name nodes status=0
    lines=$(scontrol --oneliner show reservations) || return
    while read -r name nodes; do
        scontrol show hostnames "$nodes" | grep -qxF "$1" || continue
        scontrol update reservation="$name" nodes="+$2,-$1" || status=1
    done < <(grep -v CoreIDs= <<<"$lines" | sed -nE "/$3/ s/^ReservationName=(\S+) .* Nodes=(\S+) .*/\1 \2/p")
    return $status
}

# Also for a pod that died in between.
take_place_back() {
    scontrol --all --future show node "$STAND_IN" &>/dev/null || return 0
    until swap_in_reservations "$STAND_IN" "$NODE_NAME" .; do sleep 1; done
    scontrol delete nodename="$STAND_IN"
}

# Slurm reads features, memory and GPUs only from a node that it does not know.
register_anew() {
    local deadline=$((SECONDS + 30))
    [[ $state == *DRAIN* ]] || update_node state=drain reason="$OURS replacing"
    if [[ $state == *RESERVED* ]]; then
        scontrol create nodename="$STAND_IN" state=future
        swap_in_reservations "$NODE_NAME" "$STAND_IN" State=ACTIVE
    fi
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
take_place_back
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
