"""The program that slurmd runs to check its node."""

import shlex

from slurm_components.model.hooks import HealthCheck
from slurm_components.model.values import seconds_in

FILE = "health-check"
REASON = "health check:"
"""Begins the reason of a node that the check has drained."""

# Slurm kills this program after 60 seconds, and then drains nothing.
_PROGRAM = r"""#!/bin/bash
# It is listed as a prolog only since slurmctld sends workers no other kind of script.
[[ $SLURM_SCRIPT_CONTEXT == prolog* ]] && exit 0
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
own=$(mktemp -d /var/spool/slurmd/health-check.XXXXXX) || exit
trap 'rm -rf "$own"' EXIT
printf %s {script} >"$own/script" && chmod 700 "$own/script" || exit
timeout --kill-after=2 45 "$own/script" &>"$own/output"
status=$?
said=$(grep . "$own/output" | tail -n 1 | tr -d '\000-\037"' | head -c 200)
((status == 124 || status == 137)) && said="no result within 45 seconds"

record=$(timeout 5 scontrol --all show node "$SLURMD_NODENAME") || exit 0
reason=$(sed -nE 's/^ *Reason=(.*) \[[^]]*\]$/\1/p' <<<"$record")
# A node that somebody else has drained stays theirs.
[[ $reason && $reason != '{reason}'* ]] && exit 0
wanted="{reason} ${{said:-exit status $status}}"
if ((status)); then
    [[ $reason == "$wanted" ]] || timeout 5 scontrol update nodename="$SLURMD_NODENAME" state=drain reason="$wanted"
elif [[ $reason ]]; then
    timeout 5 scontrol update nodename="$SLURMD_NODENAME" state=undrain
fi
"""


def program(given: HealthCheck) -> str:
    return _PROGRAM.format(script=shlex.quote(str(given.script)), reason=REASON)


def settings(given: HealthCheck) -> dict[str, str]:
    return {
        "HealthCheckInterval": str(seconds_in(given.interval)),
        "HealthCheckProgram": f"/var/spool/slurmd/conf-cache/{FILE}",
    }
