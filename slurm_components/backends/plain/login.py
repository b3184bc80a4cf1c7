"""Login sets."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky_images import (
    daemons,
    jobs,
    keys,
    logins,
    network,
    ssh,
    workers,
    workloads,
)
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax


def _login_set(stack: Stack, name: str, args: LoginSetArgs) -> Iterator[Object]:
    path, object_name = ("login_sets", name), stack.names.login_set(name, args)
    parts = logins.parts_of(stack, name, args, has_operator=False)
    container = {
        "env": [{"name": "SACKD_OPTIONS", "value": f"--conf-server {jobs.conf_server(stack)}"}],
        "ports": [{"name": "login", "containerPort": 22}],
    }
    parts.add(container, workers.dns_search(stack))
    workloads.mount_files(parts, "/etc/slurm-key", [keys.secret_file(keys.slurm_key(stack).reference, "slurm.key")])
    ssh.mount_host_key(stack, parts)
    files = {
        "sshd_config": ssh.sshd_config(args.sshd_config, "X11Forwarding yes"),
        "authorized_keys": derive(lambda lines: syntax.text(["# root_ssh_keys", *lines]), args.root_ssh_keys),
    }
    yield ssh.mount(stack, path, object_name, files, parts)
    # Ten minutes, since start hooks run within this time.
    has_sackd = {"exec": {"command": ["test", "-S", "/run/slurm/sack.socket"]}}
    workloads.add_probes(
        args,
        parts,
        startupProbe=has_sackd | {"periodSeconds": 1, "failureThreshold": 600},
        readinessProbe=has_sackd,
    )
    spec = workloads.pod_spec(stack, args, "login", object_name, daemons.login_image(stack, args), parts)
    # Stated in full: a default that Kubernetes filled in would stay, and forbid a later change of type.
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}
    strategy = rolling if args.update_strategy == "rolling" else {"type": "Recreate"}
    body = workloads.workload(
        stack, "Deployment", object_name, spec | {"replicas": args.replicas, "strategy": strategy}
    )
    yield Object("", body, Stage.MEMBERS, path, takes_over=True)
    service = workloads.service(stack, object_name, "login", object_name, 22, network.login_service(stack, args))
    yield Object("login-service", service, Stage.MEMBERS, path, takes_over=True)


def objects(stack: Stack) -> Iterator[Object]:
    yield from ssh.objects(stack, serves_logins=True)
    for name, args in stack.login_sets.items():
        yield from _login_set(stack, name, args)
