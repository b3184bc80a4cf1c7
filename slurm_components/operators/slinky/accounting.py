"""slurmdbd, and the Jobs that fill it."""

from collections.abc import Iterator

from slurm_components.conf import syntax
from slurm_components.model.accounting import Accounting
from slurm_components.model.site import Site
from slurm_components.operators import database, pods, records
from slurm_components.operators.objects import (
    Json,
    Object,
    Stage,
    compact,
)
from slurm_components.operators.slinky import jobs, sections, shared


def _slurmdbd(site: Site, args: Accounting) -> Json:
    parts = pods.Parts({"readinessProbe": {"tcpSocket": {"port": 6819}, "periodSeconds": 2}})
    container, template = sections.daemon(site, args, pods.image(site, "slurmdbd", args.image), parts, stamped=True)
    return {
        "slurmdbd": container,
        "template": template,
        "storageConfig": {**database.storage(site, args), "passwordKeyRef": database.password(site, args).reference},
        "extraConf": syntax.text(syntax.each_on_a_line(args.slurmdbd_conf)),
        "service": sections.service(args.service),
    }


def _records(site: Site, args: Accounting) -> Iterator[Object]:
    external = args.external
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
    host = site.cluster.controller if external else args
    yield from records.objects(
        site, lambda name, scripts, key: jobs.job(site, name, host, pods.Parts(), scripts, key, conf)
    )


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
        spec |= _slurmdbd(site, args)
    body = sections.resource(site, "Accounting", site.names.accounting, spec)
    # This kind's pod takes its metadata from the object, not from the template.
    body["metadata"] |= compact({"labels": args.labels, "annotations": args.annotations})
    yield Object("accounting", body, Stage.SLURMDBD)
    yield from _records(site, args)
