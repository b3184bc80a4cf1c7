"""How to reach and try a cluster: what its stack outputs say."""

import shlex
from collections.abc import Mapping

from slurm_components.model.inputs import Input, derive
from slurm_components.model.site import Site


def first_partition(site: Site) -> str | None:
    """The default partition, or else the first."""
    return min(site.partitions, key=lambda name: not site.partitions[name].default, default=None)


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


def _inside(site: Site, context: str | None, options: list[str], command: list[str]) -> "Input[str]":
    """A command that runs where users work, or else in slurmctld's pod."""
    if site.cluster.operator == "soperator":
        pod, command = ["login-0", "--container=sshd"], ["chroot", "/mnt/jail", *command]
    elif site.login_sets:
        pod = [f"deployment/{site.names.login_set(*next(iter(site.login_sets.items())))}", "--container=login"]
    elif site.cluster.controller.external:
        return shlex.join(command)
    else:
        pod = [site.names.controller_pod, "--container=slurmctld"]
    kubectl = ["kubectl", *([f"--context={context}"] if context else [])]
    return derive(
        lambda ns: shlex.join([*kubectl, f"--namespace={ns}", "exec", *options, *pod, "--", *command]),
        site.cluster.namespace,
    )


def first_job(site: Site, context: str | None) -> "Input[str]":
    partition = first_partition(site)
    return _inside(site, context, [], ["srun", *([f"--partition={partition}"] if partition else []), "hostname"])


def log_in(site: Site, context: str | None, addresses: Mapping[str, str | None]) -> "Input[str]":
    """SSH where root has a key and the Service an address, else kubectl."""
    for name, args in site.login_sets.items():
        if args.root_ssh_keys and (address := addresses[name]):
            return shlex.join(["ssh", f"ssh://root@{address}"])
    return _inside(site, context, ["-it"], ["bash", "-l"])
