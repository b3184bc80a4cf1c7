"""Kubernetes Jobs that run a script in the jail, with Slurm's commands at hand."""

from collections.abc import Iterator, Mapping
from functools import partial

from slurm_components.backends.common import mounts, pods, records
from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.backends.soperator import containers, jail
from slurm_components.model.mounts import Mount
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site

_UPPER = f"{jail.ROOT}.upper"

# The image has no users and no configuration but the jail's.
_PREPARE = f"""\
until [ -e {jail.ROOT}/etc/slurm/slurm.conf ] && [ -S /run/munge/munge.socket.2 ]; do sleep 2; done
for file in passwd group slurm; do rm -rf /etc/$file; ln -s {jail.ROOT}/etc/$file /etc/$file; done
"""
_ENTER = f"""\
mkdir -p {_UPPER}{pods.SCRIPTS} && mount --bind {pods.SCRIPTS} {_UPPER}{pods.SCRIPTS}
/opt/bin/slurm/complement_jail.sh -j {jail.ROOT} -u {_UPPER}
exec chroot {jail.ROOT} """


def _job(
    site: Site, name: str, parts: pods.Parts, scripts: str, script: str, inside: Mapping[str, Mount] | None = None
) -> Json:
    """With `inside`, the script runs in the jail and sees these mounts."""
    host = next(iter(site.login_sets.values()), site.cluster.controller)
    mounts.add(site, host, inside or {}, parts)
    for use in parts.container.get("volumeMounts", []) if inside else ():
        use["mountPath"] = _UPPER + use["mountPath"]
    parts.mount("jail", jail.source(site), jail.ROOT)
    parts.mount("munge-socket", {"emptyDir": {}}, "/run/munge")
    munge = {
        "name": "munge",
        **pods.image(site, "munge"),
        "restartPolicy": "Always",
        "resources": {"requests": containers.SIDECAR},
        "securityContext": {"privileged": True},  # its entry point mounts the key
        "volumeMounts": [parts.container["volumeMounts"][-1], {"name": "munge-key", "mountPath": "/mnt/munge-key"}],
    }
    secret = {"secretName": site.names.slurm_key, "defaultMode": 0o400}
    parts.add(pod={"initContainers": [munge], "volumes": [{"name": "munge-key", "secret": secret}]})
    command = f"{_PREPARE}{'' if inside is None else _ENTER}{script}"
    main = {"name": "script", **pods.image(site, "login_sshd"), "command": ["bash", "-ec", command]}
    if inside is not None:
        main["securityContext"] = {"privileged": True}
    return pods.job(site, name, host, main, parts, scripts)


def objects(site: Site) -> Iterator[Object]:
    yield from records.objects(site, partial(_job, site))
    if (script := site.cluster.hooks.once) is not None:
        name = site.names.of("once")
        yield config_map(site, "once-script", name, {"once": script})
        # Any change to a Job would run it again.
        body = _job(site, name, pods.Parts(), name, f"{pods.SCRIPTS}/once", site.cluster.mounts)
        yield Object("once", body, Stage.FINAL, ignore=("spec",))
