"""The Accounting."""

from collections.abc import Iterator

from slurm_components.backends.common import database, pods
from slurm_components.backends.common.configless import daemons, keys
from slurm_components.backends.common.configless.accounting import record_objects
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.slinky import sections
from slurm_components.kube.manifests import compact
from slurm_components.model.accounting import Accounting
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax


def _slurmdbd(site: Site, args: Accounting) -> Json:
    parts = pods.Parts({"readinessProbe": {"tcpSocket": {"port": 6819}, "periodSeconds": 2}})
    image = pods.image(site, "slurmdbd", args.image)
    container, template = daemons.assemble(site, args, "slurmdbd", image, parts, stamped=True)
    return {
        "slurmdbd": container,
        "template": template,
        "storageConfig": {**database.storage(site, args), "passwordKeyRef": database.password(site, args).reference},
        "extraConf": syntax.text(syntax.each_on_a_line(args.slurmdbd_conf)),
        "service": sections.service(args.service),
    }


def objects(site: Site) -> Iterator[Object]:
    if not (args := site.cluster.accounting):
        return
    spec = keys.key_references(site)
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
    yield Object("accounting", body, Stage.SLURMDBD, runs=(("cluster", "accounting"),))
    yield from record_objects(site, args)
