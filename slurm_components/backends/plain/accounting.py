"""slurmdbd."""

from collections.abc import Iterator

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import database, pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky_images import conventions, keys, workloads
from slurm_components.model.accounting import Accounting
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax

_PORT = 6819
_CONF = f"{PREFIX}/slurmdbd.conf"


def _conf(stack: Stack, args: Accounting, storage: Json) -> str:
    own = {
        **conventions.auth_settings(stack),
        "AuthAltTypes": "auth/jwt",
        "AuthType": "auth/slurm",
        "DbdHost": f"{stack.names.slurmdbd}-0",
        "LogFile": "/dev/null",  # it logs to its output too
        "SlurmUser": "slurm",
        "StorageHost": storage["host"],
        "StorageLoc": storage["database"],
        "StoragePassScript": f"{workloads.SCRIPTS}/database-password.sh",
        "StoragePort": storage["port"],
        "StorageType": "accounting_storage/mysql",
        "StorageUser": storage["username"],
    }
    return syntax.text(
        syntax.each_on_a_line(syntax.overlay(own, args.slurmdbd_conf, ("AuthAltParameters", "AuthInfo")))
    )


def _slurmdbd(stack: Stack, args: Accounting) -> Iterator[Object]:
    names, parts = stack.names, pods.Parts({"ports": [{"name": "slurmdbd", "containerPort": _PORT}]})
    # The file comes from the pod's own annotation, so that each pod has the text that it was started for.
    conf = derive(lambda storage: _conf(stack, args, storage), database.storage(stack, args))
    parts.add(pod=workloads.run_as(workloads.SLURM_USER), metadata={"annotations": {_CONF: conf}})
    from_annotation = {"path": "slurmdbd.conf", "fieldRef": {"fieldPath": f"metadata.annotations['{_CONF}']"}}
    password = keys.secret_file(database.password(stack, args).reference, "database-password")
    sources = [{"downwardAPI": {"items": [from_annotation]}}, password, *keys.key_files(stack)]
    workloads.mount_files(parts, "/etc/slurm", sources)
    workloads.mount_scripts(stack, parts)
    parts.mount("run", {"emptyDir": {"medium": "Memory"}}, "/run")
    workloads.add_probes(args, parts, readinessProbe={"tcpSocket": {"port": _PORT}, "periodSeconds": 2})
    image = pods.image(stack, "slurmdbd", args.image)
    spec = workloads.pod_spec(stack, args, "slurmdbd", names.accounting, image, parts)
    body = workloads.workload(
        stack, "StatefulSet", names.slurmdbd, spec | {"replicas": 1, "serviceName": names.slurmdbd}
    )
    yield Object("accounting", body, Stage.SLURMDBD, takes_over=True, runs=(("cluster", "accounting"),))
    service = workloads.service(stack, names.slurmdbd, "slurmdbd", names.accounting, _PORT, args.service)
    yield Object("accounting-service", service, Stage.CONFIGURATION, takes_over=True)


def objects(stack: Stack) -> Iterator[Object]:
    if (args := stack.cluster.accounting) and not args.external:
        yield from _slurmdbd(stack, args)
