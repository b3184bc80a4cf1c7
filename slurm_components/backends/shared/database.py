"""The database under slurmdbd."""

from collections.abc import Iterator

from slurm_components.agent.quantities import amount
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, SecretSlot, SecretValue, Stage, manifest, random_text
from slurm_components.kube.manifests import compact
from slurm_components.model.accounting import Accounting, MariaDb
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack

_DATABASE, _USER = "slurm_acct_db", "slurm"


def password(stack: Stack, args: Accounting) -> SecretSlot:
    if args.database:
        return SecretSlot("database", stack.names.of("database"), SecretValue("password", args.database.password, True))
    return SecretSlot("mariadb-password", stack.names.of("mariadb"), SecretValue("password", random_text(32)))


def _mariadb(stack: Stack, args: MariaDb, secret: Json) -> Iterator[Object]:
    name = stack.names.of("mariadb")
    labels = {"app.kubernetes.io/name": "mariadb", "app.kubernetes.io/instance": stack.names.prefix}
    settings = {"MARIADB_DATABASE": _DATABASE, "MARIADB_USER": _USER, "MARIADB_AUTO_UPGRADE": "1"}
    container = {
        "name": "mariadb",
        **pods.image(stack, "mariadb", args.image),
        # slurmdbd's rollups hold locks for long.
        "args": [
            f"--innodb-buffer-pool-size={int(amount(args.memory)) >> 21}M",
            "--innodb-lock-wait-timeout=900",
            # It is on from MariaDB 11.6, and slurmdbd stops at the conflicts that it reports.
            "--loose-innodb-snapshot-isolation=OFF",
        ],
        "env": [
            *({"name": key, "value": value} for key, value in settings.items()),
            # MARIADB_RANDOM_ROOT_PASSWORD would print it to the log.
            *(
                {"name": key, "valueFrom": {"secretKeyRef": secret}}
                for key in ("MARIADB_PASSWORD", "MARIADB_ROOT_PASSWORD")
            ),
            {"name": "MARIADB_ROOT_HOST", "value": "localhost"},
        ],
        "ports": [{"name": "mysql", "containerPort": 3306}],
        "resources": {"requests": {"cpu": "50m", "memory": args.memory}, "limits": {"memory": args.memory}},
        "readinessProbe": {"tcpSocket": {"port": 3306}, "periodSeconds": 2},
        "volumeMounts": [{"name": "data", "mountPath": "/var/lib/mysql"}],
    }
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": args.storage_class,
        "resources": {"requests": {"storage": args.size}},
    }
    pod = {**pods.placement(stack, args), "automountServiceAccountToken": False, "enableServiceLinks": False}
    spec = {
        "serviceName": name,
        "replicas": 1,
        # The default policy would wait for ever on a pod with a bad image.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": merge(pods.daemon_metadata(stack, "mariadb"), {"labels": labels}),
            "spec": {**pod, "containers": [container]},
        },
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": compact(claim)}],
    }
    if not stack.cluster.keep_on_destroy:
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Delete"}
    # A change to the claim's template would replace the StatefulSet.
    body = manifest(stack, "apps/v1", "StatefulSet", name, spec=spec)
    yield Object(
        "mariadb",
        body,
        Stage.DATABASE,
        ignore=("spec.volumeClaimTemplates",),
        runs=(("cluster", "accounting", "mariadb"),),
    )
    spec = {"selector": labels, "ports": [{"name": "mysql", "port": 3306}]}
    yield Object("mariadb", manifest(stack, "v1", "Service", name, spec=spec), Stage.DATABASE)


def storage(stack: Stack, args: Accounting) -> Json:
    """How slurmdbd reaches it."""
    if given := args.database:
        return {"host": given.host, "port": given.port, "database": given.name, "username": given.user}
    return {"host": stack.names.of("mariadb"), "port": 3306, "database": _DATABASE, "username": _USER}


def objects(stack: Stack) -> Iterator[Object]:
    if (args := stack.cluster.accounting) and not args.external:
        slot = password(stack, args)
        yield from slot.objects(stack)
        if args.own_database:
            yield from _mariadb(stack, args.own_database, slot.reference)
