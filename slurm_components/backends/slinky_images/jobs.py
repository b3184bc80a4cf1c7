"""The pods that are no daemons, and have Slurm's commands at hand: the agent, and Jobs."""

from collections.abc import Iterator, Sequence

from slurm_components import scripts
from slurm_components.backends.shared import agent, pods
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.slinky_images import conventions, keyring, keys
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing, syntax

_OF_CLIENTS = ("authinfo", "communicationparameters", "hashplugin", "messagetimeout", "tcptimeout")


def conf_server(stack: Stack) -> str:
    """Where a configless daemon finds slurmctld."""
    external = stack.cluster.controller.external
    return f"{external.host}:{external.port or 6817}" if external else f"{stack.names.slurmctld}:6817"


def slurmctld_host(stack: Stack) -> str:
    return conf_server(stack).rpartition(":")[0]


def client_settings(stack: Stack) -> dict[str, str]:
    """The least of slurm.conf with which a client reaches slurmdbd, if there is one."""
    settings = {
        "ClusterName": stack.names.cluster_name,
        "SlurmUser": "slurm",
        "AuthType": "auth/slurm",
        "CredType": "cred/slurm",
    }
    if not (args := stack.cluster.accounting):
        return settings
    return settings | {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": args.external.host if args.external else stack.names.slurmdbd,
        "AccountingStoragePort": str((args.external and args.external.port) or 6819),
    }


def _container(stack: Stack, args: Pod, parts: pods.Parts, command: Sequence[str], conf: str = "") -> Json:
    """Without a `conf` of its own it takes slurmctld's."""
    key = keys.slurm_key(stack).reference
    items = [{"key": key["key"], "path": "slurm.key", "mode": 0o400}]
    parts.mount("slurm-key", {"secret": {"secretName": key["name"], "items": items}}, "/mnt/key", readOnly=True)
    keyring.add(stack, parts)
    wrapped = scripts.command("bash", "with-sackd.sh", conf, conf_server(stack), *command)
    return {**pods.helper(stack, args, "login"), "command": wrapped}


def job(stack: Stack, name: str, args: Pod, parts: pods.Parts, config_map: str, script: str) -> Json:
    """Runs `script`, with `config_map` in `pods.SCRIPTS`."""
    return pods.job(
        stack, name, args, {"name": "script", **_container(stack, args, parts, [script])}, parts, config_map
    )


def agent_objects(stack: Stack, renews_token: bool) -> Iterator[Object]:
    """It has a slurm.conf of its own, so that it runs before slurmctld does, and whatever is wrong with that one's."""
    host, _, port = conf_server(stack).rpartition(":")
    own = {"AuthInfo": conventions.auth_settings(stack)["AuthInfo"], "SlurmctldHost": host, "SlurmctldPort": port}
    given = {key: value for key, value in parsing.given_settings(stack.cluster).items() if key.lower() in _OF_CLIENTS}
    conf = syntax.text(syntax.each_on_a_line(syntax.overlay(client_settings(stack) | own, given, ["AuthInfo"])))
    parts = pods.Parts()
    container = _container(stack, stack.cluster.controller, parts, agent.command(stack), conf)
    return agent.objects(stack, container, parts, renews_token)
