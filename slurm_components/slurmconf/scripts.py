"""Prologs and epilogs, which lie beside slurm.conf and reach the workers with it."""

import shlex
from collections.abc import Iterator

from slurm_components.model.site import Site
from slurm_components.slurmconf import health_check, syntax

_HOOKS = {
    "prolog": "Prolog",
    "epilog": "Epilog",
    "controller_prolog": "PrologSlurmctld",
    "controller_epilog": "EpilogSlurmctld",
}

# The exporter reads one file for each GPU, with a job id on each line.
_DCGM = """\
#!/bin/sh
cd {directory} 2>/dev/null || exit 0
for gpu in $(echo "${{SLURM_JOB_GPUS:-}}" | tr , ' '); do
    {action}
done
exit 0
"""
_DCGM_ACTIONS = {
    "prolog": 'echo "$SLURM_JOB_ID" >>"$gpu"',
    "epilog": 'sed -i "/^$SLURM_JOB_ID\\$/d" "$gpu"',
}

# A StatefulSet's pod has a DNS record only under the pod's name, but job scripts look up `scontrol show hostnames`.
_NODE_ADDRESSES = r"""#!/bin/bash
export PATH=/usr/local/bin:/usr/bin:/bin
[[ $SLURM_JOB_NODELIST == *[,[]* ]] || exit 0
current=$(scontrol --oneliner show nodes "$SLURM_JOB_NODELIST" |
    sed -nE 's/^NodeName=(\S+) .*NodeAddr=([0-9.]+|\S*:\S*) NodeHostName=(\S+).*/\2 \1 \3 # Slurm/p')
exec 9</etc/hosts && flock 9
if [[ $current ]] && grep -qvxFf /etc/hosts <<<"$current"; then
    others=$(sed -E 's/^\S+//' <<<"$current" | grep -vFf - /etc/hosts) &&
        printf '%s\n' "$others" "$current" >/etc/hosts
fi
exit 0
"""


def _scripts(site: Site) -> Iterator[tuple[str, str, str]]:
    cluster = site.cluster
    if site.has_plain_workers:
        yield "prolog", "node-addresses", _NODE_ADDRESSES
    if cluster.hooks.health_check:
        yield "prolog", health_check.FILE, health_check.program(cluster.hooks.health_check)
    for hook in _HOOKS:
        for name, script in sorted(getattr(cluster.hooks, hook).items()):
            yield hook, f"{hook}-{name}", script
        if cluster.dcgm and hook in _DCGM_ACTIONS:
            script = _DCGM.format(directory=shlex.quote(cluster.dcgm.directory), action=_DCGM_ACTIONS[hook])
            yield hook, f"dcgm-{hook}", script


def files(site: Site) -> dict[str, str]:
    return {file: script for _, file, script in _scripts(site)}


def lines(site: Site) -> list[str]:
    # Slurm sends a script to configless workers only if its name has no directory.
    sent = ("prolog", "epilog") if site.conventions.is_configless else ()
    return [
        syntax.pair(_HOOKS[hook], file if hook in sent else f"/etc/slurm/{file}") for hook, file, _ in _scripts(site)
    ]
