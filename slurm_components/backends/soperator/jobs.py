"""The pods that are no daemons, and have Slurm's commands at hand: the agent, and Jobs."""

from collections.abc import Iterator, Sequence

from slurm_components import scripts
from slurm_components.backends.shared import agent, mounts, pods
from slurm_components.backends.shared.objects import Object, Stage, config_map
from slurm_components.backends.soperator import containers, jail
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

_UPPER = f"{jail.ROOT}.upper"


def _container(stack: Stack, parts: pods.Parts, command: Sequence[str]) -> Json:
    parts.mount("jail", jail.source(stack), jail.ROOT)
    parts.mount("munge-socket", {"emptyDir": {}}, "/run/munge")
    munge = {
        "name": "munge",
        **pods.image(stack, "munge"),
        "restartPolicy": "Always",
        "resources": {"requests": containers.SIDECAR},
        "securityContext": {"privileged": True},  # its entry point mounts the key
        "volumeMounts": [parts.container["volumeMounts"][-1], {"name": "munge-key", "mountPath": "/mnt/munge-key"}],
    }
    secret = {"secretName": stack.names.slurm_key, "defaultMode": 0o400}
    parts.add(pod={"initContainers": [munge], "volumes": [{"name": "munge-key", "secret": secret}]})
    return {**pods.image(stack, "login_sshd"), "command": scripts.command("bash", "beside-jail.sh", *command)}


def _once(stack: Stack, name: str) -> Json:
    """It runs in the jail, and sees the cluster's mounts."""
    host, parts = next(iter(stack.login_sets.values()), stack.cluster.controller), pods.Parts()
    mounts.add(stack, host, stack.cluster.mounts, parts)
    for use in parts.container.get("volumeMounts", []):
        use["mountPath"] = _UPPER + use["mountPath"]
    command = ["bash", "-ec", scripts.code("enter-jail.sh"), "-", f"{pods.SCRIPTS}/once"]
    main = {"name": "script", **_container(stack, parts, command), "securityContext": {"privileged": True}}
    return pods.job(stack, name, host, main, parts, name)


def objects(stack: Stack) -> Iterator[Object]:
    parts = pods.Parts()
    yield from agent.objects(stack, _container(stack, parts, agent.command(stack)), parts)
    if (script := stack.cluster.hooks.once) is not None:
        name = stack.names.of("once")
        yield config_map(stack, "once-script", name, {"once": script})
        # Any change to a Job would run it again.
        yield Object("once", _once(stack, name), Stage.FINAL, ignore=("spec",))
