#!/bin/bash
# Runs the stack's script, and drains the node for as long as that fails. With --report it only says why it fails.
# It is listed as a prolog only since slurmctld sends workers no other kind of script.
[[ $1 != --report && $SLURM_SCRIPT_CONTEXT == prolog* ]] && exit 0
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
own=$(mktemp -d /var/spool/slurmd/health-check.XXXXXX) || exit
trap 'rm -rf "$own"' EXIT
printf %s "${script:?}" >"$own/script" && chmod 700 "$own/script" || exit
# Slurm kills this program after 60 seconds, and then drains nothing.
timeout --kill-after=2 45 "$own/script" &>"$own/output"
status=$?
said=$(grep . "$own/output" | tail -n 1 | tr -d '\000-\037"' | head -c 200)
((status == 124 || status == 137)) && said="no result within 45 seconds"
wanted="health check: ${said:-exit status $status}"
if [[ $1 == --report ]]; then
    echo "$wanted"
    exit $status
fi

record=$(timeout 5 scontrol --all show node "$SLURMD_NODENAME") || exit 0
reason=$(sed -nE 's/^ *Reason=(.*) \[[^]]*\]$/\1/p' <<<"$record")
grep -qE '^ *State=\S*(DOWN|DRAIN|FAIL)' <<<"$record" || reason='' # Slurm 25.11 may keep that of a drain that has ended
# A node that somebody else has drained stays theirs.
[[ $reason && $reason != 'health check:'* ]] && exit 0
if ((status)); then
    [[ $reason == "$wanted" ]] || timeout 5 scontrol update nodename="$SLURMD_NODENAME" state=drain reason="$wanted"
elif [[ $reason ]]; then
    timeout 5 scontrol update nodename="$SLURMD_NODENAME" state=undrain
fi
