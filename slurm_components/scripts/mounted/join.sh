#!/bin/bash
# slurmd registers its node as drained. This opens the node to jobs, and then marks the pod as started.
source "${0%/*}/node.sh"
source "${0%/*}/supervisor.sh"

await_node() {
    until [[ -e /run/slurm/conf/slurm.conf ]]; do sleep 0.1; done
    # A node that was put away stays hidden if the new slurmd does not match it, as with other GPUs.
    until read_node --future && [[ $state && ($state != *FUTURE* || $state == *INVALID_REG*) ]]; do sleep 0.3; done
}

# While Slurm forgets the node, a like one that never runs holds its place in partitions, reservations and queued jobs.
STAND_IN=$NODE_NAME-reserved

# Puts node $2 in the place of node $1, in each reservation whose line matches $3. One of single cores would lose them.
swap_in_reservations() {
    local lines name nodes status=0
    lines=$(scontrol --oneliner show reservations) || return
    while read -r name nodes; do
        scontrol show hostnames "$nodes" | grep -qxF "$1" || continue
        scontrol update reservation="$name" nodes="+$2,-$1" || status=1
    done < <(grep -v CoreIDs= <<<"$lines" | grep -P "$3" | sed -nE 's/^ReservationName=(\S+) .* Nodes=(\S+) .*/\1 \2/p')
    return $status
}

# Prints each queued job that names node $1, with all the nodes that it names. Slurm ends such a job at the next
# reconfigure if it no longer knows one of them.
jobs_that_name() {
    local queue job nodes
    queue=$(squeue --all --noheader --states=PENDING --format='%A %n') || return
    while read -r job nodes; do
        nodes=,$(scontrol show hostnames "$nodes" | paste -sd,),
        [[ $nodes != *",$1,"* ]] || echo "$job $nodes"
    done < <(grep -E " .*${1%%[!a-zA-Z]*}" <<<"$queue" | grep -vE ' (\(null\))?$')
}

# The same in queued jobs. One that Slurm will not change, as for its new limits, keeps the node that it has.
swap_in_jobs() {
    local job nodes
    jobs_that_name "$1" | while read -r job nodes; do
        nodes=${nodes//",$1,"/",$2,"}
        scontrol update jobid="$job" reqnodelist="${nodes:1:-1}"
    done
}

# Also for a pod that died in between.
take_place_back() {
    local left
    scontrol --all --future show node "$STAND_IN" &>/dev/null || return 0
    until swap_in_reservations "$STAND_IN" "$NODE_NAME" .; do sleep 1; done
    swap_in_jobs "$STAND_IN" "$NODE_NAME"
    left=$(jobs_that_name "$STAND_IN") && [[ ! $left ]] && scontrol delete nodename="$STAND_IN"
}

field() { grep -oP "(?<!\S)$1=\K(?!\(null\))\S+" <<<"$record" | head -n 1 | sed 's/([^)]*)//g'; }

# Slurm reads features, memory and GPUs only from a node that it does not know.
register_anew() {
    local tries=0 gres partitions
    [[ $state == *DRAIN* ]] || update_node state=drain reason="$OURS replacing"
    # Where trust_at_once has not run, supervisord would take a reload in slurmd's first second for a failed start.
    is_trusted_at_once || sleep 2
    gres=$(field Gres)
    partitions=$(field AvailableFeatures | grep -oE ',in_partition_[^,]*' | tr -d '\n')
    scontrol create nodename="$STAND_IN" state=future cpus="$(field CPUTot)" realmemory="$(field RealMemory)" \
        features="$(field AvailableFeatures)" ${gres:+"gres=$gres"}
    # An active one would keep the node from being deleted. A later one that names the node would lose it.
    swap_in_reservations "$NODE_NAME" "$STAND_IN" 'State=ACTIVE|^(?!.*(ALL|PART)_NODES).*SPEC_NODES'
    swap_in_jobs "$NODE_NAME" "$STAND_IN"
    until scontrol delete nodename="$NODE_NAME"; do
        ((++tries < 35)) || { say "Slurm keeps the earlier settings of $NODE_NAME" && return; }
        # Slurm gives up the jobs of the earlier pod when slurmd registers, but not in slurmctld's first 20 seconds.
        ((tries % 10)) || signal_slurmd HUP
        sleep 1
    done
    signal_slurmd HUP
    await_node
    # The agent gave it these, and would give them again only after the stand-in has left those partitions.
    [[ ! $partitions ]] || update_node {available,active}features="$(field AvailableFeatures | sed 's/,in_partition_[^,]*//g')$partitions"
}

# Whether a canary job has passed on a worker like this one. If none has, the agent runs one, and then opens the node.
is_proved() { [[ ! ${REVISION:-} ]] || grep -qsxF -e "${REVISION##*-}" -e '*' /etc/slurm-agent/proved; }

# A reconfigure hands slurmd's output to a new process, and supervisord then closes its end of the pipe. Without another
# reader, that process dies of SIGPIPE if it logs in its first moment.
keep_reading_output() {
    local pipe
    pipe=/proc/$(pgrep --oldest --uid root --full "$SLURMD")/fd/2
    [[ ! -p $pipe || $pipe -ef /proc/1/fd/1 || $pipe -ef /proc/1/fd/2 ]] || { cat "$pipe" >/proc/1/fd/2 & }
}

await_node
keep_reading_output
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
    if is_proved; then change=(state=undrain); else change=(state=drain "reason=$OURS canary job pending"); fi
    until update_node "${change[@]}"; do sleep 1; done
fi
await_node
field NodeAddr >/run/slurm-components/address
touch /run/slurm-components/joined
command -v python3 >/dev/null || { say "this image has no python3, so nothing stops its jobs if it is cut off" && exit; }
exec python3 -I -S "${0%/*}/fence.py" "$NODE_NAME"
