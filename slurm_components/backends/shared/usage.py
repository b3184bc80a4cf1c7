"""How to reach and try a cluster: what its stack outputs say."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from slurm_components.model.inputs import Input, derive
from slurm_components.model.stack import Stack


class Shell(NamedTuple):
    """A container in which Slurm's commands work."""

    pod: str
    container: str
    wrapper: tuple[str, ...] = ()


class HostKey(NamedTuple):
    hosts: list[str]
    """Names or patterns inside Kubernetes."""
    secret: Mapping[str, str]
    """The `name` and the `key` under which a Secret has its private or its public half."""
    login_set: str = ""
    """Whose address has it too."""


def partition_options(stack: Stack) -> list[str]:
    """Those that send a job to the default partition, or else to the first."""
    name = min(stack.partitions, key=lambda name: not stack.partitions[name].default, default=None)
    return [f"--partition={name}"] if name else []


def small_job_options(stack: Stack) -> list[str]:
    return ["--output=/dev/null", "--chdir=/", "--time=1", "--mem=32M", *partition_options(stack)]


def endpoints(stack: Stack) -> dict[str, "Input[str]"]:
    cluster, names = stack.cluster, stack.names

    def inside(service: str, port: int, scheme: str = "") -> "Input[str]":
        return derive(lambda namespace: f"{scheme}{service}.{namespace}.svc:{port}", cluster.namespace)

    found = {"slurmrestd": inside(names.slurmrestd, 6820, "http://")}
    daemons = (
        ("slurmctld", cluster.controller, names.slurmctld, 6817),
        ("slurmdbd", cluster.accounting, names.slurmdbd, 6819),
    )
    for daemon, args, service, port in daemons:
        if args:
            found[daemon] = (
                f"{args.external.host}:{args.external.port or port}" if args.external else inside(service, port)
            )
    return found


def state_claim(stack: Stack) -> "Input[str] | None":
    controller = stack.cluster.controller
    if controller.external or not controller.state.persistent:
        return None
    return controller.state.claim or stack.names.state_claim


def token_secret(stack: Stack) -> str:
    return stack.names.of("rest-token")


def to_paste(stack: Stack, context: str | None, shell: Shell | None, command: list[str], *options: str) -> "Input[str]":
    if shell is None:
        return shlex.join(command)
    kubectl = ["kubectl", *([f"--context={context}"] if context else [])]
    rest = ["exec", *options, shell.pod, f"--container={shell.container}", "--", *shell.wrapper, *command]
    return derive(lambda namespace: shlex.join([*kubectl, f"--namespace={namespace}", *rest]), stack.cluster.namespace)


def log_in(stack: Stack, context: str | None, shell: Shell | None, addresses: Mapping[str, str | None]) -> "Input[str]":
    """SSH where root has a key and the Service an address outside Kubernetes, else kubectl."""
    for name, args in stack.login_sets.items():
        if args.root_ssh_keys and args.service_type != "ClusterIP" and (address := addresses[name]):
            return shlex.join(["ssh", f"ssh://root@{address}"])
    return to_paste(stack, context, shell, ["bash", "-l"], "-it")
