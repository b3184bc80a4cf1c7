"""slurmdbd."""

from collections.abc import Iterator

from slurm_components.backends.common import database, pods
from slurm_components.backends.common.configless import conventions, keys
from slurm_components.backends.common.configless.accounting import record_objects
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.plain import workloads
from slurm_components.kube.manifests import PREFIX
from slurm_components.model.accounting import Accounting
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax

_PORT = 6819
_CONF = f"{PREFIX}/slurmdbd.conf"


def _conf(site: Site, args: Accounting, storage: Json) -> str:
    own = {
        **conventions.auth_settings(site),
        "AuthAltTypes": "auth/jwt",
        "AuthType": "auth/slurm",
        "DbdHost": f"{site.names.slurmdbd}-0",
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


def _slurmdbd(site: Site, args: Accounting) -> Iterator[Object]:
    names, parts = site.names, pods.Parts({"ports": [{"name": "slurmdbd", "containerPort": _PORT}]})
    # The file comes from the pod's own annotation, so that each pod has the text that it was started for.
    conf = derive(lambda storage: _conf(site, args, storage), database.storage(site, args))
    parts.add(pod=workloads.run_as(workloads.SLURM_USER), metadata={"annotations": {_CONF: conf}})
    from_annotation = {"path": "slurmdbd.conf", "fieldRef": {"fieldPath": f"metadata.annotations['{_CONF}']"}}
    password = keys.secret_file(database.password(site, args).reference, "database-password")
    sources = [{"downwardAPI": {"items": [from_annotation]}}, password, *keys.key_files(site)]
    workloads.mount_files(parts, "/etc/slurm", sources)
    workloads.mount_scripts(site, parts)
    parts.mount("run", {"emptyDir": {"medium": "Memory"}}, "/run")
    workloads.add_probes(args, parts, readinessProbe={"tcpSocket": {"port": _PORT}, "periodSeconds": 2})
    image = pods.image(site, "slurmdbd", args.image)
    spec = workloads.pod_spec(site, args, "slurmdbd", names.accounting, image, parts)
    body = workloads.workload(
        site, "StatefulSet", names.slurmdbd, spec | {"replicas": 1, "serviceName": names.slurmdbd}
    )
    yield Object("accounting", body, Stage.SLURMDBD, takes_over=True, runs=(("cluster", "accounting"),))
    service = workloads.service(site, names.slurmdbd, "slurmdbd", names.accounting, _PORT, args.service)
    yield Object("accounting-service", service, Stage.CONFIGURATION, takes_over=True)


def objects(site: Site) -> Iterator[Object]:
    if args := site.cluster.accounting:
        yield from () if args.external else _slurmdbd(site, args)
        yield from record_objects(site, args)
