"""The Jobs that fill slurmdbd."""

from collections.abc import Iterator

from slurm_components.backends.common import pods, records
from slurm_components.backends.common.configless import jobs
from slurm_components.backends.common.objects import Object
from slurm_components.model.accounting import Accounting
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax


def client_settings(site: Site) -> dict[str, str]:
    """The least of slurm.conf with which a client reaches slurmdbd, if there is one."""
    settings = {
        "ClusterName": site.names.cluster_name,
        "SlurmUser": "slurm",
        "AuthType": "auth/slurm",
        "CredType": "cred/slurm",
    }
    if not (args := site.cluster.accounting):
        return settings
    return settings | {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": args.external.host if args.external else site.names.slurmdbd,
        "AccountingStoragePort": str((args.external and args.external.port) or 6819),
    }


def record_objects(site: Site, args: Accounting) -> Iterator[Object]:
    settings = client_settings(site) | {"SlurmctldHost": "localhost"}  # required, though never asked
    conf = syntax.text(syntax.each_on_a_line(settings))
    host = site.cluster.controller if args.external else args

    def job(name: str, parts: pods.Parts, scripts: str, command: str) -> Json:
        return jobs.job(site, name, host, parts, scripts, command, conf)

    return records.objects(site, job)
