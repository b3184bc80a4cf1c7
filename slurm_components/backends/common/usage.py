"""How to reach and try a cluster: what its stack outputs say."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from slurm_components.model.inputs import Input, derive
from slurm_components.model.site import Site


class Shell(NamedTuple):
    """A container in which Slurm's commands work."""

    pod: str
    container: str
    wrapper: tuple[str, ...] = ()


def partition_options(site: Site) -> list[str]:
    """Those that send a job to the default partition, or else to the first."""
    name = min(site.partitions, key=lambda name: not site.partitions[name].default, default=None)
    return [f"--partition={name}"] if name else []


def small_job_options(site: Site) -> list[str]:
    return ["--output=/dev/null", "--chdir=/", "--time=1", "--mem=32M", *partition_options(site)]


def endpoints(site: Site) -> dict[str, "Input[str]"]:
    cluster, names = site.cluster, site.names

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


def state_claim(site: Site) -> "Input[str] | None":
    controller = site.cluster.controller
    if controller.external or not controller.state.persistent:
        return None
    return controller.state.claim or site.names.state_claim


def token_secret(site: Site) -> str:
    return site.names.of("rest-token")


def to_paste(site: Site, context: str | None, shell: Shell | None, command: list[str], *options: str) -> "Input[str]":
    if shell is None:
        return shlex.join(command)
    kubectl = ["kubectl", *([f"--context={context}"] if context else [])]
    rest = ["exec", *options, shell.pod, f"--container={shell.container}", "--", *shell.wrapper, *command]
    return derive(lambda namespace: shlex.join([*kubectl, f"--namespace={namespace}", *rest]), site.cluster.namespace)


def log_in(site: Site, context: str | None, shell: Shell | None, addresses: Mapping[str, str | None]) -> "Input[str]":
    """SSH where root has a key and the Service an address outside Kubernetes, else kubectl."""
    for name, args in site.login_sets.items():
        if args.root_ssh_keys and args.service_type != "ClusterIP" and (address := addresses[name]):
            return shlex.join(["ssh", f"ssh://root@{address}"])
    return to_paste(site, context, shell, ["bash", "-l"], "-it")
