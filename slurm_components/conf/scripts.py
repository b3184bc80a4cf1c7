"""Prologs and epilogs, which lie beside slurm.conf and reach the workers with it."""

import shlex
from collections.abc import Iterator

from slurm_components.conf import syntax
from slurm_components.model.site import Site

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


def _scripts(site: Site) -> Iterator[tuple[str, str, str]]:
    cluster = site.cluster
    for hook in _HOOKS:
        for name, script in sorted(getattr(cluster.hooks, hook).items()):
            yield hook, f"{hook}-{name}", script
        if cluster.dcgm and hook in _DCGM_ACTIONS:
            script = _DCGM.format(directory=shlex.quote(cluster.dcgm.directory), action=_DCGM_ACTIONS[hook])
            yield hook, f"dcgm-{hook}", script


def files(site: Site) -> dict[str, str]:
    return {file: script for _, file, script in _scripts(site)}


def lines(site: Site) -> list[str]:
    # Slurm sends a script to Slinky's configless workers only if its name has no directory.
    sent = ("prolog", "epilog") if site.cluster.operator == "slinky" else ()
    return [
        syntax.pair(_HOOKS[hook], file if hook in sent else f"/etc/slurm/{file}") for hook, file, _ in _scripts(site)
    ]
