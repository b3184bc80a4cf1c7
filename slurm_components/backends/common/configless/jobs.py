"""Kubernetes Jobs that run a script with Slurm's commands at hand."""

import shlex

from slurm_components.backends.common import pods
from slurm_components.backends.common.configless import keys
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod
from slurm_components.model.site import Site

# Slurm's commands get their credentials from sackd, which the login image has.
_RUN = """\
mkdir -p /etc/slurm /run/slurm
install -m 600 /mnt/key/slurm.key /etc/slurm/slurm.key
{prepare}
sackd -D {options} &
until [ -S /run/slurm/sack.socket ]; do kill -0 $!; sleep 0.2; done
{script}
"""


def conf_server(site: Site) -> str:
    """Where a configless daemon finds slurmctld."""
    external = site.cluster.controller.external
    return f"{external.host}:{external.port or 6817}" if external else f"{site.names.slurmctld}:6817"


def job(site: Site, name: str, args: Pod, parts: pods.Parts, config_map: str, script: str, conf: str = "") -> Json:
    """Runs `script`, with `config_map` in `pods.SCRIPTS`. Without a `conf` of its own it takes slurmctld's."""
    command = _RUN.format(
        prepare=f"printf %s {shlex.quote(conf)} >/etc/slurm/slurm.conf" if conf else "",
        options="-f /etc/slurm/slurm.conf" if conf else f"--conf-server {conf_server(site)}",
        script=script,
    )
    key = keys.slurm_key(site).reference
    items = [{"key": key["key"], "path": "slurm.key", "mode": 0o400}]
    parts.mount("slurm-key", {"secret": {"secretName": key["name"], "items": items}}, "/mnt/key", readOnly=True)
    main = {"name": "script", **pods.helper(site, args, "login"), "command": ["bash", "-ec", command]}
    return pods.job(site, name, args, main, parts, config_map)
