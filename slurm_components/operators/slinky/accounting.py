"""slurmdbd, the database under it, and the Jobs that fill it."""

from collections.abc import Iterator

from slurm_components.conf import records, syntax
from slurm_components.model.accounting import Accounting, MariaDb
from slurm_components.model.site import Site
from slurm_components.model.values import size_in_bytes
from slurm_components.operators.objects import (
    Generated,
    Json,
    Object,
    SecretSlot,
    SecretValue,
    Stage,
    checksum,
    compact,
    config_map,
    manifest,
)
from slurm_components.operators.slinky import jobs, pods, shared

_DATABASE, _USER = "slurm_acct_db", "slurm"


def _password(site: Site, args: Accounting) -> SecretSlot:
    if args.database:
        return SecretSlot("database", site.names.of("database"), SecretValue("password", args.database.password, True))
    return SecretSlot("mariadb-password", site.names.of("mariadb"), SecretValue("password", Generated(32)))


def _mariadb(site: Site, args: MariaDb, password: Json) -> Iterator[Object]:
    name = site.names.of("mariadb")
    labels = {"app.kubernetes.io/name": "mariadb", "app.kubernetes.io/instance": site.names.prefix}
    settings = {"MARIADB_DATABASE": _DATABASE, "MARIADB_USER": _USER, "MARIADB_AUTO_UPGRADE": "1"}
    container = {
        "name": "mariadb",
        **pods.image(site, "mariadb", args.image),
        # slurmdbd's rollups hold locks for long.
        "args": [
            f"--innodb-buffer-pool-size={(size_in_bytes(args.memory) or 0) >> 21}M",
            "--innodb-lock-wait-timeout=900",
        ],
        "env": [
            *({"name": key, "value": value} for key, value in settings.items()),
            # MARIADB_RANDOM_ROOT_PASSWORD would print it to the log.
            *(
                {"name": key, "valueFrom": {"secretKeyRef": password}}
                for key in ("MARIADB_PASSWORD", "MARIADB_ROOT_PASSWORD")
            ),
            {"name": "MARIADB_ROOT_HOST", "value": "localhost"},
        ],
        "ports": [{"name": "mysql", "containerPort": 3306}],
        "resources": {"requests": {"memory": args.memory}, "limits": {"memory": args.memory}},
        "readinessProbe": {"tcpSocket": {"port": 3306}, "periodSeconds": 2},
        "volumeMounts": [{"name": "data", "mountPath": "/var/lib/mysql"}],
    }
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": args.storage_class,
        "resources": {"requests": {"storage": args.size}},
    }
    pod = {**pods.placement(site, args), "automountServiceAccountToken": False, "enableServiceLinks": False}
    spec = {
        "serviceName": name,
        "replicas": 1,
        # The default policy would wait for ever on a pod with a bad image.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {**pod, "containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": compact(claim)}],
    }
    if not site.cluster.keep_on_destroy:
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Delete"}
    yield Object("mariadb", manifest(site, "apps/v1", "StatefulSet", name, spec=spec), Stage.DATABASE)
    spec = {"selector": labels, "ports": [{"name": "mysql", "port": 3306}]}
    yield Object("mariadb", manifest(site, "v1", "Service", name, spec=spec), Stage.DATABASE)


def _slurmdbd(site: Site, args: Accounting, password: Json) -> Json:
    storage: Json = {"host": site.names.of("mariadb"), "port": 3306, "database": _DATABASE, "username": _USER}
    if database := args.database:
        storage = {
            "host": database.host,
            "port": database.port,
            "database": database.name,
            "username": database.user,
        }
    parts = pods.Parts({"readinessProbe": {"tcpSocket": {"port": 6819}, "periodSeconds": 2}})
    container, template = pods.sections(site, args, pods.image(site, "slurmdbd", args.image), parts, stamped=True)
    return {
        "slurmdbd": container,
        "template": template,
        "storageConfig": {**storage, "passwordKeyRef": password},
        "extraConf": syntax.text(syntax.each_on_a_line(args.slurmdbd_conf)),
        "service": pods.service(args.service),
    }


def _records(site: Site, args: Accounting) -> Iterator[Object]:
    external, name = args.external, site.names.of("records")
    settings = {
        "ClusterName": site.names.cluster_name,
        "SlurmctldHost": "localhost",  # required, though never asked
        "SlurmUser": "slurm",
        "AuthType": "auth/slurm",
        "CredType": "cred/slurm",
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": external.host if external else site.names.slurmdbd,
        "AccountingStoragePort": (external and external.port) or 6819,
    }
    conf = syntax.text(syntax.each_on_a_line(settings))
    passes = {"records": (records.script(site, late=False), Stage.RECORDS)}
    if records.has_late_limits(site):
        passes["limits"] = (records.script(site, late=True), Stage.SLURMRESTD)
    # Each version of a script has its own key, so a Job can never run a kubelet's stale copy.
    scripts = {role: f"{role}-{checksum(script)}" for role, (script, _) in passes.items()}
    yield config_map(site, "records-scripts", name, {scripts[role]: script for role, (script, _) in passes.items()})
    for role, (_, stage) in passes.items():
        host = site.cluster.controller if external else args
        yield Object(role, jobs.job(site, site.names.of(role), host, pods.Parts(), name, scripts[role], conf), stage)


def objects(site: Site) -> Iterator[Object]:
    if not (args := site.cluster.accounting):
        return
    spec = shared.key_references(site)
    if args.external:
        spec |= {
            "external": True,
            "externalConfig": {"host": args.external.host, "port": args.external.port or 6819},
        }
    else:
        password = _password(site, args)
        yield from password.objects(site)
        if args.own_database:
            yield from _mariadb(site, args.own_database, password.reference)
        spec |= _slurmdbd(site, args, password.reference)
    body = pods.resource(site, "Accounting", site.names.accounting, spec)
    # This kind's pod takes its metadata from the object, not from the template.
    body["metadata"] |= compact({"labels": args.labels, "annotations": args.annotations})
    yield Object("accounting", body, Stage.SLURMDBD)
    if site.qos or site.accounts:
        yield from _records(site, args)
